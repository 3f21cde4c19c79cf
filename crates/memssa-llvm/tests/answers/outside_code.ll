; What code in other modules and in the runtime may do.
@state = global i64 0
@errno = external thread_local global i32
@counted = internal global i64 0
@lent = internal global i64 0
@shown = internal global i64 0
@filled = internal global i64 0
@shadowed = internal global i32 0
@format = private constant [3 x i8] c"%W\00"

declare i64 @apply(ptr captures(none), ptr) memory(read, argmem: readwrite)
declare i64 @inspect(ptr captures(none), ptr) memory(read)
declare void @fill(ptr captures(none)) memory(argmem: write)

; @apply calls this with @lent.
define internal i64 @visit(ptr %p) {
  store i64 5, ptr %p
  %a = load i64, ptr @lent ; sees store i64 5
  %b = load i64, ptr @shown ; sees entry
  %c = load i64, ptr @filled ; sees entry
  ret i64 %a
}

define void @lends() {
  %a = call i64 @apply(ptr @lent, ptr @visit)
  %b = call i64 @inspect(ptr @shown, ptr @visit)
  call void @fill(ptr @filled)
  ret void
}

; A handler for `new`, or for a conversion that is registered with `printf`.
define void @handler() {
  store i64 1, ptr @counted
  store i32 1, ptr @shadowed
  ret void
}

declare i32 @snprintf(ptr, i64, ptr, ...)
declare i32 @sprintf(ptr, ptr, ...)

define void @formatting_calls_back() {
  %text = alloca [16 x i8]
  %n = call i32 (ptr, i64, ptr, ...) @snprintf(ptr %text, i64 16, ptr @format)
  %a = load i64, ptr @counted ; sees @snprintf
  %m = call i32 (ptr, ptr, ...) @sprintf(ptr %text, ptr @format)
  %b = load i64, ptr @counted ; sees @sprintf
  ret void
}

declare ptr @_Znwm(i64) nobuiltin allocsize(0)
declare ptr @_ZnamRKSt9nothrow_t(i64, ptr) nobuiltin nounwind

define void @new_runs_the_handler(ptr %tag) {
  %p = call noalias ptr @_ZnamRKSt9nothrow_t(i64 8, ptr %tag) builtin
  store i64 1, ptr %p
  %a = load i64, ptr @counted ; sees @_Znam
  ret void
}

define void @new_may_be_replaced() {
  %p = call ptr @_Znwm(i64 8) builtin
  %a = load i64, ptr @state ; sees @_Znwm
  store i64 1, ptr %p
  %b = load i64, ptr @state ; sees store i64 1
  ret void
}

define void @new_keeps_to_its_attributes() {
  %p = call noalias ptr @_Znwm(i64 8) builtin memory(inaccessiblemem: readwrite)
  %a = load i64, ptr @state ; sees entry
  ret void
}

declare i32 @valloc(i32)
declare i32 @cbrt(i32)
declare double @sinf(double)
declare i64 @labs(i64, ...)
declare i32 @abs(i64)
declare ptr @memrchr(ptr, i32, i32)
declare void @bzero(ptr sret(i64), i64)
declare void @memset_pattern4(ptr, ptr, i64)

define void @the_whole_prototype_counts(ptr noalias %p) {
  %result = call i32 @valloc(i32 3)
  %a = load i64, ptr @state ; sees @valloc
  %integers = call i32 @cbrt(i32 8)
  %b = load i64, ptr @state ; sees @cbrt
  %precision = call double @sinf(double 1.0)
  %c = load i64, ptr @state ; sees @sinf
  %variadic = call i64 (i64, ...) @labs(i64 1)
  %d = load i64, ptr @state ; sees @labs
  %width = call i32 @abs(i64 1)
  %e = load i64, ptr @state ; sees @abs
  %size = call ptr @memrchr(ptr %p, i32 0, i32 1)
  %f = load i64, ptr @state ; sees @memrchr
  call void @bzero(ptr sret(i64) %p, i64 8)
  %g = load i64, ptr @state ; sees @bzero
  ret void
}

define void @only_apple_has_patterns(ptr noalias %p) {
  call void @memset_pattern4(ptr %p, ptr %p, i64 8)
  %a = load i64, ptr @state ; sees @memset_pattern4
  ret void
}

declare double @sqrt(double)
declare i32 @strcoll(ptr, ptr)

define internal i32 @last_error() memory(read) {
  %e = load i32, ptr @errno
  ret i32 %e
}

define internal i32 @relays_last_error() memory(errnomem: read) {
  %e = call i32 @last_error()
  ret i32 %e
}

define internal void @sets_error() memory(errnomem: write) {
  store i32 1, ptr @errno
  ret void
}

define internal i32 @reads_private() memory(read) {
  %v = load i32, ptr @shadowed
  ret i32 %v
}

define void @errno_by_name(double %x, ptr %text) {
  %root = call double @sqrt(double %x)
  %a = call i32 @last_error() ; sees @sqrt
  %b = call i32 @relays_last_error() ; sees @sqrt
  %c = call i32 @reads_private() ; sees entry
  %d = load i32, ptr @shadowed ; sees entry
  call void @sets_error()
  %e = load i32, ptr @errno ; sees @sets_error
  %order = call i32 @strcoll(ptr %text, ptr %text)
  %f = load i32, ptr @errno ; sees @strcoll
  ret void
}

define void @the_base_of_a_managed_pointer() {
  %slot = alloca i64
  %base = call ptr @llvm.experimental.gc.get.pointer.base.p0.p0(ptr %slot)
  store i64 1, ptr %base
  %a = load i64, ptr %slot ; sees store i64 1
  ret void
}

define void @an_intrinsic_returns_its_destination() {
  %slot = alloca [16 x i8]
  %same = call ptr @llvm.aarch64.mops.memset.tag(ptr %slot, i8 0, i64 16)
  store i64 1, ptr %same
  %a = load i64, ptr %slot ; sees store i64 1
  ret void
}
