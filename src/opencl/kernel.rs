//! A kernel of a user's program, and its launch.

use std::fmt;
use std::sync::Mutex;

use clarray_core::device::lock;
use clarray_core::engine::external::{Region, count_launch};
use clarray_core::error::invalid;
use clarray_opencl::driver::codes::*;
use clarray_opencl::driver::{self, Outcome, Signature, number, numbers, with_event};

use super::arguments::private::Given;
use super::context::limit;
use super::launch::GroupLimits;
use super::{Context, Event, KernelArgs, Launch, Program, Queue, Sampler, check};
use crate::{Error, Result};

/// A function that can be launched, from [`Program::kernel`]. Threads can share one.
pub struct Kernel {
    pub(super) program: Program,
    name: String,
    parameters: Vec<Parameter>,
    groups: GroupLimits,
    /// The bytes of local memory that it declares for itself.
    local_bytes: usize,
    /// Locked from the first argument to the launch.
    pub(super) handle: Mutex<driver::Kernel>,
}

/// One parameter of a [`Kernel`], which [`Inspect`](super::Inspect) tells about.
///
/// It prints as it was declared, if the driver says. Some do not for a program from a binary.
#[derive(Clone)]
pub struct Parameter {
    pub(super) context: Context,
    pub(super) declared: Option<driver::Parameter>,
    index: usize,
}

/// An argument that is ready for the driver.
enum Bound<'a> {
    /// The number of its region.
    Memory(usize),
    Bytes(Vec<u8>),
    Local(usize),
    Sampler(&'a Sampler),
}

impl Program {
    /// The kernel of this name. If there is none, the error lists those that there are.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        Kernel::new(self, self.built.signature(name)?)
    }
}

impl Kernel {
    fn new(program: &Program, signature: &Signature) -> Result<Kernel> {
        let context = &program.context;
        let (device, id) = (&context.opened.device, context.opened.device.id);
        let handle = context.named(program.built.program.kernel(&signature.name))?;
        let parameter = |index| {
            let declared = signature.parameters.as_ref().and_then(|all| all.get(index)).cloned();
            Parameter { context: context.clone(), declared, index }
        };
        let sizes = |answer: Outcome<Vec<u8>>| {
            let sizes = answer.ok().and_then(|bytes| numbers(&bytes, size_of::<usize>()));
            Vec::from_iter(sizes.into_iter().flatten().map(|size| size as usize))
        };
        let required = sizes(handle.ask(id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE));
        let groups = GroupLimits {
            items: limit(handle.ask(id, CL_KERNEL_WORK_GROUP_SIZE)),
            sides: sizes(device.ask(CL_DEVICE_MAX_WORK_ITEM_SIZES)),
            required: required.try_into().ok().filter(|sides: &[usize; 3]| !sides.contains(&0)),
            may_be_ragged: match device.version().0 {
                ..=2 => device.version().0 == 2,
                _ => device
                    .ask(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT)
                    .is_ok_and(|has| number(&has) == Some(1)),
            },
        };
        Ok(Kernel {
            program: program.clone(),
            name: signature.written_name().into(),
            parameters: (0..context.named(handle.arity(id))?).map(parameter).collect(),
            groups,
            local_bytes: handle.ask(id, CL_KERNEL_LOCAL_MEM_SIZE).map_or(0, |n| limit(Ok(n))),
            handle: Mutex::new(handle),
        })
    }

    /// The name of the function.
    #[doc(alias = "function_name")]
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its parameters, in order.
    #[doc(alias = "num_args", alias = "get_arg_info")]
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// Queues the kernel, on a global size or a [`Launch`], with a tuple of
    /// [arguments](super::KernelArg).
    ///
    /// An array that is passed as `&mut` is first copied if anything else can see its memory, so
    /// no other array changes. Arrays must be contiguous, and may start anywhere. The number of
    /// arguments is always checked, and their kinds and types as far as the driver describes the
    /// [parameters](Self::parameters). After a failed check nothing has changed.
    ///
    /// ```
    /// # use clarray::opencl::{Launch, Local, Program};
    /// # use clarray::prelude::*;
    /// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
    /// let source = "kernel void flip(global const int *from, global int *to, local int *tile) {
    ///     tile[get_local_size(0) - 1 - get_local_id(0)] = from[get_global_id(0)];
    ///     barrier(CLK_LOCAL_MEM_FENCE);
    ///     to[get_global_id(0)] = tile[get_local_id(0)];
    /// }";
    /// let flip = Program::from_source(&device, source)?.kernel("flip")?;
    /// let from = Array::from_slice(&device, &[1, 2, 3, 4])?;
    /// let mut to = from.clone();
    /// // SAFETY: both arrays have an element for each work-item, as the tile has within a group.
    /// unsafe { flip.launch(Launch::new(4).local(2), (&from, &mut to, Local::new::<i32>(2))) }?;
    /// assert_eq!(to.to_vec()?, [2, 1, 4, 3]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    ///
    /// # Safety
    /// - The kernel must have no undefined behaviour with these sizes and arguments. Above all,
    ///   it must stay within each array.
    /// - It must write only what is passed as `&mut`. A pointer without `const` still takes a
    ///   shared array, since many kernels leave the word out, so this is not checked.
    /// - It must store only 0 or 1 in a `bool`.
    /// - Each argument must have its parameter's kind and layout. That cannot be checked for a
    ///   struct or a `typedef`, or where the driver describes nothing.
    #[doc(alias = "enqueue_nd_range_kernel", alias = "__call__")]
    #[track_caller]
    pub unsafe fn launch(
        &self,
        launch: impl Into<Launch>,
        mut arguments: impl KernelArgs,
    ) -> Result<Event> {
        // SAFETY: passed on to the caller.
        unsafe { self.run(&launch.into(), arguments.list()) }
    }

