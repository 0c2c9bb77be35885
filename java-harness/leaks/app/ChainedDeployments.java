package app;

import host.Caches;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * Deploy this twice. The server holds the second deployment directly, and also through the first,
 * which it keeps under a name and which keeps its successors.
 */
public final class ChainedDeployments implements Runnable, Consumer<Object> {
    private final List<Object> successors = new ArrayList<>();

    @Override
    public void run() {
        Caches.OBJECTS.add(new Payload());
        @SuppressWarnings("unchecked") // The first one's class belongs to another loader.
        Consumer<Object> first = (Consumer<Object>) Caches.BY_NAME.putIfAbsent("coordinator", this);
        if (first != null) {
            first.accept(this);
        }
    }

    @Override
    public void accept(Object successor) {
        successors.add(successor);
    }
}
