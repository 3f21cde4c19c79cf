struct reader { unsigned bits; int live; };

void unpack(struct reader *r, unsigned char *out, const long *wanted, int n) {
  for (int i = 0; i < n; i++) {
    if (wanted[i] > 1)  // obstacle conditional
      out[i] =          // obstacle char-access
          r->live -= 3; // access r->live, obstacle same-object
  }
}

#ifdef DRIVER
#include <stdio.h>
int main(void) {
  struct reader r = {0, 20};
  unsigned char out[3] = {0};
  unpack(&r, out, (long[]){2, 0, 2}, 3);
  printf("%d %d %d\n", r.live, out[1], out[2]);
}
#endif

// local-copy: int n) { => int n) { int live = r->live;
// local-copy: r->live -= 3; => live -= 3; } { r->live = live;
