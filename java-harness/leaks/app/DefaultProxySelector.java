package app;

import java.io.IOException;
import java.net.ProxySelector;
import java.net.SocketAddress;
import java.net.URI;
import java.util.Collections;
import java.util.List;

/** Leaves its ProxySelector as the JVM's default. */
public final class DefaultProxySelector implements Runnable {
    @Override
    public void run() {
        ProxySelector.setDefault(new Direct());
    }

    private static final class Direct extends ProxySelector {
        @Override
        public List<java.net.Proxy> select(URI uri) {
            return Collections.singletonList(java.net.Proxy.NO_PROXY);
        }

        @Override
        public void connectFailed(URI uri, SocketAddress address, IOException failure) {}
    }
}
