global int first, second;
int probe(void) {
  first = 12345;
  second = 2;
  return first;
}

void bump(int *generic_pointer) { ++*generic_pointer; }
void wait_for_group(void) __attribute__((convergent));

kernel void blur(global int *out, constant int *weights, int n) {
  local int tile[64];
  int own[4] = {0};
  for (int i = 0; i < n; i++) {
    tile[i & 63] = out[i] * weights[0];
    wait_for_group();
    own[i & 3] += tile[(i + 1) & 63];
    bump(i & 1 ? (int *)&tile[0] : (int *)&own[0]);
  }
  out[0] = own[n & 3];
}
