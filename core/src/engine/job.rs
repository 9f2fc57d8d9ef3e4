//! Runs graphs as one kernel: traces them, finds or builds their program, and submits it.

use super::Graph;
use super::budget::Budget;
use super::submit::{Output, submit};
use super::trace::Trace;
use super::walk::nodes;
use crate::device::{Compiled, Device};
use crate::error::{Error, Result, unsupported};
use crate::geometry::Geometry;
use crate::lower::{Form, lower};

/// One kernel's worth of work, or more if it turns out too large.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub device: &'a Device,
    /// The index space, which every root broadcasts to.
    pub shape: &'a [usize],
    /// For a map or a reduction, one for each output.
    pub roots: &'a [&'a Graph],
    /// The caller has the sole use of these, and of any table that is written.
    pub outputs: &'a [Output<'a>],
    pub form: Form,
    /// The axes that the form works along. A map has none.
    pub axes: &'a [usize],
}

impl<'a> Job<'a> {
    /// Whether it has nothing to write.
    pub fn is_empty(&self) -> bool {
        let is_reduced = |axis| self.form == Form::Reduce && self.axes.contains(&axis);
        self.shape.iter().enumerate().any(|(axis, &len)| len == 0 && !is_reduced(axis))
    }

    pub fn rank(&self) -> usize {
        self.shape.iter().filter(|&&len| len != 1).count()
    }

    pub fn budget(&self) -> Budget {
        // The geometry of a product or a transform has axes that the shape lacks.
        let has_more =
            nodes(self.roots.iter().copied(), |_| true).any(|node| node.has_own_indices());
        let rank = if has_more { self.rank() + 3 } else { self.rank().max(2) };
        Budget::new(self.device, rank, self.outputs.len().max(1))
    }

    pub fn run_or_refuse(self) -> Result<()> {
        if self.run_if_it_fits()? { Ok(()) } else { Err(self.refusal()) }
    }

    /// What the backend compiles for it.
    pub fn source(&self) -> Result<String> {
        let mut source = None;
        self.with_program(|compiled, _, _| {
            source = Some(compiled.program.source().into());
            Ok(())
        })?;
        source.ok_or_else(|| self.refusal())
    }

    pub fn refusal(self) -> Error {
        let feature = format!(
            "the kernel arguments that this operation needs for its arrays and scalars, with {} \
             separately strided axes",
            self.rank()
        );
        unsupported(self.device.to_string(), feature)
    }

    pub fn run_if_it_fits(self) -> Result<bool> {
        self.launch_if_it_fits(true)
    }

    /// The same, where it may be part of a launch that has been counted.
    pub fn launch_if_it_fits(self, counts: bool) -> Result<bool> {
        self.with_program(|compiled, geometry, trace| {
            submit(self.device, compiled, geometry, trace, self.outputs, counts)
        })
    }

    /// Calls `visit` with the job's program, unless it is too large for one kernel.
    #[inline]
    pub fn with_program(
        self,
        visit: impl FnOnce(&Compiled, &Geometry, &Trace<'_>) -> Result<()>,
    ) -> Result<bool> {
        self.roots.iter().try_for_each(|root| root.check())?;
        let mut trace = Trace::new();
        self.traced(&mut trace, |trace, geometry| {
            let compile = || self.device.compile(&lower(&trace.key.plan())?, &trace.key.class);
            self.device
                .state
                .cache
                .with(&trace.key, compile, |compiled| visit(compiled, geometry, trace))
        })
        .transpose()
        .map(|done| done.is_some())
    }

    /// Fills an empty trace and calls `visit`, unless the job is too large for one kernel.
    #[inline]
    pub fn traced<R>(
        self,
        trace: &mut Trace<'a>,
        visit: impl FnOnce(&Trace<'a>, &Geometry) -> R,
    ) -> Option<R> {
        trace.add(self.roots).then_some(())?;
        let geometry = &mut Geometry::default();
        self.lay_out(trace, geometry);
        Budget::new(self.device, geometry.rank(), self.outputs.len()).admits(trace).then_some(())?;
        self.classify(trace, geometry);
        Some(visit(trace, geometry))
    }
}
