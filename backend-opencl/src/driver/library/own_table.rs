//! OpenCL's functions and the names of its errors, for the systems that `opencl3` cannot serve.
//!
//! It does not compile for Android, since `dlopen2` 0.9.0 does not. On 32-bit Windows it calls
//! through pointers whose convention is not OpenCL's `stdcall`.

use std::ffi::{c_char, c_void};

use crate::driver::codes::*;

type Handle = *mut c_void;
type Handles = *const Handle;
type Sizes = *const usize;
type Text = *const c_char;
type Code = *mut i32;
/// A callback, of which none is ever given.
type Notify = Option<extern "system" fn()>;

/// Declares the table. A query also takes the room, the place and the size of its answer, and a
/// command its wait list and the place of its event.
macro_rules! functions {
    (
        queries { $($query:ident($($q:ident: $qt:ty),*);)* }
        commands { $($command:ident($($c:ident: $ct:ty),*);)* }
        $($rest:tt)*
    ) => {
        functions! {
            $($query($($q: $qt,)* query: u32, room: usize, to: Handle, size: *mut usize) -> i32;)*
            $($command(queue: Handle, $($c: $ct,)* count: u32, after: Handles, event: *mut Handle) -> i32;)*
            $($rest)*
        }
    };
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        /// The functions that the library has. `system` is `stdcall` on 32-bit Windows, as OpenCL's
        /// convention is there, and C's everywhere else.
        #[allow(non_snake_case, reason = "the names are OpenCL's")]
        pub struct Library {
            $($name: Option<unsafe extern "system" fn($($type),*) -> $result>,)*
            _loaded: libloading::Library,
        }

        #[allow(non_snake_case, clippy::too_many_arguments, reason = "they are OpenCL's")]
        impl Library {
            pub(super) unsafe fn load(name: &str) -> Result<Library, libloading::Error> {
                // SAFETY: the caller vouches for the library, and the types are the specification's.
                unsafe {
                    let loaded = libloading::Library::new(name)?;
                    Ok(Library {
                        $($name: loaded.get(stringify!($name).as_bytes()).ok().map(|found| *found),)*
                        _loaded: loaded,
                    })
                }
            }

            $(
                /// `None` if the library lacks the function.
                pub(crate) fn $name(&self, $($argument: $type),*) -> Option<$result> {
                    // SAFETY: the only caller is `driver`, which owns the handles that it
                    // passes, and is `unsafe` wherever a pointer must outlive the call.
                    self.$name.map(|function| unsafe { function($($argument),*) })
                }
            )*
        }
    };
}

