//! The driver's objects, each of which is released when it is dropped.

use std::ffi::c_void;

use super::call::{Failure, call};

macro_rules! handles {
    ($($name:ident $(($field:ty))? $release:ident),*) => {$(
        pub struct $name(pub(super) *mut c_void $(, pub(super) $field)?);

        impl $name {
            pub fn as_raw(&self) -> *mut c_void {
                self.0
            }
        }

        // SAFETY: every OpenCL call may be made from any thread. The one exception, setting a
        // kernel's arguments, takes `&mut self` here.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}

        impl Drop for $name {
            fn drop(&mut self) {
                // If releasing fails, nothing can be done.
                let _ = call!($release(self.0));
            }
        }
    )*};
}

handles!(
    Context clReleaseContext, Queue(Waiting) clReleaseCommandQueue, Memory clReleaseMemObject,
    Program clReleaseProgram, Kernel clReleaseKernel, Event clReleaseEvent, Sampler clReleaseSampler
);

/// A platform or a device. It lasts as long as the process, and is not released.
#[derive(Clone, Copy)]
pub struct Id(pub(super) *mut c_void);

// SAFETY: any thread may ask about a platform or a device.
unsafe impl Send for Id {}
// SAFETY: as above.
unsafe impl Sync for Id {}

impl Id {
    pub fn id(self) -> *mut c_void {
        self.0
    }
}

pub type DeviceId = Id;
pub type PlatformId = Id;

/// How the host waits for a queue's commands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Waiting {
    /// With `clFinish` and with transfers that block.
    Plainly,
    /// For the event of the transfer, or of a marker.
    ByEvent,
}
