package app;

import host.Unchecked;
import java.io.ByteArrayOutputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;

/** Serializes one of its objects, so the JDK caches a descriptor of the class. */
public final class SerializationCache implements Runnable {
    @Override
    public void run() {
        Unchecked.run(() -> {
            try (ObjectOutputStream out = new ObjectOutputStream(new ByteArrayOutputStream())) {
                out.writeObject(new Cart());
            }
        });
    }

    private static final class Cart implements Serializable {
        private static final long serialVersionUID = 1L;
    }
}
