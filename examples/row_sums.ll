; for (i = 0; i < n; i++) {
;   weight = scale * i; sum = 0;
;   for (j = 0; j < m; j++) { sum += weight * A[i * m + j]; unused = sum * sum; }
;   out[i] = sum;
; }
; for (k = 0; k < n; k++) print(k);
define void @row_sums(i64 %n, i64 %m, double %scale, ptr %A, ptr %out) {
entry:
  br label %rows
rows:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  %real = sitofp i64 %i to double
  %weight = fmul double %scale, %real
  %row = mul nsw i64 %i, %m
  br label %columns
columns:
  %j = phi i64 [ 0, %rows ], [ %j.next, %columns ]
  %sum = phi double [ 0.0, %rows ], [ %total, %columns ]
  %index = add nsw i64 %row, %j
  %from = getelementptr inbounds double, ptr %A, i64 %index
  %element = load double, ptr %from
  %term = fmul double %weight, %element
  %total = fadd double %sum, %term
  %unused = fmul double %total, %total
  %j.next = add nsw i64 %j, 1
  %j.more = icmp ne i64 %j.next, %m
  br i1 %j.more, label %columns, label %row.end
row.end:
  %to = getelementptr inbounds double, ptr %out, i64 %i
  store double %total, ptr %to
  %i.next = add nsw i64 %i, 1
  %i.more = icmp ne i64 %i.next, %n
  br i1 %i.more, label %rows, label %report
report:
  %k = phi i64 [ 0, %row.end ], [ %k.next, %report ]
  call void @print(i64 %k)
  %k.next = add nsw i64 %k, 1
  %k.more = icmp ne i64 %k.next, %n
  br i1 %k.more, label %report, label %exit
exit:
  ret void
}

declare void @print(i64)
