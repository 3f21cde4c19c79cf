#define AREA(s) ((s)->width * (s)->height)
struct shape { int width, height, count, *cells; };
void fill(struct shape *s, int *out, long n) {
  for (long i = 0; i < n; i++) {
    out[i] = AREA(s);
    s->count++;
  }
}
void scale(int **rows, long r, volatile char *out, long n) {
  for (long i = 0; i < n; i++)
    out[i] = *rows[r];
}
