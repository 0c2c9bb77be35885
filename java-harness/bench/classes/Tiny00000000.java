package bench;

/** The template of the generated classes. Their numbers replace the zeros. */
final class Tiny00000000 {}
