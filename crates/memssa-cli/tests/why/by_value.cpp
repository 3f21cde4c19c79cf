struct Row { Row(const Row &); int *cells; int width; };
void show(int);

void each(Row row) {
  for (int i = 0; i < row.width; i++) // access row.width
    show(i);                          // obstacle unknown-callee
}

// restrict 0: (Row row) => (Row &__restrict row)
// local-copy: i = 0; i < row.width => i = 0, width = row.width; i < width
