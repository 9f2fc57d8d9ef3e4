//! What core asks of a backend: memory, transfers, and programs compiled from verified IR.
//!
//! A backend has one queue, which runs commands in the order they were given, whatever thread
//! gave them. Input is validated above these traits, so a backend trusts what it is passed.

mod copies;
mod info;

use std::any::Any;
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::Arc;

pub use copies::{Copies, Place};
pub use info::{DeviceInfo, DeviceKind};

use crate::dtype::{Literal, Prim};
use crate::error::{Error, Result, invalid, unsupported};
use crate::few::Few;
use crate::geometry::{Geometry, LayoutClass};
use crate::ir::{Fault, Verified};

/// One device.
pub trait Backend: Any + Send + Sync {
    /// Describes the device, without opening it.
    fn info(&self) -> &DeviceInfo;

    /// Allocates `bytes` of uninitialised memory, aligned for any vector type, or returns
    /// `None` if there is too little. `bytes` is neither 0 nor above the device's limit.
    fn allocate(&self, bytes: usize) -> Result<Option<Box<dyn Buffer>>>;

    /// Copies `data`, which is not empty, into `buffer` from byte `offset` on. The data may
    /// hold padding, and is not used after the call.
    ///
    /// # Safety
    /// The buffer must be this backend's, hold the range, and be in use on no other thread.
    unsafe fn write(
        &self,
        buffer: &dyn Buffer,
        offset: usize,
        data: &[MaybeUninit<u8>],
    ) -> Result<Progress>;

    /// Waits for every earlier command, then fills `data`, which is not empty, from `buffer`.
    ///
    /// # Safety
    /// The buffer must be this backend's and hold the range, which no thread may be writing.
    unsafe fn read(
        &self,
        buffer: &dyn Buffer,
        offset: usize,
        data: &mut [MaybeUninit<u8>],
    ) -> Result<()>;

    /// Compiles a kernel for every geometry of a class, whatever its lengths.
    fn compile(&self, kernel: &Verified, class: &LayoutClass) -> Result<Box<dyn Program>>;

    /// Waits for every earlier command. An error means that any of them may have failed.
    fn synchronize(&self) -> Result<()>;

    /// Frees the memory that it keeps only for speed.
    fn trim(&self) {}

    /// What a single work-group can take on, if the device has work-groups.
    fn lone_group(&self) -> Option<LoneGroup> {
        None
    }

    /// Whether launches in quick succession are better made by a thread of their own. Only a device that has
    /// work-groups may say so.
    fn gains_from_a_feeder(&self) -> bool {
        false
    }
}

/// The limits on work that is given to one work-group, and so cannot be cut into pieces.
#[derive(Clone, Copy)]
pub struct LoneGroup {
    /// The work-items that get through it soonest.
    pub size: usize,
    /// The most elements.
    pub elements: usize,
    /// The most iterations that all the loops of a work-item may take.
    pub iterations: usize,
}

/// How far a command has got when the call that gave it returns.
#[derive(Clone)]
pub enum Progress {
    /// It has succeeded.
    Done,
    /// It is in the queue. Without a receipt, it counts as failed if the next wait fails.
    Queued(Option<Arc<dyn Receipt>>),
}

/// Tells what has become of one command.
pub trait Receipt: Send + Sync {
    /// Whether it succeeded, if it is known to have ended. This does not wait.
    fn succeeded(&self) -> Option<bool>;
}

/// Memory on a device. It may be dropped while queued commands still use it.
pub trait Buffer: Any + Send + Sync {
    /// The size in bytes.
    fn size(&self) -> usize;

    /// The first byte, if it is plain memory of the host's.
    fn start(&self) -> Option<NonNull<u8>> {
        None
    }
}

/// The kernels compiled for one piece of IR.
pub trait Program: Send + Sync {
    /// What was compiled, for people to read.
    fn source(&self) -> &str;

    /// Whether it was loaded from a binary that an earlier build left behind.
    fn is_cached(&self) -> bool {
        false
    }

    /// Chooses the kernels for a geometry of the program's class that has something to write.
    fn schedule(&self, geometry: &Geometry) -> Schedule<'_>;
}

