; passes: sroa,memcpy
declare void @build(ptr captures(none))
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define i32 @fields_become_fragments(i32 %x, i32 %y) !dbg !3 {
entry:
  %pair = alloca [2 x i32] ; gone
    #dbg_declare(ptr %pair, !4, !DIExpression(), !5)
  ; lacks #dbg_declare
  store i32 %x, ptr %pair ; gone
  ; has #dbg_value(i32 %x, !4, !DIExpression(DW_OP_LLVM_fragment, 0, 32), !5)
  %second = getelementptr inbounds i8, ptr %pair, i64 4
  store i32 %y, ptr %second ; gone
  ; has #dbg_value(i32 %y, !4, !DIExpression(DW_OP_LLVM_fragment, 32, 32), !5)
  %z = load i32, ptr %second ; gone
  ret i32 %z
}

define void @variable_moves_into_another_slot() !dbg !7 {
entry:
  %outer = alloca [64 x i8]
  %inner = alloca [8 x i8] ; gone
    #dbg_declare(ptr %inner, !8, !DIExpression(), !9)
  ; has #dbg_declare(ptr %outer, !8, !DIExpression(DW_OP_plus_uconst, 16), !9)
  call void @build(ptr %inner), !dbg !9 ; gone
  %field = getelementptr inbounds i8, ptr %outer, i64 16
  call void @llvm.memcpy.p0.p0.i64(ptr %field, ptr %inner, i64 8, i1 false) ; gone
  call void @build(ptr %outer), !dbg !9
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "variables.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !DISubroutineType(types: !{}), unit: !0, spFlags: DISPFlagDefinition)
!4 = !DILocalVariable(name: "pair", scope: !3, type: !6)
!5 = !DILocation(line: 1, scope: !3)
!6 = !DICompositeType(tag: DW_TAG_structure_type, name: "pair", size: 64, elements: !{})
!7 = distinct !DISubprogram(name: "g", file: !1, type: !DISubroutineType(types: !{}), unit: !0, spFlags: DISPFlagDefinition)
!8 = !DILocalVariable(name: "inner", scope: !7, type: !6)
!9 = !DILocation(line: 2, scope: !7)
