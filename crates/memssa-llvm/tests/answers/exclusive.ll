; Parameters that every caller lends a private stack slot.

@kept = global ptr null
@table = global ptr @in_table

declare void @opaque()
declare void @keep(ptr)
declare void @look(ptr captures(none))

define internal i32 @lent(ptr %other, ptr %out) {
  store i32 1, ptr %out
  store i32 2, ptr %other
  call void @opaque()
  %v = load i32, ptr %out ; sees store i32 1
  %w = call i32 @lent_on(ptr %other, ptr %out, i32 3)
  ret i32 %v
}

define internal i32 @lent_on(ptr %other, ptr %out, i32 %depth) {
  store i32 2, ptr %other
  %v = load i32, ptr %out ; sees entry
  %again = icmp ne i32 %depth, 0
  br i1 %again, label %deeper, label %done
deeper:
  %less = sub i32 %depth, 1
  %w = call i32 @lent_on(ptr %other, ptr %out, i32 %less)
  br label %done
done:
  ret i32 %v
}

define void @lender(ptr %other) {
  %slot = alloca [2 x i32]
  %second = getelementptr inbounds i8, ptr %slot, i64 4
  call void @look(ptr %slot)
  %v = call i32 @lent(ptr %other, ptr %slot)
  %w = call i32 @lent(ptr %other, ptr %second)
  ret void
}

define internal i32 @from_noalias(ptr %other, ptr %out) {
  store i32 2, ptr %other
  %v = load i32, ptr %out ; sees entry
  ret i32 %v
}

define void @noalias_lender(ptr %other, ptr noalias %own) {
  %v = call i32 @from_noalias(ptr %other, ptr %own)
  ret void
}

define internal i32 @chooses(ptr %other, ptr %out, i1 %c) {
  %second = getelementptr inbounds i8, ptr %out, i64 4
  %either = select i1 %c, ptr %out, ptr %second
  store i32 2, ptr %other
  %v = load i32, ptr %either ; sees entry
  ret i32 %v
}

define void @chooses_lender(ptr %other, i1 %c) {
  %slot = alloca [2 x i32]
  %v = call i32 @chooses(ptr %other, ptr %slot, i1 %c)
  ret void
}

@constant = constant i32 7

define internal i32 @optional(ptr %other, ptr %out) {
  store i32 2, ptr %other
  %v = load i32, ptr %out ; sees entry
  ret i32 %v
}

define void @optional_lender(ptr %other, i1 %c) {
  %first = alloca i32
  %second = alloca i32
  %either = select i1 %c, ptr %first, ptr %second
  %u = call i32 @optional(ptr %other, ptr %either)
  %v = call i32 @optional(ptr %other, ptr null)
  %w = call i32 @optional(ptr %other, ptr @constant)
  ret void
}

; In each of the rest, the store can write what the load reads.

define internal i32 @twice(ptr %other, ptr %out) {
  store i32 2, ptr %other
  %v = load i32, ptr %out ; sees store
  ret i32 %v
}

define internal i32 @twice_by_select(ptr %other, ptr %out) {
  store i32 2, ptr %other
  %v = load i32, ptr %out ; sees store
  ret i32 %v
}

define internal i32 @one_bad_call(ptr %other, ptr %out) {
  store i32 2, ptr %other
  %v = load i32, ptr %out ; sees store
  %w = call i32 @below_bad_call(ptr %other, ptr %out)
  ret i32 %v
}

define internal i32 @below_bad_call(ptr %other, ptr %out) {
  store i32 2, ptr %other
  %v = load i32, ptr %out ; sees store
  ret i32 %v
}

define internal i32 @escaped(ptr %other, ptr %out) {
  store i32 2, ptr %other
  %v = load i32, ptr %out ; sees store
  ret i32 %v
}

define internal i32 @kept_by_callee(ptr %other, ptr %out) {
  store i32 2, ptr %other
  %v = load i32, ptr %out ; sees store
  ret i32 %v
}

