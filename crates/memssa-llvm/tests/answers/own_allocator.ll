; The C library allocates with the program's `malloc`, if there is one.
@allocations = internal global i64 0

declare ptr @take(i64)
declare ptr @strdup(ptr)
declare i64 @strlen(ptr)

define ptr @malloc(i64 %size) {
  store i64 1, ptr @allocations
  %block = call ptr @take(i64 %size)
  ret ptr %block
}

define void @copies(ptr %text) {
  %copy = call ptr @strdup(ptr %text)
  %length = call i64 @strlen(ptr %text)
  %a = load i64, ptr @allocations ; sees @strdup
  ret void
}
