struct stats { long calls, limit; };

__attribute__((noinline)) void count(struct stats *s) { s->calls++; }

long reset(struct stats *s) {
  s->limit = 7;
  count(s);        // obstacle llvm-cannot-prove
  return s->limit; // access s->limit
}

#ifdef DRIVER
#include <stdio.h>
int main(void) { struct stats s = {2, 5}; printf("%ld\n", reset(&s) + s.calls); }
#endif

// local-copy: s->limit = 7; => long limit = s->limit = 7;
// local-copy: return s->limit; => return limit;
// memssa-opt: reset => reset
