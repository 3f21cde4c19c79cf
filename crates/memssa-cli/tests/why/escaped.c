void configure(int *limit);
void tick(void);

void run(void) {
  int limit;
  configure(&limit);              // note
  for (int i = 0; i < limit; i++) // access limit
    tick();                       // obstacle escaped
}

// local-copy: i = 0; i < limit => i = 0, n = limit; i < n
