package host;

/** Lets a Runnable call code that declares checked exceptions. */
public final class Unchecked {
    public interface Action {
        void run() throws Exception;
    }

    private Unchecked() {}

    public static void run(Action action) {
        try {
            action.run();
        } catch (RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
    }
}
