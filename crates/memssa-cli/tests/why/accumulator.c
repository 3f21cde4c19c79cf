void add_up(double *sum, const double *values, int n) {
  for (int i = 0; i < n; i++) {
    double value = values[i]; // obstacle overlapping-arguments
    *sum += value;            // access *sum
  }
}

// restrict 0: double *sum => double *__restrict sum
// restrict 1: double *values => double *__restrict values
// local-copy: int n) { => int n) { double s = *sum;
// local-copy: *sum += value; => s += value; } { *sum = s;
