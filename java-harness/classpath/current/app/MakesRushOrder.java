package app;

import java.util.concurrent.Callable;
import rush.RushOrder;

/** Needs the model, but only as a superclass. */
public final class MakesRushOrder implements Callable<Object> {
    @Override
    public Object call() {
        return new RushOrder();
    }
}
