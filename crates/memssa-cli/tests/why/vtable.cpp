struct Sink { virtual void put(char); };

void pad(Sink *sink, int count) {
  for (int i = 0; i < count; i++)
    sink->put(' '); // access *sink, obstacle unknown-callee
}
