package server;

import model.Order;

/** A server's library that expects to see its applications' classes. */
public final class Mapper {
    private Mapper() {}

    public static Object newOrder() {
        return new Order();
    }

    public static Class<?> typeNamed(String name) throws ClassNotFoundException {
        return Class.forName(name);
    }
}
