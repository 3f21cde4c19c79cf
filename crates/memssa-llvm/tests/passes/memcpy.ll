; passes: memcpy
@shared = global [64 x i8] zeroinitializer
@lock = global i32 0
declare void @build(ptr captures(none))
declare void @read(ptr readonly captures(none)) memory(argmem: read)
declare void @peek(ptr captures(none)) memory(argmem: read)
declare void @keep(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare i32 @setjmp(ptr) returns_twice

define void @the_canary_needs_the_array() ssp {
entry:
  %buffer = alloca { i64, [8 x i8] }, align 8
  %pair = alloca { i64, i64 }, align 8
  call void @build(ptr %buffer)
  call void @llvm.memcpy.p0.p0.i64(ptr %pair, ptr %buffer, i64 16, i1 false)
  call void @build(ptr %pair)
  ret void
}

define void @the_source_may_not_be_writable(ptr noalias %from) {
entry:
  %slot = alloca [64 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 64, i1 false)
  call void @peek(ptr writable dereferenceable(64) %slot)
  ret void
}

define internal i1 @same(ptr %a, ptr %b) {
entry:
  %same = icmp eq ptr %a, %b
  ret i1 %same
}

define internal void @set(ptr %p) {
entry:
  store i8 1, ptr %p
  ret void
}

define void @chain(ptr noalias %to, ptr noalias %from) {
entry:
  %a = alloca [64 x i8]
  %b = alloca [64 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %from, i64 64, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 64, i1 false) ; gone
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %b, i64 64, i1 false) ; gone
  ; has (ptr %to, ptr %from, i64 64
  ret void
}

define void @chain_whose_ends_may_overlap(ptr %to, ptr %from) {
entry:
  %a = alloca [64 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %from, i64 64, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %a, i64 64, i1 false)
  ret void
}

define i64 @variable_index(ptr %from, i64 %i) {
entry:
  %copy = alloca [64 x i64], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %copy, ptr align 8 %from, i64 512, i1 false)
  %at = getelementptr inbounds i64, ptr %copy, i64 %i
  ; has i64, ptr %from, i64 %i
  %x = load i64, ptr %at, align 8
  ret i64 %x
}

define i64 @source_is_less_aligned(ptr %from, i64 %i) {
entry:
  %copy = alloca [64 x i64], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %copy, ptr %from, i64 512, i1 false)
  %at = getelementptr inbounds i64, ptr %copy, i64 %i
  ; has i64, ptr %copy, i64 %i
  %x = load i64, ptr %at, align 8
  ret i64 %x
}

define void @source_changes(ptr %from) {
entry:
  %copy = alloca [64 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %from, i64 64, i1 false)
  store i8 0, ptr %from
  call void @read(ptr %copy)
  ret void
}

define void @source_is_released() {
entry:
  %copy = alloca [64 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr @shared, i64 64, i1 false)
  store atomic i32 0, ptr @lock release, align 4
  call void @read(ptr %copy)
  ret void
}

