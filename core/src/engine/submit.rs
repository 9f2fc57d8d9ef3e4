//! Launches a compiled program, and passes the status of what it reads to what it writes.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use smallvec::SmallVec;

use super::Kind;
use super::trace::Trace;
use crate::backend::{Buffer, Kernel, Launch, Progress};
use crate::device::{Compiled, Device, Status, Storage};
use crate::error::Result;
use crate::geometry::Geometry;
use crate::layout::Layout;

/// Where a kernel writes. For a reduction the layout has length 1 on the reduced axes.
pub(super) type Output<'a> = (&'a Storage, &'a Layout);

pub(super) fn submit(
    device: &Device,
    compiled: &Compiled,
    geometry: &Geometry,
    trace: &Trace<'_>,
    outputs: &[Output<'_>],
) -> Result<()> {
    let state = device.state;
    if state.timeline.is_far_ahead() {
        // A failure belongs to earlier commands, whose arrays will report it.
        let _ = device.synchronize();
    }
    let mut used: SmallVec<[&Storage; 8]> = SmallVec::new();
    let mut written: SmallVec<[&Storage; 8]> = SmallVec::new();
    let mut streams: SmallVec<[Option<&dyn Buffer>; 8]> = SmallVec::new();
    let mut tables: SmallVec<[(&dyn Buffer, usize); 2]> = SmallVec::new();
    for node in &trace.streams {
        streams.push(node.memory().map(|storage| storage.buffer()));
        node.memory().inspect(|storage| used.push(storage));
    }
    for &(storage, _) in outputs {
        streams.push(Some(storage.buffer()));
        written.push(storage);
    }
    for node in &trace.tables {
        if let Kind::Table { storage, written: is_written } = &node.kind {
            tables.push((storage.buffer(), storage.bytes / node.dtype.size()));
            if *is_written { written.push(storage) } else { used.push(storage) }
        }
    }

    // What is written may keep some of its elements, so its own status counts too.
    let mark = state.timeline.mark();
    let mut status = Status::Good;
    for storage in used.iter().chain(&written).filter(|storage| storage.may_be_bad()) {
        status.merge(storage.status());
    }
    if !matches!(status, Status::Failed(_)) {
        let watch = if compiled.can_fault { Some(status.watch(device)?) } else { None };
        let schedule = compiled.program.schedule(geometry);
        let scratch = (schedule.scratch > 0).then(|| Storage::new(device, schedule.scratch));
        let scratch = scratch.transpose()?;
        let launch = Launch {
            geometry,
            streams: &streams,
            uniforms: &trace.uniforms,
            tables: &tables,
            faults: watch.as_ref().map(|watch| watch.log.buffer()),
            scratch: scratch.as_ref().map(Storage::buffer),
        };
        let mut steps: SmallVec<[Progress; 2]> = SmallVec::new();
        for (step, &kernel) in schedule.kernels.iter().enumerate() {
            steps.push(if state.profiler.is_on() {
                let bytes = if step == 0 { traffic(trace, outputs) } else { schedule.scratch };
                start_timed(device, compiled, kernel, &launch, bytes)?
            } else {
                start(device, kernel, &launch)?
            });
        }
        let (command, failure) = state.timeline.stamp_steps(mark, steps);
        failure.into_iter().for_each(|error| status.merge(Status::failed(error)));
        used.iter().copied().chain(&scratch).for_each(|storage| storage.used_by(command));
        let log = watch.as_ref().map(|watch| &watch.log);
        written.iter().copied().chain(log).for_each(|storage| storage.written_by(command));
    }
    written.iter().for_each(|storage| storage.set_status(&status));
    Ok(())
}

fn start(device: &Device, kernel: &dyn Kernel, launch: &Launch<'_>) -> Result<Progress> {
    // SAFETY: the launch and the program come from one trace, whose graph was checked to be on
    // this device. A view's layout lies inside its storage, and a storage whose status is not
    // failed has been filled. The job's caller has the sole use of what is written, and has
    // ruled out a source that overlaps it elsewhere.
    let progress = unsafe { kernel.launch(launch) }?;
    device.state.launches.fetch_add(1, Relaxed);
    Ok(progress)
}

fn start_timed(
    device: &Device,
    compiled: &Compiled,
    kernel: &dyn Kernel,
    launch: &Launch<'_>,
    bytes: usize,
) -> Result<Progress> {
    // The timeline records a wait that fails, and this launch's stamp then reports it.
    let _ = device.synchronize();
    let begin = Instant::now();
    let progress = start(device, kernel, launch)?;
    let _ = device.synchronize();
    let (time, name) = (begin.elapsed(), format!("{} {}", compiled.name, kernel.name()));
    device.state.profiler.record(name, compiled.program.source(), time, bytes as u64);
    Ok(progress)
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
