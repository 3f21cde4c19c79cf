struct text {
  long len;
  char *data;
};

void lower(struct text *t, int *count) {
  /* A loop that starts out of sight of the function's first line.
















  */
  for (long i = 0; i < t->len; i++)
    if (t->data[i] == 'A')
      t->data[i] = 'a';
    else
      ++*count;
}

float typed(int *n, float *x) {
  *n = 1;
  return *x;
}

void copied(long *n, struct text *to, struct text *from) {
  *n = 1;
  *to = *from;
}

int many(char *flag, int *v) {
  *flag = 1;
  return v[0] ^ v[1] ^ v[2] ^ v[3] ^ v[4] ^ v[5] ^ v[6] ^ v[7] ^ v[8] ^ v[9] ^ v[10] ^ v[11] ^ v[12] ^ v[13] /* größer */ ^ v[14];
}
