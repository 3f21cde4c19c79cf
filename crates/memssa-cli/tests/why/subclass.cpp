struct Sink { virtual void put(char); };
struct Quiet : Sink { void put(char) override; };
void Quiet::put(char) {}

void pad(Sink *sink, int count) {
  for (int i = 0; i < count; i++)
    sink->put(' '); // access *sink, obstacle unknown-callee
}

// strict-vtable-pointers: pad => pad
