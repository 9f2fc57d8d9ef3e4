//! Whether a buffer's contents can be trusted. A status passes to everything computed from it.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::order::sort_by;

/// With more unread fault logs than this behind one buffer, the host waits and reads them.
const MAX_PENDING: usize = 64;

#[derive(Clone, Default)]
pub enum Status {
    #[default]
    Good,
    /// Good unless one of these commands turns out to have failed.
    Pending(Vec<Arc<dyn Pending>>),
    Failed(Arc<Error>),
}

/// A command that can fail without the device's queue hearing of it.
pub trait Pending: Send + Sync {
    /// Waits for the command.
    fn outcome(&self) -> Result<()>;
}

/// A fault that has been read from its log.
impl Pending for Error {
    fn outcome(&self) -> Result<()> {
        Err(self.clone())
    }
}

impl Status {
    pub fn failed(error: Error) -> Status {
        Status::Failed(Arc::new(error))
    }

    /// Makes this the status of something that also depends on `other`.
    pub fn merge(&mut self, other: Status) {
        match (&mut *self, other) {
            (Status::Failed(_), _) | (_, Status::Good) => return,
            (Status::Pending(watches), Status::Pending(more)) => {
                watches.extend(more);
                sort_by(watches, |a, b| Arc::as_ptr(a).addr().cmp(&Arc::as_ptr(b).addr()));
                watches.dedup_by_key(|watch| Arc::as_ptr(watch).addr());
            }
            (_, other) => *self = other,
        }
        if matches!(self, Status::Pending(watches) if watches.len() > MAX_PENDING) {
            *self = match self.bad_index() {
                Ok(None) => Status::Good,
                Ok(Some(error)) => Status::Pending(vec![Arc::new(error)]),
                Err(error) => Status::failed(error),
            };
        }
    }

    /// Waits for whatever is pending. An index out of bounds touches no memory, and later commands
    /// still run, so that error is kept apart from those that lose the contents.
    pub fn bad_index(&self) -> Result<Option<Error>> {
        let Status::Pending(watches) = self else { return self.outcome().map(|()| None) };
        watches.iter().try_fold(None, |first, watch| match watch.outcome() {
            Err(error @ Error::IndexOutOfBounds { .. }) => Ok(first.or(Some(error))),
            other => other.map(|()| first),
        })
    }

    /// Waits for whatever is pending.
    pub fn outcome(&self) -> Result<()> {
        match self {
            Status::Good => Ok(()),
            Status::Pending(watches) => watches.iter().try_for_each(|watch| watch.outcome()),
            Status::Failed(error) => Err(Error::clone(error)),
        }
    }
}
