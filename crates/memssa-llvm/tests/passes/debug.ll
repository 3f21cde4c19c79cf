; passes: loads,dse,licm,hoist
declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
declare i32 @peek(ptr) nounwind willreturn memory(argmem: read)

define i32 @records_and_locations(ptr noalias %p, ptr noalias %q, i32 %x) !dbg !3 {
entry:
  store i32 0, ptr %p, !dbg !5 ; gone
  store i32 %x, ptr %p, !dbg !5
  %known = load i32, ptr %p, !dbg !5 ; gone
    #dbg_value(i32 %known, !4, !DIExpression(), !5)
  ; has #dbg_value(i32 %x, !4
  %unused = load i32, ptr %q, !dbg !5 ; gone
    #dbg_value(i32 %unused, !4, !DIExpression(), !5)
  ; has #dbg_value(i32 poison, !4
  br label %loop
loop:
  %moved = load i32, ptr %q, !dbg !6 ; in entry
  ; lacks ptr %q, !dbg
    #dbg_value(i32 %moved, !4, !DIExpression(), !6) ; in loop
  %called = call i32 @peek(ptr %q), !dbg !6 ; in entry
  ; has @peek(ptr %q), !dbg !6
  %again = call i1 @more(), !dbg !6
  br i1 %again, label %loop, label %exit
exit:
  %sum = add i32 %moved, %called
  %total = add i32 %sum, %known
  ret i32 %total
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "debug.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !DISubroutineType(types: !{}), unit: !0, spFlags: DISPFlagDefinition)
!4 = !DILocalVariable(name: "v", scope: !3)
!5 = !DILocation(line: 1, scope: !3)
!6 = !DILocation(line: 2, scope: !3)
