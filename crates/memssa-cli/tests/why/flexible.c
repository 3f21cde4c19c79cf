struct list { int count, capacity; struct { short key, rank; } items[]; };

void reset(struct list *list, int chosen, short *out, int n) {
  for (int i = 0; i < n; i++)
    out[i] ^=                     // obstacle overlapping-arguments
        list->items[chosen].rank; // access list->items[chosen].rank
}

// restrict 0: list *list => list *__restrict list
// restrict 2: short *out => short *__restrict out
// local-copy: int n) { => int n) { short rank = list->items[chosen].rank;
// local-copy: list->items[chosen].rank; // => rank; //
