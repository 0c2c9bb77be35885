package app;

import java.util.concurrent.Callable;
import model.Order;

/** An ordinary bug, in which no loader has a part. */
public final class CastsWrongly implements Callable<Object> {
    @Override
    public Object call() {
        Object order = new Order();
        return (Runnable) order;
    }
}
