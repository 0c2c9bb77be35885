package settings;

/** Fails to initialise, with a secret in the message. */
public final class Vault {
    static final Object VALUE = open();

    private Vault() {}

    private static Object open() {
        throw new IllegalStateException("the password hunter2 was refused");
    }
}
