//! A device whose calls to its backend a check can watch, and make fail.

use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use clarray::{Device, DeviceInfo, Result};
use clarray_core::backend::{
    Backend, Buffer, Kernel, Launch, LoneGroup, Program, Progress, Schedule,
};
use clarray_core::device::{backend, open};
use clarray_core::geometry::{Geometry, LayoutClass};
use clarray_core::ir::Verified;

/// A build or a launch that is about to start, or a read or a wait that has ended.
pub enum Call<'a> {
    Build(&'a Verified),
    Launch,
    Read,
    Wait,
}

type Watch = dyn Fn(Call<'_>) -> Result<()> + Send + Sync;

struct Watched {
    inner: Arc<dyn Backend>,
    info: DeviceInfo,
    watch: Arc<Watch>,
}

/// A program whose steps are launched as one.
struct WatchedProgram {
    inner: Box<dyn Program>,
    watch: Arc<Watch>,
    has_run: AtomicBool,
}

/// The hardware of `device`, described by `info`. A call fails if `watch` gives an error for it.
pub fn watched(
    device: &Device,
    info: DeviceInfo,
    watch: impl Fn(Call<'_>) -> Result<()> + Send + Sync + 'static,
) -> Device {
    open(Arc::new(Watched { inner: backend(device).clone(), info, watch: Arc::new(watch) }))
}

impl Backend for Watched {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn allocate(&self, bytes: usize) -> Result<Option<Box<dyn Buffer>>> {
        self.inner.allocate(bytes)
    }

    unsafe fn write(
        &self,
        to: &dyn Buffer,
        at: usize,
        data: &[MaybeUninit<u8>],
    ) -> Result<Progress> {
        // SAFETY: passed on to the caller.
        unsafe { self.inner.write(to, at, data) }
    }

    unsafe fn read(
        &self,
        from: &dyn Buffer,
        at: usize,
        data: &mut [MaybeUninit<u8>],
    ) -> Result<()> {
        // SAFETY: passed on to the caller.
        unsafe { self.inner.read(from, at, data) }.and((self.watch)(Call::Read))
    }

    fn compile(&self, kernel: &Verified, class: &LayoutClass) -> Result<Box<dyn Program>> {
        (self.watch)(Call::Build(kernel))?;
        let (inner, watch) = (self.inner.compile(kernel, class)?, self.watch.clone());
        Ok(Box::new(WatchedProgram { inner, watch, has_run: false.into() }))
    }

    fn lone_group(&self) -> Option<LoneGroup> {
        self.inner.lone_group()
    }

    fn gains_from_a_feeder(&self) -> bool {
        self.lone_group().is_some()
    }

    fn synchronize(&self) -> Result<()> {
        self.inner.synchronize().and((self.watch)(Call::Wait))
    }
}

impl Program for WatchedProgram {
    fn source(&self) -> &str {
        self.inner.source()
    }

    fn schedule(&self, geometry: &Geometry) -> Schedule<'_> {
        let kernels = [self as &dyn Kernel].into_iter().collect();
        Schedule { kernels, scratch: self.inner.schedule(geometry).scratch }
    }
}

impl Kernel for WatchedProgram {
    fn name(&self) -> &str {
        "watched"
    }

    fn has_run(&self) -> bool {
        self.has_run.load(SeqCst)
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Progress> {
        (self.watch)(Call::Launch)?;
        for kernel in self.inner.schedule(launch.geometry).kernels {
            // SAFETY: passed on to the caller.
            unsafe { kernel.launch(launch) }?;
        }
        self.has_run.store(true, SeqCst);
        Ok(Progress::Queued(None))
    }
}
