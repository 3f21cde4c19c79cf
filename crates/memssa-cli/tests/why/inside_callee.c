struct queue { int capacity, count; int *items; };

__attribute__((noinline)) void set_count(struct queue *q, int count) {
  q->count = count; // note
}

__attribute__((noinline)) void drop(struct queue *q, int n) {
  q->capacity--;
  set_count(q, n); // note
}

void drain(struct queue *q) {
  for (int i = 0; i < q->count; i++) // access q->count
    drop(q, 9 - i);                  // obstacle inside-callee
}
