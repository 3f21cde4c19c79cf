; Objects that other code cannot reach, or not yet.
@sink = global ptr null
@number = global i64 0

declare void @unknown()
declare void @keep(ptr)
declare void @borrow(ptr captures(none))
declare void @keep_to_read(ptr captures(address, read_provenance))
declare ptr @pass(ptr returned captures(ret: address, provenance)) memory(none)
declare ptr @maybe_pass(ptr captures(ret: address, provenance)) memory(none)

define void @not_yet() {
  %slot = alloca i32
  store i32 1, ptr %slot
  call void @unknown()
  %a = load i32, ptr %slot ; sees store i32 1
  call void @keep(ptr %slot)
  ret void
}

define void @on_an_earlier_trip(i1 %more) {
entry:
  %slot = alloca i32
  br label %loop
loop:
  store i32 1, ptr %slot
  call void @unknown()
  %a = load i32, ptr %slot ; sees @unknown
  store ptr %slot, ptr @sink
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define void @partial_captures(ptr %p) {
  %lent = alloca i32
  %shown = alloca i32
  %compared = alloca i32
  call void @borrow(ptr %lent)
  call void @keep_to_read(ptr %shown)
  %same = icmp eq ptr %compared, %p
  call void @unknown()
  %a = load i32, ptr %lent ; sees @borrow
  %b = load i32, ptr %shown ; sees @keep_to_read
  %c = load i32, ptr %compared ; sees entry
  ret void
}

define void @a_kept_pointer_may_read(ptr %p) {
  %slot = alloca i32
  call void @keep_to_read(ptr %slot)
  %found = load ptr, ptr %p
  store i32 1, ptr %slot
  %a = load i32, ptr %found ; sees store i32 1
  ret void
}

define void @through_results() {
  %slot = alloca i32
  %other = alloca i32
  %same = call ptr @pass(ptr %slot)
  %maybe = call ptr @maybe_pass(ptr %other)
  store i32 1, ptr %same
  store i32 2, ptr %maybe
  %a = load i32, ptr %slot ; sees store i32 1
  %b = load i32, ptr %other ; sees store i32 2
  ret void
}

define void @other_ways_out(ptr %p) {
  %integer = alloca i32
  %aggregate = alloca i32
  %vector = alloca i32
  %exchanged = alloca i32
  %bundled = alloca i32
  %assembly = alloca i32
  %bits = ptrtoint ptr %integer to i64
  %pair = insertvalue {ptr, i32} poison, ptr %aggregate, 0
  %lanes = getelementptr i8, ptr %vector, <2 x i64> zeroinitializer
  %old = atomicrmw xchg ptr %p, ptr %exchanged monotonic
  call void @borrow(ptr null) ["anything"(ptr %bundled)]
  call void asm "", "r"(ptr %assembly)
  call void @unknown()
  %a = load i32, ptr %integer ; sees @unknown
  %b = load i32, ptr %aggregate ; sees @unknown
  %c = load i32, ptr %vector ; sees @unknown
  %d = load i32, ptr %exchanged ; sees @unknown
  %e = load i32, ptr %bundled ; sees @unknown
  %f = load i32, ptr %assembly ; sees @unknown
  ret void
}

define void @an_exclusive_parameter_that_escapes(ptr noalias %p) {
  call void @unknown()
  %a = load i32, ptr %p ; sees entry
  store ptr %p, ptr @sink
  %again = load ptr, ptr @sink
  store i32 1, ptr %again
  %b = load i32, ptr %p ; sees store i32 1
  ret void
}

define void @many_pointers_used_before_the_escape(ptr %a, i1 %c) {
  %slot = alloca i32
  %p1 = load ptr, ptr %a
  %p2 = load ptr, ptr %p1
  %p3 = load ptr, ptr %p2
  %p4 = load ptr, ptr %p3
  %p5 = load ptr, ptr %p4
  %p6 = load ptr, ptr %p5
  %s2 = select i1 %c, ptr %p1, ptr %p2
  %s3 = select i1 %c, ptr %s2, ptr %p3
  %s4 = select i1 %c, ptr %s3, ptr %p4
  %s5 = select i1 %c, ptr %s4, ptr %p5
  %s6 = select i1 %c, ptr %s5, ptr %p6
  store i32 1, ptr %slot
  store i32 2, ptr %s6
  %x = load i32, ptr %slot ; sees store i32 1
  call void @keep(ptr %slot)
  store i32 3, ptr %s6
  %y = load i32, ptr %slot ; sees store i32 3
  ret void
}
