void scale(float *out, const float *factor, int n) {
  for (int i = 0; i < n; i++)
    out[i] *=    // obstacle overlapping-arguments
        *factor; // access *factor
}

#ifdef DRIVER
#include <stdio.h>
int main(void) { float out[] = {1, 2, 3}, by = 2.5; scale(out, &by, 3); printf("%g %g\n", out[0], out[2]); }
#endif

// restrict 0: float *out => float *__restrict out
// restrict 1: float *factor => float *__restrict factor
// local-copy: int n) { => int n) { float f = *factor;
// local-copy: *factor; // => f; //
