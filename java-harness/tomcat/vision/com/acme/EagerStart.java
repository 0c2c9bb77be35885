package com.acme;

import javax.servlet.ServletContextEvent;
import javax.servlet.ServletContextListener;
import javax.servlet.annotation.WebListener;

/** With -Dvision.eager=true, loads OpenCV while the application starts, on the thread that reloads it. */
@WebListener
public final class EagerStart implements ServletContextListener {
    @Override
    public void contextInitialized(ServletContextEvent event) {
        if (Boolean.getBoolean("vision.eager")) {
            Vision.version();
        }
    }
}
