package app;

import host.Names;
import java.util.Timer;

/** Never cancels its Timer. */
public final class OwnTimer implements Runnable {
    @Override
    public void run() {
        Reminder.scheduleOn(new Timer(Names.next("app-timer")));
    }
}
