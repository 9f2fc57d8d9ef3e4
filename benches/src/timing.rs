//! The method of timing: warm up, size a batch by time, and take the median batch.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;

use crate::job::Job;

/// The wall-clock time of `calls` calls and one synchronisation.
pub fn time_batch(job: &mut dyn Job, calls: u64) -> Result<Duration> {
    let start = Instant::now();
    for _ in 0..calls {
        job.call()?;
    }
    job.synchronize()?;
    Ok(start.elapsed())
}

/// How long to measure for. `peers/harness.py` follows the same steps with the same numbers.
#[derive(Clone, Copy, Serialize)]
pub struct Method {
    batches: usize,
    batch_seconds: f64,
}

impl Method {
    pub fn new(quick: bool) -> Self {
        let (batches, batch_seconds) = if quick { (3, 0.001) } else { (7, 0.02) };
        Self { batches, batch_seconds }
    }

    /// The time of one call in the median batch, in microseconds.
    pub fn median_us(self, job: &mut dyn Job) -> Result<f64> {
        self.median_of(|calls| Ok(time_batch(job, calls)?.as_secs_f64()))
    }

    fn median_of(self, mut seconds_for: impl FnMut(u64) -> Result<f64>) -> Result<f64> {
        seconds_for(1)?;
        let mut calls = 1;
        loop {
            let shortfall = self.batch_seconds / seconds_for(calls)?;
            if shortfall < 1.25 {
                break;
            }
            // The cap keeps one freakishly short batch from making the next one endless.
            calls = (calls as f64 * shortfall.min(10.0)).ceil() as u64;
        }
        let batches = (0..self.batches).map(|_| seconds_for(calls));
        let mut seconds = batches.collect::<Result<Vec<_>>>()?;
        seconds.sort_by(f64::total_cmp);
        Ok(seconds[self.batches / 2] / calls as f64 * 1e6)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_grow_until_the_synchronisation_is_negligible() {
        let clock = |calls| Ok(calls as f64 * 5e-6 + 1e-4);
        let median = Method::new(false).median_of(clock).unwrap();
        assert!((5.0..5.05).contains(&median), "{median}");
    }

    #[test]
    fn slow_calls_give_the_median_after_the_warm_up() {
        let mut seconds = [60.0, 1.0, 7.0, 1.0, 50.0, 2.0, 4.0, 3.0, 5.0].into_iter();
        let median = Method::new(false).median_of(|_| Ok(seconds.next().unwrap()));
        assert_eq!(median.unwrap(), 4e6);
    }
}
