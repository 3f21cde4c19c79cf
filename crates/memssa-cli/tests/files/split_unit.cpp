// With ThinLTO and whole-program virtual tables, this compiles to two modules in one file.
struct A { virtual int f(); };
int A::f() { return 1; }
int g(A *a) { return a->f(); }
