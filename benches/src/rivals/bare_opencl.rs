//! The OpenCL yardstick: a prebuilt kernel on fixed buffers, enqueued with no event. No library can
//! launch for less.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use anyhow::{Context, Result, anyhow};
use cl3::error_codes::{DLOPEN_FUNCTION_NOT_AVAILABLE, error_text};
use cl3::{command_queue, context, device, kernel, memory, platform, program};

use super::Address;
use crate::data::generate;
use crate::expected::{Author, Expected};
use crate::inputs::Inputs;
use crate::job::Job;
use crate::workload::Case;
use crate::workloads::latency::TINY;

const LARGEST_GROUP: usize = 256;
const SOURCE: &str = "
kernel void tiny_add(global const float *s, global float *out) {
    size_t i = get_global_id(0);
    out[i] = s[i] + s[i];
}

kernel void tiny_sum(global const float *s, global float *out) {
    local float sums[LARGEST_GROUP];
    uint id = get_local_id(0), size = get_local_size(0);
    float sum = 0.0f;
    for (uint i = id; i < TINY; i += size) sum += s[i];
    sums[id] = sum;
    for (uint step = size / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < step) sums[id] += sums[id + step];
    }
    if (id == 0) out[0] = sums[0];
}
";

pub fn job(name: &str, _: &Case, inputs: &mut Inputs) -> Result<Option<Box<dyn Job>>> {
    let (kernel, reads_sum) = match name {
        "tiny_add" => (c"tiny_add", false),
        "tiny_sum_get" => (c"tiny_sum", true),
        _ => return Ok(None),
    };
    let device = find(&Address::of(inputs.device()))?;
    Ok(Some(Box::new(Launch::new(device, kernel, reads_sum)?)))
}

fn named<T>(call: &str, result: Result<T, i32>) -> Result<T> {
    result.map_err(|code| anyhow!("{call} gave {}", error_text(code)))
}

/// The outcome of a call made straight through the loader, which has none if it lacks the function.
fn status(call: &str, code: Option<i32>) -> Result<()> {
    match code.unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
        0 => Ok(()),
        code => named(call, Err(code)),
    }
}

fn find(address: &Address) -> Result<*mut c_void> {
    let is = |info: Result<_, i32>, name: &str| {
        info.is_ok_and(|info: cl3::info_type::InfoType| String::from(info).trim() == name)
    };
    named("clGetPlatformIDs", platform::get_platform_ids())?
        .into_iter()
        .filter(|&id| {
            is(platform::get_platform_info(id, platform::CL_PLATFORM_NAME), &address.platform)
        })
        .flat_map(|id| device::get_device_ids(id, device::CL_DEVICE_TYPE_ALL).unwrap_or_default())
        .filter(|&id| is(device::get_device_info(id, device::CL_DEVICE_NAME), &address.name))
        .nth(address.twin)
        .with_context(|| format!("{} lists no device {}", address.platform, address.name))
}

type Release = unsafe fn(*mut c_void) -> Result<(), i32>;

/// One reference to an OpenCL object.
struct Handle(*mut c_void, Release);

impl Handle {
    fn new(call: &str, created: Result<*mut c_void, i32>, release: Release) -> Result<Self> {
        Ok(Self(named(call, created)?, release))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the handle owns its reference, and was made with the release for its kind.
        // A failure only leaks the object.
        let _ = unsafe { (self.1)(self.0) };
    }
}

/// Fields drop in order, so each object goes before those that it was made from.
struct Launch {
    api: &'static cl3::OpenClRuntime,
    items: usize,
    group: usize,
    /// Whether each call ends with a blocking read of the first element into `sum`.
    reads_sum: bool,
    sum: [f32; 1],
    queue: Handle,
    kernel: Handle,
    output: Handle,
    _input: Handle,
    _program: Handle,
    _context: Handle,
}

