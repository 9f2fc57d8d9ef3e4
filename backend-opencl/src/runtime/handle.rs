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

use super::buffer::{id_of, memory_of};
use super::opened::Opened;
use crate::driver::{self, Argument, NdRange, Outcome, Until};
use crate::schedule::{Binding, Bindings, Grid, Operand, Source, reciprocal};

/// The work-items for each compute unit below which a shorter launch would end no sooner.
const BUSY_UNIT: usize = 256;

pub struct Handle {
    group_size: usize,
    bindings: Bindings,
    /// Locked from the first argument to the launch.
    kernel: Mutex<Bound>,
    has_run: AtomicBool,
}

/// A kernel, with the arguments that it was last given.
struct Bound {
    kernel: driver::Kernel,
    last: Vec<Option<u64>>,
    /// Where the packed numbers are put together.
    packed: Vec<u8>,
}

/// The value of one argument.
#[derive(Clone, Copy)]
enum Value<'a> {
    Buffer(&'a dyn Buffer),
    Bits(u64),
}

impl Bound {
    /// Sets an argument, unless it has that value already. A number has `size` bytes.
    fn set(&mut self, index: usize, value: Value<'_>, size: usize) -> Outcome {
        let identity = match value {
            Value::Buffer(buffer) => id_of(buffer),
            Value::Bits(bits) => bits,
        };
        if self.last[index].take() != Some(identity) {
            let bytes = identity.to_ne_bytes();
            let argument = match value {
                Value::Buffer(buffer) => Argument::Memory(memory_of(buffer)),
                Value::Bits(_) => Argument::Bytes(low_part(&bytes, size)),
            };
            // SAFETY: the binding and the parameter were made from the same resource.
            unsafe { self.kernel.set(index, argument) }?;
        }
        self.last[index] = Some(identity);
        Ok(())
    }

    /// Sets every argument.
    fn set_all<'a>(&mut self, all: &Bindings, value_of: impl Fn(Source) -> Value<'a>) -> Outcome {
        for (index, &Binding { source, size }) in all.own.iter().enumerate() {
            self.set(index, value_of(source), size)?;
        }
        let Some(widest) = all.packed.first() else { return Ok(()) };
        self.packed.clear();
        for &Binding { source, size } in &all.packed {
            let Value::Bits(bits) = value_of(source) else { unreachable!("it is a number") };
            match size {
                4 => self.packed.extend((bits as u32).to_ne_bytes()),
                _ => self.packed.extend(bits.to_ne_bytes()),
            }
        }
        self.packed.resize(self.packed.len().next_multiple_of(widest.size), 0);
        // SAFETY: the last parameter is the struct of those numbers.
        unsafe { self.kernel.set(all.own.len(), Argument::Bytes(&self.packed)) }
    }
}

fn low_part(bytes: &[u8; 8], size: usize) -> &[u8] {
    if cfg!(target_endian = "big") { &bytes[8 - size..] } else { &bytes[..size] }
}

/// A value for the piece of a launch that has this first group.
fn value_of<'a>(source: Source, launch: &Launch<'a>, grid: &Grid, first_group: usize) -> Value<'a> {
    let geometry = launch.geometry;
    let buffer = |buffer: Option<_>| Value::Buffer(buffer.unwrap_or_else(|| stand_in(launch)));
    let number = |number: usize| Value::Bits(number as u64);
    match source {
        Source::Stream(stream) => buffer(launch.streams[stream]),
        Source::Offset(stream) => Value::Bits(geometry.offset(stream) as u64),
        Source::Stride(stream, axis) => Value::Bits(geometry.stride(stream, axis) as u64),
        Source::Len(axis) => number(geometry.dims()[axis]),
        Source::Reciprocal(axis) => Value::Bits(reciprocal(geometry.dims()[axis])),
        Source::Uniform(uniform) => Value::Bits(launch.uniforms[uniform].bits()),
        Source::Table(table) => Value::Buffer(launch.tables[table].0),
        Source::TableLen(table) => number(launch.tables[table].1),
        Source::FaultLog => buffer(launch.faults),
        Source::Scratch => buffer(launch.scratch),
        Source::FirstGroup => Value::Bits(first_group as isize as u64),
        Source::Batch => number(grid.batch),
        Source::Tasks => number(grid.tasks),
        Source::Number(at) => number(grid.numbers[at]),
        Source::Place(at) => match grid.places[at].0 {
            Operand::Stream(stream) => buffer(launch.streams[stream]),
            Operand::Scratch => buffer(launch.scratch),
        },
        Source::PlaceStart(at) => number(grid.places[at].1),
    }
}

/// A buffer for a parameter that this launch does not use, since clvk refuses a null one.
fn stand_in<'a>(launch: &Launch<'a>) -> &'a dyn Buffer {
    let streams = launch.streams.iter().rev().flatten().copied();
    let mut buffers = streams.chain(launch.tables.iter().map(|table| table.0)).chain(launch.faults);
    buffers.next().expect("a kernel with a pointer among its parameters writes to something")
}

impl Handle {
    pub fn new(kernel: driver::Kernel, group_size: usize, bindings: Bindings) -> Handle {
        let kernel =
            Mutex::new(Bound { kernel, last: vec![None; bindings.own.len()], packed: Vec::new() });
        Handle { group_size, bindings, kernel, has_run: false.into() }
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

    /// Queues the kernel. After an error nothing has been queued. `cost` gives the cost of one
    /// element, and only a device with a watchdog asks for it.
    ///
    /// # Safety
    /// The launch and the grid must keep the kernel within its buffers.
    pub unsafe fn enqueue(
        &self,
        opened: &Opened,
        launch: &Launch<'_>,
        grid: &Grid,
        cost: impl FnOnce() -> f64,
    ) -> Outcome<Progress> {
        let share = opened.tuning.launch_cost.map(|budget| grid.elements as f64 * cost() / budget);
        let (groups, piece) = (grid.groups, self.piece(opened, grid.groups, share));
        // What the last large kernel touched last is still in the cache, so this one starts there.
        let alternates = || grid.is_large && opened.backwards.fetch_not(Relaxed);
        let backwards = grid.backwards.unwrap_or_else(alternates);
        let bound = &mut *lock(&self.kernel);
        // A watchdog may time all that the driver has batched, so a long launch goes alone.
        let flushes = grid.is_large || share.is_some_and(|share| share > 1.0 / 64.0);
        let mut start = |done: Range<usize>| {
            // The generated code undoes the complement.
            let first = if backwards { !(groups - 1 - done.start) } else { done.start };
            bound.set_all(&self.bindings, |source| value_of(source, launch, grid, first))?;
            let (global, local) = (&[done.len() * self.group_size], &[self.group_size]);
            let range = NdRange { global, local: Some(local), offset: None };
            // SAFETY: passed on to the caller.
            let launch = |until: Until<'_>| unsafe {
                opened.queue.launch(&bound.kernel, &range, &[], until)
            };
            let progress = opened.enqueue(launch)?;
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
