//! Asks the driver about an object. Every answer is fetched as bytes, in the size that the driver
//! names, so one of an unexpected size can harm nothing.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use clarray_core::backend::Receipt;

use super::call::{Failure, Outcome, call};
use super::codes::*;
use super::handles::{Context, DeviceId, Event, Id, Kernel, Memory, Program, Queue, Sampler};

fn fetch(get: impl Fn(usize, *mut c_void, *mut usize) -> Outcome) -> Outcome<Vec<u8>> {
    let mut size = 0;
    get(0, null_mut(), &raw mut size)?;
    // Words, because the driver stores typed values.
    let mut words = vec![0u64; size.div_ceil(8)];
    if size > 0 {
        get(size, words.as_mut_ptr().cast(), null_mut())?;
    }
    Ok(words.iter().flat_map(|word| word.to_ne_bytes()).take(size).collect())
}

macro_rules! ask {
    ($function:ident($($arg:expr),*)) => {
        fetch(|size, value, size_out| call!($function($($arg,)* size, value, size_out)))
    };
}

/// An answer that is an unsigned integer of any width.
pub fn number(bytes: &[u8]) -> Option<u64> {
    let narrow = || Some(u32::from_ne_bytes(bytes.try_into().ok()?).into());
    bytes.try_into().ok().map(u64::from_ne_bytes).or_else(narrow)
}

/// An answer that is a list of integers of `width` bytes.
pub fn numbers(bytes: &[u8], width: usize) -> Option<Vec<u64>> {
    bytes.chunks(width).map(|item| number(item).filter(|_| item.len() == width)).collect()
}

/// An answer that is text.
pub fn text(bytes: &[u8]) -> String {
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).trim().into()
}

/// The major and minor number in text such as `OpenCL 3.0 CUDA` or `OpenCL C 1.1`, or else the
/// least that we need.
pub(crate) fn version(answer: Outcome<Vec<u8>>) -> (u32, u32) {
    let parse = |text: String| {
        let (major, minor) = text.split_whitespace().find_map(|word| word.split_once('.'))?;
        Some((major.parse().ok()?, minor.parse().ok()?))
    };
    answer.ok().and_then(|bytes| parse(text(&bytes))).unwrap_or((1, 2))
}

/// The platforms or the devices that `get` lists. It takes the room, the list and the count.
fn list(get: impl Fn(u32, *mut *mut c_void, *mut u32) -> Outcome) -> Outcome<Vec<Id>> {
    let mut count = 0;
    match get(0, null_mut(), &raw mut count) {
        Err(Failure { code: CL_PLATFORM_NOT_FOUND_KHR | CL_DEVICE_NOT_FOUND, .. }) => count = 0,
        outcome => outcome?,
    }
    let mut handles = vec![null_mut(); count as usize];
    if count > 0 {
        get(count, handles.as_mut_ptr(), null_mut())?;
    }
    Ok(handles.into_iter().map(Id).collect())
}

impl Id {
    pub(crate) fn platforms() -> Outcome<Vec<Id>> {
        list(|room, ids, count| call!(clGetPlatformIDs(room, ids, count) about null_mut()))
    }

    /// The devices of this platform.
    pub(crate) fn devices(self) -> Outcome<Vec<Id>> {
        list(|room, ids, count| call!(clGetDeviceIDs(self.0, CL_DEVICE_TYPE_ALL, room, ids, count)))
    }

    pub(crate) fn ask_device(self, query: u32) -> Outcome<Vec<u8>> {
        ask!(clGetDeviceInfo(self.0, query))
    }

    pub(crate) fn ask_platform(self, query: u32) -> Outcome<Vec<u8>> {
        ask!(clGetPlatformInfo(self.0, query))
    }

    /// An answer of this device that is a number, a flag or a set of bits.
    pub(crate) fn number(self, query: u32) -> Option<u64> {
        number(&self.ask_device(query).ok()?)
    }
}

impl Context {
    pub fn ask(&self, query: u32) -> Outcome<Vec<u8>> {
        ask!(clGetContextInfo(self.0, query))
    }
}

impl Queue {
    pub fn ask(&self, query: u32) -> Outcome<Vec<u8>> {
        ask!(clGetCommandQueueInfo(self.0, query))
    }
}

