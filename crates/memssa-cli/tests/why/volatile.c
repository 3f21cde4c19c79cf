void wait_for(volatile int *ready) {
  while (!*ready) { // access *ready, obstacle volatile
  }
}
