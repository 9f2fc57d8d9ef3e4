//! Launches a compiled program on the buffers of a trace.

use smallvec::SmallVec;

use super::Kind;
use super::command::{Command, Queued, Uses, count_launch};
use super::trace::Trace;
use crate::backend::{Buffer, Launch, Progress};
use crate::device::{Compiled, Device, Held, Status, Storage};
use crate::error::Result;
use crate::geometry::Geometry;
use crate::layout::Layout;

/// The most elements of a step that one work-group is through sooner than a launch would be.
const SMALL: usize = 4096;

/// Where a kernel writes. For a reduction the layout has length 1 on the reduced axes.
pub(super) type Output<'a> = (&'a Storage, &'a Layout);

pub(super) fn submit(
    device: &Device,
    compiled: &Compiled,
    geometry: &Geometry,
    trace: &Trace<'_>,
    outputs: &[Output<'_>],
) -> Result<()> {
    let mut uses = Uses::new();
    let mut streams: SmallVec<[Option<&dyn Buffer>; 8]> = SmallVec::new();
    let mut tables: SmallVec<[(&dyn Buffer, usize); 2]> = SmallVec::new();
    for node in &trace.streams {
        streams.push(node.memory().map(|storage| &**storage.buffer()));
        node.memory().inspect(|storage| uses.push((storage, false)));
    }
    for &(storage, _) in outputs {
        streams.push(Some(&**storage.buffer()));
        uses.push((storage, true));
    }
    for node in &trace.tables {
        if let Kind::Table { storage, written } = &node.kind {
            tables.push((&**storage.buffer(), storage.bytes / node.dtype.size()));
            uses.push((storage, *written));
        }
    }
    let mut command = Command::new(device, &uses, true);
    if matches!(command.status, Status::Failed(_)) {
        command.pass_status_on();
        return Ok(());
    }

    if let Some(small) = &compiled.small
        && geometry.size(geometry.kept()) <= SMALL
        && uses.iter().all(|(storage, _)| storage.pooled)
        && !device.state.profiler.is_on()
        && small.is_hot()
    {
        let buffers = trace.streams.iter().map(|node| node.memory().map(|storage| &**storage));
        let buffers = buffers.chain(outputs.iter().map(|output| Some(output.0)));
        let streams =
            buffers.map(|storage| storage.map(|storage| storage.buffer().clone())).collect();
        let (small, geometry, uniforms) = (small.clone(), geometry.clone(), trace.uniforms.clone());
        // SAFETY: as for the launch below.
        unsafe { device.hold(Held { small, geometry, streams, uniforms }) };
        command.submit(Queued::Own([Progress::Queued(None)].into_iter().collect()));
        return Ok(());
    }
    device.launch_held();

    let watch = if compiled.can_fault { Some(command.status.watch(device)?) } else { None };
    let log = watch.as_ref().map(|watch| &watch.log);
    let schedule = compiled.program.schedule(geometry);
    let scratch = (schedule.scratch > 0).then(|| Storage::new(device, schedule.scratch));
    let scratch = scratch.transpose()?;
    let launch = Launch {
        geometry,
        streams: &streams,
        uniforms: &trace.uniforms,
        tables: &tables,
        faults: log.map(|log| &**log.buffer()),
        scratch: scratch.as_ref().map(|scratch| &**scratch.buffer()),
    };
    let mut steps = SmallVec::new();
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
        steps.push(count_launch(device, describe, start, |_| drop(device.wait()))?);
    }
    // The launch's own memory has no status that anyone reads.
    if let Some(number) = command.submit(Queued::Own(steps)) {
        scratch.as_ref().inspect(|scratch| scratch.record(number, false));
        log.inspect(|log| log.record(number, true));
    }
    Ok(())
}

/// The bytes that a launch must move. Views of one buffer count as that buffer at most.
fn traffic(trace: &Trace<'_>, outputs: &[Output<'_>]) -> usize {
    let mut read: Vec<(&Storage, usize)> = Vec::new();
    for node in &trace.streams {
        let Some(storage) = node.memory() else { continue };
        let bytes = node.layout.distinct_len() * node.dtype.size();
        match read.iter_mut().find(|(other, _)| std::ptr::eq(*other, &**storage)) {
            Some((_, total)) => *total = (*total + bytes).min(storage.bytes),
            None => read.push((storage, bytes)),
        }
    }
    let plan = &trace.key.plan;
    let written = outputs.iter().enumerate().map(|(i, o)| o.1.len() * plan.output(i).size());
    read.iter().map(|&(_, bytes)| bytes).chain(written).sum()
}
