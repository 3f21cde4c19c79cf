; passes: loads,dse,sink
declare void @rare(ptr) cold
declare void @rare_without_free() cold nofree
declare void @take(ptr)
declare void @grow(ptr captures(none))
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

define void @reload_after_a_cold_call(ptr align 8 dereferenceable(8) %p, i1 %c) {
entry:
  br label %loop
loop:
  %x = load i64, ptr %p, align 8 ; gone
  ; has phi i64
  %odd = icmp ult i64 %x, 32
  br i1 %odd, label %slow, label %latch
slow:
  call void @rare_without_free()
  br label %latch
latch:
  br i1 %c, label %exit, label %loop
exit:
  ret void
}

define void @the_call_may_free_it(ptr align 8 dereferenceable(8) %p, i1 %c) {
entry:
  br label %loop
loop:
  %x = load i64, ptr %p, align 8
  %odd = icmp ult i64 %x, 32
  br i1 %odd, label %slow, label %latch
slow:
  call void @rare(ptr %p)
  br label %latch
latch:
  br i1 %c, label %exit, label %loop
exit:
  ret void
}

define void @private_counter_is_written_back(i64 %n) {
entry:
  %count = alloca i64
  store i64 0, ptr %count
  br label %loop
loop:
  %old = load i64, ptr %count ; gone
  %full = icmp eq i64 %old, 8
  br i1 %full, label %slow, label %latch
slow:
  call void @grow(ptr %count)
  br label %latch
latch:
  %new = add i64 %old, 1
  store i64 %new, ptr %count ; in exit
  ; lacks phi ptr
  %done = icmp eq i64 %new, %n
  br i1 %done, label %exit, label %loop
exit:
  call void @grow(ptr %count)
  ret void
}

define void @no_write_before_the_first_store(ptr noalias align 8 dereferenceable(8) %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  ; has phi ptr [ %0, %entry ], [ %p, %latch ]
  %full = icmp eq i64 %i, %n
  br i1 %full, label %slow, label %latch
slow:
  call void @grow(ptr %p)
  br label %latch
latch:
  %next = add i64 %i, 1
  store i64 %next, ptr %p, align 8 ; in exit
  %done = icmp eq i64 %next, 100
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

define void @store_for_one_path(i32 %x, i1 %c) {
entry:
  %slot = alloca i32
  store i32 %x, ptr %slot ; in slow
  br i1 %c, label %exit, label %slow
slow:
  call void @take(ptr %slot)
  br label %exit
exit:
  ret void
}

define void @store_that_a_call_may_see(ptr %p, i1 %c) {
entry:
  store i32 1, ptr %p
  call void @take(ptr null)
  br i1 %c, label %exit, label %again
again:
  store i32 2, ptr %p
  br label %exit
exit:
  ret void
}

define void @counted_loop_overwrites_all(ptr %p) {
entry:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 400, i1 false) ; gone
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %wide = zext i32 %i to i64
  %at = getelementptr inbounds i32, ptr %p, i64 %wide
  store i32 %i, ptr %at
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, 100
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define void @counted_loop_tests_first(ptr %p) {
entry:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 404, i1 false) ; gone
  ; has i8 0, i64 4, i1 false
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %done = icmp eq i64 %i, 100
  br i1 %done, label %exit, label %body
body:
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 7, ptr %at
  %next = add i64 %i, 1
  br label %loop
exit:
  ret void
}

define void @counted_loop_leaves_gaps_or_leaves_early(ptr noalias %p, ptr noalias %q, i1 %c) {
entry:
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 400, i1 false)
  br label %gaps
gaps:
  %i = phi i64 [ 0, %entry ], [ %next, %gaps ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  store i16 7, ptr %at
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 100
  br i1 %done, label %second, label %gaps
second:
  call void @llvm.memset.p0.i64(ptr %q, i8 0, i64 400, i1 false)
  br label %early
early:
  %j = phi i64 [ 0, %second ], [ %after, %latch ]
  %to = getelementptr inbounds i32, ptr %q, i64 %j
  store i32 7, ptr %to
  br i1 %c, label %exit, label %latch
latch:
  %after = add i64 %j, 1
  %end = icmp eq i64 %after, 100
  br i1 %end, label %exit, label %early
exit:
  ret void
}
