package cp;

import java.io.IOException;

/** Takes {@code CLASS}, swallows the failure of its initialiser, and then uses it three more times. */
public final class Initialise {
    private Initialise() {}

    public static void main(String[] args) throws IOException {
        Ready.after(() -> {
            for (int attempt = 0; attempt < 3; attempt++) {
                try {
                    Class.forName(args[0]);
                } catch (LinkageError swallowed) {
                    // Losing the first of these is what makes the later ones hard to explain.
                }
            }
            return Class.forName(args[0]);
        });
    }
}
