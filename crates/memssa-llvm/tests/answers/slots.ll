; Unoptimised code keeps its variables in stack slots.
@first = global i32 0
@second = global i32 0
@third = global i32 0
@fourth = global i32 0

declare void @unknown()
declare void @keep(ptr)
declare ptr @cell() memory(inaccessiblemem: readwrite)

define void @a_spilled_parameter(ptr %p) {
  %slot = alloca ptr
  store ptr %p, ptr %slot
  %once = load ptr, ptr %slot
  store i32 1, ptr %once
  %again = load ptr, ptr %slot
  %next = getelementptr i32, ptr %again, i64 1
  store i32 2, ptr %next
  %a = load i32, ptr %again ; sees store i32 1
  ret void
}

define void @a_spill_is_no_escape() {
  %object = alloca i32
  %slot = alloca ptr
  store ptr %object, ptr %slot
  %p = load ptr, ptr %slot
  store i32 1, ptr %p
  call void @unknown()
  %a = load i32, ptr %object ; sees store i32 1
  call void @keep(ptr %p)
  store i32 2, ptr %object
  call void @keep(ptr null)
  %b = load i32, ptr %object ; sees @keep(ptr null)
  ret void
}

define void @several_stores() {
  %slot = alloca ptr
  store ptr @first, ptr %slot
  %early = load ptr, ptr %slot
  store ptr @second, ptr %slot
  store ptr @third, ptr %slot
  %late = load ptr, ptr %slot
  store i32 1, ptr %late
  %a = load i32, ptr @third ; sees store i32 1
  %b = load i32, ptr @fourth ; sees entry
  ret void
}

define void @two_loads_of_a_variable_differ(ptr %p) {
  %slot = alloca ptr
  store ptr null, ptr %slot
  store ptr %p, ptr %slot
  %early = load ptr, ptr %slot
  %next = getelementptr i32, ptr %early, i64 1
  store ptr %next, ptr %slot
  %late = load ptr, ptr %slot
  store i32 1, ptr %next
  %a = load i32, ptr %late ; sees store i32 1
  ret void
}

define void @the_store_of_an_earlier_trip(i1 %c, i1 %more) {
entry:
  %slot = alloca ptr
  br label %loop
loop:
  %p = call ptr @cell()
  br i1 %c, label %save, label %use
save:
  store ptr %p, ptr %slot
  br label %use
use:
  %saved = load ptr, ptr %slot
  %next = getelementptr i32, ptr %p, i64 1
  store i32 1, ptr %next
  %a = load i32, ptr %saved ; sees store i32 1
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define void @a_slot_that_others_can_change() {
  %slot = alloca ptr
  store ptr @first, ptr %slot
  call void @keep(ptr %slot)
  %p = load ptr, ptr %slot
  store i32 1, ptr %p
  %a = load i32, ptr @second ; sees store i32 1
  ret void
}

define void @a_slot_read_as_an_integer() {
  %object = alloca i32
  %slot = alloca ptr
  store ptr %object, ptr %slot
  %bits = load i64, ptr %slot
  %p = inttoptr i64 %bits to ptr
  store i32 1, ptr %p
  %a = load i32, ptr %object ; sees store i32 1
  ret void
}
