package cp;

import java.io.IOException;
import java.net.URLClassLoader;
import java.util.function.UnaryOperator;

/** Takes {@code CLASS_PATH}, and hands an object of a closed generation to the next one. */
public final class Restart {
    private Restart() {}

    public static void main(String[] args) throws IOException {
        Ready.after(() -> {
            Object cached;
            try (URLClassLoader first = Loaders.parentFirst(args[0])) {
                cached = Tasks.named("app.MakesOrder", first).call();
            }
            @SuppressWarnings("unchecked")
            UnaryOperator<Object> cast =
                    (UnaryOperator<Object>) Tasks.instance("app.CastsOrder", Loaders.parentFirst(args[0]));
            return cast.apply(cached);
        });
    }
}
