; passes: dse
@g = global i32 0

declare void @may_unwind() willreturn memory(none)
declare void @may_jump() nounwind memory(none)
declare void @keep(ptr)
declare void @watch(ptr captures(address, read_provenance)) nounwind willreturn
declare noalias ptr @malloc(i64)
declare void @free(ptr)
declare void @_ZdlPvm(ptr, i64) nobuiltin nounwind

define void @by_several_on_every_path(i1 %c, ptr %p) {
  store i64 1, ptr %p ; gone
  %high = getelementptr i8, ptr %p, i64 4
  store i32 2, ptr %high
  br i1 %c, label %left, label %right
left:
  store i32 3, ptr %p
  ret void
right:
  store i32 4, ptr %p
  ret void
}

define void @on_one_path_only(i1 %c, ptr %p) {
  store i32 1, ptr %p
  br i1 %c, label %left, label %right
left:
  store i32 2, ptr %p
  ret void
right:
  ret void
}

define void @hidden_ways_out() {
  store i32 1, ptr @g
  call void @may_unwind()
  store i32 2, ptr @g
  call void @may_jump()
  store i32 3, ptr @g
  ret void
}

define void @endless_loop(i32 %x) {
entry:
  br label %loop
loop:
  store i32 %x, ptr @g
  br label %loop
}

define void @objects_that_die(i64 %i) {
  %slot = alloca [8 x i32]
  %block = call ptr @malloc(i64 4)
  call void @keep(ptr %slot)
  call void @keep(ptr %block)
  store i32 1, ptr %block ; gone
  call void @free(ptr %block)
  %item = getelementptr i32, ptr %slot, i64 %i
  store i32 2, ptr %item ; gone
  call void @may_unwind()
  ret void
}

define void @kept_for_reading() {
  %slot = alloca i32
  call void @watch(ptr %slot)
  store i32 1, ptr %slot
  call void @keep(ptr null)
  ret void
}

define ptr @published_before_it_escapes() {
  %block = call ptr @malloc(i64 4)
  store i32 1, ptr %block
  fence release
  store i32 2, ptr %block
  ret ptr %block
}

define void @values_already_there(ptr %p, ptr noalias %q) {
  %v = load i32, ptr %p ; gone
  call void @llvm.memset.p0.i64(ptr %q, i8 0, i64 16, i1 false)
  store i32 %v, ptr %p ; gone
  store i64 0, ptr %q ; gone
  ret void
}

define void @same_bits_under_a_new_type(ptr %p) {
  %v = load i32, ptr %p, !tbaa !3
  store i32 %v, ptr %p, !tbaa !4
  ret void
}

define void @trimmed_at_both_ends(ptr noalias %p, ptr %from, i64 %x) {
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %p, ptr align 4 %from, i64 32, i1 false) ; gone
  ; has i64 16, i1 false)
  ; has ptr align 8 %
  ; has inbounds i8, ptr %from, i64 8
  store i64 %x, ptr %p
  %end = getelementptr i8, ptr %p, i64 24
  store i64 %x, ptr %end
  ret void
}

define void @volatile_and_atomic(ptr %p) {
  store volatile i32 1, ptr %p
  store atomic i32 2, ptr %p monotonic, align 4
  store i32 3, ptr %p
  ret void
}

define void @deleted(ptr %p, ptr noalias %q) {
  store i32 1, ptr %p ; gone
  call void @_ZdlPvm(ptr %p, i64 4) builtin
  store i32 2, ptr %q
  call void @_ZdlPvm(ptr %q, i64 4)
  ret void
}

define void @equal_lengths(ptr %p, i64 %n, i64 %m) {
  call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 %m, i1 false)
  call void @llvm.memset.p0.i64(ptr %p, i8 2, i64 %n, i1 false) ; gone
  call void @llvm.memset.p0.i64(ptr %p, i8 3, i64 %n, i1 false)
  %q = getelementptr i8, ptr %p, i64 1
  call void @llvm.memset.p0.i64(ptr %q, i8 4, i64 %n, i1 false)
  ret void
}

define void @a_length_for_each_trip(ptr %p) {
entry:
  br label %loop
loop:
  %n = phi i64 [ 9, %entry ], [ %less, %loop ]
  call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 %n, i1 false)
  %less = add i64 %n, -1
  %done = icmp eq i64 %less, 0
  br i1 %done, label %exit, label %loop
exit:
  call void @llvm.memset.p0.i64(ptr %p, i8 2, i64 %n, i1 false)
  ret void
}

define void @trimmed_fill(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 32, i1 false) ; gone
  ; has i8 0, i64 24
  %end = getelementptr i8, ptr %p, i64 24
  store i64 1, ptr %end
  ret void
}

!0 = !{!"root"}
!1 = !{!"int", !0}
!2 = !{!"other", !0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
