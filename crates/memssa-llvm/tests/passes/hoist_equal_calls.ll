; passes: hoist
declare i32 @llvm.ctpop.i32(i32)

define i32 @stored_value_loses_its_range(i1 %c, ptr %p, i32 %x) {
entry:
  %a = call range(i32 0, 4) i32 @llvm.ctpop.i32(i32 %x)
  ; lacks range(
  br i1 %c, label %left, label %right
left:
  store i32 %a, ptr %p ; in entry
  ret i32 0
right:
  %b = call i32 @llvm.ctpop.i32(i32 %x) ; gone
  store i32 %b, ptr %p ; gone
  ret i32 1
}

define i32 @shared_address_loses_its_range(i1 %c, ptr %p, i32 %x) {
entry:
  %a = call range(i32 0, 4) i32 @llvm.ctpop.i32(i32 %x)
  ; lacks range(
  br i1 %c, label %left, label %right
left:
  %pa = getelementptr i8, ptr %p, i32 %a
  store i32 0, ptr %pa ; in entry
  ret i32 0
right:
  %b = call i32 @llvm.ctpop.i32(i32 %x) ; gone
  %pb = getelementptr i8, ptr %p, i32 %b
  store i32 0, ptr %pb ; gone
  ret i32 1
}
