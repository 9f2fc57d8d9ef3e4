//! Reports of what a device has done: counters, and time per kernel.

use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use super::lock;
use crate::order::sort_by;

/// Counts of what a device has done since the process began, and of the memory it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Kernels launched. The pieces of a map that the CPU backend cuts up for speed count as one.
    pub launches: u64,
    /// Programs built from source. One that is loaded from the binary cache does not count.
    pub compiles: u64,
    /// The programs that are kept in memory now.
    pub programs: u64,
    /// Buffers taken from the driver or the system, and not from the pool.
    pub allocations: u64,
    /// The bytes that arrays hold now.
    pub bytes_in_use: u64,
    /// The bytes that are kept for reuse.
    pub bytes_pooled: u64,
    /// The most that `bytes_in_use` has been.
    pub peak_bytes_in_use: u64,
}

/// The time that each kernel took while profiling was on. It prints as a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Profile {
    /// The kernels, with the one that took longest first.
    pub kernels: Vec<KernelProfile>,
}

/// The totals for one kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelProfile {
    /// Its name, as `CLARRAY_LOG=kernels` shows it, and the step within its program.
    pub name: String,
    /// The program's OpenCL C, or on the CPU backend its instructions.
    pub source: String,
    /// How often it ran.
    pub launches: u64,
    /// The time of all its runs.
    pub time: Duration,
    /// The bytes that all its runs had to read and write, counting each element once.
    pub bytes: u64,
}

impl KernelProfile {
    /// The rate at which it moved memory, in GB/s.
    pub fn gigabytes_per_second(&self) -> f64 {
        self.bytes as f64 / self.time.as_secs_f64() / 1e9
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>9} {:>12} {:>9}  kernel", "launches", "total ms", "GB/s")?;
        for kernel in &self.kernels {
            let (ms, rate) = (kernel.time.as_secs_f64() * 1e3, kernel.gigabytes_per_second());
            write!(f, "\n{:>9} {ms:>12.3} {rate:>9.1}  {}", kernel.launches, kernel.name)?;
        }
        Ok(())
    }
}

#[derive(Default)]
pub(crate) struct Profiler {
    on: AtomicBool,
    kernels: Mutex<Vec<KernelProfile>>,
}

impl Profiler {
    pub fn is_on(&self) -> bool {
        self.on.load(Relaxed)
    }

    pub fn set(&self, on: bool) {
        self.on.store(on, Relaxed);
    }

    pub fn record(&self, name: String, source: &str, time: Duration, bytes: u64) {
        let mut kernels = lock(&self.kernels);
        match kernels.iter_mut().find(|kernel| kernel.name == name) {
            Some(kernel) => {
                kernel.launches += 1;
                kernel.time += time;
                kernel.bytes += bytes;
            }
            None => {
                kernels.push(KernelProfile {
                    name,
                    source: source.into(),
                    launches: 1,
                    time,
                    bytes,
                });
            }
        }
    }

    pub fn take(&self) -> Profile {
        let mut kernels = std::mem::take(&mut *lock(&self.kernels));
        sort_by(&mut kernels, |a, b| b.time.cmp(&a.time));
        Profile { kernels }
    }
}
