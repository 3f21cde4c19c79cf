; Alias scopes.
declare void @unknown()

define void @every_scope_of_a_domain(ptr %p, ptr %q) {
  store i32 1, ptr %p, !noalias !{!1}
  %a = load i32, ptr %q, !alias.scope !{!1} ; sees entry
  %b = load i32, ptr %q, !alias.scope !{!1, !2} ; sees store i32 1
  %c = load i32, ptr %q, !alias.scope !{!1, !4} ; sees entry
  %d = load i32, ptr %q, !noalias !{!1} ; sees store i32 1
  ret void
}

define void @calls_have_scopes(ptr %p) {
  call void @unknown(), !noalias !{!1}
  %a = load i32, ptr %p, !alias.scope !{!1} ; sees entry
  ret void
}

define void @declared_between_two_loops(ptr %p, ptr %q, i1 %more) {
entry:
  br label %outer
outer:
  call void @llvm.experimental.noalias.scope.decl(metadata !{!1})
  br label %inner
inner:
  %a = load i32, ptr %q, !alias.scope !{!1} ; sees phi outer
  store i32 1, ptr %p, !noalias !{!1}
  br i1 %more, label %inner, label %latch
latch:
  br i1 %more, label %outer, label %exit
exit:
  ret void
}

define void @a_check_at_run_time_holds_for_one_run_of_its_loop(ptr %p, ptr %q, i1 %more) {
entry:
  br label %outer
outer:
  %from = phi ptr [%p, %entry], [%to, %latch]
  %to = phi ptr [%q, %entry], [%from, %latch]
  br label %inner
inner:
  %a = load i32, ptr %from, !alias.scope !{!6} ; sees phi outer
  store i32 1, ptr %to, !noalias !{!6}
  br i1 %more, label %inner, label %latch
latch:
  br i1 %more, label %outer, label %exit
exit:
  ret void
}

!0 = distinct !{!0, !"one domain"}
!1 = distinct !{!1, !0}
!2 = distinct !{!2, !0}
!3 = distinct !{!3, !"another domain"}
!4 = distinct !{!4, !3}
!5 = distinct !{!5, !"LVerDomain"}
!6 = distinct !{!6, !5}
