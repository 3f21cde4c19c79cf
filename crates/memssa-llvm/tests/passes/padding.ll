; passes: dse
; A store leaves its padding undefined, even if it stores `zeroinitializer`.

define void @between_fields(ptr %p) {
  store { i8, i32 } zeroinitializer, ptr %p
  %gap = getelementptr i8, ptr %p, i64 1
  store i8 0, ptr %gap
  ret void
}

define void @over_fields_and_padding(ptr %p) {
  store { i8, i32, i64 } zeroinitializer, ptr %p
  store i64 0, ptr %p
  ret void
}

define void @between_elements(ptr %p) {
  store [2 x i24] zeroinitializer, ptr %p
  %gap = getelementptr i8, ptr %p, i64 3
  store i8 0, ptr %gap
  ret void
}

define void @without_padding(ptr %p) {
  store <2 x i32> zeroinitializer, ptr %p
  store i8 0, ptr %p ; gone
  ret void
}
