//! A device as users hold it, and the state that core keeps for it.

mod allocate;
mod backlog;
mod batch;
mod cache;
mod feeder;
mod foreign;
mod lock;
mod pool;
mod prices;
mod profile;
mod queue;
mod small_views;
#[allow(missing_docs, reason = "it is public only for the front ends")]
mod status;
mod step;
#[allow(missing_docs, reason = "it is public only for the front ends")]
mod storage;
mod timeline;
mod transforms;
mod unread;
mod watch;

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::backend::{Backend, LoneGroup};
use crate::dtype::{DType, Described, Prim};
use crate::error::{Result, unsupported};
use crate::lower::Key;

pub use allocate::host_buffer;
pub(crate) use batch::{Code, MAX_WORDS};
pub(crate) use cache::Compiled;
pub use feeder::stop_feeders;
pub use foreign::Fence;
pub use lock::lock;
pub use profile::{KernelProfile, Profile, Stats};
pub use status::Pending;
pub use status::Status;
pub(crate) use step::Arguments;
pub(crate) use storage::Passes;
pub use storage::Storage;
pub use transforms::TableKey;
pub use unread::{Report, move_on};

pub use crate::backend::{DeviceInfo, DeviceKind};

/// The launches that one of the first runs of updates would have saved before it is built.
const HOT_UPDATES: usize = 64;

/// Where arrays live and kernels run: an OpenCL device, or the CPU backend.
///
/// Handles are cheap to clone, and equal when they stand for the same device. A device runs
/// its work in the order it was given, and is opened when it is first used.
///
/// ```
/// let device = clarray::device("cpu")?;
/// assert!(device.supports::<f64>());
/// assert_eq!(device, clarray::device("CPU")?);
/// # Ok::<(), clarray::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    // Devices last as long as the process, so no operation counts references to one.
    pub(crate) state: &'static State,
    reason: &'static &'static str,
}

pub(crate) struct State {
    pub backend: Arc<dyn Backend>,
    pub info: DeviceInfo,
    pub cache: cache::Cache<Key>,
    pub timeline: timeline::Timeline,
    pub profiler: profile::Profiler,
    pub launches: AtomicU64,
    pub compiles: AtomicU64,
    /// Numbers the generated programs, whether they were built or loaded.
    pub programs: AtomicU64,
    pub lone_group: Option<LoneGroup>,
    pub transforms: Mutex<transforms::Transforms>,
    /// What each run of updates has saved, by the hash of its program's key.
    pub updates: Mutex<prices::Prices<u64>>,
    pool: Mutex<pool::Pool>,
    /// Held by whoever adds to the backlog.
    batch: Mutex<batch::Batch>,
    backlog: backlog::Backlog,
    /// Whether those may have any steps or a failure, so that the common case takes no lock. It changes under the batch's.
    is_holding: AtomicBool,
}

/// Makes a device of a backend, with a pool, a cache and counters of its own.
pub fn open(backend: Arc<dyn Backend>) -> Device {
    let info = backend.info().clone();
    let state = State {
        timeline: timeline::Timeline::new(info.kind != DeviceKind::Host),
        lone_group: backend.lone_group(),
        batch: Mutex::new(batch::Batch::new(&*backend)),
        backlog: backlog::Backlog::new(backend.gains_from_a_feeder()),
        is_holding: false.into(),
        backend,
        info,
        cache: cache::Cache::default(),
        profiler: profile::Profiler::default(),
        launches: AtomicU64::new(0),
        compiles: AtomicU64::new(0),
        programs: AtomicU64::new(0),
        transforms: Mutex::default(),
        updates: Mutex::new(prices::Prices::starting_at(HOT_UPDATES)),
        pool: Mutex::default(),
    };
    Device { state: Box::leak(Box::new(state)), reason: &"it was taken from the list of devices" }
}

/// The backend behind a device.
pub fn backend(device: &Device) -> &Arc<dyn Backend> {
    &device.state.backend
}

/// The same device, with another answer to [`Device::selection_reason`].
pub fn selected(device: &Device, reason: &'static &'static str) -> Device {
    Device { state: device.state, reason }
}

/// Fails if arrays of this type cannot live on the device.
#[inline]
pub fn check_dtype(device: &Device, dtype: DType) -> Result<()> {
    if device.info().f64 { Ok(()) } else { check_for_f64(device, dtype) }
}

fn check_for_f64(device: &Device, dtype: DType) -> Result<()> {
    if dtype.fields().iter().any(|field| field.prim == Prim::F64) {
        return Err(unsupported(device.to_string(), dtype.to_string()));
    }
    Ok(())
}

impl Device {
    /// Whether its work-groups have several work-items, as a GPU's do.
    #[inline]
    pub(crate) fn runs_side_by_side(&self) -> bool {
        self.state.lone_group.is_some_and(|group| group.size > 1)
    }

    /// The name that the device gives itself.
    pub fn name(&self) -> &str {
        &self.info().name
    }

    /// The text that selects this device: `cpu`, or `opencl:` and its index.
    pub fn id(&self) -> &str {
        &self.info().id
    }

    /// What the device is, and its limits.
    pub fn info(&self) -> &DeviceInfo {
        &self.state.info
    }

    /// Why the call that returned this handle chose this device.
    pub fn selection_reason(&self) -> &str {
        self.reason
    }

    /// Whether arrays of `T` can live here. Only `f64`, and types made of it, can be missing.
    pub fn supports<T: Described>(&self) -> bool {
        check_dtype(self, T::DESCRIPTION).is_ok()
    }

    /// [`Self::stats`], without what the engine has held back.
    pub(crate) fn counts(&self) -> Stats {
        self.launch_held();
        let programs = (self.state.cache.len() + lock(&self.state.batch).programs()) as u64;
        let pool = lock(&self.state.pool);
        Stats {
            programs,
            launches: self.state.launches.load(Relaxed) + self.state.backlog.launches.load(Relaxed),
            compiles: self.state.compiles.load(Relaxed),
            allocations: pool.allocations,
            bytes_in_use: pool.in_use as u64,
            bytes_pooled: pool.pooled as u64,
            peak_bytes_in_use: pool.peak as u64,
        }
    }

    /// Restarts [`Stats::peak_bytes_in_use`] from the bytes now in use.
    pub fn reset_peak(&self) {
        let mut pool = lock(&self.state.pool);
        pool.peak = pool.in_use;
    }

    /// Gives the pooled buffers, which no array uses, the tables of Fourier transforms and the pinned
    /// memory of transfers back to the driver or the system.
    #[doc(alias = "free_held")]
    pub fn trim(&self) {
        self.launch_held();
        let tables = std::mem::take(&mut lock(&self.state.transforms).tables);
        drop(tables);
        let freed = lock(&self.state.pool).shrink_to(0);
        drop(freed);
        self.state.backend.trim();
    }

    /// Frees the programs that have been compiled for array operations and for your kernels. One
    /// that is needed again is built again, or loaded from the binary cache.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// Array::<f32>::ones(&device, 10)?;
    /// device.trim_programs();
    /// assert_eq!(device.stats().programs, 0);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "clear_first_arg_caches")]
    pub fn trim_programs(&self) {
        self.state.cache.clear();
        lock(&self.state.transforms).lengths.clear();
        lock(&self.state.batch).forget_programs();
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Device) -> bool {
        std::ptr::eq(self.state, other.state)
    }
}

impl Eq for Device {}

impl std::hash::Hash for Device {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        std::ptr::hash(self.state, hasher);
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.info().to_string())
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
