// It links only if the load in `deposit` is removed, which LLVM alone does not do.
struct account {
  int balance, notes;
};

void load_was_kept(void);

__attribute__((noinline)) void note(struct account *account) { account->notes++; }

__attribute__((noinline)) void deposit(struct account *account) {
  account->balance = 7;
  note(account);
  if (account->balance != 7)
    load_was_kept();
}

int main(void) {
  struct account account = {0, 0}, *volatile hidden = &account;
  deposit(hidden);
  return account.balance != 7 || account.notes != 1;
}
