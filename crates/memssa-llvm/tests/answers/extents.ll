; What is known of the bytes behind a pointer, and indices that are wider than it.
target datalayout = "p:32:32"

@small = global i32 0
@large = global i64 0

declare ptr @get()
declare void @llvm.arm.neon.vst1.p0.v8i16(ptr, <8 x i16>, i32)
declare <8 x i16> @llvm.arm.neon.vld1.v8i16.p0(ptr, i32)
declare void @llvm.experimental.guard(i1, ...)
declare void @reader() memory(read)

define void @dereferenceable(ptr dereferenceable(8) %p) {
  %r = call dereferenceable(8) ptr @get()
  store i32 1, ptr @large
  store i32 2, ptr @small
  %a = load i32, ptr %p ; sees store i32 1
  %b = load i32, ptr %r ; sees store i32 1
  %plain = load ptr, ptr %p
  %c = load i32, ptr %plain ; sees store i32 2
  ret void
}

define void @vector_intrinsics(ptr %p, <8 x i16> %v) {
  %half = getelementptr i8, ptr %p, i32 8
  %next = getelementptr i8, ptr %p, i32 16
  call void @llvm.arm.neon.vst1.p0.v8i16(ptr %next, <8 x i16> %v, i32 16)
  %a = call <8 x i16> @llvm.arm.neon.vld1.v8i16.p0(ptr %p, i32 16) ; sees entry
  %b = call <8 x i16> @llvm.arm.neon.vld1.v8i16.p0(ptr %half, i32 8) ; sees vst1
  ret void
}

define void @guard_only_reads(i1 %c) {
  call void (i1, ...) @llvm.experimental.guard(i1 %c) [ "deopt"() ]
  call void @reader() ; sees entry
  ret void
}

define void @wide_index(ptr %p, i64 %i, i32 %narrow) {
  %next = add nsw i64 %i, 1
  %round = add nsw i64 %i, 4294967296
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  %b = getelementptr inbounds i32, ptr %p, i64 %next
  %c = getelementptr i32, ptr %p, i64 %round
  store i32 1, ptr %a
  %x = load i32, ptr %b ; sees entry
  %y = load i32, ptr %c ; sees store i32 1
  ; This index is at least 1, and may be truncated to 0.
  %wide = zext i32 %narrow to i64
  %positive = add nuw nsw i64 %wide, 1
  %d = getelementptr i8, ptr %p, i64 %positive
  store i8 2, ptr %p
  %z = load i8, ptr %d ; sees store i8 2
  ret void
}
