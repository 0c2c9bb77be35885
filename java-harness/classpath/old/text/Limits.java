package text;

/** Not constants, which the compiler would copy into their users. */
public final class Limits {
    public static int maxWidth = 80;

    private Limits() {}
}
