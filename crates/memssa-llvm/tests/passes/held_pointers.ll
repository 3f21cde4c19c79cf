; passes: licm,loads
; Every load of @cursor has a constant address, but promotion adds one at the address of a store.
@cursor = internal global [2 x ptr] zeroinitializer

declare noalias ptr @calloc(i64, i64)

define void @allocate() {
  %block = call ptr @calloc(i64 16, i64 4)
  store ptr %block, ptr getelementptr (i8, ptr @cursor, i64 8)
  ret void
}

define internal void @poke() {
  %p = load ptr, ptr getelementptr (i8, ptr @cursor, i64 8)
  store i32 7, ptr %p
  ret void
}

define i32 @walk(i32 %n, i32 %skip) {
entry:
  %cell = getelementptr i8, ptr @cursor, i64 8
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %step ]
  %reset = icmp eq i32 %i, %skip
  br i1 %reset, label %clear, label %step
clear:
  store ptr null, ptr %cell ; gone
  br label %step
step:
  %old = load ptr, ptr getelementptr (i8, ptr @cursor, i64 8) ; gone
  %p = getelementptr i32, ptr %old, i64 1
  store ptr %p, ptr getelementptr (i8, ptr @cursor, i64 8) ; gone
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  store i32 1, ptr %p
  call void @poke()
  %x = load i32, ptr %p
  ret i32 %x
}
