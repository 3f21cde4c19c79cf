#include <atomic>

struct Worker {
  std::atomic<bool> stop;
  long step;
  long run();
};

long Worker::run() {
  long done = 1;
  while (!stop.load(std::memory_order_acquire)) // obstacle atomic
    done += step;                               // access this->step
  return done;
}
