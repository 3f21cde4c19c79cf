struct settings { long values[64]; };
long weigh(const struct settings *);

long total(const struct settings *all) {
  struct settings own = all[1]; // access all[1]
  return weigh(&own);           // obstacle both-needed, obstacle may-overlap
}

#ifdef DRIVER
#include <stdio.h>
long weigh(const struct settings *s) { return s->values[1]; }
int main(void) { struct settings all[2] = {{{1, 2}}, {{3, 4}}}; printf("%ld\n", total(all)); }
#endif

// reference: struct settings own = all[1] => const struct settings *own = &all[1]
// reference: (&own) => (own)
