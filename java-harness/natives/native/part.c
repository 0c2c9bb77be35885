/* A library that another depends on. */
int part_answer = 42;
