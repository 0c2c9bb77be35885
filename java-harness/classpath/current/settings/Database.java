package settings;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ConnectException;

/** Fails to initialise, with the cause under three wrappers. */
public final class Database {
    static final Object VALUE = open();

    private Database() {}

    private static Object open() {
        IOException cause = new ConnectException("the password hunter2 was refused");
        throw new IllegalStateException(
                "no database", new RuntimeException("no pool", new UncheckedIOException("no connection", cause)));
    }
}
