package com.acme;

/** What a request works on. */
public final class Basket {
    static final ThreadLocal<Basket> CURRENT = new ThreadLocal<>();

    private int items;

    public int add() {
        return ++items;
    }
}
