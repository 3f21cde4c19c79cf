; Control that the flow graph does not show: unwinding, second returns and suspends.
@sink = global ptr null
@state = internal global i32 0

declare i32 @personality(...)
declare void @unknown()
declare void @throw() noreturn memory(inaccessiblemem: readwrite)
declare i32 @_setjmp(ptr)
declare i32 @checkpoint() returns_twice memory(inaccessiblemem: readwrite)
declare void @longjmp(ptr, i32) noreturn

define internal void @writes_then_throws(ptr %p, i1 %bad) {
entry:
  br i1 %bad, label %fail, label %fine
fail:
  store i32 9, ptr %p
  call void @throw()
  unreachable
fine:
  ret void
}

define internal void @relays(ptr %p, i1 %bad) {
  call void @writes_then_throws(ptr %p, i1 %bad)
  ret void
}

define void @resumes_only_on_return(ptr %p, i1 %bad) {
  call void @relays(ptr %p, i1 %bad)
  %a = load i32, ptr %p ; sees entry
  ret void
}

define void @catches(ptr %p, i1 %bad) personality ptr @personality {
entry:
  invoke void @relays(ptr %p, i1 %bad) to label %fine unwind label %caught
fine:
  ret void
caught:
  %pad = landingpad {ptr, i32} cleanup
  %a = load i32, ptr %p ; sees @relays
  ret void
}

define internal void @swallows(ptr %p, i1 %bad) personality ptr @personality {
entry:
  invoke void @relays(ptr %p, i1 %bad) to label %done unwind label %caught
caught:
  %pad = landingpad {ptr, i32} catch ptr null
  br label %done
done:
  ret void
}

define void @calls_one_that_catches(ptr %p, i1 %bad) {
  call void @swallows(ptr %p, i1 %bad)
  %a = load i32, ptr %p ; sees @swallows
  ret void
}

define void @setjmp_without_its_attribute(ptr %buffer) {
entry:
  %slot = alloca i32
  store i32 1, ptr %slot
  %again = call i32 @_setjmp(ptr %buffer)
  %a = load i32, ptr %slot ; sees @_setjmp
  store i32 2, ptr %slot
  call void @longjmp(ptr %buffer, i32 1)
  unreachable
}

define void @escapes_before_the_second_return() {
  %slot = alloca i32
  %again = call i32 @checkpoint()
  store i32 1, ptr %slot
  call void @unknown()
  %a = load i32, ptr %slot ; sees @unknown
  store ptr %slot, ptr @sink
  call void @throw()
  unreachable
}

define internal void @recovers(ptr %p, i1 %bad) {
entry:
  %again = call i32 @checkpoint()
  %first = icmp eq i32 %again, 0
  br i1 %first, label %try, label %done
try:
  call void @writes_then_throws(ptr %p, i1 true)
  unreachable
done:
  ret void
}

define void @calls_one_that_recovers(ptr %p) {
  call void @recovers(ptr %p, i1 true)
  %a = load i32, ptr %p ; sees @recovers
  ret void
}

define void @a_suspend_lets_the_caller_run(ptr noalias %p) presplitcoroutine {
  %private = alloca i32
  store i32 1, ptr %p
  store i32 2, ptr %private
  %how = call i8 @llvm.coro.suspend(token none, i1 false)
  %a = load i32, ptr %p ; sees coro.suspend
  %b = load i32, ptr %private ; sees store i32 2
  ret void
}

define internal void @writes_when_resumed(ptr %p) presplitcoroutine {
  %how = call i8 @llvm.coro.suspend(token none, i1 false)
  store i32 1, ptr @state
  store i32 1, ptr %p
  ret void
}

define void @resumes(ptr %handle) {
  %slot = alloca i32
  call void @writes_when_resumed(ptr %slot)
  call void @llvm.coro.resume(ptr %handle)
  %a = load i32, ptr @state ; sees coro.resume
  %b = load i32, ptr %slot ; sees coro.resume
  ret void
}

; The jump to %first stores 2 and jumps on to %second, although no edge leads there.
define void @jumps_between_two_setjmps(ptr %first, ptr %second) {
entry:
  %slot = alloca i32
  %early = alloca i32
  store i32 1, ptr %early
  br label %start
start:
  %one = call i32 @_setjmp(ptr %first)
  %again = icmp ne i32 %one, 0
  br i1 %again, label %relay, label %on
relay:
  store i32 2, ptr %slot
  call void @longjmp(ptr %second, i32 1)
  unreachable
on:
  %two = call i32 @_setjmp(ptr %second)
  %a = load i32, ptr %slot ; sees %two
  %b = load i32, ptr %early ; sees store i32 1
  call void @longjmp(ptr %first, i32 1)
  unreachable
}
