; ModuleID = 'loops.c'
source_filename = "loops.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable
define dso_local void @fill(ptr noundef captures(none) %s, ptr noundef writeonly captures(none) %out, i64 noundef %n) local_unnamed_addr #0 !dbg !13 {
entry:
    #dbg_value(ptr %s, !27, !DIExpression(), !32)
    #dbg_value(ptr %out, !28, !DIExpression(), !32)
    #dbg_value(i64 %n, !29, !DIExpression(), !32)
    #dbg_value(i64 0, !30, !DIExpression(), !33)
  %cmp6 = icmp sgt i64 %n, 0, !dbg !34
  br i1 %cmp6, label %for.body.lr.ph, label %for.cond.cleanup, !dbg !36

for.body.lr.ph:                                   ; preds = %entry
  %height = getelementptr inbounds nuw i8, ptr %s, i64 4
  %count = getelementptr inbounds nuw i8, ptr %s, i64 8
  br label %for.body, !dbg !36

for.cond.cleanup:                                 ; preds = %for.body, %entry
  ret void, !dbg !37

for.body:                                         ; preds = %for.body.lr.ph, %for.body
  %i.07 = phi i64 [ 0, %for.body.lr.ph ], [ %inc1, %for.body ]
    #dbg_value(i64 %i.07, !30, !DIExpression(), !33)
  %0 = load i32, ptr %s, align 8, !dbg !38, !tbaa !40
  %1 = load i32, ptr %height, align 4, !dbg !38, !tbaa !44
  %mul = mul nsw i32 %1, %0, !dbg !45
  %arrayidx = getelementptr inbounds nuw i32, ptr %out, i64 %i.07, !dbg !46
  store i32 %mul, ptr %arrayidx, align 4, !dbg !47, !tbaa !9
  %2 = load i32, ptr %count, align 8, !dbg !48, !tbaa !49
  %inc = add nsw i32 %2, 1, !dbg !50
  store i32 %inc, ptr %count, align 8, !dbg !51, !tbaa !49
  %inc1 = add nuw nsw i64 %i.07, 1, !dbg !52
    #dbg_value(i64 %inc1, !30, !DIExpression(), !33)
  %exitcond.not = icmp eq i64 %inc1, %n, !dbg !53
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body, !dbg !54, !llvm.loop !55
}

; Function Attrs: nofree norecurse nounwind memory(read, argmem: readwrite, inaccessiblemem: readwrite, target_mem0: none, target_mem1: none) uwtable
define dso_local void @scale(ptr noundef readonly captures(none) %rows, i64 noundef %r, ptr noundef %out, i64 noundef %n) local_unnamed_addr #1 !dbg !60 {
entry:
    #dbg_value(ptr %rows, !68, !DIExpression(), !74)
    #dbg_value(i64 %r, !69, !DIExpression(), !74)
    #dbg_value(ptr %out, !70, !DIExpression(), !74)
    #dbg_value(i64 %n, !71, !DIExpression(), !74)
    #dbg_value(i64 0, !72, !DIExpression(), !75)
  %cmp4 = icmp sgt i64 %n, 0, !dbg !76
  br i1 %cmp4, label %for.body.lr.ph, label %for.cond.cleanup, !dbg !78

for.body.lr.ph:                                   ; preds = %entry
  %arrayidx = getelementptr inbounds ptr, ptr %rows, i64 %r
  br label %for.body, !dbg !78

for.cond.cleanup:                                 ; preds = %for.body, %entry
  ret void, !dbg !79