functions! {
    queries {
        clGetPlatformInfo(platform: Handle);
        clGetDeviceInfo(device: Handle);
        clGetContextInfo(context: Handle);
        clGetCommandQueueInfo(queue: Handle);
        clGetMemObjectInfo(memory: Handle);
        clGetImageInfo(image: Handle);
        clGetSamplerInfo(sampler: Handle);
        clGetProgramInfo(program: Handle);
        clGetProgramBuildInfo(program: Handle, device: Handle);
        clGetKernelInfo(kernel: Handle);
        clGetKernelArgInfo(kernel: Handle, index: u32);
        clGetKernelWorkGroupInfo(kernel: Handle, device: Handle);
        clGetEventInfo(event: Handle);
        clGetEventProfilingInfo(event: Handle);
    }
    commands {
        clEnqueueMarkerWithWaitList();
        clEnqueueBarrierWithWaitList();
        clEnqueueNDRangeKernel(kernel: Handle, rank: u32, offset: Sizes, global: Sizes, local: Sizes);
        clEnqueueMigrateMemObjects(buffers: u32, list: Handles, flags: u64);
        clEnqueueUnmapMemObject(memory: Handle, start: Handle);
        clEnqueueReadBuffer(from: Handle, blocks: u32, at: usize, size: usize, to: Handle);
        clEnqueueWriteBuffer(to: Handle, blocks: u32, at: usize, size: usize, from: *const c_void);
        clEnqueueCopyBuffer(from: Handle, to: Handle, source: usize, target: usize, size: usize);
        clEnqueueCopyBufferToImage(from: Handle, to: Handle, at: usize, origin: Sizes, size: Sizes);
        clEnqueueCopyImageToBuffer(from: Handle, to: Handle, origin: Sizes, size: Sizes, at: usize);
    }
    clEnqueueMapBuffer(
        queue: Handle, buffer: Handle, blocks: u32, flags: u64, at: usize, size: usize, count: u32,
        after: Handles, event: *mut Handle, code: Code
    ) -> Handle;
    clFlush(queue: Handle) -> i32;
    clFinish(queue: Handle) -> i32;
    clWaitForEvents(count: u32, events: Handles) -> i32;
    clSetUserEventStatus(event: Handle, status: i32) -> i32;
    clSetKernelArg(kernel: Handle, index: u32, size: usize, value: *const c_void) -> i32;

    clGetPlatformIDs(room: u32, list: *mut Handle, count: *mut u32) -> i32;
    clGetDeviceIDs(platform: Handle, kind: u64, room: u32, list: *mut Handle, count: *mut u32) -> i32;
    clGetExtensionFunctionAddressForPlatform(platform: Handle, name: Text) -> Handle;
    clGetSupportedImageFormats(
        context: Handle, flags: u64, kind: u32, room: u32, list: Handle, count: *mut u32
    ) -> i32;
    clGetKernelSubGroupInfo(
        kernel: Handle, device: Handle, query: u32, input_size: usize, input: *const c_void,
        room: usize, to: Handle, size: *mut usize
    ) -> i32;

    clCreateContext(
        properties: *const isize, count: u32, devices: Handles, notify: Notify, data: Handle,
        code: Code
    ) -> Handle;
    clCreateCommandQueue(context: Handle, device: Handle, properties: u64, code: Code) -> Handle;
    clCreateBuffer(context: Handle, flags: u64, size: usize, host: Handle, code: Code) -> Handle;
    clCreateSubBuffer(buffer: Handle, flags: u64, kind: u32, region: *const c_void, code: Code) -> Handle;
    clCreateImage(
        context: Handle, flags: u64, format: *const c_void, description: *const cl_image_desc,
        host: Handle, code: Code
    ) -> Handle;
    clCreateSampler(context: Handle, normalized: u32, addressing: u32, filter: u32, code: Code) -> Handle;
    clCreateUserEvent(context: Handle, code: Code) -> Handle;
    clCreateKernel(program: Handle, name: Text, code: Code) -> Handle;

    clCreateProgramWithSource(
        context: Handle, count: u32, texts: *const Text, lengths: Sizes, code: Code
    ) -> Handle;
    clCreateProgramWithBinary(
        context: Handle, count: u32, devices: Handles, sizes: Sizes, binaries: *const *const u8,
        codes: Code, code: Code
    ) -> Handle;
    clCreateProgramWithIL(context: Handle, module: *const c_void, size: usize, code: Code) -> Handle;
    clBuildProgram(
        program: Handle, count: u32, devices: Handles, options: Text, notify: Notify, data: Handle
    ) -> i32;
    clCompileProgram(
        program: Handle, count: u32, devices: Handles, options: Text, headers: u32, list: Handles,
        names: *const Text, notify: Notify, data: Handle
    ) -> i32;
    clLinkProgram(
        context: Handle, count: u32, devices: Handles, options: Text, inputs: u32, list: Handles,
        notify: Notify, data: Handle, code: Code
    ) -> Handle;
    clUnloadPlatformCompiler(platform: Handle) -> i32;

    clRetainMemObject(memory: Handle) -> i32;
    clReleaseContext(context: Handle) -> i32;
    clReleaseCommandQueue(queue: Handle) -> i32;
    clReleaseMemObject(memory: Handle) -> i32;
    clReleaseSampler(sampler: Handle) -> i32;
    clReleaseProgram(program: Handle) -> i32;
    clReleaseKernel(kernel: Handle) -> i32;
    clReleaseEvent(event: Handle) -> i32;
}

