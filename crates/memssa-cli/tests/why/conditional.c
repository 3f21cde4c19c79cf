long clamp(const int *values, const int *penalty, int n) {
  long sum = 0;
  for (int i = 0; i < n; i++)
    if (values[i] < 0)          // obstacle conditional
      sum = sum * 3 + *penalty; // access *penalty
  return sum;
}

// local-copy: sum = 0; => sum = 0, p = *penalty;
// local-copy: 3 + *penalty => 3 + p
