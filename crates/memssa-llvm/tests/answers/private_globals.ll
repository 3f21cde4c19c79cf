; What it takes for a global to be private, and for the pointers in it to be known.
@zeros = internal global { i64, double, [2 x ptr] } { i64 0, double 0.0, [2 x ptr] [ptr null, ptr undef] }
@integer = internal global i64 1879048192
@halves = internal global [2 x i32] [i32 1879048192, i32 0]
@bytes = internal global [8 x i8] c"\00\00\00p\00\00\00\00"
@real = internal global double 0x0000000070000000
@cast = internal global ptr inttoptr (i64 1879048192 to ptr)
@null = internal global ptr null
@handlers = internal global { ptr, i64 } { ptr @nothing, i64 1879048192 }
@other = global i32 0

define void @any_bits_may_be_a_pointer(ptr %p) {
  %none = load ptr, ptr @zeros
  store i32 0, ptr %none
  %a = load i32, ptr %p ; sees entry
  %integer = load ptr, ptr @integer
  store i32 1, ptr %integer
  %b = load i32, ptr %p ; sees store i32 1
  %halves = load ptr, ptr @halves
  store i32 2, ptr %halves
  %c = load i32, ptr %p ; sees store i32 2
  %bytes = load ptr, ptr @bytes
  store i32 3, ptr %bytes
  %d = load i32, ptr %p ; sees store i32 3
  %real = load ptr, ptr @real
  store i32 4, ptr %real
  %e = load i32, ptr %p ; sees store i32 4
  %cast = load ptr, ptr @cast
  store i32 5, ptr %cast
  %f = load i32, ptr %p ; sees store i32 5
  ret void
}

define void @null_may_be_an_address(ptr %p) null_pointer_is_valid {
  %null = load ptr, ptr @null
  store i32 1, ptr %null
  %a = load i32, ptr %p ; sees store i32 1
  ret void
}

define void @nothing() {
  ret void
}

define void @any_bits_may_be_a_function() {
  %target = load ptr, ptr getelementptr (i8, ptr @handlers, i64 8)
  call void %target()
  %a = load i32, ptr @other ; sees %target
  ret void
}

@plain = internal global i32 0 #1
@by_pragma = internal global i32 0 #0
@in_function = internal global i32 0
@"\01exact" = internal global i32 0
@"odd$name" = internal global i32 0
@label = private global i32 0

module asm ".quad exact, odd$name, .Llabel"

define void @names_one() {
  call void asm sideeffect "nop\0A\09incl\09in_function(%rip)", "~{memory}"()
  ret void
}

define void @sections_and_assembly_expose(ptr %p) {
  store i32 1, ptr %p
  %a = load i32, ptr @plain ; sees entry
  %b = load i32, ptr @by_pragma ; sees store i32 1
  %c = load i32, ptr @in_function ; sees store i32 1
  %d = load i32, ptr @"\01exact" ; sees store i32 1
  %e = load i32, ptr @"odd$name" ; sees store i32 1
  %f = load i32, ptr @label ; sees store i32 1
  ret void
}

attributes #0 = { "bss-section"="counters" }
attributes #1 = { "toc-data" }
