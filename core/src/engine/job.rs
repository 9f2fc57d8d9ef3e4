//! Runs graphs as one kernel: traces them, finds or builds their program, and submits it.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use smallvec::SmallVec;

use super::budget::Budget;
use super::submit::{Output, submit};
use super::trace::Trace;
use super::{Graph, Node};
use crate::device::{Compiled, Device};
use crate::dtype::Prim;
use crate::error::{Error, Result, unsupported};
use crate::geometry::Geometry;
use crate::layout::Layout;
use crate::lower::{Form, Key, lower};

/// One kernel's worth of work, or more if it turns out too large.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub device: &'a Device,
    /// The index space, which every root broadcasts to.
    pub shape: &'a [usize],
    /// For a map, one for each output. For a reduction, the input and then what the fold needs.
    pub roots: &'a [&'a Graph],
    /// The caller has the sole use of these, and of any table that is written.
    pub outputs: &'a [Output<'a>],
    pub form: Form,
    /// The axes that the form works along. A map has none.
    pub axes: &'a [usize],
}

impl Job<'_> {
    pub fn rank(&self) -> usize {
        self.shape.iter().filter(|&&len| len != 1).count()
    }

    pub fn budget(&self) -> Budget {
        Budget::new(self.device, self.rank().max(2), self.outputs.len().max(1))
    }

    pub fn run_or_refuse(self) -> Result<()> {
        if self.run_if_it_fits()? { Ok(()) } else { Err(self.refusal()) }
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
        self.with_program(|compiled, geometry, trace| {
            submit(self.device, compiled, geometry, trace, self.outputs)
        })
    }

    /// Calls `visit` with the job's program, unless it is too large for one kernel.
    #[inline]
    pub fn with_program(
        self,
        visit: impl FnOnce(&Compiled, &Geometry, &Trace<'_>) -> Result<()>,
    ) -> Result<bool> {
        self.roots.iter().try_for_each(|root| root.check())?;
        let mut trace = Trace::default();
        if !trace.add(self.roots) {
            return Ok(false);
        }
        let geometry = self.geometry(&trace);
        if !Budget::new(self.device, geometry.rank(), self.outputs.len()).admits(&trace) {
            return Ok(false);
        }
        trace.key.plan.form = self.form;
        trace.key.class = geometry.class();
        self.device.state.cache.with(
            &trace.key,
            || compile(self.device, &trace.key),
            |compiled| visit(compiled, &geometry, &trace),
        )?;
        Ok(true)
    }

    #[inline]
    fn geometry(&self, trace: &Trace<'_>) -> Geometry {
        let mut layouts: SmallVec<[&Layout; 8]> = SmallVec::new();
        trace.streams.iter().for_each(|node| layouts.push(&node.layout));
        self.outputs.iter().for_each(|output| layouts.push(output.1));
        if self.form == Form::Map {
            return Geometry::map(self.shape, &layouts, trace.streams.len());
        }
        if let Form::Scan(_) = self.form {
            return Geometry::scan(self.shape, &layouts, self.axes);
        }
        // A kernel with no output of the full shape orders its axes by the input that spans the
        // most memory.
        let span = |node: &Node| node.memory().map(|_| node.layout.distinct_len());
        let lead = (0..trace.streams.len()).rev().max_by_key(|&i| span(trace.streams[i]));
        let is_exact = match self.form {
            Form::ScatterAdd(_) => return Geometry::map(self.shape, &layouts, lead.unwrap_or(0)),
            Form::Fold(fold) => fold.is_exact(self.roots[0].dtype.fields()[0].prim),
            _ => true,
        };
        Geometry::reduce(self.shape, &layouts, lead.unwrap_or(0), self.axes, is_exact)
    }
}

fn compile(device: &Device, key: &Key) -> Result<Compiled> {
    static LOG: LazyLock<bool> = LazyLock::new(|| {
        let topics = std::env::var("CLARRAY_LOG").unwrap_or_default();
        topics.split(',').any(|topic| topic.trim().eq_ignore_ascii_case("kernels"))
    });
    let begin = Instant::now();
    let kernel = lower(&key.plan)?;
    if !device.info().f64 && kernel.uses(Prim::F64) {
        return Err(unsupported(device.to_string(), Prim::F64.to_string()));
    }
    let program = device.state.backend.compile(&kernel, &key.class)?;
    device.state.compiles.fetch_add((!program.is_cached()).into(), Relaxed);
    let name = format!("{}#{}", kernel.name, device.state.programs.fetch_add(1, Relaxed) + 1);
    if *LOG {
        eprintln!(
            "// clarray {} {name} for {device} in {:.1?}\n{}",
            if program.is_cached() { "loaded" } else { "built" },
            begin.elapsed(),
            program.source()
        );
    }
    Ok(Compiled { name, program, can_fault: kernel.can_fault() })
}
