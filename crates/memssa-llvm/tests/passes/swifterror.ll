; passes: sink
declare void @rare(ptr swifterror) cold
define void @pointer_that_no_phi_may_take(ptr %v, i32 %n) {
entry:
  %e = alloca swifterror ptr
  br label %l
l:
  %i = phi i32 [0, %entry], [%j, %latch]
  %c = icmp eq i32 %i, 77
  br i1 %c, label %r, label %s
r:
  call void @rare(ptr swifterror %e)
  %x = load ptr, ptr %e
  br label %latch
s:
  store ptr %v, ptr %e
  br label %latch
latch:
  %j = add i32 %i, 1
  %d = icmp eq i32 %j, %n
  br i1 %d, label %x2, label %l
x2:
  call void @rare(ptr swifterror %e)
  ret void
  ; lacks phi ptr
}
