//! Commands that come from outside the engine, such as a user's own kernel.
//!
//! They keep the engine's rules: what is written is claimed first, the status of what is read
//! passes to it, and each buffer knows its last use.

mod region;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

pub use region::{Region, adopt};

use crate::backend::{Progress, Receipt};
use crate::device::{Device, Fence, Pending, Status};
use crate::error::{Error, Result};

/// Whether a command, and what it read, can be trusted. That may not be known until later.
pub struct Verdict(Status, Option<Earlier>);

impl Verdict {
    /// Waits for the command.
    pub fn outcome(&self) -> Result<()> {
        self.1.iter().try_for_each(Earlier::outcome)?;
        self.0.outcome()
    }
}

/// Commands in the device's own queue, which have ended by the time `after` has.
struct Earlier {
    device: Device,
    commands: Vec<u64>,
    after: Arc<dyn Pending>,
}

impl Pending for Earlier {
    fn outcome(&self) -> Result<()> {
        self.after.outcome()?;
        // Some other wait may have been the one to hear of a failure.
        let timeline = &self.device.state.timeline;
        self.commands.iter().find_map(|&command| timeline.failure_of(command)).map_or(Ok(()), Err)
    }
}

/// What a command on another queue must wait for.
#[derive(Default)]
pub struct Hazards {
    /// Whether that includes everything now in the device's own queue.
    pub own_queue: bool,
    /// The commands on other queues.
    pub fences: Vec<Arc<dyn Fence>>,
}

/// The status of all the regions together, or the error if one is known to have failed.
fn inherited(regions: &[Region]) -> Result<Status> {
    let mut status = Status::Good;
    for region in regions.iter().filter(|region| region.storage.may_be_bad()) {
        status.merge(region.storage.status());
    }
    if let Status::Failed(error) = status { Err(Error::clone(&error)) } else { Ok(status) }
}

fn bequeath(regions: &[Region], status: &Status) {
    let written = regions.iter().filter(|region| region.is_written());
    written.for_each(|region| region.storage.set_status(status));
}

/// Runs `enqueue`, which puts a command that uses `regions` in the device's own queue.
pub fn submit<F: Fence + Receipt>(
    device: &Device,
    regions: &[Region],
    enqueue: impl FnOnce() -> Result<Arc<F>>,
) -> Result<(Arc<F>, Verdict)> {
    let timeline = &device.state.timeline;
    if timeline.is_far_ahead() {
        // A failure belongs to earlier commands, whose arrays will report it.
        let _ = device.synchronize();
    }
    let mark = timeline.mark();
    let mut status = inherited(regions)?;
    regions.iter().for_each(Region::recall);
    let fence = enqueue()?;
    let (command, failure) = timeline.stamp_steps(mark, [Progress::Queued(Some(fence.clone()))]);
    status.merge(failure.map_or(Status::Good, Status::failed));
    reads_first(regions).for_each(|region| region.record(command));
    bequeath(regions, &status);
    let own = Earlier { device: device.clone(), commands: vec![command], after: fence.clone() };
    Ok((fence, Verdict(status, Some(own))))
}

/// The order to record a command's regions in, so that its reads do not count as later than its
/// writes.
fn reads_first(regions: &[Region]) -> impl Iterator<Item = &Region> {
    let those = move |written| regions.iter().filter(move |region| region.is_written() == written);
    those(false).chain(those(true))
}

/// Runs `enqueue`, which puts a command that uses `regions` in some other queue.
pub fn submit_beside<F: Fence>(
    device: &Device,
    regions: &[Region],
    enqueue: impl FnOnce(Hazards) -> Result<Arc<F>>,
) -> Result<(Arc<F>, Verdict)> {
    let commands = regions.iter().map(|region| region.storage.last_write()).collect();
    let mut status = inherited(regions)?;
    let mut hazards = Hazards::default();
    for region in regions {
        hazards.own_queue |= region.storage.hazards(region.is_written(), &mut hazards.fences);
    }
    let fence = enqueue(hazards)?;
    reads_first(regions)
        .for_each(|region| region.storage.add_foreign_use(fence.clone(), region.is_written()));
    let earlier = Earlier { device: device.clone(), commands, after: fence.clone() };
    status.merge(Status::Pending(vec![Arc::new(earlier)]));
    bequeath(regions, &status);
    Ok((fence, Verdict(status, None)))
}

/// Records that a command in the device's own queue has failed, as a wait for that queue would.
pub fn report_failure(device: &Device, error: &Error) {
    let _ = device.state.timeline.wait(|| Err(error.clone()));
}

/// Counts a program that was built from source.
pub fn count_compile(device: &Device) {
    device.state.compiles.fetch_add(1, Relaxed);
}

/// Counts the launch that `start` makes. While profiling is on, it is timed until `wait` returns.
pub fn count_launch<R>(
    device: &Device,
    (name, source, bytes): (&str, &str, usize),
    start: impl FnOnce() -> Result<R>,
    wait: impl FnOnce(&R),
) -> Result<R> {
    let begin = device.state.profiler.is_on().then(|| {
        let _ = device.synchronize();
        Instant::now()
    });
    let launch = start()?;
    device.state.launches.fetch_add(1, Relaxed);
    if let Some(begin) = begin {
        wait(&launch);
        device.state.profiler.record(name.into(), source, begin.elapsed(), bytes as u64);
    }
    Ok(launch)
}
