package app;

import java.util.concurrent.Callable;
import server.Mapper;

/** Makes the server link to the application's class, which no loader has loaded yet. */
public final class MapsOrder implements Callable<Object> {
    @Override
    public Object call() {
        return Mapper.newOrder();
    }
}
