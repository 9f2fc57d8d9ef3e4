//! Makes a context and what lives in it: queues, memory, programs, samplers and user events.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use super::call::{Failure, Outcome, attempt, c_string, call, create};
use super::codes::*;
use super::exit;
use super::handles::{
    Context, DeviceId, Event, Memory, PlatformId, Program, Queue, Sampler, Waiting,
};

impl Context {
    pub fn new(device: DeviceId) -> Outcome<Context> {
        create!(Context, clCreateContext(null(), 1, &raw const device.0, None, null_mut()) about device.0)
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

    /// # Safety
    /// The binary must be one that the driver made, since drivers do not check.
    pub(crate) unsafe fn program_of_binary(
        &self,
        device: DeviceId,
        binary: &[u8],
    ) -> Outcome<Program> {
        let (ids, sizes, starts) = ([device.id()], [binary.len()], [binary.as_ptr()]);
        let (ids, sizes, starts) = (ids.as_ptr(), sizes.as_ptr(), starts.as_ptr());
        create!(Program, clCreateProgramWithBinary(self.0, 1, ids, sizes, starts, null_mut()))
    }

    /// # Safety
    /// The module must be valid, and the device must take SPIR-V. From OpenCL 2.1 on that
    /// `is_core`, and before it is an extension.
    pub(crate) unsafe fn program_of_spirv(
        &self,
        platform: PlatformId,
        is_core: bool,
        words: &[u32],
    ) -> Outcome<Program> {
        let (start, size) = (words.as_ptr().cast::<c_void>(), size_of_val(words));
        if is_core {
            return create!(Program, clCreateProgramWithIL(self.0, start, size));
        }
        type Create =
            unsafe extern "system" fn(*mut c_void, *const c_void, usize, *mut i32) -> *mut c_void;
        let (call, platform) = ("clCreateProgramWithILKHR", platform.id());
        let (name, library) = (c_string(call), super::library::library().ok());
        let address = library
            .and_then(|all| all.clGetExtensionFunctionAddressForPlatform(platform, name.as_ptr()));
        let mut code = DLOPEN_FUNCTION_NOT_AVAILABLE;
        // SAFETY: `cl_khr_il_program` gives the function this signature.
        let handle = address.filter(|address| !address.is_null()).map(|address| unsafe {
            std::mem::transmute::<*mut c_void, Create>(address)(self.0, start, size, &raw mut code)
        });
        handle.filter(|_| code == CL_SUCCESS).map(Program).ok_or(Failure { call, code })
    }

    /// A link that fails may still give a program, which holds the log.
    pub(crate) fn link(
        &self,
        device: DeviceId,
        options: &str,
        inputs: &[&Program],
    ) -> (Option<Program>, Outcome) {
        let inputs: Vec<_> = inputs.iter().map(|input| input.0).collect();
        let (ids, options, count) = ([device.id()], c_string(options), inputs.len() as u32);
        let (ids, text, list) = (ids.as_ptr(), options.as_ptr(), inputs.as_ptr());
        let _busy = exit::postpone();
        let (handle, outcome) =
            attempt!(clLinkProgram(self.0, 1, ids, text, count, list, None, null_mut()));
        ((!handle.is_null()).then(|| Program(handle)), outcome)
    }

    /// The channel order and the channel type of each format that such an image can have.
    pub fn image_formats(&self, flags: u64, dimensions: usize) -> Outcome<Vec<[u32; 2]>> {
        let (kind, mut count) = (image_type(dimensions), 0);
        call!(clGetSupportedImageFormats(self.0, flags, kind, 0, null_mut(), &raw mut count))?;
        let mut formats = vec![[0u32; 2]; count as usize];
        // Room for no entries is itself an error.
        if count > 0 {
            let list = formats.as_mut_ptr().cast();
            call!(clGetSupportedImageFormats(self.0, flags, kind, count, list, null_mut()))?;
        }
        Ok(formats)
    }

    /// An uninitialised image with 1 to 3 lengths, of which the width is the first.
    pub fn image(&self, flags: u64, format: [u32; 2], size: &[usize]) -> Outcome<Memory> {
        let length = |axis: usize| size.get(axis).copied().unwrap_or(0);
        let description = cl_image_desc {
            image_type: image_type(size.len()),
            image_width: length(0),
            image_height: length(1),
            image_depth: length(2),
            image_array_size: 0,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: null_mut(),
        };
        let (format, description) = (format.as_ptr().cast(), &raw const description);
        create!(Memory, clCreateImage(self.0, flags, format, description, null_mut()))
    }

    pub fn sampler(&self, normalized: bool, addressing: u32, filter: u32) -> Outcome<Sampler> {
        create!(Sampler, clCreateSampler(self.0, normalized.into(), addressing, filter))
    }

    pub(crate) fn user_event(&self) -> Outcome<Event> {
        create!(Event, clCreateUserEvent(self.0))
    }
}

fn image_type(dimensions: usize) -> u32 {
    [CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D][dimensions - 1]
}

impl Memory {
    /// Takes a reference of our own.
    ///
    /// # Safety
    /// The handle must be a live `cl_mem`.
    pub unsafe fn retain(handle: *mut c_void) -> Outcome<Memory> {
        call!(clRetainMemObject(handle)).map(|()| Memory(handle))
    }

    pub fn share(&self) -> Outcome<Memory> {
        // SAFETY: we hold a reference.
        unsafe { Memory::retain(self.0) }
    }

    pub fn part(&self, offset: usize, bytes: usize) -> Outcome<Memory> {
        let region = [offset, bytes];
        let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast());
        create!(Memory, clCreateSubBuffer(self.0, 0, kind, region))
    }
}
