struct text { unsigned char *bytes; int len; };
int encode(int);

void convert(struct text *t, unsigned char *out) {
  for (int i = 0; i < t->len; i++) { // access t->len
    int code = encode(i);            // obstacle unknown-callee
    out[i] = code;                   // obstacle char-access
  }
}

// restrict 0: text *t => text *__restrict t
// restrict 1 + pure: char *out => char *__restrict out
// restrict 1 + pure: int encode => __attribute__((pure)) int encode
// local-copy: i = 0; i < t->len => i = 0, n = t->len; i < n