define internal i32 @keeps_it(ptr %other, ptr %out) {
  store i32 2, ptr %other
  %v = load i32, ptr %out ; sees store i32
  store ptr %out, ptr @kept
  ret i32 %v
}

define internal i32 @noalias_escaped(ptr %other, ptr %out) {
  store i32 2, ptr %other
  %v = load i32, ptr %out ; sees store
  ret i32 %v
}

define internal i32 @in_table(ptr %other, ptr %out) {
  store i32 2, ptr %other
  %v = load i32, ptr %out ; sees store
  ret i32 %v
}

define internal i32 @other_type(ptr %other, ptr %out) {
  store i32 2, ptr %other
  %v = load i32, ptr %out ; sees store
  ret i32 %v
}

define internal i32 @from_replaceable(ptr %other, ptr %out) {
  store i32 2, ptr %other
  %v = load i32, ptr %out ; sees store
  ret i32 %v
}

define i32 @external(ptr %other, ptr %out) {
  store i32 2, ptr %other
  %v = load i32, ptr %out ; sees store
  ret i32 %v
}

define void @bad_lender(ptr %other, ptr noalias %own, i1 %c) {
  %private = alloca i32
  %stored = alloca i32
  %passed = alloca i32
  %handed = alloca i32
  %v0 = call i32 @twice(ptr %private, ptr %private)
  %either = select i1 %c, ptr %other, ptr %private
  %v1 = call i32 @twice_by_select(ptr %either, ptr %private)
  %v2 = call i32 @one_bad_call(ptr %other, ptr %private)
  %v3 = call i32 @one_bad_call(ptr %other, ptr %other)
  store ptr %stored, ptr @kept
  %p4 = load ptr, ptr @kept
  %v4 = call i32 @escaped(ptr %p4, ptr %stored)
  call void @keep(ptr %passed)
  %p5 = load ptr, ptr @kept
  %v5 = call i32 @kept_by_callee(ptr %p5, ptr %passed)
  %v6 = call i32 @keeps_it(ptr %other, ptr %handed)
  %p7 = load ptr, ptr @kept
  %v7 = call i32 @keeps_it(ptr %p7, ptr %handed)
  call void @keep(ptr %own)
  %p8 = load ptr, ptr @kept
  %v8 = call i32 @noalias_escaped(ptr %p8, ptr %own)
  %v9 = call i32 @in_table(ptr %other, ptr %private)
  %v10 = call i32 @other_type(ptr %other, ptr %private)
  call void @other_type(ptr %other, ptr %other)
  %v11 = call i32 @from_replaceable(ptr %other, ptr %private)
  %v12 = call i32 @external(ptr %other, ptr %private)
  ret void
}

define weak void @replaceable(ptr %other) {
  %v = call i32 @from_replaceable(ptr %other, ptr %other)
  ret void
}

define internal i32 @null_twice(ptr %other, ptr %out) null_pointer_is_valid {
  store i32 2, ptr %other
  %v = load i32, ptr %out ; sees store
  ret i32 %v
}

define internal i32 @one_bad_arm(ptr %other, ptr %out) {
  store i32 2, ptr %other
  %v = load i32, ptr %out ; sees store
  ret i32 %v
}

define internal i32 @one_escaped_arm(ptr %other, ptr %out) {
  store i32 2, ptr %other
  %v = load i32, ptr %out ; sees store
  ret i32 %v
}

define void @bad_choices(ptr %other, i1 %c) {
  %private = alloca i32
  %passed = alloca i32
  %v0 = call i32 @null_twice(ptr null, ptr null)
  %either = select i1 %c, ptr %private, ptr %other
  %v1 = call i32 @one_bad_arm(ptr %other, ptr %either)
  call void @keep(ptr %passed)
  %p2 = load ptr, ptr @kept
  %slot = select i1 %c, ptr %private, ptr %passed
  %v2 = call i32 @one_escaped_arm(ptr %p2, ptr %slot)
  ret void
}
