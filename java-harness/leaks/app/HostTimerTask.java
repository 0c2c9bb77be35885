package app;

import host.SharedTimer;

/** Never cancels its task on the server's Timer. */
public final class HostTimerTask implements Runnable {
    @Override
    public void run() {
        Reminder.scheduleOn(SharedTimer.TIMER);
    }
}
