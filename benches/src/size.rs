//! How large the workloads are on a device: the standard size, less where it is small or slow.

use anyhow::Result;
use clarray::{Device, DeviceKind};

use crate::inputs::Inputs;
use crate::timing::time_batch;
use crate::workloads::bandwidth::chain;

const GPU: usize = 1 << 27;
const CPU: usize = 1 << 25;
const QUICK: usize = 1 << 16;
const SMALLEST: usize = 1 << 12;
const ASSUMED_MEMORY: u64 = 8 << 30;
/// The longest that one call of `chain`, the heaviest workload, may take.
const CALL_SECONDS: f64 = 1.0;

/// The lengths that workloads derive their shapes from. Both are powers of two.
#[derive(Clone, Copy, Debug)]
pub struct Size {
    pub(crate) n: usize,
    /// The smaller length of the `limits` group, which also runs at ten times this.
    pub(crate) limit: usize,
}

impl Size {
    /// The size for `device`, which runs a short trial to show its speed.
    pub fn of(device: &Device, quick: bool) -> Self {
        let info = device.info();
        let standard = match info.kind {
            _ if quick => QUICK,
            DeviceKind::Gpu | DeviceKind::Accelerator => GPU,
            _ => CPU,
        };
        // A trial that fails says nothing about speed, and the workloads will report the fault.
        let seconds = seconds_per_element(device, standard).unwrap_or(0.0);
        let n = halve_until(standard, |n| n as f64 * seconds <= CALL_SECONDS);
        Self::fitting(n, info.memory.unwrap_or(ASSUMED_MEMORY), info.max_allocation)
    }

    fn fitting(n: usize, memory: u64, max_allocation: u64) -> Self {
        // The pool rounds a buffer up by as much as an eighth.
        let fits = |bytes: usize, arrays: u64| {
            let buffer = bytes as u64 / 8 * 9;
            buffer <= max_allocation && buffer * arrays <= memory
        };
        let n = halve_until(n, |n| fits(n * size_of::<f64>(), 7));
        let limit = halve_until(n.min(CPU), |n| fits(10 * n * size_of::<f32>(), 5));
        Self { n, limit }
    }

    /// The length of the everyday operations.
    pub(crate) fn everyday(self) -> usize {
        if self.n == CPU { CPU / 2 } else { self.n }
    }

    /// A program's length or number of steps, which is less in a quick run or on a slow device.
    pub(crate) fn scaled(self, standard: usize, small: usize) -> usize {
        if self.n >= CPU { standard } else { small }
    }

    /// The side of a matrix that is multiplied or factored.
    pub(crate) fn side(self) -> usize {
        if self.n >= GPU { 4096 } else { self.scaled(2048, 48) }
    }

    /// The side of an image.
    pub(crate) fn image(self) -> usize {
        if self.n >= GPU { 8192 } else { self.side() }
    }

    /// `n` elements as a matrix: 8192 rows at either standard size, and nearly square below them.
    pub(crate) fn matrix(self) -> [usize; 2] {
        let rows = 1 << self.n.ilog2().div_ceil(2).min(13);
        [rows, self.n / rows]
    }
}

fn halve_until(mut n: usize, acceptable: impl Fn(usize) -> bool) -> usize {
    while n > SMALLEST && !acceptable(n) {
        n /= 2;
    }
    n
}

/// Times `chain` on growing inputs, and stops early once the launch is a small part of a call.
fn seconds_per_element(device: &Device, standard: usize) -> Result<f64> {
    let mut n = SMALLEST;
    loop {
        let mut job = chain(n).checked_job(&mut Inputs::new(device))?;
        let best = time_batch(&mut *job, 1)?.min(time_batch(&mut *job, 1)?);
        if best.as_millis() >= 50 || n >= standard.min(1 << 20) {
            return Ok(best.as_secs_f64() / n as f64);
        }
        n *= 16;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_device_gets_the_standard_shapes() {
        let fitted = |n| Size::fitting(n, 80 << 30, 20 << 30);
        assert_eq!(fitted(GPU).matrix(), [8192, 16384]);
        assert_eq!(fitted(CPU).matrix(), [8192, 4096]);
    }

    #[test]
    fn a_small_allocation_limit_or_memory_shrinks_both_lengths() {
        let size = Size::fitting(GPU, 80 << 30, 128 << 20);
        assert_eq!((size.n, size.limit), (1 << 23, 1 << 21));
        let size = Size::fitting(GPU, 1 << 30, 1 << 30);
        assert_eq!((size.n, size.limit), (1 << 24, 1 << 22));
    }
}