impl Launch {
    fn new(device: *mut c_void, name: &CStr, reads_sum: bool) -> Result<Self> {
        let api = cl3::load_library().as_ref().map_err(|error| anyhow!("{error}"))?;
        let created = context::create_context(&[device], null(), None, null_mut());
        let context = Handle::new("clCreateContext", created, context::release_context)?;
        // SAFETY: the context was made for this device.
        let created = unsafe { command_queue::create_command_queue(context.0, device, 0) };
        let queue =
            Handle::new("clCreateCommandQueue", created, command_queue::release_command_queue)?;

        let source =
            format!("#define TINY {TINY}\n#define LARGEST_GROUP {LARGEST_GROUP}\n{SOURCE}");
        let created = program::create_program_with_source(context.0, &[&source]);
        let program = Handle::new("clCreateProgramWithSource", created, program::release_program)?;
        named(
            "clBuildProgram",
            program::build_program(program.0, &[device], c"", None, null_mut()),
        )?;
        let created = kernel::create_kernel(program.0, name);
        let kernel = Handle::new("clCreateKernel", created, kernel::release_kernel)?;
        let limit =
            kernel::get_kernel_work_group_info(kernel.0, device, kernel::CL_KERNEL_WORK_GROUP_SIZE);
        let limit = usize::from(named("clGetKernelWorkGroupInfo", limit)?);
        // The tree in `tiny_sum` needs a power of two.
        let group = 1 << limit.clamp(1, LARGEST_GROUP).ilog2();

        let argument = |index, mut data: Vec<f32>| -> Result<Handle> {
            let flags = memory::CL_MEM_READ_WRITE | memory::CL_MEM_COPY_HOST_PTR;
            let bytes = size_of_val(data.as_slice());
            // SAFETY: `data` holds `bytes` bytes, which are copied before the call returns.
            let created =
                unsafe { memory::create_buffer(context.0, flags, bytes, data.as_mut_ptr().cast()) };
            let buffer = Handle::new("clCreateBuffer", created, memory::release_mem_object)?;
            let value = (&raw const buffer.0).cast();
            // SAFETY: both parameters of both kernels are buffers, and `value` points to one.
            let set =
                unsafe { kernel::set_kernel_arg(kernel.0, index, size_of::<*mut c_void>(), value) };
            named("clSetKernelArg", set)?;
            Ok(buffer)
        };
        let input = argument(0, generate(0, TINY))?;
        let output = argument(1, vec![0.0; TINY])?;
        Ok(Self {
            api,
            items: if reads_sum { group } else { TINY },
            group,
            reads_sum,
            sum: [f32::NAN],
            queue,
            kernel,
            output,
            _input: input,
            _program: program,
            _context: context,
        })
    }

    fn read<const N: usize>(&self) -> Result<[f32; N]> {
        let mut values = [0.0; N];
        let (bytes, target) = (size_of_val(&values), values.as_mut_ptr().cast());
        let (queue, output, blocking) = (self.queue.0, self.output.0, cl3::types::CL_BLOCKING);
        let code = self.api.clEnqueueReadBuffer(
            queue,
            output,
            blocking,
            0,
            bytes,
            target,
            0,
            null(),
            null_mut(),
        );
        status("clEnqueueReadBuffer", code)?;
        Ok(values)
    }
}

impl Job for Launch {
    fn call(&mut self) -> Result<()> {
        // cl3's own wrappers always ask for an event.
        let (queue, kernel) = (self.queue.0, self.kernel.0);
        let code = self.api.clEnqueueNDRangeKernel(
            queue,
            kernel,
            1,
            null(),
            &self.items,
            &self.group,
            0,
            null(),
            null_mut(),
        );
        status("clEnqueueNDRangeKernel", code)?;
        if self.reads_sum {
            self.sum = self.read()?;
        }
        Ok(())
    }

    fn synchronize(&mut self) -> Result<()> {
        named("clFinish", command_queue::finish(self.queue.0))
    }

    fn check(&self, expected: &Expected, author: Author) -> Result<()> {
        if self.reads_sum {
            expected.check(author, &[], &self.sum)
        } else {
            expected.check(author, &[TINY], &self.read::<TINY>()?)
        }
    }
}
