package app;

import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.TimeUnit;

/** A timer task that stays queued for as long as any test runs. */
final class Reminder extends TimerTask {
    static void scheduleOn(Timer timer) {
        long day = TimeUnit.DAYS.toMillis(1);
        timer.schedule(new Reminder(), day, day);
    }

    @Override
    public void run() {}
}
