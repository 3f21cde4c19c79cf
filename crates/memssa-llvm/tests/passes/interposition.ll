; passes: loads
@exported = constant i32 1
@bound = dso_local constant i32 2
@own = internal constant i32 3

define i32 @another_library_may_define_it() {
  %a = load i32, ptr @exported
  %b = load i32, ptr @bound ; gone
  %c = load i32, ptr @own ; gone
  %ab = add i32 %a, %b
  %sum = add i32 %ab, %c
  ret i32 %sum
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}
