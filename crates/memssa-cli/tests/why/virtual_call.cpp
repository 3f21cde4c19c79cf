#include <vector>

struct Sink { virtual void put(int) = 0; };

void feed(const std::vector<int> &items, Sink &sink) {
  for (std::size_t i = 0; i < items.size(); i++) // access items.size()
    sink.put(i);                                 // obstacle unknown-callee
}

// restrict 0: &items => &__restrict items
// local-copy: i = 0; i < items.size() => i = 0, n = items.size(); i < n
