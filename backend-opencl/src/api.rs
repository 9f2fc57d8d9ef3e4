//! The thin layer over the driver: owned handles, and errors that name the call.
//!
//! Every call goes through the table of functions in `library`.

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use crate::exit;
use crate::raw::codes::*;

/// A call that failed, and its OpenCL error code.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub call: &'static str,
    pub code: i32,
}

pub type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    pub fn name(self) -> &'static str {
        crate::library::error_text(self.code)
    }

    pub fn on(self, device: &impl ToString) -> clarray_core::error::Error {
        clarray_core::error::driver(device.to_string(), self.call, self.code, self.name())
    }
}

/// Calls a function of the driver that returns a status.
macro_rules! call {
    ($function:ident($($arg:expr),* $(,)?)) => {{
        let library = $crate::library::library().ok();
        match library.and_then(|library| library.$function($($arg),*)) {
            Some(0) => Ok(()),
            code => Err(Failure {
                call: stringify!($function),
                code: code.unwrap_or($crate::raw::codes::DLOPEN_FUNCTION_NOT_AVAILABLE),
            }),
        }
    }};
}
pub(crate) use call;

/// Calls a function of the driver that returns a handle. Gives that, which may be null, and the
/// outcome.
macro_rules! attempt {
    ($function:ident($($arg:expr),* $(,)?)) => {{
        let mut code = $crate::raw::codes::DLOPEN_FUNCTION_NOT_AVAILABLE;
        let library = $crate::library::library().ok();
        let handle = library.and_then(|library| library.$function($($arg,)* &raw mut code));
        let failure = Failure { call: stringify!($function), code };
        let handle = handle.unwrap_or(null_mut());
        (handle, if code == CL_SUCCESS && !handle.is_null() { Ok(()) } else { Err(failure) })
    }};
}
pub(crate) use attempt;

/// As `attempt`, and gives the handle to an owner of this type.
macro_rules! create {
    ($type:ident, $($call:tt)*) => {{
        let (handle, outcome) = attempt!($($call)*);
        outcome.map(|()| $type(handle))
    }};
}
pub(crate) use create;

