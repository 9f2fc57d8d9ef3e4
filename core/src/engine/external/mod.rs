//! Commands that come from outside the engine, such as a user's own kernel.
//!
//! They keep the engine's rules: what is written is claimed first, the status of what is read
//! passes to it, and each buffer knows its last use.

mod region;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub use region::{Region, adopt};

pub use super::command::count_launch;
use super::command::{Command, Queued, Uses};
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
        // The driver may have reported a failure to some other wait, and not to this one.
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

/// Runs `enqueue`, which puts a command that uses `regions` in a queue. If that is not the device's
/// own, it is told what the command must wait for. A region that is known to be bad is an error.
pub fn submit<F: Fence + Receipt>(
    device: &Device,
    regions: &[Region],
    is_own: bool,
    enqueue: impl FnOnce(Hazards) -> Result<Arc<F>>,
) -> Result<(Arc<F>, Verdict)> {
    let uses =
        Uses::from_iter(regions.iter().map(|region| (&*region.storage, region.is_written())));
    Device::finish_updates();
    device.launch_held_and_report();
    let commands = uses.iter().map(|(storage, _)| storage.last_write()).collect();
    let mut command = Command::new(device, &uses, is_own);
    if let Status::Failed(error) = &command.status {
        return Err(Error::clone(error));
    }
    let mut hazards = Hazards::default();
    for region in regions {
        match is_own {
            true => region.wait_for_other_queues(),
            false => {
                hazards.own_queue |=
                    region.storage.hazards(region.is_written(), &mut hazards.fences)
            }
        }
    }
    let fence = enqueue(hazards)?;
    let earlier = |commands| Earlier { device: device.clone(), commands, after: fence.clone() };
    let steps = [Progress::Queued(Some(fence.clone()))];
    let number = command.submit(match is_own {
        true => Queued::Own(&steps),
        false => Queued::Beside(fence.clone(), Arc::new(earlier(commands))),
    });
    let own = number.map(|number| earlier(vec![number]));
    Ok((fence, Verdict(command.status, own)))
}

/// Records that a command in the device's own queue has failed, as a wait for that queue would.
pub fn report_failure(device: &Device, error: &Error) {
    let _ = device.state.timeline.wait(|| Err(error.clone()));
}

/// Counts a program that was built from source.
pub fn count_compile(device: &Device) {
    device.state.compiles.fetch_add(1, Relaxed);
}
