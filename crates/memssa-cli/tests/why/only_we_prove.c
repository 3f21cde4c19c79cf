struct stats { long calls, limit; };

__attribute__((noinline)) void count(struct stats *s) { s->calls++; }

void repeat(struct stats *s) {
  for (long i = 0; i < s->limit; i++) // access s->limit
    count(s);                         // obstacle llvm-cannot-prove
}

#ifdef DRIVER
#include <stdio.h>
int main(void) { struct stats s = {2, 5}; repeat(&s); printf("%ld\n", s.calls); }
#endif

// local-copy: i = 0; i < s->limit => i = 0, n = s->limit; i < n
