; passes: loads,licm,hoist
; The functions are marked as LLVM's optimiser leaves them, so live ranges are weighed.

@a = global i32 0
@b = global i32 0

declare void @tick() nounwind willreturn memory(inaccessiblemem: readwrite)
declare i32 @peek(i32) nounwind willreturn memory(read)

define i32 @near(i32 %n, i1 %c) local_unnamed_addr {
entry:
  %x = load i32, ptr @a
  store i32 %x, ptr @b
  br i1 %c, label %then, label %done
then:
  %y = load i32, ptr @a ; gone
  ret i32 %y
done:
  ret i32 0
}

define i32 @far(i1 %c) local_unnamed_addr {
entry:
  %x = load i32, ptr @a
  br i1 %c, label %one, label %done
one:
  br i1 %c, label %two, label %done
two:
  br i1 %c, label %three, label %done
three:
  br i1 %c, label %four, label %done
four:
  %y = load i32, ptr @a
  ret i32 %y
done:
  ret i32 %x
}

define i32 @across_a_call() local_unnamed_addr {
entry:
  %x = load i32, ptr @a
  store i32 %x, ptr @b
  call void @tick()
  %y = load i32, ptr @a
  ret i32 %y
}

define i32 @constant_across_a_call() local_unnamed_addr {
entry:
  store i32 7, ptr @a
  call void @tick()
  %y = load i32, ptr @a ; gone
  ret i32 %y
}

define i32 @across_a_loop(i32 %n) local_unnamed_addr {
entry:
  %x = load i32, ptr @a
  br label %loop
loop:
  %i = phi i32 [ %x, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  %y = load i32, ptr @a
  ret i32 %y
}

define i32 @needs_a_phi(i1 %c) local_unnamed_addr {
entry:
  %x = load i32, ptr @a
  br i1 %c, label %then, label %done
then:
  %sum = add i32 %x, 1
  store i32 %sum, ptr @a
  br label %done
done:
  %y = load i32, ptr @a
  ret i32 %y
}

define i32 @scalar_variable(i1 %c, i32 %n) local_unnamed_addr {
entry:
  %slot = alloca i32
  store i32 0, ptr %slot
  br i1 %c, label %then, label %done
then:
  store i32 %n, ptr %slot
  call void @tick()
  br label %done
done:
  %y = load i32, ptr %slot ; gone
  ret i32 %y
}

define i32 @repeated_arithmetic(i32 %n, i1 %c) local_unnamed_addr {
entry:
  %first = add i32 %n, 1
  %seen = call i32 @peek(i32 %first)
  br i1 %c, label %then, label %done
then:
  %second = add i32 %n, 1 ; in then
  ret i32 %second
done:
  %third = call i32 @peek(i32 %first) ; gone
  %sum = add i32 %seen, %third
  ret i32 %sum
}

define i32 @in_both_arms(i1 %c) local_unnamed_addr {
entry:
  br i1 %c, label %left, label %right
left:
  %x = load i32, ptr @a
  ret i32 %x
right:
  %y = load i32, ptr @a
  ret i32 %y
}

define void @only_from_the_inner_loop(i32 %n, i1 %c) local_unnamed_addr {
entry:
  br label %outer
outer:
  %start = load i32, ptr @b
  br label %inner
inner:
  %i = phi i32 [ %start, %outer ], [ %next, %inner ]
  %step = load i32, ptr @a ; in outer
  %next = add i32 %i, %step
  %more = icmp ult i32 %next, %n
  br i1 %more, label %inner, label %latch
latch:
  br i1 %c, label %outer, label %done
done:
  ret void
}

define void @loop_with_a_call(i32 %n) local_unnamed_addr {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %step = load i32, ptr @a
  call void @tick()
  %next = add i32 %i, %step
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @in_some_iterations(i32 %n) local_unnamed_addr {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %rare = icmp eq i32 %i, 99
  br i1 %rare, label %then, label %latch
then:
  %step = load i32, ptr @a
  br label %latch
latch:
  %by = phi i32 [ %step, %then ], [ 1, %loop ]
  %next = add i32 %i, %by
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define i32 @stored_in_some_iterations(i32 %n) local_unnamed_addr {
entry:
  %last = alloca [2 x i32]
  store i32 0, ptr %last
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %rare = icmp eq i32 %i, 99
  br i1 %rare, label %then, label %latch
then:
  store i32 %i, ptr %last
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  %result = load i32, ptr %last
  ret i32 %result
}
