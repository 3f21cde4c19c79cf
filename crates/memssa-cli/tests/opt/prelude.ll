; What the random functions call and touch.
@a = global [64 x i8] zeroinitializer
@b = internal global [64 x i8] zeroinitializer
@c = global [64 x i8] zeroinitializer
@kept = internal global ptr @c
@held = internal global ptr null
@buffer = global [512 x i8] zeroinitializer, align 16
@_ZTIi = external constant ptr
@text = constant [8 x i8] c"memories"
@format = constant [4 x i8] c"%x\0A\00"

declare i32 @printf(ptr, ...)
declare noalias ptr @calloc(i64, i64)
declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn nounwind
declare ptr @__cxa_allocate_exception(i64) nounwind willreturn memory(inaccessiblemem: readwrite)
declare void @__cxa_throw(ptr, ptr, ptr) noreturn memory(inaccessiblemem: readwrite)
declare i32 @__gxx_personality_v0(...)

define i32 @copied(ptr byval(i32) align 1 %p) nounwind willreturn memory(none) {
  %v = load i32, ptr %p, align 1
  ret i32 %v
}

; No summary covers this, and it touches nothing that its callers can.
define weak void @may_throw(i32 %x) willreturn memory(inaccessiblemem: readwrite) {
  %low = urem i32 %x, 7
  %throws = icmp eq i32 %low, 0
  br i1 %throws, label %throw, label %stay
throw:
  %exception = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %exception, ptr @_ZTIi, ptr null)
  unreachable
stay:
  ret void
}

define void @may_jump(i32 %x) nounwind {
  %low = urem i32 %x, 7
  %jumps = icmp eq i32 %low, 1
  br i1 %jumps, label %jump, label %stay
jump:
  store i32 %x, ptr @b, align 1
  call void @_longjmp(ptr @buffer, i32 1)
  unreachable
stay:
  ret void
}

; Calls a function, and prints all that it has left, however it ends.
define void @try(ptr %function, ptr %p, ptr %q, i32 %x) personality ptr @__gxx_personality_v0 {
entry:
  %block = call ptr @calloc(i64 1, i64 64)
  store ptr %block, ptr @held
  %code = call i32 @_setjmp(ptr @buffer)
  %is_first = icmp eq i32 %code, 0
  br i1 %is_first, label %call, label %print
call:
  %result = invoke i32 %function(ptr %p, ptr %q, i32 %x) to label %print unwind label %caught
caught:
  %pad = landingpad { ptr, i32 } catch ptr null
  br label %print
print:
  %seed = phi i32 [ 1, %entry ], [ %result, %call ], [ 2, %caught ]
  %a = call i32 @digest(ptr @a, i32 %seed)
  %b = call i32 @digest(ptr @b, i32 %a)
  %c = call i32 @digest(ptr @c, i32 %b)
  %last = load ptr, ptr @held
  %all = call i32 @digest(ptr %last, i32 %c)
  %count = call i32 (ptr, ...) @printf(ptr @format, i32 %all)
  ret void
}

define i32 @peek(ptr %p) nounwind willreturn memory(argmem: read) {
  %v = load i32, ptr %p, align 1
  ret i32 %v
}

define i32 @poke(i32 %x) {
  %p = load ptr, ptr @kept
  %v = load i32, ptr %p, align 1
  store i32 %x, ptr %p, align 1
  ret i32 %v
}

define i32 @digest(ptr %p, i32 %seed) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = phi i32 [ %seed, %entry ], [ %new, %loop ]
  %item = getelementptr i32, ptr %p, i32 %i
  %v = load i32, ptr %item, align 1
  %scaled = mul i32 %old, 31
  %new = add i32 %scaled, %v
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 16
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %new
}
