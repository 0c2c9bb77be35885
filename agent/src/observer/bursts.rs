//! Tells a burst of class errors, as when a framework starts, from a few. A round for each would cost more than they do.

use loaderwatch_protocol::Millis;

const FEW: usize = 8;
const LONGEST_GAP: Millis = 200;

#[derive(Default)]
pub struct Burst {
    errors: usize,
    last_at: Millis,
    pub is_gathering: bool,
}

impl Burst {
    pub fn add(&mut self, at: Millis) {
        self.errors = if at.abs_diff(self.last_at) > LONGEST_GAP { 1 } else { self.errors + 1 };
        self.last_at = at;
    }

    pub fn is_on(&self, time: Millis) -> bool {
        self.errors > FEW && time.abs_diff(self.last_at) <= LONGEST_GAP
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_takes_many_errors_and_ends_with_a_gap() {
        let mut burst = Burst::default();
        let mut is_on_after = |at| {
            burst.add(at);
            burst.is_on(at)
        };
        assert!(!(1..100).any(|second| is_on_after(1000 * second)));
        assert_eq!((0..100).position(|step| is_on_after(200_000 + 100 * step)), Some(FEW));
        assert!(!burst.is_on(202_000));
    }
}
