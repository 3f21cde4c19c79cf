; A function that is deoptimised ends in other code, which may do anything before it returns.
@state = global i64 0

declare void @poll() memory(inaccessiblemem: readwrite)

define void @deoptimises(i1 %ok) {
  br i1 %ok, label %quick, label %slow
quick:
  ret void
slow:
  call void (...) @llvm.experimental.deoptimize.isVoid() [ "deopt"() ]
  ret void
}

define void @guards(i1 %ok, ptr %p) {
  call void (i1, ...) @llvm.experimental.guard(i1 %ok) [ "deopt"(ptr %p) ]
  %a = load i64, ptr @state ; sees entry
  ret void
}

define void @polls() {
  call void @poll() [ "deopt"() ]
  ret void
}

define void @relays() {
  call void @polls()
  ret void
}

define void @callers(i1 %ok) {
  %slot = alloca i64
  call void @deoptimises(i1 %ok)
  %a = load i64, ptr @state ; sees @deoptimises
  call void @guards(i1 %ok, ptr %slot)
  %b = load i64, ptr @state ; sees @guards
  %c = load i64, ptr %slot ; sees @guards
  call void @relays()
  %d = load i64, ptr @state ; sees @relays
  ret void
}