for.body:                                         ; preds = %for.body.lr.ph, %for.body
  %i.05 = phi i64 [ 0, %for.body.lr.ph ], [ %inc, %for.body ]
    #dbg_value(i64 %i.05, !72, !DIExpression(), !75)
  %0 = load ptr, ptr %arrayidx, align 8, !dbg !80, !tbaa !81
  %1 = load i32, ptr %0, align 4, !dbg !82, !tbaa !9
  %conv = trunc i32 %1 to i8, !dbg !83
  %arrayidx1 = getelementptr inbounds nuw i8, ptr %out, i64 %i.05, !dbg !84
  store volatile i8 %conv, ptr %arrayidx1, align 1, !dbg !85, !tbaa !86
  %inc = add nuw nsw i64 %i.05, 1, !dbg !87
    #dbg_value(i64 %inc, !72, !DIExpression(), !75)
  %exitcond.not = icmp eq i64 %inc, %n, !dbg !88
  br i1 %exitcond.not, label %for.cond.cleanup, label %for.body, !dbg !89, !llvm.loop !90
}

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nofree norecurse nounwind memory(read, argmem: readwrite, inaccessiblemem: readwrite, target_mem0: none, target_mem1: none) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}
!llvm.errno.tbaa = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "loops.c", directory: "/src", checksumkind: CSK_MD5, checksum: "57bd34638e296de1a27a02fff6904d32")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!9 = !{!10, !10, i64 0}
!10 = !{!"int", !11, i64 0}
!11 = !{!"omnipotent char", !12, i64 0}
!12 = !{!"Simple C/C++ TBAA"}
!13 = distinct !DISubprogram(name: "fill", scope: !1, file: !1, line: 3, type: !14, scopeLine: 3, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !26, keyInstructions: true)
!14 = !DISubroutineType(types: !15)
!15 = !{null, !16, !24, !25}
!16 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !17, size: 64)
!17 = distinct !DICompositeType(tag: DW_TAG_structure_type, name: "shape", file: !1, line: 2, size: 192, elements: !18)
!18 = !{!19, !21, !22, !23}
!19 = !DIDerivedType(tag: DW_TAG_member, name: "width", scope: !17, file: !1, line: 2, baseType: !20, size: 32)
!20 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!21 = !DIDerivedType(tag: DW_TAG_member, name: "height", scope: !17, file: !1, line: 2, baseType: !20, size: 32, offset: 32)
!22 = !DIDerivedType(tag: DW_TAG_member, name: "count", scope: !17, file: !1, line: 2, baseType: !20, size: 32, offset: 64)
!23 = !DIDerivedType(tag: DW_TAG_member, name: "cells", scope: !17, file: !1, line: 2, baseType: !24, size: 64, offset: 128)
!24 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !20, size: 64)
!25 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!26 = !{!27, !28, !29, !30}
!27 = !DILocalVariable(name: "s", arg: 1, scope: !13, file: !1, line: 3, type: !16)
!28 = !DILocalVariable(name: "out", arg: 2, scope: !13, file: !1, line: 3, type: !24)
!29 = !DILocalVariable(name: "n", arg: 3, scope: !13, file: !1, line: 3, type: !25)
!30 = !DILocalVariable(name: "i", scope: !31, file: !1, line: 4, type: !25)
!31 = distinct !DILexicalBlock(scope: !13, file: !1, line: 4, column: 3)
!32 = !DILocation(line: 0, scope: !13)
!33 = !DILocation(line: 0, scope: !31)
!34 = !DILocation(line: 4, column: 22, scope: !35, atomGroup: 9, atomRank: 1)
!35 = distinct !DILexicalBlock(scope: !31, file: !1, line: 4, column: 3)
!36 = !DILocation(line: 4, column: 3, scope: !31, atomGroup: 10, atomRank: 1)
!37 = !DILocation(line: 8, column: 1, scope: !13, atomGroup: 8, atomRank: 1)
!38 = !DILocation(line: 5, column: 14, scope: !39)
!39 = distinct !DILexicalBlock(scope: !35, file: !1, line: 4, column: 32)
!40 = !{!41, !10, i64 0}
!41 = !{!"shape", !10, i64 0, !10, i64 4, !10, i64 8, !42, i64 16}
!42 = !{!"p1 int", !43, i64 0}
!43 = !{!"any pointer", !11, i64 0}
!44 = !{!41, !10, i64 4}
!45 = !DILocation(line: 5, column: 14, scope: !39, atomGroup: 4, atomRank: 2)
!46 = !DILocation(line: 5, column: 5, scope: !39)
!47 = !DILocation(line: 5, column: 12, scope: !39, atomGroup: 4, atomRank: 1)
!48 = !DILocation(line: 6, column: 13, scope: !39)
!49 = !{!41, !10, i64 8}
!50 = !DILocation(line: 6, column: 13, scope: !39, atomGroup: 5, atomRank: 2)
!51 = !DILocation(line: 6, column: 13, scope: !39, atomGroup: 5, atomRank: 1)
!52 = !DILocation(line: 4, column: 28, scope: !35, atomGroup: 6, atomRank: 2)
!53 = !DILocation(line: 4, column: 22, scope: !35, atomGroup: 2, atomRank: 1)
!54 = !DILocation(line: 4, column: 3, scope: !31, atomGroup: 3, atomRank: 1)
!55 = distinct !{!55, !56, !57, !58, !59}
!56 = !DILocation(line: 4, column: 3, scope: !31)
!57 = !DILocation(line: 7, column: 3, scope: !31)
!58 = !{!"llvm.loop.mustprogress"}
!59 = !{!"llvm.loop.unroll.disable"}
!60 = distinct !DISubprogram(name: "scale", scope: !1, file: !1, line: 9, type: !61, scopeLine: 9, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !67, keyInstructions: true)
!61 = !DISubroutineType(types: !62)
!62 = !{null, !63, !25, !64, !25}
!63 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !24, size: 64)
!64 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !65, size: 64)
!65 = !DIDerivedType(tag: DW_TAG_volatile_type, baseType: !66)
!66 = !DIBasicType(name: "char", size: 8, encoding: DW_ATE_signed_char)
!67 = !{!68, !69, !70, !71, !72}
!68 = !DILocalVariable(name: "rows", arg: 1, scope: !60, file: !1, line: 9, type: !63)
!69 = !DILocalVariable(name: "r", arg: 2, scope: !60, file: !1, line: 9, type: !25)
!70 = !DILocalVariable(name: "out", arg: 3, scope: !60, file: !1, line: 9, type: !64)
!71 = !DILocalVariable(name: "n", arg: 4, scope: !60, file: !1, line: 9, type: !25)
!72 = !DILocalVariable(name: "i", scope: !73, file: !1, line: 10, type: !25)
!73 = distinct !DILexicalBlock(scope: !60, file: !1, line: 10, column: 3)
!74 = !DILocation(line: 0, scope: !60)
!75 = !DILocation(line: 0, scope: !73)
!76 = !DILocation(line: 10, column: 22, scope: !77, atomGroup: 11, atomRank: 1)
!77 = distinct !DILexicalBlock(scope: !73, file: !1, line: 10, column: 3)
!78 = !DILocation(line: 10, column: 3, scope: !73, atomGroup: 12, atomRank: 1)
!79 = !DILocation(line: 12, column: 1, scope: !60, atomGroup: 7, atomRank: 1)
!80 = !DILocation(line: 11, column: 15, scope: !77)
!81 = !{!42, !42, i64 0}
!82 = !DILocation(line: 11, column: 14, scope: !77, atomGroup: 4, atomRank: 3)
!83 = !DILocation(line: 11, column: 14, scope: !77, atomGroup: 4, atomRank: 2)
!84 = !DILocation(line: 11, column: 5, scope: !77)
!85 = !DILocation(line: 11, column: 12, scope: !77, atomGroup: 4, atomRank: 1)
!86 = !{!11, !11, i64 0}
!87 = !DILocation(line: 10, column: 28, scope: !77, atomGroup: 5, atomRank: 2)
!88 = !DILocation(line: 10, column: 22, scope: !77, atomGroup: 2, atomRank: 1)
!89 = !DILocation(line: 10, column: 3, scope: !73, atomGroup: 3, atomRank: 1)
!90 = distinct !{!90, !91, !92, !58, !59}
!91 = !DILocation(line: 10, column: 3, scope: !73)
!92 = !DILocation(line: 11, column: 21, scope: !73)
