package app;

import java.net.CookieHandler;
import java.net.CookieManager;

/** Leaves its CookieHandler as the JVM's default. */
public final class DefaultCookieHandler implements Runnable {
    @Override
    public void run() {
        CookieHandler.setDefault(new Cookies());
    }

    private static final class Cookies extends CookieManager {}
}
