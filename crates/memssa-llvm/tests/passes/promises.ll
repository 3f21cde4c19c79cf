; passes: loads,dse,licm,hoist
@g = global i32 0

declare i1 @more() nounwind willreturn memory(inaccessiblemem: readwrite)
declare i32 @count(i32) speculatable nounwind willreturn memory(none)
declare i32 @peek(ptr) nounwind willreturn memory(argmem: read)

define i32 @flags_of_one_address(i1 %c, ptr %p, i32 %i) {
entry:
  br i1 %c, label %left, label %right
left:
  %j = zext nneg i32 %i to i64
  %first = getelementptr inbounds nuw i32, ptr %p, i64 %j
  %a = load i32, ptr %first ; in entry
  ; has %first = getelementptr nuw i32
  ; has zext nneg
  ret i32 %a
right:
  %k = zext nneg i32 %i to i64
  %second = getelementptr nuw i32, ptr %p, i64 %k
  %b = load i32, ptr %second ; gone
  ret i32 %b
}

define void @flags_of_an_address_from_above(i1 %c, ptr %p) {
entry:
  %first = getelementptr inbounds { i32, i32 }, ptr %p, i64 0, i32 1
  ; lacks inbounds
  br i1 %c, label %left, label %right
left:
  store i32 1, ptr %first ; in entry
  ret void
right:
  %second = getelementptr i8, ptr %p, i64 4
  store i32 1, ptr %second ; gone
  ret void
}

define i32 @a_step_out_and_back(i1 %c, ptr %p) {
entry:
  br i1 %c, label %left, label %right
left:
  %far = getelementptr inbounds i8, ptr %p, i64 400
  %first = getelementptr inbounds i8, ptr %far, i64 -396
  %a = load i32, ptr %first ; in entry
  ; lacks inbounds
  ret i32 %a
right:
  %second = getelementptr inbounds i8, ptr %p, i64 4
  %b = load i32, ptr %second ; gone
  ret i32 %b
}

define i32 @equal_unless_it_overflows(i1 %c, ptr %p, i32 %i) {
  br i1 %c, label %left, label %right
left:
  %next = add nsw i32 %i, 1
  %first = getelementptr i8, ptr %p, i32 %next
  %a = load i32, ptr %first
  ret i32 %a
right:
  %item = getelementptr i8, ptr %p, i32 %i
  %second = getelementptr i8, ptr %item, i64 1
  %b = load i32, ptr %second
  ret i32 %b
}

define i32 @flags_that_a_join_lacks(i1 %c, ptr %p) {
entry:
  br i1 %c, label %bump, label %join
bump:
  %first = getelementptr inbounds i8, ptr %p, i64 4
  ; lacks inbounds
  %old = load i32, ptr %first ; in entry
  %new = add i32 %old, 1
  store i32 %new, ptr %first
  br label %join
join:
  %second = getelementptr i8, ptr %p, i64 4
  %v = load i32, ptr %second ; gone
  ret i32 %v
}

define i32 @a_join_that_reads_another_type(i1 %c, i1 %d, ptr %p, ptr %q) {
entry:
  br i1 %d, label %write, label %other
write:
  store float 1.0, ptr %q, !tbaa !7
  br i1 %c, label %bump, label %join
bump:
  %old = load i32, ptr %p, !tbaa !6 ; in write
  %new = add i32 %old, 1
  store i32 %new, ptr %p, !tbaa !6
  br label %join
join:
  %v = load i32, ptr %p ; gone
  ret i32 %v
other:
  %w = load i32, ptr %p
  ret i32 %w
}

