//! The functions that make, build, retain and release objects.

use std::ffi::{CStr, c_char};
use std::ptr::{null, null_mut};
use std::time::Duration;

use cl3::error_codes::*;
use cl3::ext::{
    CL_KERNEL_ARG_ADDRESS_GLOBAL, CL_KERNEL_ARG_ADDRESS_QUALIFIER, CL_KERNEL_LOCAL_MEM_SIZE,
    CL_KERNEL_NUM_ARGS, CL_MEM_COPY_HOST_PTR,
};

use crate::export::{Handle, REFUSED, is_refused};
use crate::{TINY, own_state};

/// Exports functions that return a new object. Their bodies give a `Result`, and their last
/// parameter, which is for the status, is named in front.
macro_rules! makers {
    ($code:ident; $($name:ident($($argument:ident: $type:ty),*) $(=> |$own:pat_param| $body:expr)?;)*) => {$(
        export!($name($($argument: $type,)* $code: *mut i32) -> Handle, |pass| {
            let pass = || Ok::<Handle, i32>(pass()).map(|handle| made(stringify!($name), handle));
            let outcome = match is_refused(stringify!($name)) {
                true => Err(REFUSED),
                false => body!(pass $(, |$own| $body)?),
            };
            outcome.unwrap_or_else(|status| {
                $code.as_mut().into_iter().for_each(|code| *code = status);
                null_mut()
            })
        });
    )*};
}

fn made(maker: &'static str, handle: Handle) -> Handle {
    if !handle.is_null() {
        own_state().ledger.add(maker, handle);
    }
    handle
}

fn mark_as_from_binary(handle: Handle) {
    own_state().ledger.get(handle).into_iter().for_each(|object| object.is_from_binary = true);
}

fn is_from_binary(handle: Handle) -> bool {
    own_state().ledger.get(handle).is_some_and(|object| object.is_from_binary)
}

fn check_room(size: usize) -> Result<(), i32> {
    let crate::State { faults, ledger } = &*own_state();
    assert!(faults.aborts_over.is_none_or(|most| size <= most), "a buffer of {size} bytes");
    let memory = faults.memory.or(faults.tiny_limits.then_some(TINY.memory));
    if faults.tiny_limits && size > TINY.allocation {
        Err(CL_INVALID_BUFFER_SIZE)
    } else if !faults.allocates_late && memory.is_some_and(|all| ledger.bytes() + size > all) {
        Err(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    } else {
        Ok(())
    }
}

/// The bytes of local memory that a kernel declares.
pub unsafe fn local_memory_of(kernel: Handle) -> u64 {
    let (mut local, nothing) = (0u64, null_mut::<u8>());
    let (query, answer) = (CL_KERNEL_LOCAL_MEM_SIZE, &raw mut local);
    // SAFETY: the answer has that size.
    unsafe {
        real!(clGetKernelWorkGroupInfo(kernel, nothing, query, 8usize, answer, nothing) -> i32)
    };
    local
}

unsafe fn is_too_large(kernel: Handle) -> bool {
    let (faults, mut count, nothing) = (own_state().faults.clone(), 0u32, null_mut::<u8>());
    // SAFETY: the answer has that size.
    unsafe {
        real!(clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, 4usize, &raw mut count, nothing) -> i32);
        faults.kernel_local_memory.is_some_and(|most| local_memory_of(kernel) > most as u64)
            || faults.max_arguments.is_some_and(|most| count as usize > most)
    }
}

/// Whether an argument is a null pointer to global memory.
unsafe fn is_null_buffer(kernel: Handle, index: u32, size: usize, value: Handle) -> bool {
    let (mut space, query, nothing) = (0u32, CL_KERNEL_ARG_ADDRESS_QUALIFIER, null_mut::<u8>());
    // SAFETY: the answer has that size, and the value the size that was given.
    unsafe {
        let status =
            real!(clGetKernelArgInfo(kernel, index, query, 4usize, &raw mut space, nothing) -> i32);
        assert_eq!(status, CL_SUCCESS, "the driver does not describe the parameters");
        space == CL_KERNEL_ARG_ADDRESS_GLOBAL
            && (value.is_null()
                || size != size_of::<Handle>()
                || value.cast::<Handle>().read().is_null())
    }
}

