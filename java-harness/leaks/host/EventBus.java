package host;

import java.util.EventListener;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** A long-lived server object that applications listen to. */
public final class EventBus {
    public static final EventBus INSTANCE = new EventBus();

    private final List<EventListener> listeners = new CopyOnWriteArrayList<>();

    private EventBus() {}

    public void addListener(EventListener listener) {
        listeners.add(listener);
    }

    void clear() {
        listeners.clear();
    }
}
