; passes: hoist
declare void @may_exit() nounwind memory(none)

define i32 @only_common_promises(i1 %c, ptr %p, ptr noalias %q) {
entry:
  br i1 %c, label %left, label %right
left:
  %a = load i32, ptr %p, align 8, !range !0 ; in entry
  ; has %a = load i32, ptr %p, align 2
  ; lacks !range
  store i32 1, ptr %q ; in entry
  ret i32 %a
right:
  store i32 1, ptr %q ; in entry
  %b = load i32, ptr %p, align 2 ; gone
  ret i32 %b
}

define i32 @not_certain_to_run(i1 %c, ptr %p) {
  br i1 %c, label %left, label %right
left:
  %a = load i32, ptr %p
  ret i32 %a
right:
  call void @may_exit()
  %b = load i32, ptr %p
  ret i32 %b
}

define i32 @reader_in_between(i1 %c, ptr %p, ptr %q) {
  br i1 %c, label %left, label %right
left:
  store i32 1, ptr %p
  ret i32 0
right:
  %v = load i32, ptr %q
  store i32 1, ptr %p
  ret i32 %v
}

define i32 @arm_and_join(i1 %c, ptr %p) {
entry:
  br i1 %c, label %bump, label %join
bump:
  %old = load i32, ptr %p ; in entry
  %new = add i32 %old, 1
  store i32 %new, ptr %p
  br label %join
join:
  %v = load i32, ptr %p ; gone
  ret i32 %v
}

define void @equal_computations(i1 %c, ptr %p, i64 %i, i64 %j) {
entry:
  br i1 %c, label %left, label %right
left:
  %k = add i64 %i, %j
  %first = getelementptr i32, ptr %p, i64 %k
  %a = load i32, ptr %first ; in entry
  %x = add i32 %a, 1
  store i32 %x, ptr %first ; in entry
  ret void
right:
  %l = add i64 %i, %j
  %second = getelementptr i32, ptr %p, i64 %l
  %b = load i32, ptr %second ; gone
  %y = add i32 %b, 1 ; gone
  store i32 %y, ptr %second ; gone
  ret void
}

define void @values_with_other_flags(i1 %c, ptr %p, i32 %v) {
  br i1 %c, label %left, label %right
left:
  %x = add nsw i32 %v, 1
  store i32 %x, ptr %p
  ret void
right:
  %y = add i32 %v, 1
  store i32 %y, ptr %p
  ret void
}

define i32 @each_freeze_has_its_own_value(i1 %c, ptr %p, i32 %v) {
  br i1 %c, label %left, label %right
left:
  %x = freeze i32 %v
  store i32 %x, ptr %p
  ret i32 %x
right:
  %y = freeze i32 %v
  store i32 %y, ptr %p
  ret i32 %y
}

define i32 @all_cases_of_a_switch(i32 %n, ptr %p) {
entry:
  switch i32 %n, label %other [ i32 0, label %zero
                                i32 1, label %one ]
zero:
  %a = load i32, ptr %p ; in entry
  ret i32 %a
one:
  %b = load i32, ptr %p ; gone
  ret i32 %b
other:
  %c = load i32, ptr %p ; gone
  ret i32 %c
}

!0 = !{i32 0, i32 2}