/// The name of any code that the calls in use can give.
pub fn error_text(code: i32) -> &'static str {
    macro_rules! names {
        ($($name:ident)*) => { [$(($name, stringify!($name))),*] };
    }
    let names = names!(
        CL_SUCCESS CL_DEVICE_NOT_FOUND CL_DEVICE_NOT_AVAILABLE CL_COMPILER_NOT_AVAILABLE
        CL_MEM_OBJECT_ALLOCATION_FAILURE CL_OUT_OF_RESOURCES CL_OUT_OF_HOST_MEMORY
        CL_PROFILING_INFO_NOT_AVAILABLE CL_MEM_COPY_OVERLAP CL_IMAGE_FORMAT_MISMATCH
        CL_IMAGE_FORMAT_NOT_SUPPORTED CL_BUILD_PROGRAM_FAILURE CL_MAP_FAILURE
        CL_MISALIGNED_SUB_BUFFER_OFFSET CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        CL_COMPILE_PROGRAM_FAILURE CL_LINKER_NOT_AVAILABLE CL_LINK_PROGRAM_FAILURE
        CL_DEVICE_PARTITION_FAILED CL_KERNEL_ARG_INFO_NOT_AVAILABLE CL_INVALID_VALUE
        CL_INVALID_DEVICE_TYPE CL_INVALID_PLATFORM CL_INVALID_DEVICE CL_INVALID_CONTEXT
        CL_INVALID_QUEUE_PROPERTIES CL_INVALID_COMMAND_QUEUE CL_INVALID_HOST_PTR
        CL_INVALID_MEM_OBJECT CL_INVALID_IMAGE_FORMAT_DESCRIPTOR CL_INVALID_IMAGE_SIZE
        CL_INVALID_SAMPLER CL_INVALID_BINARY CL_INVALID_BUILD_OPTIONS CL_INVALID_PROGRAM
        CL_INVALID_PROGRAM_EXECUTABLE CL_INVALID_KERNEL_NAME CL_INVALID_KERNEL_DEFINITION
        CL_INVALID_KERNEL CL_INVALID_ARG_INDEX CL_INVALID_ARG_VALUE CL_INVALID_ARG_SIZE
        CL_INVALID_KERNEL_ARGS CL_INVALID_WORK_DIMENSION CL_INVALID_WORK_GROUP_SIZE
        CL_INVALID_WORK_ITEM_SIZE CL_INVALID_GLOBAL_OFFSET CL_INVALID_EVENT_WAIT_LIST
        CL_INVALID_EVENT CL_INVALID_OPERATION CL_INVALID_GL_OBJECT CL_INVALID_BUFFER_SIZE
        CL_INVALID_MIP_LEVEL CL_INVALID_GLOBAL_WORK_SIZE CL_INVALID_PROPERTY
        CL_INVALID_IMAGE_DESCRIPTOR CL_INVALID_COMPILER_OPTIONS CL_INVALID_LINKER_OPTIONS
        CL_INVALID_DEVICE_PARTITION_COUNT CL_INVALID_PIPE_SIZE CL_INVALID_DEVICE_QUEUE
        CL_INVALID_SPEC_ID CL_MAX_SIZE_RESTRICTION_EXCEEDED CL_PLATFORM_NOT_FOUND_KHR
        CL_CONTEXT_TERMINATED_KHR CL_COMMAND_TERMINATED_ITSELF_WITH_FAILURE_ARM CL_CANCELLED_IMG
        CL_PAGE_FAULT_IMG CL_SAFETY_FAULT_IMG CL_GENERAL_FAULT_IMG CL_ECC_UNRECOVERED_IMG
        DLOPEN_FUNCTION_NOT_AVAILABLE
    );
    names.iter().find(|known| known.0 == code).map_or("UNKNOWN_ERROR", |known| known.1)
}
