; passes: memcpy
@box = global ptr null
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memcpy.inline.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @note(ptr readnone captures(none))

define i32 @array_that_counts_from_one(ptr %src, i64 %i) {
  %t = alloca [4 x i32], align 4
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %t, ptr align 4 %src, i64 16, i1 false)
  %m = getelementptr i8, ptr %t, i64 -4
  %e = getelementptr i32, ptr %m, i64 %i
  %v = load i32, ptr %e, align 4
  ret i32 %v
}

define i32 @source_handed_to_another_thread(ptr noalias %p, i64 %i) {
  %t = alloca [4 x i32], align 4
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %t, ptr align 4 %p, i64 16, i1 false)
  store atomic ptr %p, ptr @box release, align 8
  %e = getelementptr i32, ptr %t, i64 %i
  %v = load i32, ptr %e, align 4
  ret i32 %v
}

define i32 @step_used_before_the_copy(ptr %src, i64 %i, i1 %ok) {
entry:
  %t = alloca [4 x i32], align 4
  %e = getelementptr inbounds i32, ptr %t, i64 %i
  call void @note(ptr noundef nonnull dereferenceable(4) %e)
  br i1 %ok, label %y, label %n
y:
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %t, ptr align 4 %src, i64 16, i1 false)
  %v = load i32, ptr %e, align 4
  ret i32 %v
n:
  ret i32 0
}

define void @inline_copy_of_a_fill(ptr %d) {
  %t = alloca [4096 x i8]
  call void @llvm.memset.p0.i64(ptr %t, i8 0, i64 4096, i1 false)
  call void @llvm.memcpy.inline.p0.p0.i64(ptr %d, ptr %t, i64 4096, i1 false)
  ret void
}

define void @fill_through_a_phi(ptr %to) {
entry:
  %slot = alloca [64 x i8], align 32
  br label %next
next:
  %same = phi ptr [ %slot, %entry ]
  call void @llvm.memset.p0.i64(ptr align 32 %same, i8 0, i64 64, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr align 1 %to, ptr align 32 %slot, i64 64, i1 false) ; gone
  ret void
  ; lacks ptr align 32 %to
}
