package app;

import java.net.URL;
import java.net.URLStreamHandler;
import java.net.URLStreamHandlerFactory;

/** Sets the URLStreamHandlerFactory. A JVM allows that once, so a second deployment fails. */
public final class UrlHandlerFactory implements Runnable {
    @Override
    public void run() {
        URL.setURLStreamHandlerFactory(new Protocols());
    }

    private static final class Protocols implements URLStreamHandlerFactory {
        @Override
        public URLStreamHandler createURLStreamHandler(String protocol) {
            return null;
        }
    }
}
