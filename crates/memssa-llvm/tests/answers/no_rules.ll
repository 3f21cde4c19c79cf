; rules: none
@first = global i32 0
@fixed = constant i32 0

define void @nothing() {
  ret void
}

define void @everything_may_alias(ptr noalias %p) {
  %slot = alloca i32
  store i32 1, ptr @first
  %a = load i32, ptr %slot ; sees store i32 1
  %b = load i32, ptr %p ; sees store i32 1
  %c = load i32, ptr @fixed ; sees store i32 1
  call void @nothing()
  %d = load i32, ptr @first ; sees @nothing
  ret void
}
