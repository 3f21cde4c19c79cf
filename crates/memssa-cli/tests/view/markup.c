/* A secret that is in no function. */
void shout(struct buffer *b) {
  /* </script><img src=x onerror="window.injected = 1"> */
  for (unsigned long i = 0; i < b->len; i++)
    b->data[i] = 0;
}
/* Another secret. */
