; passes: loads,licm
@read = global i32 0
@written = global i32 0
@sum = global i32 0

declare i1 @more(i32) nounwind willreturn memory(inaccessiblemem: readwrite)

define void @nothing_leaves() {
entry:
  br label %loop
loop:
  %v = load i32, ptr @read
  store i32 1, ptr @written
  %again = call i1 @more(i32 %v)
  %count = zext i1 %again to i32
  store i32 %count, ptr @sum
  br i1 %again, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

define void @an_inner_loop_is_still_left() {
entry:
  br label %outer
outer:
  br label %inner
inner:
  %v = load i32, ptr @read ; in outer
  store i32 1, ptr @written ; in outer
  %again = call i1 @more(i32 %v)
  br i1 %again, label %inner, label %latch
latch:
  %repeat = call i1 @more(i32 0)
  br i1 %repeat, label %outer, label %exit, !llvm.loop !0
exit:
  ret void
}

define void @an_outer_loop_is_still_left() {
entry:
  br label %outer
outer:
  %u = load i32, ptr @sum ; in entry
  br label %inner
inner:
  %v = load i32, ptr @read
  %again = call i1 @more(i32 %v)
  br i1 %again, label %inner, label %latch, !llvm.loop !0
latch:
  %repeat = call i1 @more(i32 %u)
  br i1 %repeat, label %outer, label %exit
exit:
  ret void
}

define void @a_folded_latch_keeps_its_hint() {
entry:
  store i1 true, ptr @written
  br label %loop
loop:
  %v = load i32, ptr @read
  %ignored = call i1 @more(i32 %v)
  %again = load i1, ptr @written ; gone
  br i1 %again, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.licm.disable"}
