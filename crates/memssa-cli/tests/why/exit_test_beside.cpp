struct Queue { int *items; long length; };
void pop(int *);

void drain(Queue *queue) {
  while (queue->length)
    pop(queue->items); // access queue->items, obstacle unknown-callee
}

// local-copy: while (queue->length) => for (int *items = queue->items; queue->length;)
// local-copy: pop(queue->items) => pop(items)
