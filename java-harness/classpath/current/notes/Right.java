package notes;

/** Shares its package with a class of another jar. */
public final class Right {}
