//! The way from a [`Device`] to the OpenCL objects behind it.

use std::any::Any;
use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use clarray_core::device::backend;
use clarray_core::error::{invalid, unsupported};
use clarray_opencl::OpenCl;
use clarray_opencl::driver::{Outcome, Queue, number};
use clarray_opencl::runtime::hex;
use clarray_opencl::runtime::{Description, Opened};

use crate::{Device, Result};

fn opencl(device: &Device) -> Result<&OpenCl> {
    (&**backend(device) as &dyn Any).downcast_ref().ok_or_else(|| {
        let feature = "`clarray::opencl`, since it is not an OpenCL device; choose one with \
                       `clarray::device(\"opencl\")` or CLARRAY_DEVICE=opencl";
        unsupported(device.to_string(), feature.into())
    })
}

pub(super) fn describe(device: &Device) -> Result<&Description> {
    opencl(device).map(OpenCl::description)
}

/// Opens a device, and checks that its compiler works.
pub(crate) fn try_out(device: &Device) -> Result<()> {
    opencl(device)?.try_out()
}

/// The OpenCL context of a device, which holds that device alone.
///
/// ```
/// # use clarray::{opencl::*, prelude::*};
/// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
/// assert_eq!(Context::of(&device)?.query(info::CL_CONTEXT_NUM_DEVICES)?, 1);
/// # Ok::<(), clarray::Error>(())
/// ```
#[derive(Clone)]
pub struct Context {
    pub(super) device: Device,
    pub(super) opened: Arc<Opened>,
}

impl Context {
    /// The context that the device's arrays live in.
    pub fn of(device: &Device) -> Result<Context> {
        Ok(Context { device: device.clone(), opened: opencl(device)?.open()?.clone() })
    }

    /// The `cl_context`, which lasts as long as the process.
    #[doc(alias = "int_ptr")]
    pub fn as_raw(&self) -> *mut c_void {
        self.opened.context.as_raw()
    }

    /// The `cl_device_id`.
    pub fn raw_device(&self) -> *mut c_void {
        self.opened.device.id.id()
    }

    /// Whether a queue is the device's own.
    pub(super) fn owns(&self, queue: &Arc<Queue>) -> bool {
        Arc::ptr_eq(queue, &self.opened.queue)
    }

    pub(super) fn named<T>(&self, outcome: Outcome<T>) -> Result<T> {
        self.opened.named(outcome)
    }

    /// One of the device's limits. If it will not say, the driver is left to enforce it.
    pub(super) fn limit(&self, query: u32) -> usize {
        limit(self.opened.device.ask(query))
    }

    /// Checks that `what`, which belongs to `device`, can be used here.
    pub(super) fn check(&self, operation: &'static str, what: &str, device: &Device) -> Result<()> {
        self.stranger(what, device).map_or(Ok(()), |reason| Err(invalid(operation, reason)))
    }

    pub(super) fn stranger(&self, what: &str, device: &Device) -> Option<String> {
        (*device != self.device).then(|| format!("{what} is on {device}, not on {}", self.device))
    }
}

pub(super) fn limit(answer: Outcome<Vec<u8>>) -> usize {
    answer.ok().and_then(|bytes| number(&bytes)?.try_into().ok()).unwrap_or(usize::MAX)
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Context").field(&self.device).finish()
    }
}

/// The OpenCL platform of a device: its driver.
///
/// ```
/// # use clarray::{opencl::*, prelude::*};
/// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
/// assert_eq!(Platform::of(&device)?.query(info::CL_PLATFORM_NAME)?, device.info().platform);
/// # Ok::<(), clarray::Error>(())
/// ```
#[derive(Clone)]
pub struct Platform(pub(super) Description);

impl Platform {
    /// The platform that lists the device, which is not opened.
    pub fn of(device: &Device) -> Result<Platform> {
        describe(device).cloned().map(Platform)
    }

    /// The `cl_platform_id`.
    #[doc(alias = "int_ptr")]
    pub fn as_raw(&self) -> *mut c_void {
        self.0.platform.id()
    }
}

impl fmt::Debug for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Platform").field(&self.0.info.platform).finish()
    }
}

/// Lets the device's driver free its compiler. The next build loads it again.
///
/// ```
/// # use clarray::{opencl::*, prelude::*};
/// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
/// unload_compiler(&device)?;
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "unload_platform_compiler")]
pub fn unload_compiler(device: &Device) -> Result<()> {
    describe(device)?.platform.unload_compiler().map_err(|failure| failure.on(device))
}

/// A hash of a device and its driver, from [`fingerprint`]. It prints as 64 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fingerprint([u8; 32]);

/// A key for caches of your own: the same in the next process, and different for another device
/// or another version of the driver.
///
/// Cards of one model differ by their order among themselves. A new version of clarray may change
/// every fingerprint.
///
/// ```
/// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
/// let file = format!("tuning-{}.json", clarray::opencl::fingerprint(&device)?);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "hashable_model_and_version_identifier")]
pub fn fingerprint(device: &Device) -> Result<Fingerprint> {
    Ok(Fingerprint(describe(device)?.fingerprint()))
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex(&self.0))
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
