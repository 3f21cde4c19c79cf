int rounds;

void spin(void) {
  for (int i = 0; i < rounds; i++) // access rounds
    __asm__ volatile("" ::: "memory"); // obstacle assembly
}
