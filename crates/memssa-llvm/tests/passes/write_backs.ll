; passes: licm
; Where the loop has not stored, a store at its exit must restore the bytes and their type.
declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @read(ptr captures(none))
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

define void @a_bit_does_not_restore_a_byte(ptr %from) {
entry:
  %slot = alloca [8 x i8], align 8
  call void @llvm.memset.p0.i64(ptr %slot, i8 -1, i64 8, i1 false)
  br label %loop
loop:
  %c = call i1 @more()
  br i1 %c, label %then, label %latch
then:
  store i1 false, ptr %slot
  br label %latch
latch:
  %d = call i1 @more()
  br i1 %d, label %loop, label %exit
exit:
  call void @read(ptr %slot)
  ret void
}

define void @a_struct_does_not_restore_its_padding(ptr %from) {
entry:
  %slot = alloca [8 x i8], align 8
  call void @llvm.memset.p0.i64(ptr %slot, i8 0, i64 8, i1 false)
  br label %loop
loop:
  %c = call i1 @more()
  br i1 %c, label %then, label %latch
then:
  store { i8, i32 } { i8 1, i32 2 }, ptr %slot
  br label %latch
latch:
  %d = call i1 @more()
  br i1 %d, label %loop, label %exit
exit:
  call void @read(ptr %slot)
  ret void
}

define void @an_integer_spreads_the_poison_of_a_lane(ptr %from) {
entry:
  %slot = alloca [8 x i8], align 8
  store <2 x i32> <i32 1, i32 poison>, ptr %slot
  br label %loop
loop:
  %c = call i1 @more()
  br i1 %c, label %then, label %latch
then:
  store i64 3, ptr %slot
  br label %latch
latch:
  %d = call i1 @more()
  br i1 %d, label %loop, label %exit
exit:
  call void @read(ptr %slot)
  ret void
}

define void @a_copy_may_bring_poison(ptr %from) {
entry:
  %slot = alloca [8 x i8], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 8, i1 false)
  br label %loop
loop:
  %c = call i1 @more()
  br i1 %c, label %then, label %latch
then:
  store i64 3, ptr %slot
  br label %latch
latch:
  %d = call i1 @more()
  br i1 %d, label %loop, label %exit
exit:
  call void @read(ptr %slot)
  ret void
}

define void @an_integer_does_not_restore_the_type_float(ptr %from) {
entry:
  %slot = alloca [8 x i8], align 8
  store float 1.0, ptr %slot, !tbaa !4
  br label %loop
loop:
  %c = call i1 @more()
  br i1 %c, label %then, label %latch
then:
  store i32 3, ptr %slot, !tbaa !3
  br label %latch
latch:
  %d = call i1 @more()
  br i1 %d, label %loop, label %exit
exit:
  call void @read(ptr %slot)
  ret void
}

define void @a_slot_whose_lifetime_has_not_started() {
entry:
  %slot = alloca i32
  br label %loop
loop:
  %c = call i1 @more()
  br i1 %c, label %then, label %latch
then:
  store i32 3, ptr %slot
  br label %latch
latch:
  %d = call i1 @more()
  br i1 %d, label %loop, label %exit
exit:
  call void @llvm.lifetime.start.p0(ptr %slot)
  call void @read(ptr %slot)
  ret void
}

define void @filled_bytes_are_restored_without_a_tag(ptr %from) {
entry:
  %slot = alloca [8 x i8], align 8
  call void @llvm.memset.p0.i64(ptr %slot, i8 -1, i64 8, i1 false)
  br label %loop
loop:
  %c = call i1 @more()
  br i1 %c, label %then, label %latch
then:
  store i32 3, ptr %slot, !tbaa !3 ; gone
  br label %latch
latch:
  %d = call i1 @more()
  br i1 %d, label %loop, label %exit
exit:
  call void @read(ptr %slot)
  ; has store i32 %
  ; lacks !tbaa
  ret void
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
