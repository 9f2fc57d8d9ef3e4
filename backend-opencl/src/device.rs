//! One OpenCL device as a backend: its context, its queue and its buffers.

use std::any::Any;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use clarray_core::backend::{Backend, Buffer, Program, Progress, Receipt};
use clarray_core::device::{DeviceInfo, DeviceKind, lock};
use clarray_core::error::{Result, unsupported};
use clarray_core::geometry::LayoutClass;
use clarray_core::ir::{KernelIr, Verified};

use crate::api::{Context, Failure, Memory, Outcome, Queue, Until};
use crate::discover::Description;
use crate::raw::Traffic;
use crate::raw::codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY,
    CL_OUT_OF_RESOURCES, CL_QUEUE_PROFILING_ENABLE,
};
use crate::transfer::Transfers;
use crate::tuning::Tuning;

/// An OpenCL device, which is opened when it is first used.
pub struct OpenCl {
    device: Description,
    tuning: Tuning,
    opening: Mutex<()>,
    opened: OnceLock<Arc<Opened>>,
}

/// A device with its context and its one queue.
#[allow(missing_docs, reason = "the types say it")]
pub struct Opened {
    pub device: Description,
    pub tuning: Tuning,
    pub(crate) transfers: Transfers,
    pub traffic: Traffic,
    pub queue: Arc<Queue>,
    /// Always empty, so that a wait for it is short. Only a driver that cannot migrate has it.
    spare_queue: Option<Arc<Queue>>,
    pub context: Context,
    /// Whether a kernel may have been queued since the last wait.
    pub busy: AtomicBool,
    /// Whether the last large kernel went through memory backwards.
    pub backwards: AtomicBool,
    /// The failure of a launch that was queued in part, until a wait reports it.
    late_failure: Mutex<Option<Failure>>,
}

struct DeviceBuffer {
    memory: Memory,
    size: usize,
    /// Never reused, as the driver's handle can be.
    id: u64,
}

impl Buffer for DeviceBuffer {
    fn size(&self) -> usize {
        self.size
    }
}

fn own(buffer: &dyn Buffer) -> &DeviceBuffer {
    (buffer as &dyn Any).downcast_ref::<DeviceBuffer>().expect("the buffer is this backend's")
}

/// Makes a buffer of this backend's from memory in its context.
pub fn buffer_of(memory: Memory, size: usize) -> Box<dyn Buffer> {
    static NEXT_ID: AtomicU64 = AtomicU64::new(1);
    Box::new(DeviceBuffer { memory, size, id: NEXT_ID.fetch_add(1, Relaxed) })
}

/// The handle of one of this backend's buffers.
pub fn memory_of(buffer: &dyn Buffer) -> &Memory {
    &own(buffer).memory
}

/// A number other than 0 that no other buffer has had.
pub fn id_of(buffer: &dyn Buffer) -> u64 {
    own(buffer).id
}

impl OpenCl {
    pub(crate) fn new(mut tuning: Tuning, device: Description) -> OpenCl {
        tuning.limit_groups(device.max_group_size);
        tuning.local_memory = tuning.local_memory.min(device.local_memory);
        OpenCl { device, tuning, opening: Mutex::default(), opened: OnceLock::new() }
    }

    /// The same device under another tuning, with a context of its own.
    pub fn retuned(&self, tuning: Tuning) -> OpenCl {
        OpenCl::new(tuning, self.device.clone())
    }

    /// What is known of the device without opening it.
    pub fn description(&self) -> &Description {
        &self.device
    }

    /// A failure to open is not remembered, so the next use tries again.
    pub fn open(&self) -> Result<&Arc<Opened>> {
        if let Some(opened) = self.opened.get() {
            return Ok(opened);
        }
        let _opening = lock(&self.opening);
        if let Some(opened) = self.opened.get() {
            return Ok(opened);
        }
        let context = self.named(Context::new(self.device.id))?;
        let new_queue = || context.queue(self.device.id, 0, self.device.driver.waiting());
        let queue = self.named(new_queue())?;
        let spare_queue = (!self.device.driver.can_migrate()).then(new_queue);
        let spare_queue = self.named(spare_queue.transpose())?;
        let (device, tuning, transfers) = (self.device.clone(), self.tuning, Transfers::default());
        let opened = Opened {
            device,
            tuning,
            transfers,
            traffic: Traffic::default(),
            queue,
            spare_queue,
            context,
            busy: false.into(),
            backwards: false.into(),
            late_failure: Mutex::default(),
        };
        Ok(self.opened.get_or_init(|| Arc::new(opened)))
    }

    /// Opens the device, and on a GPU or an accelerator builds a small kernel. A driver can list a
    /// device that is taken, or for which it has no working compiler.
    pub fn try_out(&self) -> Result<()> {
        const SOURCE: &str = "kernel void trial(global ulong *x) { *x = get_group_id(0); }";
        let opened = self.open()?;
        let is_card = matches!(self.info().kind, DeviceKind::Gpu | DeviceKind::Accelerator);
        if is_card && !self.device.driver.always_has_its_compiler() {
            self.named(opened.build_generated(SOURCE, "-cl-std=CL1.2")?.0.kernel("trial"))?;
        }
        Ok(())
    }

