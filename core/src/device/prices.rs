//! When a run of steps has come round often enough to get a program of its own.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// The price doubles with every so many programs, and so many times. That bounds the builds of a loop
/// whose steps never repeat.
const BUILDS_AT_ONE_PRICE: usize = 8;
const DOUBLINGS: usize = 7;

/// The most runs that are counted. Beyond that all are forgotten.
const MOST_RUNS: usize = 1024;

const PAID: usize = usize::MAX;

pub(crate) struct Prices<Run> {
    first: usize,
    /// For each run, the launches that a program would have saved.
    saved: FxHashMap<Run, usize>,
    builds: usize,
}

impl<Run: Eq + Hash> Prices<Run> {
    /// The first programs must have saved so many launches.
    pub fn starting_at(first: usize) -> Self {
        Prices { first, saved: FxHashMap::default(), builds: 0 }
    }

    /// Counts the launches that a program would save this time, and says whether it is paid for.
    pub fn pay(&mut self, run: Run, launches: usize) -> bool {
        if self.saved.len() == MOST_RUNS {
            self.forget();
        }
        let saved = self.saved.entry(run).or_default();
        *saved = saved.saturating_add(launches);
        let price = self.first << (self.builds / BUILDS_AT_ONE_PRICE).min(DOUBLINGS);
        if (price..PAID).contains(saved) {
            (*saved, self.builds) = (PAID, self.builds + 1);
        }
        *saved == PAID
    }

    pub fn forget(&mut self) {
        self.saved.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_runs_that_repeat_go_on_getting_programs() {
        let mut prices = Prices::starting_at(10);
        assert_eq!((0..100).filter(|&run| prices.pay(run, 25)).count(), 2 * BUILDS_AT_ONE_PRICE);
        assert!(prices.pay(0, 1));
        assert_eq!([14, 1, 1].map(|launches| prices.pay(99, launches)), [false, true, true]);
    }
}
