package app;

import java.util.concurrent.Callable;
import logging.Logger;
import server.Logs;

/** Takes a logger from the server, so both loaders must agree on its class. */
public final class UsesServerLogger implements Callable<Object> {
    @Override
    public Object call() {
        Logger own = new Logger();
        return own.name() + Logs.root().name();
    }
}