impl Sampler {
    pub fn ask(&self, query: u32) -> Outcome<Vec<u8>> {
        ask!(clGetSamplerInfo(self.0, query))
    }
}

impl Memory {
    pub fn ask(&self, query: u32) -> Outcome<Vec<u8>> {
        match query {
            CL_IMAGE_FORMAT..=CL_IMAGE_NUM_SAMPLES => ask!(clGetImageInfo(self.0, query)),
            _ => ask!(clGetMemObjectInfo(self.0, query)),
        }
    }
}

impl Event {
    pub fn ask(&self, query: u32) -> Outcome<Vec<u8>> {
        match query {
            CL_PROFILING_COMMAND_QUEUED.. => ask!(clGetEventProfilingInfo(self.0, query)),
            _ => ask!(clGetEventInfo(self.0, query)),
        }
    }

    /// How far the command has got, or its error code.
    pub fn status(&self) -> Outcome<i32> {
        let answer = self.ask(CL_EVENT_COMMAND_EXECUTION_STATUS)?;
        Ok(number(&answer).map_or(CL_QUEUED, |status| status as i32))
    }

    /// Whether the command is known to have ended, well or not.
    pub fn is_done(&self) -> bool {
        self.succeeded().is_some()
    }
}

impl Receipt for Event {
    fn succeeded(&self) -> Option<bool> {
        self.status().ok().filter(|&status| status <= CL_COMPLETE).map(|end| end == CL_COMPLETE)
    }
}

impl Program {
    pub fn ask(&self, device: DeviceId, query: u32) -> Outcome<Vec<u8>> {
        match query {
            CL_PROGRAM_BINARIES => self.binary(),
            // NVIDIA (driver 580) crashes when it is to name no kernels.
            CL_PROGRAM_KERNEL_NAMES
                if number(&self.ask(device, CL_PROGRAM_NUM_KERNELS).unwrap_or_default())
                    == Some(0) =>
            {
                Ok(vec![0])
            }
            CL_PROGRAM_BUILD_STATUS.. => ask!(clGetProgramBuildInfo(self.0, device.id(), query)),
            _ => ask!(clGetProgramInfo(self.0, query)),
        }
    }

    /// The binary for the context's one device.
    pub fn binary(&self) -> Outcome<Vec<u8>> {
        // PoCL compiles the kernels for this.
        let _busy = super::exit::postpone();
        let size = number(&ask!(clGetProgramInfo(self.0, CL_PROGRAM_BINARY_SIZES))?);
        let mut binary = vec![0u8; size.unwrap_or(0) as usize];
        if !binary.is_empty() {
            let mut start = binary.as_mut_ptr();
            let (size, list) = (size_of_val(&start), (&raw mut start).cast());
            call!(clGetProgramInfo(self.0, CL_PROGRAM_BINARIES, size, list, null_mut()))?;
        }
        Ok(binary)
    }
}

impl Kernel {
    pub fn ask(&self, device: DeviceId, query: u32) -> Outcome<Vec<u8>> {
        match query {
            CL_KERNEL_WORK_GROUP_SIZE..=CL_KERNEL_GLOBAL_WORK_SIZE => {
                ask!(clGetKernelWorkGroupInfo(self.0, device.id(), query))
            }
            CL_KERNEL_MAX_NUM_SUB_GROUPS | CL_KERNEL_COMPILE_NUM_SUB_GROUPS => {
                // A driver without sub-groups may have no function for the loader to call.
                if device.number(CL_DEVICE_MAX_NUM_SUB_GROUPS).is_none_or(|groups| groups == 0) {
                    let call = "clGetKernelSubGroupInfo";
                    return Err(Failure { call, code: CL_INVALID_OPERATION });
                }
                ask!(clGetKernelSubGroupInfo(self.0, device.id(), query, 0, null()))
            }
            _ => ask!(clGetKernelInfo(self.0, query)),
        }
    }

    pub fn ask_parameter(&self, index: usize, query: u32) -> Outcome<Vec<u8>> {
        ask!(clGetKernelArgInfo(self.0, index as u32, query))
    }
}
