; passes: loads
@table = constant { i16, [2 x i8], ptr } { i16 258, [2 x i8] c"\03\04", ptr @table }
@replaceable = weak constant i32 1

declare void @opaque()
declare i32 @peek(ptr) nounwind willreturn memory(argmem: read)
declare i32 @vote(i32) convergent nounwind willreturn memory(none)
declare noalias ptr @calloc(i64, i64)
declare i32 @personality(...)

define i8 @part_of_a_store(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %q = getelementptr i8, ptr %p, i64 1
  %v = load i8, ptr %q ; gone
  ; has lshr i32 %x, 8
  ret i8 %v
}

define float @lane_of_a_vector(ptr %p, <2 x i32> %x) {
  store <2 x i32> %x, ptr %p
  %q = getelementptr i8, ptr %p, i64 4
  %v = load float, ptr %q ; gone
  ; has extractelement <2 x i32> %x, i64 1
  ret float %v
}

define i64 @wider_than_the_store(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %v = load i64, ptr %p
  ret i64 %v
}

define ptr @no_pointer_from_an_integer(ptr %p, i64 %x) {
  store i64 %x, ptr %p
  %v = load ptr, ptr %p
  ret ptr %v
}

define i8 @padding_bits(ptr %p, i1 %x) {
  store i1 %x, ptr %p
  %v = load i8, ptr %p
  ret i8 %v
}

define <vscale x 4 x i32> @scalable(ptr %p, <vscale x 2 x i32> %x) {
  store <vscale x 2 x i32> %x, ptr %p
  %v = load <vscale x 4 x i32>, ptr %p
  ret <vscale x 4 x i32> %v
}

define i32 @bytes_of_a_constant() {
  %v = load i32, ptr @table ; gone
  ; has ret i32 67305730
  %w = load volatile i32, ptr @table
  ret i32 %v
}

define i32 @replaceable_constant() {
  %v = load i32, ptr @replaceable
  ret i32 %v
}

define i16 @through_a_copy_of_a_fill(ptr noalias %p, ptr noalias %q) {
  call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %q, ptr %p, i64 8, i1 false)
  store i16 7, ptr %p
  %v = load i16, ptr %q ; gone
  ; has ret i16 257
  ret i16 %v
}

define ptr @zeroed_allocation() {
  %p = call ptr @calloc(i64 1, i64 8)
  %v = load ptr, ptr %p ; gone
  ; has ret ptr null
  ret ptr %v
}

define i32 @chain(ptr %p) {
  %a = load ptr, ptr %p
  %b = load ptr, ptr %a
  %c = load i32, ptr %b
  %d = load ptr, ptr %p ; gone
  %e = load ptr, ptr %d ; gone
  %f = load i32, ptr %e ; gone
  %sum = add i32 %c, %f
  ret i32 %sum
}

define i32 @translated(i1 %c, ptr %a, ptr %b) {
  br i1 %c, label %left, label %right
left:
  store i32 1, ptr %a
  br label %join
right:
  %y = load i32, ptr %b
  %z = call i32 @vote(i32 %y)
  br label %join
join:
  %p = phi ptr [ %a, %left ], [ %b, %right ]
  %v = load i32, ptr %p ; gone
  ; has phi i32 [ 1, %left ], [ %y, %right ]
  ret i32 %v
}

define ptr @list_walk(ptr %head) {
entry:
  %first = load ptr, ptr %head
  %empty = icmp eq ptr %first, null
  br i1 %empty, label %exit, label %loop
loop:
  %link = phi ptr [ %head, %entry ], [ %node, %loop ]
  %node = load ptr, ptr %link ; gone
  %next = load ptr, ptr %node
  %last = icmp eq ptr %next, null
  br i1 %last, label %exit, label %loop
exit:
  %result = phi ptr [ null, %entry ], [ %node, %loop ]
  ret ptr %result
}

define i1 @poisoning_metadata(ptr %p) {
  %a = load ptr, ptr %p, !nonnull !0
  %b = load ptr, ptr %p ; gone
  ; lacks !nonnull
  %same = icmp eq ptr %a, %b
  ret i1 %same
}

define i32 @calls(ptr %p) {
  %a = call i32 @peek(ptr %p)
  %b = call i32 @peek(ptr %p) ; gone
  store i32 %a, ptr %p
  %c = call i32 @peek(ptr %p)
  %d = call i32 @vote(i32 %b)
  %e = call i32 @vote(i32 %b)
  %f = add i32 %c, %e
  ret i32 %f
}

define i32 @known_branch(ptr %p, ptr %flag) {
  store i1 false, ptr %flag
  %a = load i32, ptr %p
  %c = load i1, ptr %flag ; gone
  br i1 %c, label %never, label %join
never:
  call void @opaque() ; gone
  br label %join
join:
  %b = load i32, ptr %p ; gone
  %sum = add i32 %a, %b
  ret i32 %sum
}

define i32 @left_alone(ptr %p) noinline optnone {
  store i32 1, ptr %p
  %v = load i32, ptr %p
  ret i32 %v
}

!0 = !{}

define i64 @loop_stays_closed(i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  %last = phi i64 [ %i, %loop ]
  %bound = phi i64 [ %n, %loop ] ; gone
  %again = add i64 %i, 1
  ; has %last = phi i64 [ %i, %loop ]
  ; has %again = add i64 %i, 1
  %sum = add i64 %last, %again
  %all = add i64 %sum, %bound
  ret i64 %all
}
