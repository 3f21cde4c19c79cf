; What the bodies of callees tell, and which bodies may be trusted.
@other = global i32 0
@hidden = internal global i32 0
@in_expression = internal global i32 0
@in_aggregate = internal global i32 0
@in_initialiser = internal global i32 0
@lent = internal global i32 0
@sorted = internal global i32 0
@named_by_assembly = internal global i32 0
@pointer = global ptr @in_initialiser
@table = internal constant [2 x ptr] [ptr @nothing, ptr @sets_other]

declare void @unknown()
declare void @sort(ptr captures(none), ptr readnone captures(none)) nosync

module asm ".quad named_by_assembly"

define void @nothing(ptr %p) {
  ret void
}

define void @sets_other(ptr %p) {
  store i32 1, ptr @other
  ret void
}

define void @second_field(ptr %p) {
  %field = getelementptr i32, ptr %p, i64 1
  store i32 1, ptr %field
  ret void
}

define void @by_offset(ptr %p) {
  %field = getelementptr i32, ptr %p, i64 1
  call void @second_field(ptr %p)
  %a = load i32, ptr %p ; sees entry
  %b = load i32, ptr %field ; sees @second_field
  ret void
}

define weak void @weak() {
  ret void
}

define linkonce_odr void @inline() {
  ret void
}

define available_externally void @elsewhere() {
  ret void
}

define void @the_linker_may_choose_another_body() {
  call void @weak()
  %a = load i32, ptr @other ; sees @weak
  call void @inline()
  %b = load i32, ptr @other ; sees @inline
  call void @elsewhere()
  %c = load i32, ptr @other ; sees @elsewhere
  ret void
}

define void @leaks(ptr %out) {
  %bits = add i64 ptrtoint (ptr @in_expression to i64), 0
  store i64 %bits, ptr %out
  store {ptr, i32} {ptr @in_aggregate, i32 0}, ptr %out
  store i32 1, ptr @hidden
  ret void
}

define void @which_globals_escape(ptr %p) {
  store i32 1, ptr %p
  %a = load i32, ptr @hidden ; sees entry
  %b = load i32, ptr @in_expression ; sees store i32 1
  %c = load i32, ptr @in_aggregate ; sees store i32 1
  %d = load i32, ptr @in_initialiser ; sees store i32 1
  %e = load i32, ptr @named_by_assembly ; sees store i32 1
  ret void
}

define void @outside_code_calls_back() {
  call void @unknown()
  %a = load i32, ptr @hidden ; sees @unknown
  ret void
}

define internal void @compares(ptr %item) {
  store i32 1, ptr @sorted
  store i32 2, ptr @lent
  %a = load i32, ptr %item ; sees store i32 2
  ret void
}

define internal void @lends_without_capturing() {
  call void @sort(ptr @lent, ptr @compares)
  %a = load i32, ptr @sorted ; sees @sort
  ret void
}

define internal void @borrows(ptr readnone captures(none) %unused, ptr captures(none) %p) {
  store i32 1, ptr %p
  %a = load i32, ptr @lent ; sees store i32 1
  ret void
}

define internal void @lends_to_a_known_function() {
  call void @borrows(ptr null, ptr @lent)
  ret void
}

define void @known_targets(i64 %i, ptr noalias %p, ptr %any) {
  %cell = getelementptr [2 x ptr], ptr @table, i64 0, i64 %i
  %target = load ptr, ptr %cell
  call void %target(ptr %p)
  %a = load i32, ptr %p ; sees entry
  %b = load i32, ptr @other ; sees call void %target
  call void %any(ptr %p), !callees !{ptr @nothing, ptr @sets_other}
  %c = load i32, ptr %p ; sees entry
  ret void
}

define void @changes_its_copy(ptr byval(i32) %copy) {
  store i32 1, ptr %copy
  ret void
}

define void @a_copy_is_read(ptr %p) {
  store i32 1, ptr %p
  call void @changes_its_copy(ptr byval(i32) %p) ; sees store i32 1
  %a = load i32, ptr %p ; sees store i32 1
  ret void
}

