#include <string.h>
#include <brotli/decode.h>
#include <brotli/encode.h>
#include "text.h"

enum { SIZE = 1 << 18 };
static uint8_t text[SIZE + 64], packed[2 * SIZE], unpacked[SIZE];

int main(void) {
  fill_with_text((char *)text, SIZE);
  for (int quality = 0; quality <= 11; quality++) {
    /* The two best qualities are far slower, and would hide the others. */
    size_t taken = quality < 10 ? SIZE : SIZE / 32, size = sizeof packed, length = SIZE;
    if (!BrotliEncoderCompress(quality, 18, BROTLI_MODE_GENERIC, taken, text, &size, packed)) return 1;
    if (BrotliDecoderDecompress(size, packed, &length, unpacked) != BROTLI_DECODER_RESULT_SUCCESS) return 1;
    if (length != taken || memcmp(text, unpacked, taken)) return 1;
    printf("quality %d: %zu\n", quality, size);
  }
  return 0;
}
