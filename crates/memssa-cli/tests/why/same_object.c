void normalise(int *row, int pivot, int n) {
  for (int i = 0; i < n; i++)
    row[i] /=       // obstacle same-object
        row[pivot]; // access row[pivot]
}

// local-copy: int n) { => int n) { int p = row[pivot];
// local-copy: row[pivot]; // => p; //
