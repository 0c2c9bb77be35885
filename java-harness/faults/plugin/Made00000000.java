package faults;

/** The pattern for the classes that a {@link Maker} defines. */
final class Made00000000 {}
