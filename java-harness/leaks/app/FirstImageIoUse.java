package app;

import javax.imageio.ImageIO;

/**
 * Is the first to use ImageIO, so the JVM's AppContext keeps its context loader. Up to JDK 21 the
 * ImageIO registry also keeps its access-control context.
 */
public final class FirstImageIoUse implements Runnable {
    @Override
    public void run() {
        ImageIO.getUseCache();
    }
}
