int base_answer(void);

int deep_answer(void) {
    return base_answer();
}
