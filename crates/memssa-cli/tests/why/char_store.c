struct buffer { char *data; unsigned long len; };

void shout(struct buffer *b) {
  for (unsigned long i = 0; i < b->len; i++) // access b->len
    b->data[i] &= ~32;                       // obstacle char-access
}

// restrict 0: buffer *b => buffer *__restrict b
// local-copy: i = 0; i < b->len => i = 0, n = b->len; i < n