    /// # Safety
    /// As for [`Self::launch`].
    unsafe fn run(&self, launch: &Launch, arguments: Vec<Given<'_>>) -> Result<Event> {
        let context = &self.program.context;
        let queue = launch.queue.clone().unwrap_or_else(|| Queue::own(context));
        context.check("launch", "the queue", queue.device())?;
        let grid = launch.grid(&self.groups).map_err(|reason| self.refuse(reason))?;
        self.check(&arguments)?;
        if grid.global.contains(&0) {
            return queue.wait_for(&launch.after);
        }

        let (mut regions, mut bound) = (Vec::new(), Vec::new());
        for argument in arguments {
            bound.push(match argument {
                Given::Array(access) | Given::Image { pixels: access, .. } => {
                    regions.push(access.resolve("launch")?);
                    Bound::Memory(regions.len() - 1)
                }
                Given::Value { bytes, .. } => Bound::Bytes(bytes),
                // No driver takes a size of 0.
                Given::Local(local) => Bound::Local(local.bytes.max(1)),
                Given::Sampler(sampler) => Bound::Sampler(sampler),
            });
        }
        let bytes = regions.iter().map(Region::bytes).sum();
        let about = || (self.name.clone(), &*self.program.source, bytes);
        let start = || {
            queue.submit_placed(regions, &launch.after, |queue, memory, after| {
                let mut handle = lock(&self.handle);
                for (index, argument) in bound.iter().enumerate() {
                    let argument = match argument {
                        Bound::Memory(region) => driver::Argument::Memory(memory[*region]),
                        Bound::Bytes(bytes) => driver::Argument::Bytes(bytes),
                        Bound::Local(bytes) => driver::Argument::Local(*bytes),
                        Bound::Sampler(sampler) => driver::Argument::Sampler(&sampler.handle),
                    };
                    // SAFETY: the caller vouches that each parameter takes its kind of argument.
                    let set = unsafe { handle.set(index, argument) };
                    context.named(set).map_err(|error| self.refuse_argument(index, error))?;
                }
                // SAFETY: passed on to the caller.
                context.named(with_event(|until| unsafe {
                    queue.launch(&handle, &grid, after, until)
                }))
            })
        };
        // The arrays will report a failure.
        count_launch(&context.device, true, about, start, |event| drop(event.wait()))
    }

    fn check(&self, arguments: &[Given<'_>]) -> Result<()> {
        let (context, wanted, given) = (&self.program.context, &self.parameters, arguments.len());
        if given != wanted.len() {
            let list: Vec<_> = wanted.iter().map(Parameter::to_string).collect();
            let (count, list) = (list.len(), list.join(", "));
            let noun = if count == 1 { "argument" } else { "arguments" };
            return Err(self.refuse(format!("it takes {count} {noun} ({list}), not {given}")));
        }
        let (mut local, mut passed) = (self.local_bytes, 0);
        for (index, argument) in arguments.iter().enumerate() {
            if let Some(reason) = wanted[index].objection(argument)? {
                return Err(self.refuse_argument(index, reason));
            }
            if let Given::Local(memory) = argument {
                local = local.saturating_add(memory.bytes);
            }
            passed += match argument {
                Given::Value { bytes, .. } => bytes.len(),
                _ => size_of::<usize>(),
            };
        }
        let needs = [
            ("local memory", local, context.opened.device.info.local_memory),
            ("arguments", passed, context.device.info().max_parameter_bytes),
        ];
        needs.iter().find(|(_, bytes, limit)| bytes > limit).map_or(
            Ok(()),
            |(what, bytes, limit)| {
                Err(self.refuse(format!("it needs {bytes} bytes of {what}, and may have {limit}")))
            },
        )
    }

    fn refuse(&self, reason: String) -> Error {
        invalid("launch", format!("kernel `{}`: {reason}", self.name))
    }

    fn refuse_argument(&self, index: usize, reason: impl fmt::Display) -> Error {
        let declared = self.parameters[index].declared.as_ref();
        let declared = declared.map_or(String::new(), |declared| format!(" (`{declared}`)"));
        self.refuse(format!("parameter {index}{declared}: {reason}"))
    }
}

impl Parameter {
    /// Why it cannot take an argument. The error is one that the argument holds itself.
    fn objection(&self, argument: &Given<'_>) -> Result<Option<String>> {
        let (context, declared) = (&self.context, self.declared.as_ref());
        let unusable = match argument {
            Given::Array(array) => {
                let bytes = array.count().saturating_mul(array.dtype().size());
                let too_large = declared
                    .filter(|declared| declared.space == CL_KERNEL_ARG_ADDRESS_CONSTANT)
                    .map(|_| context.limit(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE))
                    .filter(|&limit| bytes > limit)
                    .map(|limit| format!("constant memory holds {limit} bytes, not {bytes}"));
                context.stranger("the array", array.device()?).or(array.gaps()).or(too_large)
            }
            Given::Image { pixels, is_writable: false, .. } if pixels.is_written() => {
                Some("kernels on this device can only read an image of that format".into())
            }
            Given::Image { pixels, .. } => context.stranger("the image", pixels.device()?),
            Given::Sampler(sampler) => context.stranger("the sampler", &sampler.context.device),
            Given::Value { .. } | Given::Local(_) => None,
        };
        Ok(declared.and_then(|declared| check::mismatch(declared, argument)).or(unusable))
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.declared {
            Some(declared) => declared.fmt(f),
            None => write!(f, "parameter {}", self.index),
        }
    }
}

impl fmt::Debug for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut f = f.debug_struct("Kernel");
        f.field("name", &self.name).field("parameters", &self.parameters).finish()
    }
}