macro_rules! handles {
    ($($name:ident $(($field:ty))? $release:ident),*) => {$(
        pub struct $name(pub(crate) *mut c_void $(, $field)?);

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
pub struct Id(pub(crate) *mut c_void);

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

impl Context {
    pub fn new(device: DeviceId) -> Outcome<Context> {
        create!(Context, clCreateContext(null(), 1, &raw const device.0, None, null_mut()))
    }

    pub(crate) fn queue(
        &self,
        device: DeviceId,
        properties: u64,
        waiting: Waiting,
    ) -> Outcome<Arc<Queue>> {
        let (queue, outcome) = attempt!(clCreateCommandQueue(self.0, device.0, properties));
        let queue = Arc::new(outcome.map(|()| Queue(queue, waiting))?);
        exit::drain_at_exit(&queue);
        Ok(queue)
    }

    /// Memory on the device, or if `pinned`, on the host where the device can reach it.
    pub fn memory(&self, bytes: usize, pinned: bool) -> Outcome<Memory> {
        let flags = CL_MEM_READ_WRITE | if pinned { CL_MEM_ALLOC_HOST_PTR } else { 0 };
        create!(Memory, clCreateBuffer(self.0, flags, bytes, null_mut()))
    }

    /// A program of one source, which must not be empty.
    pub fn program(&self, source: &str) -> Outcome<Program> {
        let (start, len) = (source.as_ptr().cast(), source.len());
        create!(Program, clCreateProgramWithSource(self.0, 1, &raw const start, &raw const len))
    }
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text).expect("names and options were checked to hold no NUL")
}

impl Program {
    pub fn build(&self, device: DeviceId, options: &str) -> Outcome {
        let (options, _busy) = (c_string(options), exit::postpone());
        call!(clBuildProgram(self.0, 1, &raw const device.0, options.as_ptr(), None, null_mut()))
    }

    pub fn build_log(&self, device: DeviceId) -> String {
        let log = self.ask(device, CL_PROGRAM_BUILD_LOG);
        log.map_or_else(|_| "(the driver gave no log)".into(), |log| crate::raw::text(&log))
    }

    /// A kernel that the program is known to have.
    pub fn kernel(&self, name: &str) -> Outcome<Kernel> {
        let name = c_string(name);
        create!(Kernel, clCreateKernel(self.0, name.as_ptr()))
    }
}

impl Kernel {
    pub fn group_limit(&self, device: DeviceId) -> Outcome<usize> {
        let answer = self.ask(device, CL_KERNEL_WORK_GROUP_SIZE)?;
        Ok(crate::raw::number(&answer).map_or(1, |limit| limit as usize))
    }

    /// Sets an argument of `size` bytes to the low bits of a value.
    pub fn set_bits(&mut self, index: usize, bits: u64, size: usize) -> Outcome {
        let bytes = bits.to_ne_bytes();
        let low = if cfg!(target_endian = "big") { &bytes[8 - size..] } else { &bytes[..size] };
        call!(clSetKernelArg(self.0, index as u32, size, low.as_ptr().cast()))
    }

    pub fn set_memory(&mut self, index: usize, memory: &Memory) -> Outcome {
        let handle = memory.0;
        call!(clSetKernelArg(
            self.0,
            index as u32,
            size_of_val(&handle),
            (&raw const handle).cast()
        ))
    }
}

/// When a command is known to have ended, and the host's side of a transfer is free again.
pub enum Until<'a> {
    /// When the call returns.
    Return,
    /// When a later wait for the queue does.
    Later,
    /// When the event that is put here has happened.
    Event(&'a mut Option<Event>),
}

impl Queue {
    /// `command` takes whether to block, and where to put its event.
    fn enqueue(
        &self,
        until: Until<'_>,
        command: impl FnOnce(u32, *mut *mut c_void) -> Outcome,
    ) -> Outcome {
        let mut event = null_mut();
        match until {
            Until::Later => command(0, null_mut()),
            Until::Return if self.1 == Waiting::Plainly => command(1, null_mut()),
            Until::Return => command(1, &raw mut event).and_then(|()| Event(event).wait()),
            Until::Event(slot) => command(0, &raw mut event).map(|()| *slot = Some(Event(event))),
        }
    }

    /// # Safety
    /// The kernel's arguments must be such that it stays within its buffers.
    pub unsafe fn launch(
        &self,
        kernel: &Kernel,
        groups: usize,
        group_size: usize,
        until: Until<'_>,
    ) -> Outcome {
        let (global, _busy) = (groups * group_size, exit::postpone());
        self.enqueue(until, |_, event| {
            call!(clEnqueueNDRangeKernel(
                self.0,
                kernel.0,
                1,
                null(),
                &raw const global,
                &raw const group_size,
                0,
                null(),
                event
            ))
        })
    }

    /// Moves memory that holds nothing yet to the device.
    pub fn migrate(&self, memory: &Memory) -> Outcome {
        let (list, flags) = (&raw const memory.0, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED);
        call!(clEnqueueMigrateMemObjects(self.0, 1, list, flags, 0, null(), null_mut()))
    }

    /// # Safety
    /// `from` must stay valid and unchanged for as long as `until` says.
    pub unsafe fn write(
        &self,
        to: &Memory,
        offset: usize,
        from: *const [u8],
        until: Until<'_>,
    ) -> Outcome {
        self.enqueue(until, |blocking, event| {
            call!(clEnqueueWriteBuffer(
                self.0,
                to.0,
                blocking,
                offset,
                from.len(),
                from.cast(),
                0,
                null(),
                event
            ))
        })
    }

    /// # Safety
    /// `to` must stay valid and otherwise unused for as long as `until` says.
    pub unsafe fn read(
        &self,
        from: &Memory,
        offset: usize,
        to: *mut [u8],
        until: Until<'_>,
    ) -> Outcome {
        self.enqueue(until, |blocking, event| {
            call!(clEnqueueReadBuffer(
                self.0,
                from.0,
                blocking,
                offset,
                to.len(),
                to.cast(),
                0,
                null(),
                event
            ))
        })
    }

    /// Maps `bytes` of some memory, and waits until the host can use them.
    pub fn map(
        &self,
        memory: &Memory,
        offset: usize,
        bytes: usize,
        writable: bool,
    ) -> Outcome<*mut u8> {
        let (flags, mut event) =
            (CL_MAP_READ | if writable { CL_MAP_WRITE } else { 0 }, null_mut());
        let (queue, memory, slot) = (self.0, memory.0, &raw mut event);
        let (start, outcome) =
            attempt!(clEnqueueMapBuffer(queue, memory, 1, flags, offset, bytes, 0, null(), slot));
        let event = outcome.map(|()| Event(event))?;
        if self.1 == Waiting::ByEvent {
            event.wait()?;
        }
        Ok(start.cast())
    }

    /// # Safety
    /// `start` must come from mapping this memory, and must not be used again.
    pub unsafe fn unmap(&self, memory: &Memory, start: *mut u8) -> Outcome {
        call!(clEnqueueUnmapMemObject(self.0, memory.0, start.cast(), 0, null(), null_mut()))
    }

    pub fn flush(&self) -> Outcome {
        call!(clFlush(self.0))
    }

    pub fn finish(&self) -> Outcome {
        match self.1 {
            Waiting::Plainly => call!(clFinish(self.0)),
            Waiting::ByEvent => self.marker(&[])?.wait(),
        }
    }
}

impl Event {
    pub fn wait(&self) -> Outcome {
        call!(clWaitForEvents(1, &raw const self.0))
    }
}