define void @copy_of_a_fill(ptr %to) {
entry:
  %zeros = alloca [64 x i8]
  call void @llvm.memset.p0.i64(ptr %zeros, i8 0, i64 64, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %zeros, i64 48, i1 false) ; gone
  ; has (ptr %to, i8 0, i64 48
  ret void
}

define void @built_in_the_result(ptr dead_on_unwind noalias writable sret([80 x i8]) align 8 %result) {
entry:
  %t = alloca [64 x i8], align 8 ; gone
  call void @build(ptr %t) ; gone
  ; has getelementptr inbounds i8, ptr %result, i64 16
  %field = getelementptr inbounds i8, ptr %result, i64 16
  call void @llvm.memcpy.p0.p0.i64(ptr %field, ptr %t, i64 64, i1 false) ; gone
  store i64 1, ptr %result
  ret void
}

define void @result_is_seen_after_unwinding(ptr noalias writable sret([64 x i8]) %result) {
entry:
  %t = alloca [64 x i8]
  call void @build(ptr %t)
  call void @llvm.memcpy.p0.p0.i64(ptr %result, ptr %t, i64 64, i1 false)
  ret void
}

define void @result_stays_as_it_was_on_one_path(ptr dead_on_unwind noalias writable sret([64 x i8]) %result, i1 %c) {
entry:
  %t = alloca [64 x i8]
  call void @build(ptr %t)
  br i1 %c, label %copy, label %exit
copy:
  call void @llvm.memcpy.p0.p0.i64(ptr %result, ptr %t, i64 64, i1 false)
  br label %exit
exit:
  ret void
}

define void @owned_argument(ptr byval([64 x i8]) align 8 %argument) {
entry:
  %local = alloca [64 x i8], align 8 ; gone
  call void @llvm.memcpy.p0.p0.i64(ptr %local, ptr %argument, i64 64, i1 false) ; gone
  call void @build(ptr %local) ; gone
  ; has @build(ptr %argument)
  ret void
}

define void @summary_hides_the_address() {
entry:
  %b = alloca [64 x i8], align 1
  %a = alloca [64 x i8], align 16 ; gone
  ; has %b = alloca [64 x i8], align 16
  call void @llvm.lifetime.start.p0(ptr %a) ; gone
  call void @set(ptr %a) ; gone
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 64, i1 false) ; gone
  call void @llvm.lifetime.end.p0(ptr %a) ; gone
  call void @keep(ptr %b)
  call void @llvm.lifetime.end.p0(ptr %b)
  ret void
}

define i1 @both_addresses_are_compared() {
entry:
  %a = alloca [64 x i8]
  %b = alloca [64 x i8]
  call void @build(ptr %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 64, i1 false)
  %same = call i1 @same(ptr %a, ptr %b)
  ; has @same(ptr %a, ptr %b)
  ret i1 %same
}

define void @both_are_live() {
entry:
  %a = alloca [64 x i8]
  %b = alloca [64 x i8]
  call void @build(ptr %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 64, i1 false)
  call void @build(ptr %b)
  call void @read(ptr %a)
  ret void
}

define void @live_into_the_next_iteration(i1 %c) {
entry:
  %a = alloca [64 x i8]
  %b = alloca [64 x i8]
  call void @build(ptr %a)
  br label %loop
loop:
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 64, i1 false)
  call void @build(ptr %b)
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

define void @live_after_a_second_return(ptr %buffer) {
entry:
  %a = alloca [64 x i8]
  %b = alloca [64 x i8]
  call void @build(ptr %a)
  %again = call i32 @setjmp(ptr %buffer)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 64, i1 false)
  call void @build(ptr %b)
  ret void
}

define i32 @scopes_no_longer_hold(i32 %x) {
entry:
  %b = alloca [64 x i8]
  %a = alloca [64 x i8] ; gone
  call void @build(ptr %a) ; gone
  store i32 %x, ptr %a, !alias.scope !0 ; gone
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 64, i1 false) ; gone
  %y = load i32, ptr %b, !noalias !0
  ; lacks !0
  call void @build(ptr %b)
  ret i32 %y
}

declare void @exit(i32) noreturn

define internal void @write_then_exit(ptr %source, ptr %copy) {
entry:
  store i32 1, ptr %source
  %status = load i32, ptr %copy
  call void @exit(i32 %status)
  unreachable
}

define void @source_written_on_the_way_out() {
entry:
  %source = alloca [64 x i8]
  %copy = alloca [64 x i8]
  call void @build(ptr %source)
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %source, i64 64, i1 false)
  call void @write_then_exit(ptr %source, ptr %copy)
  ret void
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}

declare void @by_value(ptr byval([4 x i64]) align 8)
declare void @by_value_and_address(ptr byval([4 x i64]) align 8, ptr captures(none) readonly)

define void @argument_copied_before_the_callee_can_write(ptr %from) {
  %argument = alloca [4 x i64], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %argument, ptr align 8 %from, i64 32, i1 false)
  call void @by_value(ptr byval([4 x i64]) align 8 %argument) ; gone
  ret void
  ; has @by_value(ptr byval([4 x i64]) align 8 %from)
}

define void @argument_also_read_while_the_callee_can_write(ptr %from) {
  %argument = alloca [4 x i64], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %argument, ptr align 8 %from, i64 32, i1 false)
  call void @by_value_and_address(ptr byval([4 x i64]) align 8 %argument, ptr %argument)
  ret void
}
