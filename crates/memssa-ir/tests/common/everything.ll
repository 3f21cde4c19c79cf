; A little of each part of the grammar.
source_filename = "everything.c"
target datalayout = "e-m:e-p270:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

module asm "nop"

%pair = type { i8, %inner }
%inner = type <{ i16, [2 x i32] }>
$shared = comdat any

@text = private unnamed_addr constant [4 x i8] c"a};\00", align 1
@table = internal global { ptr, i64 } { ptr @text, i64 ptrtoint (ptr @"odd name" to i64) }, section "data"
@"odd name" = linkonce_odr thread_local(initialexec) global float 1.5, comdat($shared)
@target = global ptr blockaddress(@jumps, %3)
@second = alias i8, getelementptr inbounds (i8, ptr @text, i64 1)

declare noalias ptr @allocate(i64 noundef) #0
declare i32 @personality(...)
declare void @use(ptr readonly captures(address, ret: address, provenance), ...)

define internal fastcc range(i32 0, 9) i32 @arithmetic(i32 %a, <2 x float> %v, ptr byval(%pair) align 4 %p) {
entry:
  %slot = alloca %pair, align 8
  %field = getelementptr inbounds nuw %pair, ptr %p, i64 0, i32 1, i32 1, i64 1
  %x = load volatile i32, ptr %field, align 1, !tbaa !0
  %sum = add nuw nsw i32 %x, -7
  %wide = zext nneg i32 %sum to i128
  %big = mul i128 %wide, 170141183460469231731687303715884105727
  %f = fadd fast <2 x float> %v, <float 0x3FB99999A0000000, float -0.0>
  %lane = extractelement <2 x float> %f, i32 1
  %mixed = shufflevector <2 x float> %f, <2 x float> poison, <4 x i32> zeroinitializer
  %less = fcmp nnan olt float %lane, 2.5e+02
  %old = atomicrmw volatile add ptr %slot, i32 1 syncscope("agent") acq_rel
  %both = cmpxchg weak ptr %slot, i32 0, i32 %old seq_cst monotonic, align 4
  %won = extractvalue { i32, i1 } %both, 1
  store atomic i32 %a, ptr %slot syncscope("singlethread") release, align 4
  fence acquire
  switch i32 %a, label %done [
    i32 1, label %loop
    i32 2, label %loop
  ]

loop:                                             ; preds = %loop, %entry, %entry
  %i = phi i32 [ 0, %entry ], [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %again = select i1 %less, i1 %won, i1 false
  br i1 %again, label %loop, label %done

done:
  ret i32 %sum
}

define void @exceptions(ptr %0) personality ptr @personality {
  %2 = invoke nonnull ptr @allocate(i64 8) [ "deopt"(i32 1, ptr %0) ]
          to label %3 unwind label %5

3:
  tail call void (ptr, ...) @use(ptr nonnull align 8 dereferenceable(8) %2, double 1.0) nounwind
  %4 = call i32 asm sideeffect "mov $0, 1 ; }", "=r,~{memory}"()
  call void @llvm.assume(i1 true)
  ret void

5:
  %6 = landingpad { ptr, i32 }
          cleanup
          catch ptr null
  resume { ptr, i32 } %6
}

define void @funclets() personality ptr @personality {
  invoke void (ptr, ...) @use(ptr null) to label %out unwind label %dispatch
dispatch:
  %which = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %pad = catchpad within %which [ptr null, i32 64]
  catchret from %pad to label %out
cleanup:
  %token = cleanuppad within none []
  cleanupret from %token unwind to caller
out:
  ret void
}

define i32 @jumps(ptr %0) !dbg !5 {
  %2 = load ptr, ptr %0, align 8
    #dbg_value(ptr %2, !7, !DIExpression(), !8)
  indirectbr ptr %2, [label %3]

3:
  %4 = load i32, ptr %0, align 4, !dbg !8
    #dbg_value(!DIArgList(i32 %4, i32 1), !7, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), !8)
  ret i32 %4
}

attributes #0 = { nounwind allockind("alloc,uninitialized") allocsize(0) memory(inaccessiblemem: readwrite, errnomem: write) "alloc-family"="malloc" }

!llvm.module.flags = !{!9}
!llvm.dbg.cu = !{!3}

!0 = !{!1, !1, i64 0}
!1 = !{!"int", !2}
!2 = !{!"root"}
!3 = distinct !DICompileUnit(language: DW_LANG_C11, file: !4, emissionKind: FullDebug)
!4 = !DIFile(filename: "everything.c", directory: "/a (b)")
!5 = distinct !DISubprogram(name: "jumps", file: !4, line: 3, type: !6, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !3)
!6 = !DISubroutineType(types: !{null})
!7 = !DILocalVariable(name: "where", scope: !5)
!8 = !DILocation(line: 4, column: 2, scope: !5)
!9 = !{i32 2, !"Debug Info Version", i32 3}
