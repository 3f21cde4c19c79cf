; passes: loads
declare i1 @take(...) nounwind willreturn memory(inaccessiblemem: write)

define void @parts_of_a_wider_load(ptr %p) {
  %all = load i64, ptr %p, align 8, !range !1, !tbaa !4 ; gone
  ; has = load <8 x i8>, ptr %p, align 8, !tbaa !4
  ; lacks !range
  %q = getelementptr i8, ptr %p, i64 3
  %byte = load i8, ptr %q ; gone
  ; has extractelement <8 x i8>
  %odd = load i16, ptr %q, align 1 ; gone
  ; has <2 x i32> <i32 3, i32 4>
  %real = load float, ptr %p ; gone
  ; lacks trunc
  %done = call i1 (...) @take(i64 %all, i8 %byte, i16 %odd, float %real)
  ret void
}

define i8 @part_of_a_defined_load(ptr %p, ptr noalias %out) {
  %all = load i32, ptr %p, !noundef !0
  store i32 %all, ptr %out
  %low = load i8, ptr %p ; gone
  ; has trunc i32 %all to i8
  ret i8 %low
}

define i8 @part_of_a_stored_load(ptr %p, ptr %q) {
  %all = load i32, ptr %p
  store i32 %all, ptr %q
  %low = load i8, ptr %q ; gone
  ; has trunc i32 %all to i8
  ret i8 %low
}

define i1 @lanes_of_a_number(ptr %p) {
  %all = load i32, ptr %p ; gone
  %halves = load <2 x i16>, ptr %p ; gone
  ; has load <4 x i8>
  ; lacks bitcast i32
  %low = extractelement <2 x i16> %halves, i64 0
  %wide = zext i16 %low to i32
  %same = icmp eq i32 %all, %wide
  ret i1 %same
}

define i32 @whole_lanes(ptr %p) {
  %lanes = load <4 x i16>, ptr %p
  %low = load i32, ptr %p ; gone
  ; has shufflevector <4 x i16> %lanes, <4 x i16> %lanes, <2 x i32> <i32 0, i32 1>
  %last = extractelement <4 x i16> %lanes, i64 3
  %wide = zext i16 %last to i32
  %sum = add i32 %low, %wide
  ret i32 %sum
}

define i16 @across_stored_lanes(ptr %p, <4 x i16> %x) {
  store <4 x i16> %x, ptr %p
  %q = getelementptr i8, ptr %p, i64 3
  %v = load i16, ptr %q, align 1 ; gone
  ; has <2 x i32> <i32 1, i32 2>
  ; has , 8
  ret i16 %v
}

define i32 @part_of_a_merged_load(i1 %c, ptr %p) {
  br i1 %c, label %left, label %right
left:
  %a = load i32, ptr %p ; gone
  br label %join
right:
  %b = load i32, ptr %p ; gone
  br label %join
join:
  %first = phi i32 [ %a, %left ], [ %b, %right ]
  %all = load i32, ptr %p ; gone
  %low = load i8, ptr %p ; gone
  ; has phi i8
  ; lacks trunc
  %wide = zext i8 %low to i32
  %sum = add i32 %first, %all
  %total = add i32 %sum, %wide
  ret i32 %total
}

define ptr @part_of_a_pointer(ptr %p, ptr noalias %out) {
  %pointer = load ptr, ptr %p
  %low = load i8, ptr %p
  store i8 %low, ptr %out
  ret ptr %pointer
}

define { i32, i32 } @part_of_a_field(ptr %p, ptr noalias %out) {
  %pair = load { i32, i32 }, ptr %p
  %low = load i8, ptr %p
  store i8 %low, ptr %out
  ret { i32, i32 } %pair
}

define i32 @no_vectors_allowed(ptr %p, ptr noalias %out) noimplicitfloat {
  %all = load i32, ptr %p
  %low = load i8, ptr %p
  store i8 %low, ptr %out
  ret i32 %all
}

!0 = !{}
!1 = !{i64 0, i64 100}
!2 = !{!"root"}
!3 = !{!"long", !2}
!4 = !{!3, !3, i64 0}
