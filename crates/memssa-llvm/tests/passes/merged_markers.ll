; passes: memcpy
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare void @set(ptr captures(none))
define void @debug_records_move_and_markers_do_not(ptr dead_on_unwind noalias writable sret(i32) align 4 %r) !dbg !3 {
  %a = alloca i32
  call void @llvm.lifetime.start.p0(ptr %a) ; gone
    #dbg_declare(ptr %a, !4, !DIExpression(), !5)
  call void @set(ptr %a) ; gone
  call void @llvm.memcpy.p0.p0.i64(ptr %r, ptr %a, i64 4, i1 false) ; gone
  call void @llvm.lifetime.end.p0(ptr %a) ; gone
  ret void
  ; lacks @llvm.lifetime
  ; has #dbg_declare(ptr %r
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocalVariable(name: "a", scope: !3)
!5 = !DILocation(line: 1, scope: !3)