define void @variadic(...) {
  %list = alloca [24 x i8]
  call void @llvm.va_start.p0(ptr %list)
  %p = va_arg ptr %list, ptr
  store i32 1, ptr %p
  ret void
}

define void @extra_arguments() {
  %slot = alloca i32
  call void (...) @variadic(ptr %slot)
  %a = load i32, ptr %slot ; sees @variadic
  ret void
}

@pool = internal global [64 x i32] zeroinitializer

define noalias ptr @carves(ptr %arena, i64 %i) {
  %block = getelementptr i32, ptr %arena, i64 %i
  store i32 7, ptr %block
  ret ptr %block
}

define noalias ptr @carves_pool(i64 %i) {
  %block = getelementptr i32, ptr @pool, i64 %i
  store i32 7, ptr %block
  ret ptr %block
}

define void @allocators_fill_their_blocks(ptr %arena, i64 %i) {
  %first = call ptr @carves(ptr %arena, i64 %i)
  %a = load i32, ptr %first ; sees @carves(
  %second = call ptr @carves_pool(i64 %i)
  %b = load i32, ptr %second ; sees @carves_pool
  ret void
}

define void @steps_in_or_out_of_bounds(ptr %p, i1 %c) {
  br i1 %c, label %inside, label %outside
inside:
  %near = getelementptr inbounds i8, ptr %p, i64 8
  store i32 1, ptr %near
  ret void
outside:
  %far = getelementptr i8, ptr %p, i64 12
  store i32 1, ptr %far
  ret void
}

; %p may lie 12 bytes before @other.
define void @joined_spans_promise_the_least(ptr %p) {
  call void @steps_in_or_out_of_bounds(ptr %p, i1 false)
  %v = load i32, ptr @other ; sees @steps_in_or_out_of_bounds
  ret void
}

@indexed = internal global [4 x i32] zeroinitializer

declare void @fills_through(ptr captures(none))

define void @hands_out_an_element(i64 %i) {
  %box = alloca ptr
  %element = getelementptr i32, ptr @indexed, i64 %i
  store ptr %element, ptr %box
  call void @fills_through(ptr %box)
  ret void
}

define void @computed_addresses_escape_too(ptr %p) {
  store i32 1, ptr %p
  %v = load i32, ptr @indexed ; sees store i32 1
  ret void
}

define void @passes_an_entry_then_writes(ptr %cell, i64 %i) {
  %entry = getelementptr ptr, ptr @table, i64 %i
  %function = load ptr, ptr %entry
  call void @nothing(ptr %function)
  %p = load ptr, ptr %cell
  call void @steps_in_or_out_of_bounds(ptr %p, i1 false)
  ret void
}

define void @table_entries_stand_for_no_other_pointer(ptr %cell) {
  call void @passes_an_entry_then_writes(ptr %cell, i64 0)
  %v = load i32, ptr @other ; sees @passes_an_entry_then_writes
  ret void
}

define internal i32 @takes_pointer(ptr %p) {
  store i32 1, ptr %p
  ret i32 0
}

define internal i32 @takes_nothing(ptr %p) {
  ret i32 0
}

define i32 @passes_integer(i1 %c, i64 %address) {
  %callee = select i1 %c, ptr @takes_pointer, ptr @takes_nothing
  %call = call i32 %callee(i64 %address)
  %p = inttoptr i64 %address to ptr
  %v = load i32, ptr %p ; sees %call
  ret i32 %v
}

define void @above_the_mistyped_call(ptr %p) {
  %address = ptrtoint ptr %p to i64
  %call = call i32 @passes_integer(i1 true, i64 %address)
  %v = load i32, ptr %p ; sees %call
  ret void
}

define void @far_step(ptr %p) {
  %far = getelementptr i8, ptr %p, i64 1000000
  store i8 0, ptr %far
  ret void
}

define void @steps_that_may_wrap(ptr %p) {
  call void @far_step(ptr %p)
  %v = load i8, ptr %p ; sees @far_step
  ret void
}
