; Three loads, and the write that each can see.

@calls = internal global i32 0

define void @note(ptr %account) {
  %old = load i32, ptr @calls
  %new = add i32 %old, 1
  store i32 %new, ptr @calls
  %visits = getelementptr inbounds i8, ptr %account, i64 4
  store i32 %new, ptr %visits
  ret void
}

define i32 @deposit(ptr %account, i32 %amount, i1 %audited) {
entry:
  store i32 %amount, ptr %account
  br i1 %audited, label %audit, label %done

audit:
  call void @note(ptr %account)
  br label %done

done:
  %balance = load i32, ptr %account ; @note writes only the next field
  %count = load i32, ptr @calls ; this it does write
  %sum = add i32 %balance, %count
  ret i32 %sum
}
