struct Sink { virtual void put(char); int sum = 0; };

void pad(Sink *sink, int count) {
  for (int i = 0; i < count; i++)
    sink->put(' '); // access *sink, obstacle unknown-callee
}

#ifdef DRIVER
#include <stdio.h>
void Sink::put(char c) { sum += c; }
int main() { Sink sink; pad(&sink, 3); printf("%d\n", sink.sum); }
#endif

// final: struct Sink { => struct Sink final {
// strict-vtable-pointers: pad => pad
