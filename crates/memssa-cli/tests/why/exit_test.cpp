struct Queue { int *items; long length; };
void pop(int *);

void drain(Queue *queue, int *spare) {
  while (queue->length) // access queue->length
    pop(spare);         // obstacle unknown-callee
}
