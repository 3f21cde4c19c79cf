; Atomics, fences and volatile accesses.
@data = global i32 0
@flag = global i32 0
@private = internal global i32 0

declare void @unknown()

define void @acquires() {
  %slot = alloca i32
  %flag = load atomic i32, ptr @flag acquire, align 4
  %a = load i32, ptr @data ; sees acquire, align
  %b = load i32, ptr %slot ; sees entry
  %old = cmpxchg ptr @flag, i32 0, i32 1 monotonic acquire
  %c = load i32, ptr @data ; sees cmpxchg
  %sum = atomicrmw add ptr @flag, i32 1 acq_rel
  %d = load i32, ptr @data ; sees atomicrmw
  fence syncscope("singlethread") seq_cst ; sees fence
  %e = load i32, ptr @data ; sees fence
  ret void
}

define void @these_do_not_acquire() {
  %flag = load atomic i32, ptr @flag monotonic, align 4
  store atomic i32 1, ptr @flag seq_cst, align 4
  %sum = atomicrmw add ptr @flag, i32 1 release
  fence release
  %a = load i32, ptr @data ; sees entry
  %b = load i32, ptr @flag ; sees atomicrmw
  ret void
}

define void @a_release_reads_what_it_publishes() {
  store i32 1, ptr @data
  store atomic i32 2, ptr @flag release, align 4 ; sees store i32 1
  ret void
}

define void @tags_do_not_hide_an_acquire() {
  %flag = load atomic i32, ptr @flag acquire, align 4, !tbaa !3, !noalias !6
  %a = load float, ptr @data, !tbaa !4, !alias.scope !6 ; sees acquire, align
  ret void
}

define void @volatile_accesses_stay_in_order(ptr noalias %p, ptr noalias %q, ptr noalias %r) {
  store volatile i32 1, ptr %p, !tbaa !3, !noalias !6
  %a = load volatile float, ptr %q, !tbaa !4, !alias.scope !6 ; sees store volatile
  %b = load i32, ptr %q ; sees entry
  call void @llvm.memset.p0.i64(ptr %r, i8 0, i64 4, i1 true) ; sees load volatile
  ret void
}

define void @another_thread_sets_it() {
  store i32 1, ptr @private
  ret void
}

define internal void @waits() {
  %flag = load atomic i32, ptr @flag acquire, align 4
  ret void
}

define void @a_callee_acquires() {
  call void @waits()
  %a = load i32, ptr @data ; sees @waits
  %b = load i32, ptr @private ; sees @waits
  ret void
}

define internal void @locks(ptr %lock) memory(argmem: readwrite) {
  %old = atomicrmw xchg ptr %lock, i32 1 acquire
  ret void
}

define void @inferred_attributes_leave_out_ordering() {
  call void @locks(ptr @flag)
  %a = load i32, ptr @data ; sees @locks
  ret void
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = distinct !{!5}
!6 = !{!7}
!7 = distinct !{!7, !5}
