//! Returns freed memory to the system, a moment after some may have become free.

use std::time::Duration;

use crossbeam_channel::Sender;

use crate::platform;

const GAP: Duration = Duration::from_secs(1);

pub struct Sweeper(Sender<()>);

impl Sweeper {
    pub fn start() -> Sweeper {
        let (nudge, nudges) = crossbeam_channel::bounded(1);
        platform::return_free_memory();
        std::thread::spawn(move || {
            for () in nudges {
                std::thread::sleep(GAP);
                platform::return_free_memory();
            }
        });
        Sweeper(nudge)
    }

    pub fn nudge(&self) {
        // It fails if a nudge is waiting already.
        let _ = self.0.try_send(());
    }
}
