//! Makes programs, sub-buffers, images, samplers and user events, and sets kernels' arguments.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use super::codes::*;
use crate::api::{Context, DeviceId, Event, Failure, Kernel, Memory, Outcome, Program, Sampler};
use crate::api::{attempt, c_string, call, create};
use crate::discover::Description;
use crate::exit;

impl Description {
    pub fn unload_compiler(&self) -> Outcome {
        call!(clUnloadPlatformCompiler(self.platform.id()))
    }
}

impl Context {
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
    /// The module must be valid, and the device must take SPIR-V.
    pub(crate) unsafe fn program_of_spirv(
        &self,
        device: &Description,
        words: &[u32],
    ) -> Outcome<Program> {
        let (start, size) = (words.as_ptr().cast::<c_void>(), size_of_val(words));
        if device.version() >= (2, 1) {
            return create!(Program, clCreateProgramWithIL(self.0, start, size));
        }
        type Create =
            unsafe extern "system" fn(*mut c_void, *const c_void, usize, *mut i32) -> *mut c_void;
        let (call, platform) = ("clCreateProgramWithILKHR", device.platform.id());
        let (name, library) = (c_string(call), crate::library::library().ok());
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

    pub(super) fn user_event(&self) -> Outcome<Event> {
        create!(Event, clCreateUserEvent(self.0))
    }
}

fn image_type(dimensions: usize) -> u32 {
    [CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE3D][dimensions - 1]
}

impl Program {
    pub(crate) fn compile(&self, device: DeviceId, options: &str) -> Outcome {
        let (ids, options) = ([device.id()], c_string(options));
        let (ids, text, _busy) = (ids.as_ptr(), options.as_ptr(), exit::postpone());
        call!(clCompileProgram(self.0, 1, ids, text, 0, null(), null(), None, null_mut()))
    }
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

impl Kernel {
    /// # Safety
    /// The parameter must not be one that takes a handle, which the driver would follow.
    pub unsafe fn set_bytes(&mut self, index: usize, bytes: &[u8]) -> Outcome {
        // A driver may load a vector from here with an aligned instruction.
        #[repr(align(128))]
        #[derive(Clone)]
        struct Block(#[expect(dead_code, reason = "the driver reads it")] [u8; 128]);
        let mut blocks = vec![Block([0; 128]); bytes.len().div_ceil(128)];
        let start = blocks.as_mut_ptr().cast::<u8>();
        // SAFETY: the blocks have room.
        unsafe { start.copy_from(bytes.as_ptr(), bytes.len()) };
        call!(clSetKernelArg(self.0, index as u32, bytes.len(), start.cast()))
    }

    pub fn set_local(&mut self, index: usize, bytes: usize) -> Outcome {
        call!(clSetKernelArg(self.0, index as u32, bytes, null()))
    }

    pub fn set_sampler(&mut self, index: usize, sampler: &Sampler) -> Outcome {
        let handle = (&raw const sampler.0).cast();
        call!(clSetKernelArg(self.0, index as u32, size_of_val(&sampler.0), handle))
    }
}
