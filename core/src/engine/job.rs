//! Runs graphs: traces them, finds or builds their program, and submits it.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use smallvec::{SmallVec, smallvec};

use super::split::{Budget, cut};
use super::stages::run_in_stages;
use super::submit::submit;
use super::trace::Trace;
use super::{Graph, Kind, Node};
use crate::device::{Compiled, Device, Storage};
use crate::dtype::Prim;
use crate::error::{Error, Result, unsupported};
use crate::geometry::Geometry;
use crate::layout::Layout;
use crate::lower::{Form, Key, lower};

/// Where a kernel writes. For a reduction the layout has length 1 on the reduced axes.
pub(super) type Output<'a> = (&'a Storage, &'a Layout);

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
    pub fn run(self) -> Result<()> {
        let reduced = |axis| matches!(self.form, Form::Fold(_)) && self.axes.contains(&axis);
        let is_empty = self.shape.iter().enumerate().any(|(axis, &n)| n == 0 && !reduced(axis));
        if is_empty || self.run_if_it_fits()? {
            return Ok(());
        }
        if self.outputs.len() > 1 {
            let half = self.outputs.len() / 2;
            Job { roots: &self.roots[..half], outputs: &self.outputs[..half], ..self }.run()?;
            return Job { roots: &self.roots[half..], outputs: &self.outputs[half..], ..self }
                .run();
        }
        let rest = cut(self.device, self.roots[0], self.budget().beside(&self.roots[1..]))?;
        let roots: Vec<&Graph> =
            [&rest].into_iter().chain(self.roots[1..].iter().copied()).collect();
        Job { roots: &roots, ..self }.run_or_refuse()
    }

    pub fn rank(&self) -> usize {
        self.shape.iter().filter(|&&len| len != 1).count()
    }

    fn budget(&self) -> Budget {
        Budget::new(self.device, self.rank().max(2), self.outputs.len().max(1))
    }

    pub fn run_or_refuse(self) -> Result<()> {
        if self.run_if_it_fits()? { Ok(()) } else { Err(self.refusal()) }
    }

    fn refusal(self) -> Error {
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
    fn with_program(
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
        // What has no output of its own shape follows the input that spans the most memory.
        let span = |node: &Node| node.memory().map(|_| node.layout.distinct_len());
        let lead = (0..trace.streams.len()).rev().max_by_key(|&i| span(trace.streams[i]));
        match self.form {
            Form::Tally(_) => Geometry::map(self.shape, &layouts, lead.unwrap_or(0)),
            _ => Geometry::reduce(self.shape, &layouts, lead.unwrap_or(0), self.axes),
        }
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

/// Writes `source`, broadcast, to part of an array of which the caller has the sole use.
///
/// The source may read that memory only at the positions being written, or outside them.
pub fn store(array: &Node, part: &Layout, source: &Graph) -> Result<()> {
    let (device, outputs) = (array.checked_device()?, &[(&**array.storage()?, part)]);
    Job { device, shape: &part.shape, roots: &[source], outputs, form: Form::Map, axes: &[] }.run()
}

/// Runs a user's code exactly once at each index of `shape`, as its effects require, and writes
/// its results to `outputs`, which are views of that shape.
///
/// The caller has the sole use of the outputs and of each table that is written. The call may
/// read an output only at the positions being written.
pub fn run_once(device: &Device, shape: &[usize], call: &Graph, outputs: &[&Node]) -> Result<()> {
    call.check()?;
    if shape.contains(&0) {
        return Ok(());
    }
    let roots_of = |call: &Graph| -> SmallVec<[Graph; 4]> {
        let mut next = 0;
        let results = outputs.iter().map(|output| {
            let first = next;
            next += output.dtype.fields().len();
            call.clone().fields(first, output.dtype)
        });
        if outputs.is_empty() { smallvec![call.clone()] } else { results.collect() }
    };
    let places = outputs.iter().map(|output| Ok((&**output.storage()?, &output.layout)));
    let outputs = &places.collect::<Result<SmallVec<[Output<'_>; 4]>>>()?;
    let roots = roots_of(call);
    let roots: SmallVec<[&Graph; 4]> = roots.iter().collect();
    let job = Job { device, shape, roots: &roots, outputs, form: Form::Map, axes: &[] };
    if job.run_if_it_fits()? {
        return Ok(());
    }
    let roots = roots_of(&cut(device, call, job.budget())?);
    Job { roots: &roots.iter().collect::<Vec<_>>(), ..job }.run_or_refuse()
}

/// What the backend compiles for [`run_once`] of a call that has no results.
pub fn source_of(device: &Device, shape: &[usize], call: &Graph) -> Result<String> {
    let job = Job { device, shape, roots: &[call], outputs: &[], form: Form::Map, axes: &[] };
    let mut source = None;
    job.with_program(|compiled, _, _| {
        source = Some(compiled.program.source().into());
        Ok(())
    })?;
    source.ok_or_else(|| job.refusal())
}

/// A new array in C order that holds `source`, broadcast to `shape`.
pub fn copy(device: &Device, shape: &[usize], source: &Graph) -> Result<Graph> {
    source.check()?;
    let array = Node::allocate(device, source.dtype, shape)?;
    store(&array, &array.layout, source)?;
    Ok(array)
}

fn is_evaluated(graph: &Graph) -> bool {
    matches!(graph.kind, Kind::View(_)) && graph.layout.is_contiguous()
}

/// The graph's values as an array in C order, which is the graph itself if it is one.
pub fn eval(graph: &Graph) -> Result<Graph> {
    if is_evaluated(graph) {
        return Ok(graph.clone());
    }
    copy(graph.checked_device()?, graph.shape(), graph)
}

/// Evaluates several graphs, with one kernel for all those of one shape on one device if they fit.
pub fn eval_all(graphs: &[Graph]) -> Result<Vec<Graph>> {
    let mut arrays = Vec::with_capacity(graphs.len());
    let mut waiting = Vec::new();
    for (i, graph) in graphs.iter().enumerate() {
        if is_evaluated(graph) {
            arrays.push(graph.clone());
        } else {
            arrays.push(Node::allocate(graph.checked_device()?, graph.dtype, graph.shape())?);
            waiting.push(i);
        }
    }
    while let Some(&first) = waiting.first() {
        let (device, shape) = (graphs[first].checked_device()?, graphs[first].shape());
        let joins = |i: &mut usize| {
            graphs[*i].shape() == shape && graphs[*i].device.as_ref() == Some(device)
        };
        let (mut roots, mut results, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
        for i in waiting.extract_if(.., joins) {
            roots.push(&graphs[i]);
            results.push(&arrays[i]);
            outputs.push((&**arrays[i].storage()?, &arrays[i].layout));
        }
        let job =
            Job { device, shape, roots: &roots, outputs: &outputs, form: Form::Map, axes: &[] };
        if !shape.contains(&0) && !job.run_if_it_fits()? {
            run_in_stages(job, &results)?;
        }
    }
    Ok(arrays)
}
