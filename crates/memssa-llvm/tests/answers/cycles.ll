; Across a back edge, a value is not itself.
declare ptr @next() memory(none)
declare i64 @index() memory(inaccessiblemem: readwrite)
declare ptr @cell() memory(inaccessiblemem: readwrite)
declare i1 @flip() memory(inaccessiblemem: readwrite)

define void @a_pointer_made_in_the_loop(i1 %more) {
entry:
  br label %loop
loop:
  %p = call ptr @cell()
  %ahead = getelementptr i32, ptr %p, i64 1
  %a = load i32, ptr %p ; sees phi loop
  store i32 1, ptr %ahead
  %b = load i32, ptr %p ; sees phi loop
  br i1 %more, label %loop, label %exit
exit:
  %c = load i32, ptr %p ; sees phi loop
  ret void
}

define void @a_pointer_made_before_the_loop(i1 %more) {
entry:
  %p = call ptr @cell()
  br label %loop
loop:
  %ahead = getelementptr i32, ptr %p, i64 1
  %a = load i32, ptr %p ; sees entry
  store i32 1, ptr %ahead
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define void @an_index_of_the_outer_loop(ptr %p, i1 %more) {
entry:
  br label %outer
outer:
  %i = call i64 @index()
  %here = getelementptr inbounds i32, ptr %p, i64 %i
  %ahead = getelementptr inbounds i32, ptr %here, i64 1
  br label %inner
inner:
  %a = load i32, ptr %here ; sees phi outer
  store i32 1, ptr %ahead
  br i1 %more, label %inner, label %latch
latch:
  br i1 %more, label %outer, label %exit
exit:
  ret void
}

define void @an_irreducible_cycle(ptr %p, i1 %c, i1 %more) {
entry:
  br i1 %c, label %left, label %right
left:
  %i = call i64 @index()
  %here = getelementptr inbounds i32, ptr %p, i64 %i
  %ahead = getelementptr inbounds i32, ptr %here, i64 1
  %a = load i32, ptr %here ; sees phi left
  store i32 1, ptr %ahead
  br label %right
right:
  br i1 %more, label %left, label %exit
exit:
  ret void
}

define void @selects_that_flip(ptr noalias %x, ptr noalias %y, i1 %more) {
entry:
  br label %loop
loop:
  %c = call i1 @flip()
  %front = select i1 %c, ptr %x, ptr %y
  %back = select i1 %c, ptr %y, ptr %x
  store i32 1, ptr %back
  %a = load i32, ptr %front ; sees phi loop
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define void @phis_that_swap(ptr noalias %x, ptr noalias %y, i1 %more) {
entry:
  br label %loop
loop:
  %front = phi ptr [%x, %entry], [%back, %loop]
  %back = phi ptr [%y, %entry], [%front, %loop]
  %a = load i32, ptr %front ; sees phi loop
  store i32 1, ptr %back
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define void @a_memcpy_that_trails(ptr %p, ptr noalias %to, i1 %more) {
entry:
  br label %loop
loop:
  %here = phi ptr [%p, %entry], [%ahead, %loop]
  %ahead = getelementptr inbounds i8, ptr %here, i64 8
  store i64 1, ptr %ahead
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %here, i64 8, i1 false) ; sees phi loop
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define void @unreachable_code(ptr %p, i1 %c) {
entry:
  store i32 1, ptr %p
  br label %join
dead:
  %self = getelementptr i8, ptr %self, i64 %n
  %n = add i64 %n, 1
  %a = load i32, ptr %self ; sees entry
  br label %join
join:
  %either = phi ptr [%p, %entry], [%self, %dead]
  %b = load i32, ptr %either ; sees store i32 1
  ret void
}

@sixteen = global [16 x i8] zeroinitializer

; If %array is @sixteen, the two start at its end and walk down together.
define void @in_step_from_the_end(ptr %array, i1 %c) {
entry:
  %end = getelementptr inbounds i8, ptr %array, i64 16
  br label %loop
loop:
  %p = phi ptr [ %end, %entry ], [ %p.next, %loop ]
  %q = phi ptr [ getelementptr inbounds (i8, ptr @sixteen, i64 16), %entry ], [ %q.next, %loop ]
  %p.next = getelementptr inbounds i8, ptr %p, i64 -4
  %q.next = getelementptr inbounds i8, ptr %q, i64 -4
  br i1 %c, label %loop, label %exit
exit:
  store i32 1, ptr %q
  %v = load i32, ptr %p ; sees store i32 1
  ret void
}

define void @in_step_through_nested_loops(ptr %p, i1 %c) {
start:
  %p4 = getelementptr i8, ptr %p, i64 4
  br label %outer
outer:
  %a = phi ptr [ %p4, %start ], [ %front_next, %latch ]
  %b = phi ptr [ %p, %start ], [ %back_far, %latch ]
  br label %inner
inner:
  %front = phi ptr [ %a, %outer ], [ %front_next, %inner ]
  %back = phi ptr [ %b, %outer ], [ %back_next, %inner ]
  store i32 1, ptr %back
  %v = load i32, ptr %front ; sees phi inner
  %front_next = getelementptr i8, ptr %front, i64 4
  %back_next = getelementptr i8, ptr %back, i64 4
  br i1 %c, label %inner, label %latch
latch:
  %back_far = getelementptr i8, ptr %back, i64 4
  br label %outer
}

define void @one_catches_up_in_the_outer_loop(ptr %p, i1 %c) {
start:
  %p4 = getelementptr i8, ptr %p, i64 4
  br label %outer
outer:
  %a = phi ptr [ %p4, %start ], [ %front_next, %latch ]
  %b = phi ptr [ %p, %start ], [ %back_far, %latch ]
  br label %inner
inner:
  %front = phi ptr [ %a, %outer ], [ %front_next, %inner ]
  %back = phi ptr [ %b, %outer ], [ %back_next, %inner ]
  store i32 1, ptr %back
  %v = load i32, ptr %front ; sees store i32 1
  %front_next = getelementptr i8, ptr %front, i64 4
  %back_next = getelementptr i8, ptr %back, i64 4
  br i1 %c, label %inner, label %latch
latch:
  %back_far = getelementptr i8, ptr %back, i64 8
  br label %outer
}
