package app;

import host.Caches;
import java.util.function.Consumer;

/** Deploy this after {@link ChainedDeployments}, which is then all that holds it. */
public final class HeldByPredecessor implements Runnable {
    @Override
    public void run() {
        @SuppressWarnings("unchecked") // Its class belongs to another loader.
        Consumer<Object> first = (Consumer<Object>) Caches.BY_NAME.get("coordinator");
        first.accept(this);
    }
}
