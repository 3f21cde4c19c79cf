; passes: dse,licm
; A barrier publishes the stores before it, even to an object that escapes only afterwards.
@mailbox = global ptr null

declare noalias ptr @malloc(i64)

define void @in_assembly() {
entry:
  %p = call ptr @malloc(i64 4)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 %i, ptr %p
  call void asm sideeffect "dmb ish", "~{memory}"() nounwind willreturn
  %next = add i32 %i, 1
  %again = icmp ne i32 %next, 9
  br i1 %again, label %loop, label %exit
exit:
  store atomic ptr %p, ptr @mailbox monotonic, align 8
  ret void
}

define void @in_an_intrinsic() {
entry:
  %p = call ptr @malloc(i64 4)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 %i, ptr %p
  call void @llvm.aarch64.dmb(i32 11)
  %next = add i32 %i, 1
  %again = icmp ne i32 %next, 9
  br i1 %again, label %loop, label %exit
exit:
  store atomic ptr %p, ptr @mailbox monotonic, align 8
  ret void
}

define void @none() {
entry:
  %p = call ptr @malloc(i64 4)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 %i, ptr %p ; in exit
  %next = add i32 %i, 1
  %again = icmp ne i32 %next, 9
  br i1 %again, label %loop, label %exit
exit:
  store atomic ptr %p, ptr @mailbox monotonic, align 8
  ret void
}
