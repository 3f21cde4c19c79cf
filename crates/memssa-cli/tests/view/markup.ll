; Every name and string here is markup in some format.
define void @"</script><img src=x onerror=\22window.injected=1\22>\5CN&amp;\1B[31m"(ptr %"<b>", ptr %out) !dbg !3 {
entry:
  br label %"<i>\22{|}\5C"
"<i>\22{|}\5C":
  %i = phi i64 [ 0, %entry ], [ %next, %"<i>\22{|}\5C" ]
  %slot = getelementptr i8, ptr %out, i64 %i
  store i8 0, ptr %slot, !dbg !5
  %next = add i64 %i, 1
  %"<u>len" = load i64, ptr %"<b>", !dbg !4
  %more = icmp ult i64 %next, %"<u>len"
  br i1 %more, label %"<i>\22{|}\5C", label %done, !dbg !4
done:
  ret void
}

define i32 @_ZN6shapes4areaEPf(ptr %p) {
  ret i32 0
}

define i32 @_ZN6shapes4areaEPi(ptr %p) {
  store i32 1, ptr %p
  %x = load i32, ptr %p
  ret i32 %x
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "markup.c", directory: "/built/here", checksumkind: CSK_MD5, checksum: "7417693794b2e49a9ddc5a85d1251a93")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "<script>shout", file: !1, line: 2, type: !DISubroutineType(types: !{}), spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocation(line: 4, column: 36, scope: !3)
!5 = !DILocation(line: 5, column: 16, scope: !3)
