//! Loads the system's OpenCL library, and declares the functions of it that are used.

use std::ffi::{c_char, c_void};
use std::sync::LazyLock;

use opencl_sys::cl_image_desc;

/// The names of the system's library, in the order that they are tried.
const NAMES: &[&str] = if cfg!(windows) {
    &["OpenCL.dll"]
} else if cfg!(target_os = "macos") {
    &["/System/Library/Frameworks/OpenCL.framework/OpenCL"]
} else if cfg!(target_os = "android") {
    &["libOpenCL.so"]
} else {
    // Some vendors' libraries for boards have no version, as on Android.
    &["libOpenCL.so.1", "libOpenCL.so"]
};

/// The first library that loads, of those in `OPENCL_DYLIB_PATH` and then the system's. Otherwise
/// it gives the reason for each.
pub fn library() -> Result<&'static Library, &'static str> {
    static LIBRARY: LazyLock<Result<Library, String>> = LazyLock::new(|| {
        let chosen = std::env::var("OPENCL_DYLIB_PATH").unwrap_or_default();
        let mut reasons = Vec::new();
        for name in chosen.split(';').filter(|name| !name.is_empty()).chain(NAMES.iter().copied()) {
            // SAFETY: a library of this name is OpenCL's.
            match unsafe { Library::open(name) } {
                Ok(library) => return Ok(library),
                Err(error) => reasons.push(error.to_string()),
            }
        }
        Err(reasons.join("; "))
    });
    LIBRARY.as_ref().map_err(String::as_str)
}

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
            unsafe fn open(name: &str) -> Result<Library, libloading::Error> {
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
                    // SAFETY: the only callers are `api` and `raw`, which own the handles that they
                    // pass, and are `unsafe` wherever a pointer must outlive the call.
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
