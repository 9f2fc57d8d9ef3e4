//! A launch that is made later than the call that asked for it.

use std::sync::Arc;

use crate::backend::{Buffer, Launch, Program};
use crate::dtype::Literal;
use crate::error::{Result, internal};
use crate::few::Few;
use crate::geometry::Geometry;

/// A [`Launch`] that keeps its buffers alive, but not from the pool. It has no fault log.
#[derive(Default)]
pub(crate) struct Arguments {
    pub geometry: Geometry,
    pub streams: Few<Option<Arc<dyn Buffer>>, 16>,
    pub uniforms: Vec<Literal>,
    pub tables: Vec<(Arc<dyn Buffer>, usize)>,
    pub scratch: Option<Arc<dyn Buffer>>,
}

impl Arguments {
    /// The same memory, with nothing left in it but a geometry.
    pub(super) fn cleared(mut self: Box<Self>) -> Box<Self> {
        self.streams.clear();
        self.uniforms.clear();
        self.tables.clear();
        self.scratch = None;
        self
    }

    /// Queues the program's kernels, and gives their number.
    ///
    /// # Safety
    /// The launch was valid when it was held, and every command that has been queued since was asked for before it.
    pub(super) unsafe fn run(&self, program: &dyn Program) -> Result<u64> {
        let streams = &Few::<_, 16>::from_iter(self.streams.iter().map(Option::as_deref));
        let tables = &Few::<_, 16>::from_iter(self.tables.iter().map(|it| (&*it.0, it.1)));
        let (Arguments { geometry, uniforms, .. }, scratch) = (self, self.scratch.as_deref());
        let launch = Launch { geometry, streams, uniforms, tables, faults: None, scratch };
        let schedule = program.schedule(geometry);
        if schedule.scratch > scratch.map_or(0, |scratch| scratch.size()) {
            return Err(internal(
                "a program was built again while a launch of it was waiting".into(),
            ));
        }
        for kernel in &schedule.kernels {
            // SAFETY: passed on to the caller.
            unsafe { kernel.launch(&launch) }?;
        }
        Ok(schedule.kernels.len() as u64)
    }
}
