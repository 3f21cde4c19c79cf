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

; The description of a function this long is kept from its summary, when the parameter was plain.
define internal i32 @long(ptr %other, ptr %out, i1 %c) {
  %a1 = getelementptr inbounds i8, ptr %out, i64 4
  %a2 = getelementptr inbounds i8, ptr %out, i64 8
  %a3 = getelementptr inbounds i8, ptr %out, i64 12
  %a4 = getelementptr inbounds i8, ptr %out, i64 16
  %a5 = getelementptr inbounds i8, ptr %out, i64 20
  %a6 = getelementptr inbounds i8, ptr %out, i64 24
  %a7 = getelementptr inbounds i8, ptr %out, i64 28
  %either = select i1 %c, ptr %a1, ptr %a2
  store i32 2, ptr %other
  %v0 = load i32, ptr %either ; sees entry
  %v1 = load i32, ptr %a1 ; sees entry
  %v2 = load i32, ptr %a2
  %v3 = load i32, ptr %a3
  %v4 = load i32, ptr %a4
  %v5 = load i32, ptr %a5
  %v6 = load i32, ptr %a6
  %v7 = load i32, ptr %a7
  %s1 = add i32 %v0, %v1
  %s2 = add i32 %s1, %v2
  %s3 = add i32 %s2, %v3
  %s4 = add i32 %s3, %v4
  %s5 = add i32 %s4, %v5
  %s6 = add i32 %s5, %v6
  %s7 = add i32 %s6, %v7
  ret i32 %s7
}

define void @long_lender(ptr %other, i1 %c) {
  %slot = alloca [8 x i32]
  %v = call i32 @long(ptr %other, ptr %slot, i1 %c)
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
