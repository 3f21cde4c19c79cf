long clamp(const int *values, const int *penalty, long n) {
  long sum = 0;
  for (long i = 0; i < n; i++)
    if (values[i] < 0)          // obstacle conditional
      sum = sum * 3 + *penalty; // access *penalty
  return penalty ? sum : -1;
}
