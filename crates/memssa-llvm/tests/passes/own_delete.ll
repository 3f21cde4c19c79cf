; passes: dse
; The program's `operator new` has been inlined, and has carved two objects out of @pool.
@pool = global [16 x i8] zeroinitializer

define void @_ZdlPv(ptr %object) nobuiltin {
  ret void
}

define void @the_neighbour_lives_on() {
  %second = getelementptr i8, ptr @pool, i64 8
  store i64 1, ptr %second
  call void @_ZdlPv(ptr @pool) builtin
  ret void
}
