; passes: loads,dse,licm,hoist
@g = global i32 0
@hidden = internal global i32 0

declare i32 @pure(ptr byval(i32)) nounwind willreturn memory(none)
declare void @recycle(ptr allocptr) nounwind willreturn allockind("free")
declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @outside() nounwind willreturn
declare void @exit(i32) noreturn nounwind

define i32 @copy_for_a_call_that_touches_nothing() {
  %slot = alloca i32
  store i32 0, ptr %slot ; gone
  store i32 1, ptr %slot
  %a = call i32 @pure(ptr byval(i32) %slot)
  store i32 2, ptr %slot
  %b = call i32 @pure(ptr byval(i32) %slot)
  %sum = add i32 %a, %b
  ret i32 %sum
}

define void @copy_in_a_loop() {
entry:
  br label %loop
loop:
  %old = phi i32 [ 0, %entry ], [ %new, %loop ]
  store i32 %old, ptr @g
  %new = call i32 @pure(ptr byval(i32) @g)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define i32 @copy_before_a_common_store(i1 %c) {
  br i1 %c, label %left, label %right
left:
  %v = call i32 @pure(ptr byval(i32) @g)
  store i32 1, ptr @g
  ret i32 %v
right:
  store i32 1, ptr @g
  ret i32 0
}

define i32 @copies_its_argument_and_a_global(ptr %p) nounwind willreturn {
  %a = call i32 @pure(ptr byval(i32) %p)
  %b = call i32 @pure(ptr byval(i32) @hidden)
  %sum = add i32 %a, %b
  ret i32 %sum
}

define i32 @copy_inside_a_callee() {
  %slot = alloca i32
  store i32 1, ptr %slot
  store i32 2, ptr @hidden
  %v = call i32 @copies_its_argument_and_a_global(ptr %slot)
  store i32 3, ptr @hidden
  ret i32 %v
}

define void @a_deallocator_that_reads_other_memory(ptr noalias %p) {
  store i32 0, ptr %p ; gone
  store i32 1, ptr @g
  call void @recycle(ptr %p)
  store i32 2, ptr @g
  ret void
}

define void @exact() nounwind willreturn {
  ret void
}

define weak void @weak() nounwind willreturn {
  ret void
}

define linkonce_odr void @one_of_many() nounwind willreturn {
  ret void
}

define available_externally void @elsewhere() nounwind willreturn {
  ret void
}

define i32 @only_the_body_that_will_run() {
  store i32 0, ptr @g ; gone
  call void @exact()
  store i32 1, ptr @g
  call void @weak()
  %a = load i32, ptr @g
  store i32 2, ptr @g
  call void @one_of_many()
  %b = load i32, ptr @g
  store i32 3, ptr @g
  call void @elsewhere()
  %c = load i32, ptr @g
  store i32 4, ptr @g
  %ab = add i32 %a, %b
  %sum = add i32 %ab, %c
  ret i32 %sum
}

define void @callback() {
  %old = load i32, ptr @hidden
  %new = add i32 %old, 1
  store i32 %new, ptr @hidden
  ret void
}

define i32 @outside_code_calls_back() {
  store i32 1, ptr @hidden
  call void @outside()
  %v = load i32, ptr @hidden
  store i32 2, ptr @hidden
  ret i32 %v
}

define void @retypes(ptr %p) nounwind willreturn {
  store float 1.0, ptr %p, !tbaa !4
  ret void
}

define i32 @tags_stop_at_a_call(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !3
  call void @retypes(ptr %q)
  %v = load i32, ptr %p, !tbaa !3
  ret i32 %v
}

define void @check(i1 %ok) nounwind {
  br i1 %ok, label %fine, label %fail
fine:
  ret void
fail:
  call void @exit(i32 1)
  unreachable
}

define i32 @handlers_run_at_exit(i1 %ok) {
  %slot = alloca i32
  store volatile ptr %slot, ptr @g
  store i32 1, ptr %slot
  call void @check(i1 %ok)
  store i32 2, ptr %slot ; gone
  ret i32 0
}

!0 = !{!"root"}
!1 = !{!"int", !0}
!2 = !{!"float", !0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
