; passes: licm
@g = global i32 0
@h = global i32 0

declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
declare i1 @may_unwind() memory(inaccessiblemem: readwrite)
declare i32 @peek(ptr) nounwind willreturn memory(argmem: read)
declare i32 @peek_anywhere(ptr) nounwind willreturn memory(argmem: read) speculatable
declare i32 @vote(i32) convergent nounwind willreturn memory(none)
declare void @release(ptr)

define i32 @reads_with_their_addresses(ptr %p, i64 %i) {
entry:
  br label %loop
loop:
  %q = load ptr, ptr %p ; in entry
  %item = getelementptr i32, ptr %q, i64 %i ; in entry
  %a = call i32 @peek(ptr %item) ; in entry
  %b = call i32 @vote(i32 %a)
  %c = call i1 @more()
  br i1 %c, label %loop, label %exit
exit:
  ret i32 %b
}

define void @only_harmless_loads_are_speculated(ptr %p, ptr align 4 dereferenceable(4) %q) {
entry:
  br label %loop
loop:
  %c = call i1 @more()
  br i1 %c, label %body, label %exit
body:
  %a = load i32, ptr %p
  %b = load i32, ptr %q, !noundef !0 ; in entry
  ; lacks !noundef
  %wide = load i64, ptr %q, align 4
  %there_and_back = getelementptr inbounds [2 x i32], ptr %q, i64 5, i64 -10
  %poisoned = load i16, ptr %there_and_back
  br label %loop
exit:
  ret void
}

define void @perhaps_freed(ptr align 4 dereferenceable(4) %p) {
entry:
  call void @release(ptr %p)
  br label %loop
loop:
  %c = call i1 @more()
  br i1 %c, label %body, label %exit
body:
  %v = load i32, ptr %p
  br label %loop
exit:
  ret void
}

define void @counter_and_flag() {
entry:
  br label %loop
loop:
  %old = load i32, ptr @g ; gone
  %new = add i32 %old, 1
  store i32 %new, ptr @g ; in exit
  store i32 1, ptr @h ; in entry
  %c = call i1 @more()
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

define void @unwinding_sees_the_counter() {
entry:
  br label %loop
loop:
  %old = load i32, ptr @g
  %new = add i32 %old, 1
  store i32 %new, ptr @g
  %c = call i1 @may_unwind()
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

define i32 @only_private_memory_gains_a_write() {
entry:
  %slot = alloca i32
  store i32 0, ptr %slot
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %c = call i1 @more()
  br i1 %c, label %body, label %exit
body:
  store i32 %i, ptr @g
  store i32 %i, ptr %slot ; gone
  %next = add i32 %i, 1
  br label %loop
exit:
  %v = load i32, ptr %slot
  ret i32 %v
}

define void @partial_overlap() {
entry:
  br label %loop
loop:
  %byte = load i8, ptr @g
  %new = zext i8 %byte to i32
  store i32 %new, ptr @g
  %c = call i1 @more()
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

define void @a_store_on_each_path(i1 %c) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %left, label %right
left:
  store i32 %i, ptr @g ; gone
  store i32 %i, ptr @h
  br label %latch
right:
  store i32 7, ptr @g ; gone
  br label %latch
latch:
  %next = add i32 %i, 1
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ; has ptr @g
  ret void
}

define void @only_harmless_calls_run_in_vain(ptr %p) {
entry:
  br label %loop
loop:
  %c = call i1 @more()
  br i1 %c, label %body, label %exit
body:
  %a = call i32 @peek(ptr %p)
  %b = call i32 @peek_anywhere(ptr noundef %p) ; in entry
  ; lacks noundef
  br label %loop
exit:
  ret void
}

!0 = !{}
