; Type tags separate a read from an earlier write in the same function, and nothing else.
define void @struct_paths(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !{!10, !2, i64 4}
  %float = load float, ptr %q, !tbaa !{!3, !3, i64 0} ; sees entry
  %other_field = load i32, ptr %q, !tbaa !{!10, !2, i64 0} ; sees entry
  %nested_other = load i32, ptr %q, !tbaa !{!11, !2, i64 4} ; sees entry
  %nested_same = load i32, ptr %q, !tbaa !{!11, !2, i64 8} ; sees store i32 1
  %int = load i32, ptr %q, !tbaa !{!2, !2, i64 0} ; sees store i32 1
  %char = load i8, ptr %q, !tbaa !{!1, !1, i64 0} ; sees store i32 1
  %foreign = load i32, ptr %q, !tbaa !{!5, !5, i64 0} ; sees store i32 1
  %immutable = load i32, ptr %q, !tbaa !{!2, !2, i64 0, i64 1} ; sees entry
  ret void
}

define void @nodes_spelled_twice_are_one(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !{!2, !2, i64 0}
  %a = load i32, ptr %q, !tbaa !{!6, !6, i64 0} ; sees store i32 1
  ret void
}

define void @the_same_address_wins(ptr %p) {
  store i32 1, ptr %p, !tbaa !{!2, !2, i64 0}
  %a = load float, ptr %p, !tbaa !{!3, !3, i64 0} ; sees store i32 1
  ret void
}

define void @scalar_format(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !2
  %float = load float, ptr %q, !tbaa !3 ; sees entry
  %char = load i8, ptr %q, !tbaa !1 ; sees store i32 1
  ret void
}

define void @sized_format(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !{!23, !21, i64 4, i64 4}
  %float = load float, ptr %q, !tbaa !{!22, !22, i64 0, i64 4} ; sees entry
  %other_field = load i32, ptr %q, !tbaa !{!23, !21, i64 0, i64 4} ; sees entry
  %int = load i32, ptr %q, !tbaa !{!21, !21, i64 0, i64 4} ; sees store i32 1
  %whole = load i64, ptr %q, !tbaa !{!23, !23, i64 0, i64 8} ; sees store i32 1
  ret void
}

define void @whole_aggregates(ptr %p, ptr %q) {
  store i64 1, ptr %p, !tbaa !{!23, !23, i64 0, i64 8}
  %a = load float, ptr %q, !tbaa !{!22, !22, i64 0, i64 4} ; sees entry
  %b = load i32, ptr %q, !tbaa !{!23, !21, i64 4, i64 4} ; sees store i64 1
  store i96 2, ptr %p, !tbaa !{!24, !24, i64 0, i64 12}
  %c = load float, ptr %q, !tbaa !{!22, !22, i64 0, i64 4} ; sees store i96 2
  %d = load i32, ptr %q, !tbaa !{!21, !21, i64 0, i64 4} ; sees store i96 2
  store i64 3, ptr %p, !tbaa !{!25, !25, i64 0, i64 8}
  %e = load i32, ptr %q, !tbaa !{!21, !21, i64 0, i64 4} ; sees store i64 3
  ret void
}

define void @a_store_may_change_the_type(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !{!2, !2, i64 0}
  store float 2.0, ptr %q, !tbaa !{!3, !3, i64 0} ; sees store i32 1
  ret void
}

define internal void @writes_a_float(ptr %p) {
  store float 2.0, ptr %p, !tbaa !{!3, !3, i64 0}
  ret void
}

define void @summaries_have_no_types(ptr %p, ptr %q) {
  call void @writes_a_float(ptr %p)
  %a = load i32, ptr %q, !tbaa !{!2, !2, i64 0} ; sees @writes_a_float
  ret void
}

!0 = !{!"root"}
!1 = !{!"char", !0, i64 0}
!2 = !{!"int", !1, i64 0}
!3 = !{!"float", !1, i64 0}
!4 = !{!"another root"}
!5 = !{!"word", !4, i64 0}
!6 = !{!"int", !1, i64 0}
!10 = !{!"pair", !2, i64 0, !2, i64 4}
!11 = !{!"outer", !3, i64 0, !10, i64 4}
!20 = !{!0, i64 1, !"char"}
!21 = !{!20, i64 4, !"int"}
!22 = !{!20, i64 4, !"float"}
!23 = !{!20, i64 8, !"pair", !21, i64 0, i64 4, !21, i64 4, i64 4}
!24 = !{!20, i64 12, !"outer", !22, i64 0, i64 4, !23, i64 4, i64 8}
!25 = !{!21, i64 8, !"floats below int", !22, i64 0, i64 4, !22, i64 4, i64 4}
