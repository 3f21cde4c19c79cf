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

// pure: int weight(int) => __attribute__((pure)) int weight(int)
// local-copy: int sum = 0 => int sum = 0, b = bias
// local-copy: w * bias => w * b
