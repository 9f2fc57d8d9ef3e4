//! Runs graphs: traces them, finds or builds their program, and submits it.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use smallvec::SmallVec;

use super::split::{Budget, cut};
use super::submit::submit;
use super::trace::Trace;
use super::{Graph, Key, Kind, Node};
use crate::device::{Compiled, Device, Storage};
use crate::dtype::Prim;
use crate::error::{Result, unsupported};
use crate::geometry::Geometry;
use crate::layout::Layout;
use crate::lower::{Fold, lower};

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
    pub reduction: Option<(Fold, &'a [usize])>,
}

impl Job<'_> {
    pub fn run(self) -> Result<()> {
        let reduced = |axis| self.reduction.is_some_and(|(_, axes)| axes.contains(&axis));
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
        let rank = self.shape.iter().filter(|&&len| len != 1).count().max(2);
        let budget = Budget::new(self.device, rank, self.roots.len());
        let rest = cut(self.device, self.roots[0], budget)?;
        let roots: Vec<&Graph> =
            [&rest].into_iter().chain(self.roots[1..].iter().copied()).collect();
        if (Job { roots: &roots, ..self }).run_if_it_fits()? {
            return Ok(());
        }
        let feature = format!("the kernel arguments that {rank} separately strided axes need");
        Err(unsupported(self.device.to_string(), feature))
    }

    fn run_if_it_fits(self) -> Result<bool> {
        let mut trace = Trace::default();
        if !trace.add(self.roots) {
            return Ok(false);
        }
        let geometry = self.geometry(&trace);
        if !Budget::new(self.device, geometry.rank(), self.outputs.len()).admits(&trace) {
            return Ok(false);
        }
        trace.key.plan.fold = self.reduction.map(|(fold, _)| fold);
        trace.key.class = geometry.class();
        self.device.state.cache.with(
            &trace.key,
            || compile(self.device, &trace.key),
            |compiled| submit(self.device, compiled, &geometry, &trace, self.outputs),
        )?;
        Ok(true)
    }

    #[inline]
    fn geometry(&self, trace: &Trace<'_>) -> Geometry {
        let mut layouts: SmallVec<[&Layout; 8]> = SmallVec::new();
        trace.streams.iter().for_each(|node| layouts.push(&node.layout));
        self.outputs.iter().for_each(|output| layouts.push(output.1));
        let Some((_, axes)) = self.reduction else {
            return Geometry::map(self.shape, &layouts, trace.streams.len());
        };
        // A reduction follows the input that spans the most memory.
        let span = |node: &Node| node.memory().map(|_| node.layout.distinct_len());
        let lead = (0..trace.streams.len()).rev().max_by_key(|&i| span(trace.streams[i]));
        Geometry::reduce(self.shape, &layouts, lead.unwrap_or(0), axes)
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
    let name = format!("{}#{}", kernel.name, device.state.compiles.fetch_add(1, Relaxed) + 1);
    if *LOG {
        eprintln!(
            "// clarray built {name} for {device} in {:.1?}\n{}",
            begin.elapsed(),
            program.source()
        );
    }
    Ok(Compiled { name, program, can_fault: kernel.can_fault() })
}

/// Writes `source`, broadcast, to part of an array of which the caller has the sole use.
///
/// The source may read that memory only at the positions being written, or outside them.
pub(crate) fn store(array: &Node, part: &Layout, source: &Graph) -> Result<()> {
    let (device, outputs) = (array.checked_device()?, &[(&**array.storage()?, part)]);
    Job { device, shape: &part.shape, roots: &[source], outputs, reduction: None }.run()
}

/// A new array in C order that holds `source`, broadcast to `shape`.
pub(crate) fn copy(device: &Device, shape: &[usize], source: &Graph) -> Result<Graph> {
    source.check()?;
    let array = Node::allocate(device, source.dtype, shape)?;
    store(&array, &array.layout, source)?;
    Ok(array)
}

fn is_evaluated(graph: &Graph) -> bool {
    matches!(graph.kind, Kind::View(_)) && graph.layout.is_contiguous()
}

/// The graph's values as an array in C order, which is the graph itself if it is one.
pub(crate) fn eval(graph: &Graph) -> Result<Graph> {
    if is_evaluated(graph) {
        return Ok(graph.clone());
    }
    copy(graph.checked_device()?, graph.shape(), graph)
}

/// Evaluates several graphs, with one kernel for all those of one shape on one device.
pub(crate) fn eval_all(graphs: &[Graph]) -> Result<Vec<Graph>> {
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
        let (mut roots, mut outputs) = (Vec::new(), Vec::new());
        for i in waiting.extract_if(.., joins) {
            roots.push(&graphs[i]);
            outputs.push((&**arrays[i].storage()?, &arrays[i].layout));
        }
        Job { device, shape, roots: &roots, outputs: &outputs, reduction: None }.run()?;
    }
    Ok(arrays)
}
