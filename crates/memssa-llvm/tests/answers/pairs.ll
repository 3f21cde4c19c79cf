; Rules that compare one store with one later load.
declare void @llvm.assume(i1)
declare i64 @llvm.vscale.i64()

define void @parts_of_a_word(ptr %p, ptr %q) {
  %first = load i32, ptr %p, align 8
  %p4 = getelementptr i8, ptr %p, i64 4
  %p10 = getelementptr i8, ptr %p, i64 10
  %before = getelementptr i8, ptr %p, i64 -1
  store i32 1, ptr %q, align 8
  %a = load i32, ptr %p4, align 4 ; sees entry
  %b = load i16, ptr %p10, align 2 ; sees store i32 1
  %c = load i8, ptr %before, align 1 ; sees entry
  %d = load i16, ptr %before, align 1 ; sees store i32 1
  ret void
}

define void @an_alignment_that_may_not_be_claimed(ptr %p, ptr %q, i1 %c) {
start:
  %p4 = getelementptr i8, ptr %p, i64 4
  store i32 1, ptr %q, align 8
  br i1 %c, label %aligned, label %join
aligned:
  %first = load i32, ptr %p, align 8
  br label %join
join:
  %a = load i32, ptr %p4, align 4 ; sees store i32 1
  ret void
}

define void @other_address_spaces(ptr addrspace(1) %p, ptr %q) {
  %first = load i32, ptr addrspace(1) %p, align 8
  %p4 = getelementptr i8, ptr addrspace(1) %p, i64 4
  store i32 1, ptr %q, align 8
  %a = load i32, ptr addrspace(1) %p4, align 4 ; sees store i32 1
  ret void
}

define void @an_index_that_is_not_zero(ptr %p, i64 %n) {
  %next = add nuw i64 %n, 1
  %any = add i64 %n, 1
  %exact = getelementptr nuw i32, ptr %p, i64 %next
  %wrapping = getelementptr i32, ptr %p, i64 %next
  %perhaps = getelementptr inbounds i32, ptr %p, i64 %any
  store i32 1, ptr %p
  %a = load i32, ptr %exact ; sees entry
  %b = load i32, ptr %wrapping ; sees store i32 1
  %c = load i32, ptr %perhaps ; sees store i32 1
  %d = load i64, ptr %exact ; sees store i32 1
  ret void
}

define void @an_index_that_is_truncated(ptr %p, i128 %n) {
  %next = add nuw i128 %n, 1
  %q = getelementptr i8, ptr %p, i128 %next
  store i8 1, ptr %p
  %a = load i8, ptr %q ; sees store i8 1
  ret void
}

define void @indices_that_differ(ptr %p, i32 %i, i32 %k) {
  %bit = shl i32 1, %k
  %half = lshr i32 %bit, 1
  %far = add i32 %i, %bit
  %near = add i32 %i, %half
  %at_i = getelementptr inbounds i32, ptr %p, i32 %i
  %at_far = getelementptr inbounds i32, ptr %p, i32 %far
  %at_near = getelementptr inbounds i32, ptr %p, i32 %near
  store i32 1, ptr %at_i
  %a = load i32, ptr %at_far ; sees entry
  %b = load i32, ptr %at_near ; sees store i32 1
  ret void
}

define void @scalable_vectors(ptr %p, <vscale x 4 x i32> %v) {
  %vscale = call i64 @llvm.vscale.i64()
  %whole = shl i64 %vscale, 4
  %half = shl i64 %vscale, 3
  %next = getelementptr i8, ptr %p, i64 %whole
  %middle = getelementptr i8, ptr %p, i64 %half
  %fixed = getelementptr i8, ptr %p, i64 16
  store <vscale x 4 x i32> %v, ptr %p
  %a = load <vscale x 4 x i32>, ptr %next ; sees entry
  %b = load <vscale x 4 x i32>, ptr %middle ; sees store <vscale
  %c = load i32, ptr %fixed ; sees store <vscale
  ret void
}

define void @null_is_no_storage(i64 %x, i64 %y, ptr %q) null_pointer_is_valid {
  %a = getelementptr i8, ptr null, i64 %x
  %b = getelementptr i8, ptr null, i64 %y
  call void @llvm.assume(i1 true) ["separate_storage"(ptr %a, ptr %q)]
  store i64 1, ptr %b
  %v = load i64, ptr %q ; sees store i64 1
  ret void
}

define void @separate_storage(ptr %p, ptr %q, ptr %r, i1 %c) {
start:
  %q8 = getelementptr i8, ptr %q, i64 8
  store i64 1, ptr %p
  br i1 %c, label %assumed, label %join
assumed:
  %early = load i64, ptr %q8 ; sees store i64 1
  call void @llvm.assume(i1 true) ["separate_storage"(ptr %q, ptr %p)]
  %a = load i64, ptr %q8 ; sees entry
  %b = load i64, ptr %r ; sees store i64 1
  br label %join
join:
  %d = load i64, ptr %q8 ; sees store i64 1
  ret void
}
