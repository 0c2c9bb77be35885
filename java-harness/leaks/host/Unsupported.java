package host;

/** Thrown when this JDK lacks the feature that a case needs. */
final class Unsupported extends RuntimeException {
    private static final long serialVersionUID = 1L;

    Unsupported(String reason) {
        super(reason);
    }
}
