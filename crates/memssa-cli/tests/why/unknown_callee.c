int weight(int);
int bias;

int total(int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) {
    int w = weight(i); // obstacle unknown-callee
    sum ^= w * bias;   // access bias
  }
  return sum;
}

#ifdef DRIVER
#include <stdio.h>
int weight(int i) { return i * i; }
int main(void) { bias = 7; printf("%d\n", total(9)); }
#endif

// pure: int weight(int) => __attribute__((pure)) int weight(int)
// local-copy: int sum = 0 => int sum = 0, b = bias
// local-copy: w * bias => w * b
