; passes: sink
declare void @may_unwind() memory(none)

define void @neighbours(ptr %p, i32 %x) {
  %b = getelementptr i8, ptr %p, i64 8
  store i32 0, ptr %b ; gone
  %d = getelementptr i8, ptr %p, i64 16
  store i32 %x, ptr %d
  store ptr null, ptr %p, align 8 ; gone
  %c = getelementptr i8, ptr %p, i64 12
  store float 0.0, ptr %c ; gone
  ret void
  ; has store <16 x i8> zeroinitializer, ptr %p, align 8
}

define void @overwritten_in_between(ptr %p) {
  store i32 0, ptr %p
  %b = getelementptr i8, ptr %p, i64 4
  store i8 1, ptr %b
  store i32 0, ptr %b
  ret void
}

define void @seen_in_between(ptr %p) {
  store i32 0, ptr %p
  call void @may_unwind()
  %b = getelementptr i8, ptr %p, i64 4
  store i32 0, ptr %b
  ret void
}

define void @another_object_in_between(ptr %p, ptr %q) {
  store i32 0, ptr %p
  store i32 1, ptr %q
  %b = getelementptr i8, ptr %p, i64 4
  store i32 0, ptr %b
  ret void
}

define void @not_all_zero(ptr %p) {
  store i32 0, ptr %p
  %b = getelementptr i8, ptr %p, i64 4
  store float -0.0, ptr %b
  ret void
}

@empty = constant { ptr, i64 } zeroinitializer
@other = constant { ptr, i64 } { ptr null, i64 1 }
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define void @copies_of_constants(ptr %p, ptr %q) {
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %p, ptr @empty, i64 16, i1 false) ; gone
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %q, ptr @other, i64 16, i1 false)
  ret void
  ; has store <16 x i8> zeroinitializer, ptr %p, align 8
}
