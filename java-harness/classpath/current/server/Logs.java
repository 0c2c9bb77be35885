package server;

import logging.Logger;

/** Hands the server's copy of a type to applications. */
public final class Logs {
    private Logs() {}

    public static Logger root() {
        return new Logger();
    }
}
