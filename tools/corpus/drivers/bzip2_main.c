#include <string.h>
#include "bzlib.h"
#include "text.h"

enum { SIZE = 1 << 18 };
static char text[SIZE + 64], packed[2 * SIZE], unpacked[SIZE];

int main(void) {
  fill_with_text(text, SIZE);
  for (int level = 1; level <= 9; level += 8) {
    unsigned size = sizeof packed, length = SIZE;
    if (BZ2_bzBuffToBuffCompress(packed, &size, text, SIZE, level, 0, 0) != BZ_OK) return 1;
    if (BZ2_bzBuffToBuffDecompress(unpacked, &length, packed, size, level == 1, 0) != BZ_OK) return 1;
    if (length != SIZE || memcmp(text, unpacked, SIZE)) return 1;
    printf("level %d: %u\n", level, size);
  }
  return 0;
}
