; passes: loads
target datalayout = "E-ni:1"

@word = constant i32 16909060

define i8 @first_byte_is_the_highest(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %v = load i8, ptr %p ; gone
  ; has lshr i32 %x, 24
  ret i8 %v
}

define i16 @half_of_a_constant() {
  %v = load i16, ptr @word ; gone
  ; has ret i16 258
  ret i16 %v
}

define i64 @non_integral_pointer(ptr %p, ptr addrspace(1) %x) {
  store ptr addrspace(1) %x, ptr %p
  %v = load i64, ptr %p
  ret i64 %v
}
