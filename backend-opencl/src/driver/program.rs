//! Builds programs, and gives kernels their arguments.

use clarray_core::few::Few;
use std::ptr::{null, null_mut};

use super::call::{Failure, Outcome, attempt, c_string, call, create};
use super::codes::*;
use super::exit;
use super::handles::{DeviceId, Kernel, Memory, PlatformId, Program, Sampler};
use super::query::{number, text};

/// What a parameter of a kernel is given.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Memory(&'a Memory),
    /// A number, a vector or a struct.
    Bytes(&'a [u8]),
    /// The size of each work-group's local memory.
    Local(usize),
    Sampler(&'a Sampler),
}

impl PlatformId {
    pub fn unload_compiler(self) -> Outcome {
        call!(clUnloadPlatformCompiler(self.0))
    }
}

impl Program {
    pub fn build(&self, device: DeviceId, options: &str) -> Outcome {
        let (options, _busy) = (c_string(options), exit::postpone());
        call!(clBuildProgram(self.0, 1, &raw const device.0, options.as_ptr(), None, null_mut()))
    }

    pub(crate) fn compile(&self, device: DeviceId, options: &str) -> Outcome {
        let (ids, options) = ([device.id()], c_string(options));
        let (ids, text, _busy) = (ids.as_ptr(), options.as_ptr(), exit::postpone());
        call!(clCompileProgram(self.0, 1, ids, text, 0, null(), null(), None, null_mut()))
    }

    pub fn build_log(&self, device: DeviceId) -> String {
        let log = self.ask(device, CL_PROGRAM_BUILD_LOG);
        log.map_or_else(|_| "(the driver gave no log)".into(), |log| text(&log))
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
        Ok(number(&answer).map_or(1, |limit| limit as usize))
    }

    /// # Safety
    /// Bytes must not go to a parameter that takes a handle, which the driver would follow.
    pub unsafe fn set(&mut self, index: usize, argument: Argument<'_>) -> Outcome {
        // A driver may load a vector from here with an aligned instruction.
        #[repr(align(128))]
        #[derive(Clone)]
        struct Block(#[expect(dead_code, reason = "the driver reads it")] [u8; 128]);
        let mut blocks = Few::<Block, 1>::new();
        let (size, start) = match argument {
            Argument::Memory(Memory(handle)) | Argument::Sampler(Sampler(handle)) => {
                (size_of_val(handle), std::ptr::from_ref(handle).cast())
            }
            Argument::Bytes(bytes) => {
                blocks.resize(bytes.len().div_ceil(128), Block([0; 128]));
                let start = blocks.as_mut_ptr().cast::<u8>();
                // SAFETY: the blocks have room.
                unsafe { start.copy_from(bytes.as_ptr(), bytes.len()) };
                (bytes.len(), start.cast_const().cast())
            }
            Argument::Local(bytes) => (bytes, null()),
        };
        call!(clSetKernelArg(self.0, index as u32, size, start))
    }
}
