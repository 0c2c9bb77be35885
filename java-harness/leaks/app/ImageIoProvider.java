package app;

import host.HostContext;
import java.io.File;
import java.io.IOException;
import java.util.Locale;
import javax.imageio.spi.IIORegistry;
import javax.imageio.spi.ImageInputStreamSpi;
import javax.imageio.stream.ImageInputStream;

/** Never deregisters its ImageIO provider. */
public final class ImageIoProvider implements Runnable {
    @Override
    public void run() {
        // The server makes the registry, or its AppContext would be a second holder.
        HostContext.call(IIORegistry::getDefaultInstance).registerServiceProvider(new Streams());
    }

    private static final class Streams extends ImageInputStreamSpi {
        Streams() {
            super("app-images", "1", String.class);
        }

        @Override
        public ImageInputStream createInputStreamInstance(Object input, boolean cache, File folder)
                throws IOException {
            throw new IOException("this provider reads nothing");
        }

        @Override
        public String getDescription(Locale locale) {
            return "app-images";
        }
    }
}
