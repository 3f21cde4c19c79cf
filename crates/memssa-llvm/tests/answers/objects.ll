; Which objects pointers lie in.
@first = global [4 x i32] zeroinitializer
@second = global i32 0
@fixed = constant i32 7
@replaceable = weak global i32 0
@outside = external global i32
@alias = alias i32, ptr @second
@weak_alias = weak alias i32, ptr @second
@tls = thread_local global [2 x i32] zeroinitializer

declare void @unknown()
declare noalias ptr @fresh(i64) allocsize(0) memory(inaccessiblemem: readwrite)

define void @distinct_objects(ptr %p) {
  %slot = alloca i32
  %heap = call ptr @fresh(i64 4)
  store i32 1, ptr %slot
  store i32 2, ptr %heap
  store i32 3, ptr @first
  store i32 4, ptr @second
  %a = load i32, ptr %slot ; sees store i32 1
  %b = load i32, ptr %heap ; sees store i32 2
  %c = load i32, ptr @first ; sees store i32 3
  %d = load i32, ptr %p ; sees store i32 4
  ret void
}

define void @constant_expressions() {
  store i32 1, ptr getelementptr ([4 x i32], ptr @first, i64 0, i64 1)
  store i32 2, ptr getelementptr (i8, ptr @first, i64 8)
  %a = load i32, ptr getelementptr (i8, ptr @first, i64 4) ; sees store i32 1
  %b = load i16, ptr getelementptr (i8, ptr @first, i64 7) ; sees store i32 2
  ret void
}

define void @constant_memory(ptr noalias readonly %frozen, ptr %p) {
  call void @unknown()
  %a = load i32, ptr @fixed ; sees entry
  %b = load i32, ptr %frozen ; sees entry
  %c = load i32, ptr %p, !invariant.load !{} ; sees entry
  ret void
}

define void @readonly_is_not_constant(ptr readonly %p) {
  call void @unknown()
  %a = load i32, ptr %p ; sees @unknown
  ret void
}

define void @aliases() {
  store i32 1, ptr @alias
  store i32 2, ptr @first
  %a = load i32, ptr @second ; sees store i32 1
  store i32 3, ptr @weak_alias
  %b = load i32, ptr @first ; sees store i32 3
  ret void
}

define void @too_big_for_the_object(ptr %p) {
  store i64 1, ptr %p
  %a = load i32, ptr @second ; sees entry
  %b = load i32, ptr @replaceable ; sees store i64 1
  %c = load i32, ptr @outside ; sees store i64 1
  ret void
}

define void @parameters(ptr sret(i32) %out, ptr noalias %own, ptr byval(i32) %copy, ptr %p) {
  store i32 1, ptr %p
  %a = load i32, ptr %own ; sees entry
  %b = load i32, ptr %copy ; sees entry
  %c = load i32, ptr %out ; sees store i32 1
  ret void
}

define void @null_is_nowhere(ptr %p, i1 %c) {
  %maybe = select i1 %c, ptr null, ptr @second
  store i32 1, ptr %maybe
  %a = load i32, ptr @first ; sees entry
  ret void
}

define void @null_is_valid(ptr %p) null_pointer_is_valid {
  store i32 1, ptr null
  %a = load i32, ptr %p ; sees store i32 1
  ret void
}

define void @address_spaces_may_overlap(ptr %p, ptr addrspace(1) %q) {
  store i32 1, ptr addrspace(1) %q
  %a = load i32, ptr %p ; sees store i32 1
  store i32 2, ptr addrspace(1) null
  %b = load i32, ptr %p ; sees store i32 2
  %cast = addrspacecast ptr @second to ptr addrspace(1)
  store i32 3, ptr addrspace(1) %cast
  %c = load i32, ptr @second ; sees store i32 3
  ret void
}

define void @thread_local_addresses() {
  %once = call ptr @llvm.threadlocal.address.p0(ptr @tls)
  %again = call ptr @llvm.threadlocal.address.p0(ptr @tls)
  %next = getelementptr i32, ptr %again, i64 1
  store i32 1, ptr %once
  store i32 2, ptr %next
  %a = load i32, ptr %again ; sees store i32 1
  ret void
}

define void @a_mask_keeps_the_object(i64 %bits) {
  %masked = call ptr @llvm.ptrmask.p0.i64(ptr getelementptr (i8, ptr @first, i64 12), i64 %bits)
  store i32 1, ptr %masked
  %a = load i32, ptr @first ; sees store i32 1
  %b = load i32, ptr @second ; sees entry
  ret void
}

define void @scalable_accesses_reach_onward(ptr %p) {
  %far = getelementptr i8, ptr %p, i64 64
  %before = getelementptr i8, ptr %p, i64 -4
  store <vscale x 4 x i32> zeroinitializer, ptr %p
  %a = load i32, ptr %far ; sees store <vscale
  %b = load i32, ptr %before ; sees entry
  ret void
}

declare ptr @header_of(ptr) memory(none)

; An allocator of the program's own may return the middle of a larger block.
define void @block_behind_a_header() {
  %block = call ptr @fresh(i64 4)
  %header = call ptr @header_of(ptr %block)
  %payload = getelementptr inbounds i8, ptr %header, i64 8
  store i32 1, ptr %payload
  %v = load i32, ptr %block ; sees store i32 1
  ret void
}

define void @a_part_of_undef_points_nowhere(ptr %p, { ptr, i64 } %pair) {
  %nowhere = extractvalue { ptr, i64 } undef, 0
  %anywhere = extractvalue { ptr, i64 } %pair, 0
  store i32 1, ptr %p
  %a = load i32, ptr %nowhere ; sees entry
  %b = load i32, ptr %anywhere ; sees store i32 1
  ret void
}
