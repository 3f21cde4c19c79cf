; passes: loads,dse,licm,hoist
@data = global i32 0
@flag = global i32 0
@own = internal global i32 0

declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
declare noalias ptr @malloc(i64)

define i32 @an_acquire_ends_what_is_known() {
  %a = load i32, ptr @data
  %ready = load atomic i32, ptr @flag acquire, align 4
  %b = load i32, ptr @data
  fence syncscope("singlethread") seq_cst
  %c = load i32, ptr @data
  %swap = cmpxchg ptr @flag, i32 0, i32 1 monotonic acquire
  %d = load i32, ptr @data
  store atomic i32 1, ptr @flag release, align 4
  %e = load i32, ptr @data ; gone
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %abcd = add i32 %ab, %cd
  %sum = add i32 %abcd, %e
  ret i32 %sum
}

define void @a_release_publishes() {
  store i32 1, ptr @data
  store atomic i32 1, ptr @flag release, align 4
  store i32 2, ptr @data
  %old = atomicrmw add ptr @flag, i32 1 release
  store i32 3, ptr @data
  fence release
  store i32 4, ptr @data
  ret void
}

define void @another_thread_may_have_changed_it() {
  store i32 1, ptr @own
  store atomic i32 1, ptr @flag release, align 4
  %back = load atomic i32, ptr @flag acquire, align 4
  store i32 1, ptr @own, align 4
  ret void
}

define i32 @the_other_thread() {
  %old = load i32, ptr @own
  store i32 2, ptr @own
  ret i32 %old
}

define i32 @spin() {
entry:
  br label %loop
loop:
  %ready = load atomic i32, ptr @flag monotonic, align 4
  %port = load volatile i32, ptr @own
  fence acquire
  %v = load i32, ptr @data
  %wait = icmp eq i32 %ready, 0
  br i1 %wait, label %loop, label %exit
exit:
  ret i32 %v
}

define void @each_trip_is_published() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 %i, ptr @data
  store atomic i32 %i, ptr @flag release, align 4
  %next = add i32 %i, 1
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @lock(ptr %p) nounwind willreturn {
  %old = atomicrmw xchg ptr %p, i32 1 acquire
  ret void
}

define void @unlock(ptr %p) nounwind willreturn {
  store atomic i32 0, ptr %p release, align 4
  ret void
}

define void @locks_in_callees() {
entry:
  br label %loop
loop:
  call void @lock(ptr @flag)
  %old = load i32, ptr @own
  %new = add i32 %old, 1
  store i32 %new, ptr @own
  call void @unlock(ptr @flag)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @a_store_stays_behind_an_acquire(i1 %c) {
  br i1 %c, label %left, label %right
left:
  call void @lock(ptr @flag)
  store i32 1, ptr @data
  ret void
right:
  store i32 1, ptr @data
  ret void
}

define i32 @atomic_and_volatile_on_all_paths(i1 %c) {
  br i1 %c, label %left, label %right
left:
  %a = load volatile i32, ptr @data
  store atomic i32 %a, ptr @flag unordered, align 4
  ret i32 %a
right:
  %b = load volatile i32, ptr @data
  store atomic i32 %b, ptr @flag unordered, align 4
  ret i32 %b
}

define void @volatile_on_a_slot_that_dies(ptr %p) {
  %slot = alloca i32
  store volatile i32 1, ptr %slot
  call void @llvm.memset.p0.i64(ptr %slot, i8 0, i64 4, i1 true)
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %p, i64 4, i1 true)
  ret void
}

define i32 @a_volatile_access_may_not_return(ptr noalias %p) {
entry:
  br label %loop
loop:
  store volatile i32 1, ptr @flag
  %v = load i32, ptr %p
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %v
}

define i32 @published_by_a_relaxed_store_after_a_fence(ptr %p) {
  %block = call ptr @malloc(i64 4)
  store i32 1, ptr %block
  fence release
  store atomic ptr %block, ptr %p monotonic, align 8
  %back = load atomic i32, ptr @flag acquire, align 4
  %v = load i32, ptr %block
  store i32 2, ptr %block
  ret i32 %v
}
