//! A device whose calls to its backend a check can watch, and make fail.

use std::mem::MaybeUninit;
use std::sync::Arc;

use clarray::{Device, DeviceInfo, Result};
use clarray_core::backend::{Backend, Buffer, LoneGroup, Program, Progress};
use clarray_core::device::{backend, open};
use clarray_core::geometry::LayoutClass;
use clarray_core::ir::Verified;

/// A build that is about to start, or a read or a wait that has ended.
pub enum Call<'a> {
    Build(&'a Verified),
    Read,
    Wait,
}

type Watch = dyn Fn(Call<'_>) -> Result<()> + Send + Sync;

struct Watched {
    inner: Arc<dyn Backend>,
    info: DeviceInfo,
    watch: Box<Watch>,
}

/// The hardware of `device`, described by `info`. A call fails if `watch` gives an error for it.
pub fn watched(
    device: &Device,
    info: DeviceInfo,
    watch: impl Fn(Call<'_>) -> Result<()> + Send + Sync + 'static,
) -> Device {
    open(Arc::new(Watched { inner: backend(device).clone(), info, watch: Box::new(watch) }))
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
        self.inner.compile(kernel, class)
    }

    fn lone_group(&self) -> Option<LoneGroup> {
        self.inner.lone_group()
    }

    fn synchronize(&self) -> Result<()> {
        self.inner.synchronize().and((self.watch)(Call::Wait))
    }
}
