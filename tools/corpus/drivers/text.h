#include <stdio.h>

/* Writes at least `size` bytes of repetitive text, the same every time, and at most 64 more. */
static void fill_with_text(char *text, int size) {
  static const char *const words[] = {"row", "column", "the table", "an index", "every page", "no key", "a", "its log"};
  unsigned seed = 1;
  for (int at = 0; at < size;) {
    seed = seed * 1103515245 + 12345;
    at += sprintf(text + at, "%s %u has %s%s", words[seed >> 29], seed >> 19 & 1023, words[seed >> 16 & 7], seed >> 12 & 3 ? ", " : ".\n");
  }
}
