package settings;

import model.Order;

/** Fails to initialise with an Error, which the JVM does not wrap, if the model is absent. */
public final class Defaults {
    static final Object VALUE = open();

    private Defaults() {}

    private static Object open() {
        return new Order();
    }
}
