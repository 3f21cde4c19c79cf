// Needs no headers, so that it compiles for any target.
int first, second;
int probe() {
  first = 12345;
  second = 2;
  return first;
}

struct Shape {
  virtual ~Shape();
  virtual long area() const = 0;
  unsigned flags : 3, kind : 11;
};
struct Guard {
  int *count;
  ~Guard() { --*count; }
};
struct Record {
  char name[24];
  double weight;
  long double total;
};
typedef int Lanes __attribute__((vector_size(16)));

Record heavier(Record record, const Record *other) {
  return other->weight > record.weight ? *other : record;
}

long total(Shape **shapes, int n, int *depth) {
  long sum = 0;
  for (int i = 0; i < n; i++) {
    Guard guard{depth};
    ++*depth;
    try {
      shapes[i]->kind = i;
      sum += shapes[i]->area();
    } catch (int code) {
      sum -= code;
    } catch (...) {
      delete shapes[i];
      throw;
    }
  }
  return sum;
}

unsigned char low_byte(unsigned *word) {
  *word = 0x01020304;
  return *reinterpret_cast<unsigned char *>(word);
}

void scale(float *__restrict out, const float *in, const float *factor, Lanes *lanes, int n) {
  for (int i = 0; i < n; i++) out[i] = in[i] * *factor;
  lanes[1] += lanes[0];
}

int publish(int *data, int *flag, volatile int *port) {
  static thread_local int calls;
  *data = *port + calls++;
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
  asm volatile("" ::: "memory");
  return __atomic_fetch_add(flag, *data, __ATOMIC_SEQ_CST);
}

int sum(int n, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, n);
  int result = 0;
  while (n--) result += __builtin_va_arg(list, int);
  __builtin_va_end(list);
  return result;
}

#ifdef _WIN32
int guarded(int *cell, void (*risky)()) {
  __try {
    *cell = 1;
    risky();
  } __except (*cell) {
    return *cell;
  }
  return 0;
}
#endif
