//! A built kernel of the driver's, and its launch in one piece or in several.
//!
//! A launch is cut between work-groups if it has more work-items than every driver can count, or
//! if it might run until a display's watchdog resets the device. Each piece is told the number of
//! its first group, so every group does what it would have done in a single launch.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use clarray_core::backend::{Buffer, Launch, Progress, Receipt};
use clarray_core::device::lock;

use crate::api::{self, Outcome};
use crate::codegen::Argument;
use crate::device::{Opened, id_of, memory_of};

/// The work-items for each compute unit below which a shorter launch would end no sooner.
const BUSY_UNIT: usize = 256;

pub struct Handle {
    pub group_size: usize,
    /// Locked from the first argument to the launch.
    kernel: Mutex<Bound>,
    has_run: AtomicBool,
}

/// A kernel, with the arguments that it was last given.
struct Bound {
    kernel: api::Kernel,
    last: Vec<Option<u64>>,
}

/// What one run of a kernel has to do.
pub struct Work<F> {
    pub groups: usize,
    /// Whether the groups take their work from the end to the start.
    pub backwards: bool,
    /// Whether it is sent on at once, and not left for the driver to batch.
    pub is_large: bool,
    /// Gives the [cost](crate::cost) of all the groups. Only a device with a watchdog asks.
    pub cost: F,
}

impl Bound {
    fn set(
        &mut self,
        index: usize,
        identity: u64,
        set: impl FnOnce(&mut api::Kernel) -> Outcome,
    ) -> Outcome {
        if self.last[index].take() != Some(identity) {
            set(&mut self.kernel)?;
        }
        self.last[index] = Some(identity);
        Ok(())
    }

    fn set_bits(&mut self, index: usize, bits: u64, size: usize) -> Outcome {
        self.set(index, bits, |kernel| kernel.set_bits(index, bits, size))
    }
}

/// A buffer for a parameter that this launch does not use, since clvk refuses a null one.
fn stand_in<'a>(launch: &Launch<'a>) -> &'a dyn Buffer {
    let streams = launch.streams.iter().rev().flatten().copied();
    let mut buffers = streams.chain(launch.tables.iter().map(|table| table.0)).chain(launch.faults);
    buffers.next().expect("a kernel with a pointer among its parameters writes to something")
}

impl Handle {
    pub fn new(kernel: api::Kernel, group_size: usize) -> Handle {
        let kernel = Mutex::new(Bound { kernel, last: Vec::new() });
        Handle { group_size, kernel, has_run: false.into() }
    }

    /// A design may take smaller groups than it was offered, to fit local memory.
    pub fn in_groups_of(self, group_size: usize) -> Handle {
        Handle { group_size, ..self }
    }

    /// Whether the driver has ever accepted a launch of it.
    pub fn has_run(&self) -> bool {
        self.has_run.load(Relaxed)
    }

    /// The most groups in one piece, if all of them take this `share` of a launch's budget.
    fn piece(&self, opened: &Opened, groups: usize, share: Option<f64>) -> usize {
        let countable = (opened.tuning.launch_items / self.group_size).max(1);
        let Some(share) = share else { return countable };
        let least = opened.device.info.compute_units * BUSY_UNIT.div_ceil(self.group_size);
        ((groups as f64 / share) as usize).max(least).min(countable)
    }

    /// Queues the kernel with these arguments, each with its size if it is a number. After an
    /// error nothing has been queued.
    ///
    /// # Safety
    /// The arguments must fit the kernel's parameters, and keep it within their buffers.
    pub unsafe fn enqueue<'a>(
        &self,
        opened: &Opened,
        launch: &Launch<'a>,
        arguments: impl ExactSizeIterator<Item = (Argument<'a>, usize)>,
        work: Work<impl Fn() -> f64>,
    ) -> Outcome<Progress> {
        let share = opened.tuning.launch_cost.map(|budget| (work.cost)() / budget);
        let (groups, piece) = (work.groups, self.piece(opened, work.groups, share));
        let (bound, mut first_group) = (&mut *lock(&self.kernel), None);
        bound.last.resize(arguments.len(), None);
        for (index, (argument, size)) in arguments.enumerate() {
            match argument {
                Argument::Buffer(buffer) => {
                    let buffer = buffer.unwrap_or_else(|| stand_in(launch));
                    bound.set(index, id_of(buffer), |k| k.set_memory(index, memory_of(buffer)))?
                }
                Argument::Bits(bits) => bound.set_bits(index, bits, size)?,
                Argument::FirstGroup => first_group = Some((index, size)),
            }
        }
        // A watchdog may time all that the driver has batched, so a long launch goes alone.
        let flushes = work.is_large || share.is_some_and(|share| share > 1.0 / 64.0);
        let mut start = |done: Range<usize>| {
            if let Some((index, size)) = first_group {
                // `group_number` in the generated code undoes the complement.
                let first = if work.backwards { !(groups - 1 - done.start) } else { done.start };
                bound.set_bits(index, first as isize as u64, size)?;
            }
            // SAFETY: passed on to the caller.
            let progress = opened.enqueue(|until| unsafe {
                opened.queue.launch(&bound.kernel, done.len(), self.group_size, until)
            })?;
            if flushes {
                // The kernel is in the queue whatever this says, and the next wait will tell.
                let _ = opened.queue.flush();
            }
            Ok(progress)
        };
        let mut progress = start(0..groups.min(piece))?;
        self.has_run.store(true, Relaxed);
        if groups > piece {
            let mut steps = vec![progress];
            for done in (piece..groups).step_by(piece) {
                match start(done..groups.min(done + piece)) {
                    Ok(step) => steps.push(step),
                    // The output is partly written, which only a late failure can tell.
                    Err(failure) => {
                        steps.push(opened.fail_late(failure));
                        break;
                    }
                }
            }
            progress = all_of(steps);
        }
        Ok(progress)
    }
}

/// The progress of several commands that stand for one.
pub fn all_of(steps: Vec<Progress>) -> Progress {
    let receipts = steps.into_iter().filter_map(|step| match step {
        Progress::Done => None,
        Progress::Queued(receipt) => Some(receipt),
    });
    let receipts: Option<Vec<_>> = receipts.collect();
    Progress::Queued(receipts.map(|receipts| Arc::new(Receipts(receipts)) as _))
}

struct Receipts(Vec<Arc<dyn Receipt>>);

impl Receipt for Receipts {
    fn succeeded(&self) -> Option<bool> {
        let outcomes = Vec::from_iter(self.0.iter().map(|receipt| receipt.succeeded()));
        if outcomes.contains(&Some(false)) {
            return Some(false);
        }
        (!outcomes.contains(&None)).then_some(true)
    }
}
