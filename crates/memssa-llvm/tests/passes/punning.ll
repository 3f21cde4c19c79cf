; passes: memcpy
; The copy alone orders a store of a float and a load of an integer, once the callees are inlined.
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define internal void @set(ptr %p) {
  store float 1.0, ptr %p, !tbaa !4
  ret void
}

define internal i32 @get(ptr %p) {
  %v = load i32, ptr %p, !tbaa !3
  ret i32 %v
}

define i32 @copy_changes_the_type() {
  %floats = alloca [16 x float]
  %integers = alloca [16 x i32]
  call void @set(ptr %floats)
  call void @llvm.memcpy.p0.p0.i64(ptr %integers, ptr %floats, i64 64, i1 false)
  %v = call i32 @get(ptr %integers)
  ret i32 %v
}

define void @assignment_keeps_it() {
  %first = alloca [16 x float] ; gone
  %second = alloca [16 x float]
  call void @set(ptr %first) ; gone
  call void @llvm.memcpy.p0.p0.i64(ptr %second, ptr %first, i64 64, i1 false), !tbaa !4 ; gone
  call void @set(ptr %second)
  ret void
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
