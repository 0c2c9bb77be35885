/* A library that a dependency depends on. */
int base_answer(void) {
    return 42;
}
