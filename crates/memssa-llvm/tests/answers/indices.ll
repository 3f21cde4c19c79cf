; Variable offsets.
define void @fields_of_any_element(ptr %p, i64 %i, i64 %j) {
  %left = getelementptr inbounds {i32, i32}, ptr %p, i64 %i, i32 0
  %right = getelementptr inbounds {i32, i32}, ptr %p, i64 %j, i32 1
  store i32 1, ptr %left
  %a = load i32, ptr %right ; sees entry
  %b = load i32, ptr %p ; sees store i32 1
  ret void
}

define void @neighbours(ptr %p, i32 %i) {
  %next = add nsw i32 %i, 1
  %wide = sext i32 %i to i64
  %wide_next = sext i32 %next to i64
  %here = getelementptr inbounds i32, ptr %p, i64 %wide
  %there = getelementptr inbounds i32, ptr %p, i64 %wide_next
  store i32 1, ptr %there
  %a = load i32, ptr %here ; sees entry
  %b = load i64, ptr %here ; sees store i32 1
  ret void
}

define void @a_narrow_sum_may_wrap(ptr %p, i8 %i) {
  %next = add i8 %i, 1
  %wide = zext i8 %i to i64
  %wide_next = zext i8 %next to i64
  %row = getelementptr i8, ptr %p, i64 255
  %here = getelementptr i8, ptr %p, i64 %wide
  %there = getelementptr i8, ptr %row, i64 %wide_next
  store i8 1, ptr %there
  %a = load i8, ptr %here ; sees store i8 1
  ret void
}

define void @only_a_disjoint_or_adds(ptr %p, i64 %i) {
  %sum = or disjoint i64 %i, 1
  %either = or i64 %i, 1
  %here = getelementptr i8, ptr %p, i64 %i
  %next = getelementptr i8, ptr %p, i64 %sum
  %maybe = getelementptr i8, ptr %p, i64 %either
  store i8 1, ptr %here
  %a = load i8, ptr %next ; sees entry
  %b = load i8, ptr %maybe ; sees store i8 1
  ret void
}

define void @ranges(ptr %p, i64 %x, i64 range(i64 0, 8) %promised, ptr %q) {
  %loaded = load i64, ptr %q, !range !{i64 0, i64 8}
  %edge = getelementptr i8, ptr %p, i64 7
  %past = getelementptr i8, ptr %p, i64 8
  %masked = and i64 %x, 7
  %remainder = urem i64 %x, 8
  %top = lshr i64 %x, 61
  %least = call i64 @llvm.umin.i64(i64 %x, i64 7)
  %p1 = getelementptr inbounds i8, ptr %p, i64 %masked
  %p2 = getelementptr inbounds i8, ptr %p, i64 %remainder
  %p3 = getelementptr inbounds i8, ptr %p, i64 %top
  %p4 = getelementptr inbounds i8, ptr %p, i64 %least
  %p5 = getelementptr inbounds i8, ptr %p, i64 %promised
  %p6 = getelementptr inbounds i8, ptr %p, i64 %loaded
  store i8 1, ptr %edge
  store i8 2, ptr %past
  %a = load i8, ptr %p1 ; sees store i8 1
  %b = load i8, ptr %p2 ; sees store i8 1
  %c = load i8, ptr %p3 ; sees store i8 1
  %d = load i8, ptr %p4 ; sees store i8 1
  %e = load i8, ptr %p5 ; sees store i8 1
  %f = load i8, ptr %p6 ; sees store i8 1
  ret void
}

define void @these_may_be_negative(ptr %p, i64 %x, ptr %q) {
  %wrapping = load i64, ptr %q, !range !{i64 1, i64 0}
  %before = getelementptr i8, ptr %p, i64 -1
  %remainder = srem i64 %x, 8
  %top = ashr i64 %x, 61
  %byte = and i64 %x, 255
  %narrow = trunc i64 %byte to i8
  %p1 = getelementptr inbounds i8, ptr %p, i64 %remainder
  %p2 = getelementptr inbounds i8, ptr %p, i64 %top
  %p3 = getelementptr inbounds i8, ptr %p, i8 %narrow
  %p4 = getelementptr inbounds i8, ptr %p, i64 %wrapping
  store i8 1, ptr %before
  %a = load i8, ptr %p1 ; sees store i8 1
  %b = load i8, ptr %p2 ; sees store i8 1
  %c = load i8, ptr %p3 ; sees store i8 1
  %d = load i8, ptr %p4 ; sees store i8 1
  ret void
}

define void @a_counter_that_cannot_wrap(ptr %p, i1 %more) {
entry:
  br label %loop
loop:
  %i = phi i32 [1, %entry], [%next, %loop]
  %a = load i32, ptr %p ; sees entry
  %cell = getelementptr inbounds i32, ptr %p, i32 %i
  store i32 1, ptr %cell
  %next = add nsw i32 %i, 1
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define void @a_counter_that_can_wrap(ptr %p, i1 %more) {
entry:
  br label %loop
loop:
  %i = phi i8 [1, %entry], [%next, %loop]
  %a = load i32, ptr %p ; sees phi loop
  %cell = getelementptr inbounds i32, ptr %p, i8 %i
  store i32 1, ptr %cell
  %next = add i8 %i, 1
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define void @an_or_fills_bits_that_are_zero(ptr %p, i1 %c) {
start:
  br label %loop
loop:
  %i = phi i64 [ 0, %start ], [ %next, %loop ]
  %next = add i64 %i, 2
  %odd = or i64 %i, 1
  %any = or i64 %i, 2
  %here = getelementptr inbounds i32, ptr %p, i64 %i
  %at_odd = getelementptr inbounds i32, ptr %p, i64 %odd
  %at_any = getelementptr inbounds i32, ptr %p, i64 %any
  store i32 1, ptr %here
  %a = load i32, ptr %at_odd ; sees phi loop
  %b = load i32, ptr %at_any ; sees store i32 1
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

define void @each_freeze_chooses_anew(ptr %p, ptr noalias %other, i64 %i) {
  %bit = and i64 %i, 1
  %here = getelementptr i8, ptr %p, i64 %bit
  %next = getelementptr i8, ptr %here, i64 1
  %a = freeze ptr %here
  %b = freeze ptr %next
  store i8 1, ptr %a
  store i8 2, ptr %other
  %v = load i8, ptr %b ; sees store i8 1
  ret void
}
