struct writer { long used; char bytes[4]; };
void send(const char *, long);
__attribute__((noinline)) void flush(struct writer *w) { send(w->bytes, w->used); w->used = 0; } // note

void put(struct writer *w, const char *text) {
  for (; *text; text++) {
    if (w->used == 4)   // access w->used
      flush(w);         // obstacle inside-callee
    w->bytes[w->used++] = *text; // obstacle same-object
  }
}

#ifdef DRIVER
#include <stdio.h>
void send(const char *bytes, long count) { printf("%.*s\n", (int)count, bytes); }
int main(void) { struct writer w = {0}; put(&w, "hello, world!"); flush(&w); }
#endif

// local-copy: *text) { => *text) { long used = w->used;
// local-copy: (w->used == 4) => (used == 4)
// local-copy:   flush(w);   => w->used = used, flush(w), used = w->used;
// local-copy: [w->used++] = *text; => [used++] = *text; } { w->used = used;
