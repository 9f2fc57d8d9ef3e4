//! The functions that answer questions.

use cl3::error_codes::*;
use cl3::ext::*;

use crate::export::{Handle, REFUSED};
use crate::{Faults, TINY, own_state};

/// Exports queries. A body gives an answer of its own, a failure, or `None` for the real answer.
macro_rules! queries {
    ($($name:ident($($argument:ident: $type:ty),*) $(=> $body:expr)?;)*) => {
        calls! {$(
            $name($($argument: $type,)* room: usize, to: *mut u8, size: *mut usize) => |pass| {
                let own: Option<Result<Vec<u8>, i32>> = None $(.or_else(|| $body))?;
                match own {
                    None => pass(),
                    Some(Err(status)) => status,
                    Some(Ok(bytes)) => {
                        size.as_mut().into_iter().for_each(|size| *size = bytes.len());
                        if !to.is_null() {
                            to.copy_from(bytes.as_ptr(), room.min(bytes.len()));
                        }
                        CL_SUCCESS
                    }
                }
            };
        )*}
    };
}

fn about_device(faults: &Faults, query: u32) -> Option<Result<Vec<u8>, i32>> {
    let is_tiny = faults.tiny_limits;
    Some(Ok(match query {
        _ if faults.fail_query == Some(query as usize) => return Some(Err(CL_INVALID_VALUE)),
        CL_DEVICE_VENDOR_ID if faults.odd_answers => b"?\0".into(),
        CL_DRIVER_VERSION if faults.odd_answers => b"99.0\0".into(),
        CL_DEVICE_VERSION if faults.fake_spirv => b"OpenCL 2.1 faulty\0".into(),
        CL_DEVICE_IL_VERSION if faults.fake_spirv => b"SPIR-V_1.0\0".into(),
        CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE if faults.no_compiler => {
            vec![0; 4]
        }
        CL_DEVICE_NAME if faults.fpga_emulator => b"Intel(R) FPGA Emulation Device\0".into(),
        CL_DEVICE_NAME if faults.rusticl_radeon => b"AMD Radeon RX 6800 (navi21)\0".into(),
        CL_DEVICE_TYPE if faults.fpga_emulator => CL_DEVICE_TYPE_ACCELERATOR.to_ne_bytes().into(),
        CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV if faults.headless_nvidia => vec![0; 4],
        CL_DEVICE_OPENCL_C_VERSION if faults.old_language => b"OpenCL C 1.1 \0".into(),
        CL_DEVICE_PROFILE if faults.embedded => b"EMBEDDED_PROFILE\0".into(),
        CL_DEVICE_ENDIAN_LITTLE if faults.big_endian => vec![0; 4],
        CL_DEVICE_EXTENSIONS if faults.partial_f64 => b"cl_amd_fp64\0".into(),
        CL_DEVICE_SINGLE_FP_CONFIG if faults.inexact_division => {
            let fma = if faults.no_fma { 0 } else { CL_FP_FMA };
            (CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | fma).to_ne_bytes().into()
        }
        CL_DEVICE_MAX_COMPUTE_UNITS if faults.gpu => 1u32.to_ne_bytes().into(),
        CL_DEVICE_TYPE if is_tiny || faults.gpu => CL_DEVICE_TYPE_GPU.to_ne_bytes().into(),
        CL_DEVICE_HOST_UNIFIED_MEMORY if is_tiny => vec![0; 4],
        CL_DEVICE_MAX_WORK_GROUP_SIZE if is_tiny => TINY.group.to_ne_bytes().into(),
        CL_DEVICE_MAX_WORK_ITEM_SIZES if is_tiny => TINY.group.to_ne_bytes().repeat(3),
        CL_DEVICE_LOCAL_MEM_SIZE if let Some(bytes) = faults.local_memory => {
            (bytes as u64).to_ne_bytes().into()
        }
        CL_DEVICE_LOCAL_MEM_SIZE if is_tiny => TINY.local_memory.to_ne_bytes().into(),
        CL_DEVICE_MAX_PARAMETER_SIZE if is_tiny => TINY.parameter_bytes.to_ne_bytes().into(),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE if is_tiny => (TINY.allocation as u64).to_ne_bytes().into(),
        CL_DEVICE_GLOBAL_MEM_SIZE if is_tiny => (TINY.memory as u64).to_ne_bytes().into(),
        _ => return None,
    }))
}

fn platform_name(faults: &Faults) -> Option<&'static str> {
    let names = [
        (faults.unknown_platform, "Faulty\0"),
        (faults.headless_nvidia, "NVIDIA CUDA\0"),
        (faults.rusticl_radeon, "rusticl\0"),
        (faults.fpga_emulator, "Intel(R) FPGA Emulation Platform for OpenCL(TM)\0"),
    ];
    names.into_iter().find_map(|(is_asked_for, name)| is_asked_for.then_some(name))
}

queries! {
    clGetPlatformInfo(platform: Handle, query: u32) => {
        let name = platform_name(&own_state().faults).filter(|_| query == CL_PLATFORM_NAME);
        name.map(|name| Ok(name.into()))
    };
    clGetProgramInfo(program: Handle, query: u32) => {
        own_state().ledger.binaries += usize::from(query == CL_PROGRAM_BINARY_SIZES);
        None
    };
    clGetContextInfo(context: Handle, query: u32);
    clGetCommandQueueInfo(queue: Handle, query: u32);
    clGetMemObjectInfo(memory: Handle, query: u32);
    clGetImageInfo(image: Handle, query: u32);
    clGetSamplerInfo(sampler: Handle, query: u32);
    clGetProgramBuildInfo(program: Handle, device: Handle, query: u32);
    clGetKernelInfo(kernel: Handle, query: u32);
    clGetEventProfilingInfo(event: Handle, query: u32);
    clGetDeviceInfo(device: Handle, query: u32) => about_device(&own_state().faults, query);

    clGetKernelWorkGroupInfo(kernel: Handle, device: Handle, query: u32) => {
        let is_tiny = own_state().faults.tiny_limits && query == CL_KERNEL_WORK_GROUP_SIZE;
        is_tiny.then(|| Ok(TINY.kernel_group.to_ne_bytes().into()))
    };

    clGetKernelArgInfo(kernel: Handle, index: u32, query: u32) => {
        let state = &mut *own_state();
        let is_bare = state.faults.bare_binaries && state.ledger.get(kernel)?.is_from_binary;
        is_bare.then_some(Err(CL_KERNEL_ARG_INFO_NOT_AVAILABLE))
    };

    clGetEventInfo(event: Handle, query: u32) => {
        let (_, _, has_failed) = own_state().ledger.get(event)?.command;
        let shows = has_failed && query == CL_EVENT_COMMAND_EXECUTION_STATUS;
        shows.then(|| Ok(REFUSED.to_ne_bytes().into()))
    };
}

calls! {
    clGetPlatformIDs(room: u32, list: Handle, count: Handle);
    clGetDeviceIDs(platform: Handle, kind: u64, room: u32, list: Handle, count: Handle);

    clGetSupportedImageFormats(
        context: Handle, flags: u64, kind: u32, room: u32, list: Handle, count: *mut u32
    ) => |pass| {
        if !own_state().faults.no_image_formats {
            return pass();
        }
        count.as_mut().into_iter().for_each(|count| *count = 0);
        if room == 0 && !list.is_null() { CL_INVALID_VALUE } else { CL_SUCCESS }
    };
}
