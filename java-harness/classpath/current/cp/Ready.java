package cp;

import java.io.IOException;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;

/** Reports how a scenario ended, then keeps the JVM alive to be inspected. */
final class Ready {
    private Ready() {}

    static void after(Callable<?> scenario) throws IOException {
        String thrown = "none";
        try {
            scenario.call();
        } catch (ExecutionException onAnotherThread) {
            thrown = onAnotherThread.getCause().getClass().getName();
        } catch (Throwable failure) {
            thrown = failure.getClass().getName();
        }
        System.out.println("ready ".concat(thrown));
        while (System.in.read() >= 0) {
            // Only the end of the input matters.
        }
    }
}
