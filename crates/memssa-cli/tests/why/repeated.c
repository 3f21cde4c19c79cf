struct node { int value; struct node *next; };

int bump(struct node *list) {
  int before = list->value;
  list->next->value = before + 1; // obstacle may-overlap
  return list->value;             // access list->value
}

// restrict 0: node *list => node *__restrict list
// local-copy: return list->value => return before
