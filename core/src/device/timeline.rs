//! Numbers a device's commands, and knows which of them are done and which may have failed.
//!
//! A wait that fails does not say which command did. So each one since the last good wait counts
//! as failed, from the first on that has no receipt of its success.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use super::lock;
use crate::backend::Progress;
use crate::error::{Error, Result};
use crate::order::sort_by;

/// The host waits when it is this many commands ahead, which bounds the driver's queue.
const MAX_AHEAD: u64 = 4096;

/// Commands with the progress of each of their steps.
type Receipts = Vec<(u64, Progress)>;

pub(crate) struct Timeline {
    /// False if a command has finished when the call that gave it returns.
    queued: bool,
    submitted: AtomicU64,
    settled: AtomicU64,
    receipts: Mutex<Receipts>,
    /// The number of waits that have failed, which can be read without the lock.
    failure_count: AtomicUsize,
    failures: Mutex<Vec<(RangeInclusive<u64>, Error)>>,
    /// A driver may report a failure to one waiter only, so one thread waits at a time.
    waiter: Mutex<()>,
}

impl Timeline {
    pub fn new(queued: bool) -> Timeline {
        Timeline {
            queued,
            submitted: AtomicU64::new(0),
            settled: AtomicU64::new(0),
            receipts: Mutex::default(),
            failure_count: AtomicUsize::new(0),
            failures: Mutex::default(),
            waiter: Mutex::default(),
        }
    }

    /// A mark to take before a command's inputs are examined, and to pass to [`Self::stamp`].
    pub fn mark(&self) -> usize {
        self.failure_count.load(SeqCst)
    }

    /// Numbers a command that has just been queued. If a wait has failed since `mark`, that may
    /// have been this command or its inputs, so the failure comes back with the number.
    #[inline]
    pub fn stamp(&self, mark: usize) -> (u64, Option<Arc<Error>>) {
        let number = self.submitted.fetch_add(1, SeqCst) + 1;
        (number, if self.mark() == mark { None } else { self.last_failure() })
    }

    #[cold]
    fn last_failure(&self) -> Option<Arc<Error>> {
        Some(Arc::new(lock(&self.failures).last()?.1.clone()))
    }

    /// As [`Self::stamp`], for a command whose steps may have receipts.
    #[inline]
    pub fn stamp_steps(&self, mark: usize, steps: &[Progress]) -> (u64, Option<Arc<Error>>) {
        let (number, failure) = self.stamp(mark);
        if self.queued && !steps.iter().any(|step| matches!(step, Progress::Queued(None))) {
            let mut receipts = lock(&self.receipts);
            // A program that only uploads never waits, so the list needs a bound of its own.
            if receipts.len() < 4 * MAX_AHEAD as usize {
                receipts.extend(steps.iter().map(|step| (number, step.clone())));
            }
        }
        (number, failure)
    }

    /// Whether a wait has seen the end of this command.
    pub fn is_settled(&self, command: u64) -> bool {
        command <= self.settled.load(SeqCst)
    }

    /// Whether the host should wait before it queues more.
    pub fn is_far_ahead(&self) -> bool {
        self.queued
            && self.submitted.load(SeqCst).saturating_sub(self.settled.load(SeqCst)) > MAX_AHEAD
    }

    /// Runs a call that waits for every earlier command, and records what became of them.
    pub fn wait(&self, wait: impl FnOnce() -> Result<()>) -> Result<()> {
        if !self.queued {
            return wait();
        }
        let mut wait = Some(wait);
        self.wait_for_queue(&mut || wait.take().expect("there is one wait")())
    }

    fn wait_for_queue(&self, wait: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let _waiter = lock(&self.waiter);
        let mut last = self.submitted.load(SeqCst);
        let outcome = wait();
        if let Err(error) = &outcome {
            let receipts = std::mem::take(&mut *lock(&self.receipts));
            let first = first_in_doubt(self.settled.load(SeqCst) + 1, &receipts);
            let mut failures = lock(&self.failures);
            self.failure_count.fetch_add(1, SeqCst);
            last = self.submitted.load(SeqCst);
            // On a dead device every wait fails, and the list must not grow with each.
            failures.pop_if(|(commands, _)| commands.is_empty());
            failures.push((first..=last, error.clone()));
        } else {
            let mut receipts = lock(&self.receipts);
            let _settled = Receipts::from_iter(receipts.extract_if(.., |step| step.0 <= last));
            drop(receipts);
        }
        self.settled.store(last, SeqCst);
        outcome
    }

    /// The error of the wait that a command failed in, if there was one.
    pub fn failure_of(&self, command: u64) -> Option<Error> {
        if self.failure_count.load(SeqCst) == 0 {
            return None;
        }
        let failures = lock(&self.failures);
        let at = failures.partition_point(|(commands, _)| *commands.end() < command);
        let (commands, error) = failures.get(at)?;
        commands.contains(&command).then(|| error.clone())
    }
}

/// The first command from `first` on that is not known to have succeeded. The receipts are trusted
/// only if one of them reports a failure, since the wait did.
fn first_in_doubt(first: u64, receipts: &Receipts) -> u64 {
    let outcome = |(command, step): &(u64, Progress)| match step {
        Progress::Done => (*command, Some(true)),
        Progress::Queued(receipt) => (*command, receipt.as_ref().and_then(|r| r.succeeded())),
    };
    let mut outcomes = Vec::from_iter(receipts.iter().filter(|r| r.0 >= first).map(outcome));
    if !outcomes.iter().any(|step| step.1 == Some(false)) {
        return first;
    }
    // Each command keeps the worst outcome among its steps, which is the first after sorting.
    sort_by(&mut outcomes, Ord::cmp);
    outcomes.dedup_by_key(|step| step.0);
    let good = (first..).zip(outcomes).take_while(|&(next, step)| step == (next, Some(true)));
    first + good.count() as u64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Receipt;
    use crate::error::internal;

    impl Receipt for Option<bool> {
        fn succeeded(&self) -> Option<bool> {
            *self
        }
    }

    /// Each letter is a step: good, bad, still running, or without a receipt.
    fn failed_among(commands: &[&str]) -> Vec<u64> {
        let timeline = Timeline::new(true);
        let step = |letter| match letter {
            '-' => Progress::Queued(None),
            _ => Progress::Queued(Some(Arc::new((letter != 'r').then_some(letter == 'g')))),
        };
        for steps in commands {
            timeline.stamp_steps(0, &Vec::from_iter(steps.chars().map(step)));
        }
        for _ in 0..3 {
            timeline.wait(|| Err(internal("lost".into()))).unwrap_err();
        }
        assert_eq!(lock(&timeline.failures).len(), 2);
        (1..=9).filter(|&command| timeline.failure_of(command).is_some()).collect()
    }

    #[test]
    fn only_an_unbroken_run_of_good_receipts_is_spared() {
        assert_eq!(failed_among(&["g", "gg", "b", "g"]), [3, 4]);
        assert_eq!(failed_among(&["g", "gb"]), [2]);
        assert_eq!(failed_among(&["g", "g-", "g", "b"]), [2, 3, 4]);
        assert_eq!(failed_among(&["g", "r", "b"]), [2, 3]);
        assert_eq!(failed_among(&["g", "g"]), [1, 2]);
    }
}
