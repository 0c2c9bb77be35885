package app;

import java.util.function.UnaryOperator;
import model.Order;

/** Takes back an order that may have been made before a restart. */
public final class CastsOrder implements UnaryOperator<Object> {
    @Override
    public Object apply(Object cached) {
        return (Order) cached;
    }
}