define void @flags_of_a_promoted_address(i1 %c, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %read, label %latch
read:
  %first = getelementptr inbounds i8, ptr %p, i64 4
  ; lacks inbounds
  %v = load i32, ptr %first ; gone
  br label %latch
latch:
  %step = phi i32 [ %v, %read ], [ 1, %loop ]
  %next = add i32 %i, %step
  %second = getelementptr i8, ptr %p, i64 4
  store i32 %next, ptr %second ; gone
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @bounds_of_one_store_in_a_loop(i1 %c, ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %left, label %right
left:
  %first = getelementptr inbounds i8, ptr %p, i64 8
  store i32 %i, ptr %first
  br label %latch
right:
  %second = getelementptr i8, ptr %p, i64 8
  store i32 7, ptr %second
  br label %latch
latch:
  %seen = load i32, ptr @g
  %next = add i32 %seen, 1
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define i32 @bounds_of_one_merged_store(i1 %c, i1 %d, ptr %p) {
entry:
  br i1 %c, label %read, label %other
read:
  %seen = load i32, ptr @g
  br i1 %d, label %left, label %right
left:
  %first = getelementptr inbounds i8, ptr %p, i64 8
  store i32 1, ptr %first ; in read
  ret i32 %seen
right:
  %second = getelementptr i8, ptr %p, i64 8
  store i32 1, ptr %second ; gone
  ret i32 %seen
other:
  %third = getelementptr inbounds i8, ptr %p, i64 8
  store i32 1, ptr %third
  ret i32 0
}

define i32 @scopes_of_a_store_that_may_not_run(i1 %c, i64 %i, i64 %j) {
entry:
  %slot = alloca [4 x i32]
  store i32 0, ptr %slot
  %any = getelementptr i32, ptr %slot, i64 %i
  br label %loop
loop:
  %n = phi i32 [ 0, %entry ], [ %next, %latch ]
  store volatile i32 %n, ptr @g
  call void @llvm.memset.p0.i64(ptr %any, i8 1, i64 4, i1 false), !noalias !2
  br i1 %c, label %write, label %latch
write:
  store i32 %n, ptr %slot, !alias.scope !2
  br label %latch
latch:
  %next = add i32 %n, 1
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  %other = getelementptr i32, ptr %slot, i64 %j
  %v = load i32, ptr %other
  ret i32 %v
}

define i32 @scopes_of_one_trip(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  %to = load volatile ptr, ptr %q
  %v = load i32, ptr %p, !alias.scope !2
  store i32 5, ptr %to, !noalias !2
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %v
}

define i32 @attributes_of_a_moved_index(ptr %p, i32 %x) {
entry:
  br label %loop
loop:
  %n = call noundef range(i32 0, 2) i32 @count(i32 noundef %x) ; in entry
  ; lacks noundef
  %item = getelementptr i32, ptr %p, i32 %n
  %v = load i32, ptr %item ; in entry
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i32 %v
}

define i32 @attributes_of_a_merged_call(ptr %p) {
  %a = call range(i32 0, 2) i32 @peek(ptr nonnull %p)
  ; lacks range
  ; lacks nonnull
  %b = call i32 @peek(ptr %p) ; gone
  %sum = add i32 %a, %b
  ret i32 %sum
}

define i32 @flags_of_equal_sums(i1 %c, i32 %x) {
  %a = add nsw i32 %x, 1
  %b = add i32 %x, 1
  %v = select i1 %c, i32 %a, i32 %b
  ; has i32 %a, i32 %b
  ret i32 %v
}

define float @a_fill_of_another_type(ptr %p, ptr %q) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 4, i1 false), !tbaa !6 ; gone
  store float 0.0, ptr %p, !tbaa !7
  %v = load float, ptr %q, !tbaa !7
  ret float %v
}

define void @a_store_of_another_type_in_between(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !6 ; gone
  %v = load volatile i32, ptr @g, !tbaa !7
  store float 2.0, ptr %q, !tbaa !7
  store i32 3, ptr %p, !tbaa !6
  ret void
}

define i32 @stores_of_two_types_keep_their_order(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  store float 2.0, ptr %q, !tbaa !7
  store i32 1, ptr %p, !tbaa !6
  %again = call i1 @more()
  br i1 %again, label %loop, label %exit
exit:
  ret i32 0
}

define void @a_read_of_the_old_type_comes_first(i1 %c, ptr %p, ptr %q) {
  br i1 %c, label %left, label %right
left:
  %old = load float, ptr %q, !tbaa !7
  store i32 1, ptr %p, !tbaa !6
  store volatile float %old, ptr @g
  ret void
right:
  store i32 1, ptr %p, !tbaa !6
  ret void
}

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = !{!1}
!3 = !{!"root"}
!4 = !{!"int", !3}
!5 = !{!"float", !3}
!6 = !{!4, !4, i64 0}
!7 = !{!5, !5, i64 0}
