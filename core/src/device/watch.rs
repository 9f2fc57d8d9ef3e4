//! The fault log of a launch, as a status that is not known until the log is read.

use std::sync::{Arc, OnceLock};

use super::{Device, Pending, Status, Storage};
use crate::backend::FaultLog;
use crate::error::Result;

/// The fault log of one launch.
pub struct Watch {
    pub log: Storage,
    outcome: OnceLock<Result<()>>,
}

impl Pending for Watch {
    fn outcome(&self) -> Result<()> {
        let read = || {
            let mut log = [FaultLog::default()];
            // SAFETY: the storage holds a `FaultLog`, whose fields take any bits.
            unsafe { self.log.read_into(0, &mut log) }?;
            log[0].outcome(self.log.device.info())
        };
        self.outcome.get_or_init(read).clone()
    }
}

impl Status {
    /// Makes a fault log for a launch, and makes this status depend on it.
    pub fn watch(&mut self, device: &Device) -> Result<Arc<Watch>> {
        let log = Storage::new(device, size_of::<FaultLog>())?;
        // SAFETY: the storage is new.
        unsafe { log.write(0, &[FaultLog::default()]) }?;
        let watch = Arc::new(Watch { log, outcome: OnceLock::new() });
        match self {
            Status::Pending(watches) => watches.push(watch.clone()),
            Status::Good => *self = Status::Pending(vec![watch.clone()]),
            Status::Failed(_) => {}
        }
        Ok(watch)
    }
}