makers! {
    code;
    clCreateContext(properties: Handle, count: u32, devices: Handle, notify: Handle, data: Handle)
    => |pass| {
        let left = own_state().faults.refuses_contexts;
        own_state().faults.refuses_contexts = left.saturating_sub(1);
        if left > 0 { Err(CL_DEVICE_NOT_AVAILABLE) } else { pass() }
    };
    clCreateCommandQueue(context: Handle, device: Handle, properties: u64);
    clCreateSubBuffer(buffer: Handle, flags: u64, kind: u32, region: Handle);
    clCreateImage(context: Handle, flags: u64, format: Handle, description: Handle, host: Handle);
    clCreateSampler(context: Handle, normalized: u32, addressing: u32, filter: u32);
    clCreateUserEvent(context: Handle);
    clLinkProgram(
        context: Handle, count: u32, devices: Handle, options: Handle, inputs: u32, list: Handle,
        notify: Handle, data: Handle
    );

    clCreateBuffer(context: Handle, flags: u64, size: usize, host: Handle) => |_| {
        check_room(size)?;
        // New memory must not happen to hold the result that a dropped command would have written.
        let garbage = vec![0xA5u8; if host.is_null() { size } else { 0 }];
        let (flags, host) = match host.is_null() {
            true => (flags | CL_MEM_COPY_HOST_PTR, garbage.as_ptr()),
            false => (flags, host.cast_const().cast()),
        };
        let buffer = real!(clCreateBuffer(context, flags, size, host, code) -> Handle);
        if !buffer.is_null() {
            own_state().ledger.add("clCreateBuffer", buffer).bytes = size;
        }
        Ok(buffer)
    };

    clCreateProgramWithSource(
        context: Handle, count: u32, texts: *const *const u8, lengths: *const usize
    ) => |pass| {
        if !own_state().faults.inexact_division {
            return pass();
        }
        let source = String::from_utf8_lossy(std::slice::from_raw_parts(*texts, *lengths));
        let source = crate::inexact::rewrite(&source);
        let (texts, lengths) = ([source.as_ptr()], [source.len()]);
        let (texts, lengths) = (texts.as_ptr(), lengths.as_ptr());
        let program = real!(clCreateProgramWithSource(context, 1u32, texts, lengths, code) -> Handle);
        Ok(made("clCreateProgramWithSource", program))
    };

    clCreateProgramWithBinary(
        context: Handle, count: u32, devices: Handle, sizes: Handle, binaries: Handle, codes: Handle
    ) => |pass| {
        if own_state().faults.rejects_binaries {
            return Err(CL_INVALID_BINARY);
        }
        pass().inspect(|&program| mark_as_from_binary(program))
    };

    clCreateProgramWithIL(context: Handle, module: *const u32, size: usize) => |pass| {
        if !own_state().faults.fake_spirv {
            return pass();
        }
        assert_eq!(*module, 0x0723_0203);
        let source = format!("kernel void get(global int *out) {{ *out = {size}; }}\0");
        let (texts, lengths) = ([source.as_ptr()], null::<usize>());
        let program =
            real!(clCreateProgramWithSource(context, 1u32, texts.as_ptr(), lengths, code) -> Handle);
        Ok(made("clCreateProgramWithIL", program))
    };

    clCreateKernel(program: Handle, name: *const c_char) => |pass| {
        let kernel = pass()?;
        let aborts = kernel.is_null() && own_state().faults.aborts_on_unknown_kernel;
        assert!(!aborts, "the driver was asked for {:?}", CStr::from_ptr(name));
        if !kernel.is_null() && is_too_large(kernel) {
            clReleaseKernel(kernel);
            return Err(CL_INVALID_KERNEL);
        }
        if is_from_binary(program) {
            mark_as_from_binary(kernel);
        }
        Ok(kernel)
    };
}

fn build(program: Handle, pass: impl Fn() -> i32) -> i32 {
    if !is_from_binary(program) && own_state().faults.no_compiler {
        return CL_COMPILER_NOT_AVAILABLE;
    }
    if own_state().faults.broken_compiler {
        return CL_BUILD_PROGRAM_FAILURE;
    }
    own_state().ledger.programs += 1;
    own_state().ledger.held_builds += 1;
    while own_state().faults.holds_builds {
        std::thread::sleep(Duration::from_millis(1));
    }
    own_state().ledger.held_builds -= 1;
    pass()
}

calls! {
    clBuildProgram(
        program: Handle, count: u32, devices: Handle, options: *const c_char, notify: Handle,
        data: Handle
    ) => |_| {
        let faults = own_state().faults.clone();
        let mut options = if options.is_null() { c"" } else { CStr::from_ptr(options) }.to_string_lossy();
        if (faults.old_language && options.contains("-cl-std=CL1.2"))
            || (faults.inexact_division && options.contains("-cl-fp32-correctly-rounded"))
        {
            return CL_INVALID_BUILD_OPTIONS;
        }
        if faults.rejects_null_buffers {
            options += " -cl-kernel-arg-info";
        }
        options += "\0";
        let options = options.as_ptr();
        build(program, || real!(clBuildProgram(program, count, devices, options, notify, data) -> i32))
    };
    clCompileProgram(
        program: Handle, count: u32, devices: Handle, options: Handle, headers: u32, list: Handle,
        names: Handle, notify: Handle, data: Handle
    ) => |pass| build(program, pass);
    clUnloadPlatformCompiler(platform: Handle);
    clSetUserEventStatus(event: Handle, status: i32);
    clSetKernelArg(kernel: Handle, index: u32, size: usize, value: Handle) => |pass| {
        if own_state().faults.rejects_null_buffers && is_null_buffer(kernel, index, size, value) {
            return CL_INVALID_MEM_OBJECT;
        }
        // Without a value, the size is that of local memory.
        let size = if value.is_null() { size_of::<Handle>() } else { size };
        own_state().ledger.get(kernel).map(|kernel| kernel.arguments.insert(index, size));
        pass()
    };
    clRetainMemObject(memory: Handle) => |pass| {
        let is_alive = own_state().ledger.change("clRetainMemObject", memory, true);
        if is_alive { pass() } else { CL_INVALID_MEM_OBJECT }
    };
}

/// A release that is made to fail still releases, since its caller could do nothing about it.
macro_rules! releases {
    ($($name:ident)*) => {$(
        export!($name(handle: Handle) -> i32, |pass| {
            let is_alive = own_state().ledger.change(stringify!($name), handle, false);
            let status = if is_alive { pass() } else { CL_INVALID_VALUE };
            if is_refused(stringify!($name)) { REFUSED } else { status }
        });
    )*};
}

releases!(
    clReleaseContext clReleaseCommandQueue clReleaseMemObject clReleaseSampler clReleaseProgram
    clReleaseKernel clReleaseEvent
);
