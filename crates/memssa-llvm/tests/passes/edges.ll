; passes: loads,dse,licm,hoist
@g = global i32 0
@cells = global [64 x i32] zeroinitializer

declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @may_unwind() willreturn memory(inaccessiblemem: readwrite)
declare void @may_hang() nounwind memory(inaccessiblemem: readwrite)
declare i32 @may_fail(i32) memory(none)
declare i32 @vote(ptr captures(none)) convergent nounwind willreturn memory(argmem: read)
declare i32 @setjmp(ptr) returns_twice
declare void @jump_back() memory(inaccessiblemem: readwrite)
declare void @keep(ptr) nounwind willreturn
declare noalias ptr @malloc(i64)
declare i32 @personality(...)

define void @only_the_last_cell_is_overwritten() {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %cell = getelementptr inbounds i32, ptr @cells, i64 %i
  store i32 5, ptr %cell
  %next = add nuw nsw i64 %i, 1
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  store i32 0, ptr %cell
  ret void
}

define i32 @a_cycle_with_two_entries(i1 %c, ptr %p) {
entry:
  br i1 %c, label %first, label %second
first:
  %i = phi i64 [ 0, %entry ], [ %k, %second ]
  %cell = getelementptr inbounds i32, ptr @cells, i64 %i
  %v = load i32, ptr %cell
  %after = getelementptr inbounds i32, ptr %cell, i64 1
  store i32 %v, ptr %after
  %stay = call i1 @more()
  br i1 %stay, label %second, label %exit
second:
  %j = phi i64 [ 0, %entry ], [ %i, %first ]
  %w = load i32, ptr %p
  store i32 %w, ptr @g
  %k = add i64 %j, 1
  br label %first
exit:
  store i32 0, ptr %after
  ret i32 %v
}

define i32 @each_trip_has_a_new_block(ptr %p) {
entry:
  br label %loop
loop:
  %last = phi ptr [ %p, %entry ], [ %block, %loop ]
  %block = call ptr @malloc(i64 4)
  %v = load i32, ptr %last
  store i32 %v, ptr %block
  store volatile i32 0, ptr %last
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %v
}

define i32 @the_handler_reads_a_slot() personality ptr @personality {
entry:
  %slot = alloca i32
  store i32 1, ptr %slot
  invoke void @may_unwind() to label %fine unwind label %handler
fine:
  store i32 2, ptr %slot ; gone
  ret i32 0
handler:
  %pad = landingpad { ptr, i32 } cleanup
  %v = load volatile i32, ptr %slot
  ret i32 %v
}

define i32 @a_pad_is_an_exit() personality ptr @personality {
entry:
  %slot = alloca i32
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  store i32 %i, ptr %slot ; in handler
  invoke void @may_unwind() to label %latch unwind label %handler
latch:
  %next = add i32 %i, 1
  br label %loop
handler:
  %pad = landingpad { ptr, i32 } cleanup
  %v = call i32 @vote(ptr %slot)
  ret i32 %v
}

define void @writes_and_throws() {
  store i32 1, ptr @g
  call void @may_unwind()
  unreachable
}

define i32 @the_handler_sees_the_write() personality ptr @personality {
entry:
  store i32 0, ptr @g
  invoke void @writes_and_throws() to label %fine unwind label %handler
fine:
  unreachable
handler:
  %pad = landingpad { ptr, i32 } cleanup
  %v = load i32, ptr @g
  ret i32 %v
}

define i32 @nothing_traps_or_writes_before_a_stop(ptr noalias %p, i32 %x) {
entry:
  br label %loop
loop:
  call void @may_hang()
  %v = load i32, ptr %p
  %q = sdiv i32 1, %x
  %r = call i32 @may_fail(i32 %x)
  store i32 1, ptr @g
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  %vq = add i32 %v, %q
  %sum = add i32 %vq, %r
  ret i32 %sum
}

define i32 @an_inner_loop_may_not_end(ptr noalias %p) {
entry:
  br label %outer
outer:
  br label %inner
inner:
  %spin = call i1 @more()
  br i1 %spin, label %inner, label %latch
latch:
  %v = load i32, ptr %p
  %again = call i1 @more()
  br i1 %again, label %outer, label %exit
exit:
  ret i32 %v
}

define i32 @a_slot_after_a_second_return(ptr %buffer) {
entry:
  %slot = alloca i32
  store i32 1, ptr %slot
  %code = call i32 @setjmp(ptr %buffer)
  %is_first = icmp eq i32 %code, 0
  br i1 %is_first, label %first, label %second
first:
  store i32 2, ptr %slot
  call void @jump_back()
  unreachable
second:
  %v = load i32, ptr %slot
  ret i32 %v
}

define i32 @a_counter_after_a_builtin_jump(ptr %buffer) {
entry:
  %block = call ptr @malloc(i64 4)
  store i32 0, ptr %block
  %code = call i32 @llvm.eh.sjlj.setjmp(ptr %buffer)
  %is_first = icmp eq i32 %code, 0
  br i1 %is_first, label %loop, label %second
loop:
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  store i32 %i, ptr %block
  call void @jump_back()
  %next = add i32 %i, 1
  %again = call i1 @more()
  br i1 %again, label %loop, label %second
second:
  %v = call i32 @vote(ptr %block)
  ret i32 %v
}

define i32 @a_coroutine(ptr noalias %p) presplitcoroutine {
  store i32 1, ptr %p
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  %v = load i32, ptr %p
  ret i32 %v
}

define i32 @convergent_reads(i1 %c, ptr %p) {
entry:
  %a = call i32 @vote(ptr %p)
  br i1 %c, label %loop, label %exit
loop:
  %b = call i32 @vote(ptr %p)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  %v = phi i32 [ %a, %entry ], [ %b, %loop ]
  ret i32 %v
}

define void @a_new_lifetime_on_each_trip() {
entry:
  %slot = alloca i32
  br label %loop
loop:
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 1, ptr %slot
  %v = call i32 @vote(ptr %slot)
  store i32 2, ptr %slot ; gone
  call void @llvm.lifetime.end.p0(ptr %slot)
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @a_lifetime_on_each_path(i1 %c) {
  %slot = alloca i32
  br i1 %c, label %left, label %right
left:
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 1, ptr %slot
  call void @keep(ptr %slot)
  ret void
right:
  call void @llvm.lifetime.start.p0(ptr %slot)
  store i32 1, ptr %slot
  call void @keep(ptr %slot)
  ret void
}

define void @no_new_write_outside_a_lifetime() {
entry:
  %slot = alloca i32
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @llvm.lifetime.end.p0(ptr %slot)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %again = call i1 @more()
  br i1 %again, label %body, label %exit
body:
  store i32 %i, ptr %slot
  %next = add i32 %i, 1
  br label %loop
exit:
  %v = call i32 @vote(ptr %slot)
  ret void
}
