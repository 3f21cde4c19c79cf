; Edges into a join that cannot lead to the load.
declare void @report()
declare i32 @attempt()

define void @a_flag_tells_the_edge(ptr %p, i1 %c) {
start:
  br i1 %c, label %fail, label %join
fail:
  call void @report()
  br label %join
join:
  %error = phi i32 [ 1, %fail ], [ 0, %start ]
  %a = load i32, ptr %p ; sees phi join
  %is_fine = icmp eq i32 %error, 0
  br i1 %is_fine, label %fine, label %bad
fine:
  %b = load i32, ptr %p ; sees entry
  br label %end
bad:
  %d = load i32, ptr %p ; sees phi join
  br label %end
end:
  %e = load i32, ptr %p ; sees phi join
  ret void
}

define void @an_input_was_tested_before(ptr %p, i1 %c) {
start:
  br i1 %c, label %try, label %join
try:
  %code = call i32 @attempt()
  %failed = icmp slt i32 %code, 0
  br i1 %failed, label %join, label %out
join:
  %error = phi i32 [ %code, %try ], [ 0, %start ]
  %is_small = icmp ult i32 %error, 100
  br i1 %is_small, label %small, label %large
small:
  %a = load i32, ptr %p ; sees entry
  ret void
large:
  %b = load i32, ptr %p ; sees phi join
  ret void
out:
  ret void
}

define void @ranges_that_meet(ptr %p, i8 %n) {
start:
  %c = icmp sgt i8 %n, 5
  br i1 %c, label %fail, label %join
fail:
  call void @report()
  br label %join
join:
  %d = icmp ugt i8 %n, 126
  br i1 %d, label %high, label %low
high:
  %a = load i32, ptr %p ; sees phi join
  %e = icmp uge i8 %n, 128
  br i1 %e, label %negative, label %low
negative:
  %b = load i32, ptr %p ; sees entry
  ret void
low:
  ret void
}

define void @one_pointer_is_tested_twice(ptr %p, ptr %q, i1 %c) {
start:
  %is_null = icmp eq ptr %q, null
  br i1 %is_null, label %fail, label %join
fail:
  call void @report()
  br label %join
join:
  %is_set = icmp ne ptr %q, null
  %both = select i1 %c, i1 %is_set, i1 false
  br i1 %both, label %yes, label %no
yes:
  %a = load i32, ptr %p ; sees entry
  ret void
no:
  %b = load i32, ptr %p ; sees phi join
  ret void
}

define void @either_proves_nothing(ptr %p, i1 %c, i1 %d) {
start:
  br i1 %c, label %join, label %fail
fail:
  call void @report()
  br label %join
join:
  %either = or i1 %c, %d
  br i1 %either, label %yes, label %no
yes:
  %a = load i32, ptr %p ; sees phi join
  ret void
no:
  ret void
}

define void @cases(ptr %p, i1 %c) {
start:
  br i1 %c, label %fail, label %join
fail:
  call void @report()
  br label %join
join:
  %next = phi i32 [ 2, %fail ], [ 0, %start ]
  switch i32 %next, label %other [ i32 0, label %zero
                                   i32 2, label %two ]
zero:
  %a = load i32, ptr %p ; sees entry
  ret void
two:
  %b = load i32, ptr %p ; sees phi join
  ret void
other:
  ret void
}

define void @a_case_shares_the_default(ptr %p, i32 %n) {
start:
  switch i32 %n, label %fail [ i32 0, label %fail
                               i32 1, label %join ]
fail:
  call void @report()
  br label %join
join:
  %is_zero = icmp eq i32 %n, 0
  br i1 %is_zero, label %zero, label %other
zero:
  %a = load i32, ptr %p ; sees phi join
  ret void
other:
  ret void
}

define void @both_edges_lead_to_one_block(ptr %p, i1 %c) {
start:
  br i1 %c, label %fail, label %join
fail:
  call void @report()
  br label %join
join:
  br i1 %c, label %next, label %next
next:
  %a = load i32, ptr %p ; sees phi join
  ret void
}

; The call of an earlier iteration has run, although this one has gone round it.
define void @an_earlier_iteration(ptr %p) {
start:
  br label %loop
loop:
  %c = phi i1 [ true, %start ], [ false, %latch ]
  br i1 %c, label %fail, label %join
fail:
  call void @report()
  br label %join
join:
  br i1 %c, label %latch, label %exit
latch:
  br label %loop
exit:
  %a = load i32, ptr %p ; sees phi loop
  ret void
}

; %c is true on the back edge, and then false.
define void @a_back_edge_tests_the_old_value(ptr %p, i1 %d) {
start:
  br label %loop
loop:
  %n = phi i32 [ 0, %start ], [ 1, %fail ]
  %c = icmp eq i32 %n, 0
  br i1 %c, label %fail, label %exit
fail:
  call void @report()
  br label %loop
exit:
  %a = load i32, ptr %p ; sees phi loop
  ret void
}