    fn named<T>(&self, outcome: Outcome<T>) -> Result<T> {
        outcome.map_err(|failure| failure.on(&self.device.info))
    }
}

impl Opened {
    /// A further queue, which records the times of its commands.
    pub fn timed_queue(&self) -> Outcome<Arc<Queue>> {
        self.context.queue(self.device.id, CL_QUEUE_PROFILING_ENABLE, self.device.driver.waiting())
    }

    /// Runs a call that waits for the queue, and then frees what the queue was holding on to.
    pub fn wait(&self, wait: impl FnOnce() -> Outcome) -> Outcome {
        self.busy.store(false, Relaxed);
        let waited = self.transfers.release_after(wait).inspect(|()| self.traffic.release());
        self.take_late_failure().and(waited)
    }

    /// Makes the next wait fail, as it would for a command that the driver accepted and lost.
    pub(crate) fn fail_late(&self, failure: Failure) -> Progress {
        struct Failed;
        impl Receipt for Failed {
            fn succeeded(&self) -> Option<bool> {
                Some(false)
            }
        }
        *lock(&self.late_failure) = Some(failure);
        Progress::Queued(Some(Arc::new(Failed)))
    }

    /// The failure that a wait must report besides its own, if there is one.
    pub fn take_late_failure(&self) -> Outcome {
        lock(&self.late_failure).take().map_or(Ok(()), Err)
    }

    /// Makes the driver find room for memory that holds nothing yet.
    fn commit(&self, memory: &Memory) -> Outcome {
        match &self.spare_queue {
            // SAFETY: the byte lasts until the call returns.
            Some(queue) => unsafe { queue.write(memory, 0, &[0u8][..], Until::Return) },
            None => self.queue.migrate(memory),
        }
    }

    /// Queues a command that the host does not wait for, with a receipt if those are cheap.
    pub(crate) fn enqueue(&self, command: impl FnOnce(Until<'_>) -> Outcome) -> Outcome<Progress> {
        let mut event = None;
        let has_receipts = !self.device.driver.has_costly_events();
        command(if has_receipts { Until::Event(&mut event) } else { Until::Later })?;
        self.busy.store(true, Relaxed);
        Ok(Progress::Queued(event.map(|event| Arc::new(event) as _)))
    }
}

impl Backend for OpenCl {
    fn info(&self) -> &DeviceInfo {
        &self.device.info
    }

    fn allocate(&self, size: usize) -> Result<Option<Box<dyn Buffer>>> {
        const NO_ROOM: [i32; 4] = [
            CL_MEM_OBJECT_ALLOCATION_FAILURE,
            CL_OUT_OF_RESOURCES,
            CL_OUT_OF_HOST_MEMORY,
            CL_INVALID_BUFFER_SIZE,
        ];
        let opened = self.open()?;
        let memory = match opened.context.memory(size, false) {
            Err(Failure { code, .. }) if NO_ROOM.contains(&code) => return Ok(None),
            memory => self.named(memory)?,
        };
        // Most drivers look for room only at the first use, when it is too late to make any. One
        // that cannot be asked earlier, and says so by another code, is left to do that.
        let is_refused = opened.commit(&memory).is_err_and(|f| NO_ROOM[..2].contains(&f.code));
        Ok((!is_refused).then(|| buffer_of(memory, size)))
    }

    unsafe fn write(
        &self,
        buffer: &dyn Buffer,
        offset: usize,
        data: &[MaybeUninit<u8>],
    ) -> Result<Progress> {
        self.named(self.open()?.upload(memory_of(buffer), offset, data))
    }

    unsafe fn read(
        &self,
        buffer: &dyn Buffer,
        offset: usize,
        data: &mut [MaybeUninit<u8>],
    ) -> Result<()> {
        self.named(self.open()?.download(memory_of(buffer), offset, data))
    }

    fn compile(&self, kernel: &Verified, class: &LayoutClass) -> Result<Box<dyn Program>> {
        if !self.device.info.compiler {
            return Err(unsupported(
                self.info().to_string(),
                "building kernels from source".into(),
            ));
        }
        let missing = self.info().lacks.clone();
        let missing = missing.or_else(|| crate::codegen::missing_atomics(kernel, &self.device));
        if let Some(feature) = missing.or_else(|| self.device.driver.excessive_nesting(kernel)) {
            return Err(unsupported(self.info().to_string(), feature));
        }
        let (opened, ir) = (self.open()?, Arc::new(KernelIr::clone(kernel)));
        match kernel.work_group() {
            Some(group) => Ok(Box::new(crate::groups::build(opened, ir, group)?)),
            None => crate::fallback::build(opened, &ir, class, opened.tuning),
        }
    }

    fn synchronize(&self) -> Result<()> {
        let Some(opened) = self.opened.get() else { return Ok(()) };
        self.named(opened.wait(|| opened.queue.finish()))
    }

    fn trim(&self) {
        if let Some(opened) = self.opened.get() {
            opened.transfers.trim();
            opened.traffic.release();
        }
    }
}
