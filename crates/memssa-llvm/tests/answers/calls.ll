; What attributes, intrinsics and the C library promise.
@global = global i32 0

declare void @arguments(ptr, ptr readonly) memory(argmem: readwrite)
declare void @hidden() memory(inaccessiblemem: readwrite)
declare void @sets_errno() memory(errnomem: write)
declare void @pure() memory(none)
declare i32 @reads(ptr) memory(argmem: read)
declare void @by_value(ptr byval(i32))
declare noalias ptr @makes()
declare void @llvm.from.the.future(ptr)
declare i64 @strlen(ptr)
declare ptr @strcpy(ptr, ptr)
declare ptr @strchr(ptr, i32)
declare ptr @malloc(i64)
declare i32 @memcmp(ptr, ptr)

define void @by_location(ptr noalias %p, ptr noalias %q, ptr %any) {
  call void @arguments(ptr %p, ptr %q)
  call void @hidden()
  %a = load i32, ptr %p ; sees @arguments
  %b = load i32, ptr %q ; sees entry
  %c = load i32, ptr @global ; sees entry
  ret void
}

define void @errno_is_an_int(ptr %p) {
  call void @sets_errno()
  %a = load i32, ptr %p ; sees @sets_errno
  %b = load i64, ptr %p ; sees entry
  ret void
}

define void @a_call_as_the_query(ptr noalias %p, ptr noalias %q) {
  %before = getelementptr i8, ptr %p, i64 -8
  store i32 1, ptr %before
  store i32 2, ptr %q
  %a = call i32 @reads(ptr %p) ; sees store i32 1
  ret void
}

define void @the_callee_gets_a_copy() {
  %slot = alloca i32
  store i32 1, ptr %slot
  call void @by_value(ptr byval(i32) %slot) ; sees store i32 1
  %a = load i32, ptr %slot ; sees store i32 1
  ret void
}

define void @fresh_memory_may_be_filled() {
  %made = call ptr @makes()
  %a = load i32, ptr %made ; sees @makes
  ret void
}

define void @bundles_widen() {
  call void @pure() ["anything"()]
  call void @hidden() ["deopt"()]
  %a = load i32, ptr @global ; sees @pure
  ret void
}

define void @lengths(ptr %p, ptr noalias %q, i64 %n) {
  %middle = getelementptr i8, ptr %p, i64 8
  %end = getelementptr i8, ptr %p, i64 16
  call void @llvm.memset.p0.i64(ptr %middle, i8 0, i64 %n, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %middle, ptr %q, i64 8, i1 false)
  %a = load i64, ptr %p ; sees entry
  %b = load i8, ptr %middle ; sees memcpy
  %c = load i8, ptr %end ; sees memset
  %d = load i8, ptr %q ; sees entry
  ret void
}

define void @masks(ptr %p, <4 x i1> %mask, <4 x ptr> %lanes) {
  %last = getelementptr i32, ptr %p, i64 3
  %past = getelementptr i32, ptr %p, i64 4
  call void @llvm.masked.scatter.v4i32.v4p0(<4 x i32> poison, <4 x ptr> %lanes, <4 x i1> %mask)
  call void @llvm.masked.store.v4i32.p0(<4 x i32> poison, ptr %p, <4 x i1> %mask)
  %a = load i32, ptr %last ; sees masked.store
  %b = load i32, ptr %past ; sees masked.scatter
  ret void
}

define void @markers(i64 %n) {
  %slot = alloca i32
  %top = call ptr @llvm.stacksave.p0()
  %dynamic = alloca i32, i64 %n
  call void @llvm.lifetime.start.p0(ptr %slot)
  %region = call ptr @llvm.invariant.start.p0(i64 4, ptr %slot)
  call void @llvm.stackrestore.p0(ptr %top)
  %a = load i32, ptr %slot ; sees lifetime.start
  %b = load i32, ptr %dynamic ; sees stackrestore
  ret void
}

define void @unknown_intrinsics_do_anything() {
  call void @llvm.from.the.future(ptr null)
  %a = load i32, ptr @global ; sees future
  ret void
}

define void @library(ptr noalias %to, ptr noalias %from, ptr %any) {
  %block = call ptr @malloc(i64 8)
  %copy = call ptr @strcpy(ptr %to, ptr %from)
  %length = call i64 @strlen(ptr %any)
  %found = call ptr @strchr(ptr %block, i32 0)
  store i8 1, ptr %found
  %a = load i8, ptr %to ; sees @strcpy
  %b = load i8, ptr %from ; sees entry
  %c = load i64, ptr %any ; sees entry
  %d = load i8, ptr %block ; sees store i8 1
  ret void
}

define void @not_the_library(ptr %p) {
  %length = call i64 @strlen(ptr %p) nobuiltin
  %a = load i8, ptr %p ; sees @strlen
  %order = call i32 @memcmp(ptr %p, ptr %p)
  %b = load i8, ptr %p ; sees @memcmp
  ret void
}

define void @freestanding(ptr %p) "no-builtins" {
  %length = call i64 @strlen(ptr %p)
  %a = load i8, ptr %p ; sees @strlen
  ret void
}

define void @one_name_banned(ptr %p) "no-builtin-strlen" {
  %length = call i64 @strlen(ptr %p)
  %found = call ptr @strchr(ptr %p, i32 0)
  %a = load i8, ptr %p ; sees @strlen
  ret void
}

; On 32-bit Windows this is the symbol `_strnlen@8`, which the program may define.
declare x86_stdcallcc i64 @strnlen(ptr, i64)

define void @other_convention(ptr %p) {
  %length = call x86_stdcallcc i64 @strnlen(ptr %p, i64 4)
  %v = load i8, ptr %p ; sees strnlen
  ret void
}
