//! Launches a compiled program on the buffers of a trace.

use std::ptr;
use std::sync::Arc;

use super::Kind;
use super::command::{Command, Queued, Uses, count_launch};
use super::trace::Trace;
use crate::backend::{Launch, Progress};
use crate::device::{Arguments, Code, Compiled, Device, Status, Storage};
use crate::error::Result;
use crate::few::Few;
use crate::geometry::Geometry;
use crate::layout::Layout;

/// The most elements of a step that one work-group is through sooner than a launch would be.
const SMALL: usize = 4096;

/// The same for loads and stores that are so many elements apart that each takes a line of the cache.
const SCATTERED: usize = 2 * SMALL;
const APART: usize = 8;

fn is_small(geometry: &Geometry) -> bool {
    let (len, streams) = (geometry.size(geometry.kept()), geometry.streams());
    let is_scattered =
        |&stream: &usize| geometry.stride(stream, geometry.rank() - 1).unsigned_abs() >= APART;
    len <= SMALL
        && (len * streams <= SCATTERED
            || len * (0..streams).filter(is_scattered).count() <= SCATTERED)
}

/// Where a kernel writes. For a reduction the layout has length 1 on the reduced axes.
pub(super) type Output<'a> = (&'a Storage, &'a Layout);

pub(super) fn submit(
    device: &Device,
    compiled: &Compiled,
    geometry: &Geometry,
    trace: &Trace<'_>,
    outputs: &[Output<'_>],
    counts: bool,
) -> Result<()> {
    let mut uses = Uses::new();
    for storage in trace.streams.iter().filter_map(|stream| stream.memory) {
        // The points of a stencil follow one another.
        if uses.last().is_none_or(|last| !ptr::eq(last.0, storage)) {
            uses.push((storage, false));
        }
    }
    outputs.iter().for_each(|&(storage, _)| uses.push((storage, true)));
    for node in &trace.tables {
        if let Kind::Table { storage, written } = &node.kind {
            uses.push((storage, *written));
        }
    }
    let mut command = Command::new(device, &uses, true);
    if matches!(command.status, Status::Failed(_)) {
        command.pass_status_on();
        return Ok(());
    }

    let inputs = trace.streams.iter().map(|stream| stream.memory.map(Storage::buffer));
    let tables = trace.tables.iter().filter_map(|node| {
        node.memory().map(|storage| (storage.buffer(), storage.bytes / node.dtype.size()))
    });
    let hold = |code, scratch: Option<&Storage>, is_fed| {
        let fill = |arguments: &mut Arguments| {
            arguments.streams.extend(inputs.clone().map(|buffer| buffer.cloned()));
            arguments.streams.extend(outputs.iter().map(|output| Some(output.0.buffer().clone())));
            arguments.tables.extend(tables.clone().map(|(buffer, len)| (buffer.clone(), len)));
            arguments.scratch = scratch.map(|scratch| scratch.buffer().clone());
            arguments.geometry.copy_from(geometry);
            arguments.uniforms.extend_from_slice(&trace.uniforms);
        };
        // SAFETY: as for the launch below.
        unsafe { device.hold(code, &fill, is_fed) };
        Progress::Queued(None)
    };
    let can_wait =
        || uses.iter().all(|(storage, _)| storage.pooled) && !device.state.profiler.is_on();
    let is_fed = device.feeds_next();
    if let Some(small) = &compiled.small
        && is_small(geometry)
        && can_wait()
        && small.is_hot()
    {
        command.submit(Queued::Own(&[hold(Code::Small(small), None, is_fed)]));
        return Ok(());
    }

    let watch = if compiled.can_fault { Some(command.status.watch(device)?) } else { None };
    let log = watch.as_ref().map(|watch| &watch.log);
    let schedule = compiled.program.schedule(geometry);
    let scratch = match schedule.scratch {
        0 => None,
        bytes => Some(Arc::new(Storage::new(device, bytes)?)),
    };
    let mut steps = Few::<_, 4>::new();
    if is_fed && log.is_none() && can_wait() && schedule.has_run() {
        steps.push(hold(Code::Whole(&compiled.program), scratch.as_deref(), true));
    } else {
        device.launch_held_before_a_launch();
        let (mut buffers, mut lists) = (Few::<_, 16>::new(), Few::<_, 2>::new());
        buffers.extend(inputs.map(|buffer| buffer.map(|buffer| &**buffer)));
        buffers.extend(outputs.iter().map(|output| Some(&**output.0.buffer())));
        tables.for_each(|(buffer, len)| lists.push((&**buffer, len)));
        let launch = Launch {
            geometry,
            streams: &buffers,
            uniforms: &trace.uniforms,
            tables: &lists,
            faults: log.map(|log| &**log.buffer()),
            scratch: scratch.as_ref().map(|scratch| &**scratch.buffer()),
        };
        for (step, &kernel) in schedule.kernels.iter().enumerate() {
            let describe = || {
                let bytes = if step == 0 { traffic(trace, outputs) } else { schedule.scratch };
                (format!("{} {}", compiled.name, kernel.name()), compiled.program.source(), bytes)
            };
            // SAFETY: the launch and the program come from one trace, whose graph was checked to be on
            // this device. A view's layout lies inside its storage, and a storage whose status is not
            // failed has been filled. The job's caller has the sole use of what is written, and has
            // ruled out a source that overlaps it elsewhere.
            let start = || unsafe { kernel.launch(&launch) };
            steps.push(count_launch(device, counts, describe, start, |_| drop(device.wait()))?);
        }
    }
    // The launch's own memory has no status that anyone reads.
    if let Some(number) = command.submit(Queued::Own(&steps)) {
        scratch.as_ref().inspect(|scratch| scratch.record(number, false));
        log.inspect(|log| log.record(number, true));
    }
    Ok(())
}

/// The bytes that a launch must move. Views of one buffer count as that buffer at most.
fn traffic(trace: &Trace<'_>, outputs: &[Output<'_>]) -> usize {
    let mut read: Vec<(&Storage, usize)> = Vec::new();
    for node in trace.streams.iter().map(|stream| stream.node) {
        let Some(storage) = node.memory() else { continue };
        let bytes = node.layout.distinct_len() * node.dtype.size();
        match read.iter_mut().find(|(other, _)| ptr::eq(*other, &**storage)) {
            Some((_, total)) => *total = (*total + bytes).min(storage.bytes),
            None => read.push((storage, bytes)),
        }
    }
    let plan = trace.key.plan();
    let written = outputs.iter().enumerate().map(|(i, o)| o.1.len() * plan.output(i).size());
    read.iter().map(|&(_, bytes)| bytes).chain(written).sum()
}