/// The launches that make up one run of a [`Program`].
pub struct Schedule<'a> {
    /// The kernels, to be launched in order with the same [`Launch`].
    pub kernels: Few<&'a dyn Kernel, 2>,
    /// The bytes of scratch memory that they share.
    pub scratch: usize,
}

impl Schedule<'_> {
    /// Whether the driver has accepted each kernel before, so that no call need wait to hear of a refusal.
    pub fn has_run(&self) -> bool {
        self.kernels.iter().all(|kernel| kernel.has_run())
    }
}

/// One launchable step of a [`Program`].
pub trait Kernel: Send + Sync {
    /// The name of the step within its program.
    fn name(&self) -> &str;

    /// Whether the driver has accepted it before.
    fn has_run(&self) -> bool {
        false
    }

    /// Queues the kernel, or runs it at once.
    ///
    /// # Safety
    /// The launch must match the IR and the schedule, its buffers must be the backend's, and
    /// every position of a stream must lie inside its buffer. What is read must be initialised.
    /// What is written must be in use on no other thread, and may be read in the same launch
    /// only by a stream at the same positions.
    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Progress>;
}

/// The arguments of a launch.
pub struct Launch<'a> {
    /// The index space, and each stream's position in it.
    pub geometry: &'a Geometry,
    /// The buffer of each stream. Streams of positions have none.
    pub streams: &'a [Option<&'a dyn Buffer>],
    /// The value of each uniform.
    pub uniforms: &'a [Literal],
    /// The buffer of each table, and its length in elements.
    pub tables: &'a [(&'a dyn Buffer, usize)],
    /// A zeroed [`FaultLog`], if the IR can report a fault.
    pub faults: Option<&'a dyn Buffer>,
    /// The scratch memory, if the schedule asked for any.
    pub scratch: Option<&'a dyn Buffer>,
}

/// Where a kernel reports a [`Fault`].
///
/// The work-item that first swaps `kind` from 0 writes the other fields.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FaultLog {
    /// 0, what [`kind_of`](Self::kind_of) gives, or [`CUT_SHORT`](Self::CUT_SHORT).
    pub kind: u32,
    /// Aligns the next field on every host.
    pub unused: u32,
    /// The bits of the index.
    pub index: u64,
    /// The length or the limit that it was checked against.
    pub len: u64,
}

impl FaultLog {
    /// The kind that a backend reports if the device has ended a loop after `len` iterations.
    pub const CUT_SHORT: u32 = 4;

    /// The kind of a fault whose index has type `ty`.
    pub fn kind_of(fault: Fault, ty: Prim) -> u32 {
        match fault {
            Fault::Index => 1 + u32::from(ty.is_signed()),
            Fault::Iterations => 3,
            Fault::Exponent => 5,
            Fault::Singular => 6,
            Fault::Indefinite => 7,
            Fault::Bounds => 8,
            Fault::Parameter => 9,
        }
    }

    /// The error that has been reported, if any.
    pub(crate) fn outcome(self, device: &DeviceInfo) -> Result<()> {
        let FaultLog { kind, index, len, .. } = self;
        match kind {
            0 => Ok(()),
            1 => Err(Error::IndexOutOfBounds { index: index.into(), len }),
            2 => Err(Error::IndexOutOfBounds { index: (index as i64).into(), len }),
            FaultLog::CUT_SHORT => {
                let feature =
                    format!("loops of more than {len} iterations in all for one work-item");
                Err(unsupported(device.to_string(), feature))
            }
            8 => {
                let reason =
                    format!("the data gives a loop {index} iterations, and the limit is {len}");
                Err(invalid("run", reason))
            }
            5 => {
                let exponent = index as i64;
                let reason = format!(
                    "an integer to the power {exponent} is no integer; make the base a float"
                );
                Err(invalid("**", reason))
            }
            9 => {
                let (name, range) = if len == 1 {
                    ("shape", "finite and above 0")
                } else {
                    ("rate", "from 0 to 2^62")
                };
                Err(invalid(
                    "random",
                    format!("a {name} is {:?}, and must be {range}", f32::from_bits(index as u32)),
                ))
            }
            6 => Err(Error::Singular { matrix: index, count: len }),
            7 => Err(Error::NotPositiveDefinite { matrix: index, count: len }),
            _ => Err(Error::IterationLimit { limit: len }),
        }
    }
}
