; passes: sroa
declare void @keep(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)

define i32 @variable_in_a_loop(i32 %n) {
entry:
  %sum = alloca i32 ; gone
  call void @llvm.lifetime.start.p0(ptr %sum) ; gone
  store i32 0, ptr %sum ; gone
  br label %loop
loop:
  ; has phi i32 [ 0, %entry ], [ %new, %loop ]
  %old = load i32, ptr %sum ; gone
  %new = add i32 %old, 3
  store i32 %new, ptr %sum ; gone
  %more = icmp slt i32 %new, %n
  br i1 %more, label %loop, label %exit
exit:
  %last = load i32, ptr %sum ; gone
  call void @llvm.lifetime.end.p0(ptr %sum) ; gone
  ret i32 %last
  ; has ret i32 %new
}

define i32 @address_kept_in_another_slot(i32 %x) {
entry:
  %value = alloca i32 ; gone
  %pointer = alloca ptr ; gone
  store ptr %value, ptr %pointer ; gone
  %p = load ptr, ptr %pointer ; gone
  store i32 %x, ptr %p ; gone
  %y = load i32, ptr %value ; gone
  ret i32 %y
  ; has ret i32 %x
}

define void @fields_copied_out(ptr %to, i32 %x, ptr %p) {
entry:
  %pair = alloca { i32, ptr }, align 8 ; gone
  %second = getelementptr inbounds i8, ptr %pair, i64 8 ; gone
  store i32 %x, ptr %pair ; gone
  store ptr %p, ptr %second ; gone
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %to, ptr align 8 %pair, i64 16, i1 false) ; gone
  ; has store i32 %x, ptr %to, align 8
  ; has store ptr %p, ptr %
  ret void
}

define i32 @field_of_a_copy(ptr %from) {
entry:
  %copy = alloca [40 x i8], align 8 ; gone
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %copy, ptr align 2 %from, i64 40, i1 false) ; gone
  ; has = load i32, ptr %0, align 2
  call void @keep(ptr %from)
  %at = getelementptr inbounds i8, ptr %copy, i64 12 ; gone
  %x = load i32, ptr %at ; gone
  ret i32 %x
}

define void @small_copy_keeps_its_bytes_apart(ptr %p, ptr %q) {
entry:
  %saved = alloca i64 ; gone
  call void @llvm.memcpy.p0.p0.i64(ptr %saved, ptr %p, i64 8, i1 false) ; gone
  call void @keep(ptr %p)
  call void @llvm.memcpy.p0.p0.i64(ptr %q, ptr %saved, i64 8, i1 false) ; gone
  ; has load <8 x i8>, ptr %p
  ; lacks i64
  ret void
}

define void @stored_on_one_path_and_copied_on_another(ptr %p, ptr %q, i64 %x, i1 %c) {
entry:
  %slot = alloca i64
  br i1 %c, label %left, label %right
left:
  store i64 %x, ptr %slot
  br label %join
right:
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %p, i64 8, i1 false)
  br label %join
join:
  call void @llvm.memcpy.p0.p0.i64(ptr %q, ptr %slot, i64 8, i1 false)
  ret void
}

define void @rest_moves_to_a_smaller_slot(ptr %p, ptr %q) {
entry:
  %big = alloca [200 x i8], align 8 ; gone
  ; has alloca [100 x i8], align 4
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %big, ptr align 8 %p, i64 200, i1 false) ; gone
  ; lacks i64 200
  call void @keep(ptr %p)
  %half = getelementptr inbounds i8, ptr %big, i64 100 ; gone
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %q, ptr align 4 %half, i64 100, i1 false) ; gone
  ; has (ptr align 4 %q, ptr align 4 %0, i64 100
  ret void
}

define ptr @no_pointer_from_an_integer(i64 %x) {
entry:
  %slot = alloca i64
  store i64 %x, ptr %slot
  %p = load ptr, ptr %slot
  ret ptr %p
}

define i32 @escaped_or_volatile(i32 %x) {
entry:
  %escaped = alloca i32
  %watched = alloca i32
  store i32 %x, ptr %escaped
  store i32 %x, ptr %watched
  call void @keep(ptr %escaped)
  %a = load i32, ptr %escaped
  %b = load volatile i32, ptr %watched
  %sum = add i32 %a, %b
  ret i32 %sum
}

define i32 @array_that_feeds_only_itself(i64 %i) {
entry:
  %counts = alloca [400 x i32] ; gone
  %returned = alloca [400 x i32]
  call void @llvm.memset.p0.i64(ptr %counts, i8 1, i64 1600, i1 false) ; gone
  call void @llvm.memset.p0.i64(ptr %returned, i8 1, i64 1600, i1 false)
  %at = getelementptr inbounds i32, ptr %counts, i64 %i ; gone
  %old = load i32, ptr %at ; gone
  %new = add i32 %old, 1 ; gone
  store i32 %new, ptr %at ; gone
  %other = getelementptr inbounds i32, ptr %returned, i64 %i
  %x = load i32, ptr %other
  ret i32 %x
}

define { i64, <2 x float> } @struct_returned_in_registers(i32 %low, i32 %high, float %x, float %y) {
  %result = alloca { i32, i32, float, float } ; gone
  store i32 %low, ptr %result ; gone
  %second = getelementptr i8, ptr %result, i64 4
  store i32 %high, ptr %second ; gone
  %third = getelementptr i8, ptr %result, i64 8
  store float %x, ptr %third ; gone
  %fourth = getelementptr i8, ptr %result, i64 12
  store float %y, ptr %fourth ; gone
  %whole = load { i64, <2 x float> }, ptr %result ; gone
  ret { i64, <2 x float> } %whole
  ; lacks load
  ; has zext i32 %low to i64
  ; has %2 = zext i32 %high to i64
  ; has shl i64 %2, 32
  ; has float %y, i64 1
}

define void @struct_received_in_registers(ptr %to, { i32, i8 } %whole) {
  %result = alloca { i32, i8 } ; gone
  store { i32, i8 } %whole, ptr %result ; gone
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %result, i64 5, i1 false) ; gone
  ret void
  ; has store i32 %1, ptr %to
  ; has store i8 %2
}

define i32 @past_an_irreducible_cycle(i1 %c, i32 %x) {
entry:
  %slot = alloca i32 ; gone
  store i32 %x, ptr %slot ; gone
  br i1 %c, label %left, label %right
left:
  br label %right
right:
  br i1 %c, label %left, label %exit
exit:
  %y = load i32, ptr %slot ; gone
  ret i32 %y
  ; lacks phi
}

declare i32 @setjmp(ptr) returns_twice
declare void @jump() noreturn

define i32 @written_between_the_returns_of_setjmp(ptr %buffer, i32 %x) {
entry:
  %early = alloca i32 ; gone
  %late = alloca i32
  store i32 %x, ptr %early ; gone
  store i32 0, ptr %late
  %code = call i32 @setjmp(ptr %buffer)
  %first = icmp eq i32 %code, 0
  br i1 %first, label %try, label %catch
try:
  store i32 1, ptr %late
  call void @jump()
  unreachable
catch:
  %a = load i32, ptr %early ; gone
  %b = load i32, ptr %late
  %sum = add i32 %a, %b
  ret i32 %sum
}
