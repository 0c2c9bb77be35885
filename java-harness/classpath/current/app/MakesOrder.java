package app;

import java.util.concurrent.Callable;
import model.Order;

/** Needs the model. */
public final class MakesOrder implements Callable<Object> {
    @Override
    public Object call() {
        return new Order();
    }
}
