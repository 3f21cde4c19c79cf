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

!0 = !{i32 0, i32 2}
