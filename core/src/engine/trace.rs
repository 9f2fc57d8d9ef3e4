//! Separates a graph into its structure, which keys the kernel cache, and its run-time values.

use std::sync::Arc;

use smallvec::SmallVec;

use super::graph::Fourier;
use super::walk::Notes;
use super::{Graph, Kind, Node};
use crate::dtype::{DType, Literal, Prim};
use crate::ir::IndexMap;
use crate::lower::{Func, Key, Source, Step};

/// The most work that one kernel takes on, in units of one cheap operation. Drivers' compilers
/// take more than linear time, and registers run out.
pub(super) const MAX_WORK: usize = 512;

/// Steps that are no work, such as inputs, have a limit too.
const MAX_STEPS: usize = 4 * MAX_WORK;

#[derive(Default)]
pub(super) struct Trace<'g> {
    pub key: Key,
    /// The views and ramps, the scalars' fields and the tables, each in the order of the steps.
    pub streams: SmallVec<[&'g Node; 16]>,
    pub uniforms: SmallVec<[Literal; 8]>,
    pub tables: SmallVec<[&'g Node; 2]>,
    pub work: usize,
    /// How many of the streams have the buffer and the strides of an earlier one.
    pub twins: usize,
    /// One of the folds, if there are any.
    pub fold: Option<&'g Node>,
    /// The matrix product, of which a kernel has at most one.
    pub product: Option<&'g Node>,
    /// The Fourier transforms, in the order that they run.
    pub transforms: Vec<Fourier>,
    /// The step of each stream.
    stream_steps: SmallVec<[u16; 16]>,
}

/// Whether two streams differ at most in where they start, and in their maps.
#[inline]
pub(super) fn are_twins(a: &Node, b: &Node) -> bool {
    a.has_memory_of(b) && a.dtype == b.dtype && a.layout.has_strides_of(&b.layout)
}

/// The work of a node without its operands.
pub(super) fn work(node: &Node) -> usize {
    match &node.kind {
        Kind::Apply(func, args) => {
            let first = args.first().map_or(node.dtype, |arg| arg.dtype);
            func.work(node.dtype.is_complex() || first.is_complex())
        }
        _ => 0,
    }
}

impl<'g> Trace<'g> {
    /// Adds the roots, which hold no error. Stops and returns false if they are too much work
    /// for one kernel, so its time is bounded however large the graph is.
    pub fn add(&mut self, roots: &[&'g Graph]) -> bool {
        // Only a node with several owners can be met twice.
        let mut shared = Notes::<u16>::new();
        // The operations above the current one, each with the number of its operands that are
        // done. The steps of those operands wait in `ready`.
        let mut path: SmallVec<[(&'g Graph, usize); 16]> = SmallVec::new();
        let mut ready: SmallVec<[u16; 16]> = SmallVec::new();
        for &root in roots {
            let (mut node, mut done) = (root, 0);
            let step = loop {
                let may_be_known = done == 0 && Arc::strong_count(node) > 1;
                let step = if may_be_known && let Some(&mut step) = shared.get(node) {
                    step
                } else if let Some(arg) = node.args().get(done) {
                    if done == 0 {
                        self.work += work(node);
                    }
                    if self.work > MAX_WORK || self.key.plan.steps.len() > MAX_STEPS {
                        return false;
                    }
                    path.push((node, done));
                    (node, done) = (arg, 0);
                    continue;
                } else {
                    let first = ready.len() - done;
                    ready[first..].iter().for_each(|&step| self.key.plan.operands.push(step));
                    ready.truncate(first);
                    let step = self.push(node);
                    if Arc::strong_count(node) > 1 {
                        shared.add(node, step);
                    }
                    step
                };
                let Some((user, earlier)) = path.pop() else { break step };
                ready.push(step);
                (node, done) = (user, earlier + 1);
            };
            self.key.plan.roots.push(step);
            if self.key.plan.steps.len() > MAX_STEPS {
                return false;
            }
        }
        true
    }

    fn push(&mut self, node: &'g Node) -> u16 {
        let source = match &node.kind {
            Kind::View(_) | Kind::Ramp | Kind::Mapped(..) => return self.stream(node).1,
            Kind::Scalar(fields) => {
                self.uniforms.extend_from_slice(fields);
                Source::Uniform
            }
            Kind::Table { written, .. } => {
                self.tables.push(node);
                Source::Table { written: *written }
            }
            Kind::Apply(func, _) => {
                match func {
                    Func::Fold(_) => self.fold = Some(node),
                    Func::Product => self.product = Some(node),
                    Func::Fourier(_) => self.transforms.extend(node.fourier()),
                    _ => {}
                }
                Source::Apply(func.clone())
            }
            Kind::Viewed(_) => unreachable!("the planner moves a view to the leaves"),
            Kind::Failed(_) => unreachable!("an error replaces the whole graph above it"),
        };
        self.step(source, node.dtype, node.args().len())
    }

    #[inline]
    fn step(&mut self, source: Source, dtype: DType, arity: usize) -> u16 {
        let steps = &mut self.key.plan.steps;
        steps.push(Step { source, dtype, arity: arity as u16 });
        (steps.len() - 1) as u16
    }

    /// The number of a stream and of its step. Equal views are one stream.
    #[inline]
    fn stream(&mut self, node: &'g Node) -> (usize, u16) {
        let mut twin = None;
        for (number, other) in
            self.streams.iter().enumerate().filter(|other| are_twins(other.1, node))
        {
            if other.layout.offset == node.layout.offset
                && other.maps().is_empty()
                && node.maps().is_empty()
            {
                return (number, self.stream_steps[number]);
            }
            twin = twin.or(Some(number));
        }
        let stream = self.streams.len();
        self.twins += usize::from(twin.is_some());
        let source = if node.memory().is_some() { Source::Input } else { Source::Position };
        let step = self.step(source(twin.unwrap_or(stream) as u16), node.dtype, 0);
        self.streams.push(node);
        self.stream_steps.push(step);
        if !node.maps().is_empty() {
            self.add_maps(node, stream);
        }
        (stream, step)
    }

    #[inline(never)]
    fn add_maps(&mut self, node: &'g Node, stream: usize) {
        for map in node.maps() {
            let (coordinate, uniforms) = (self.stream(&map.coordinate).0, self.uniforms.len());
            for number in [map.len as u64, map.stride as u64] {
                self.uniforms.push(Literal::from_bits(Prim::U64, number));
                self.step(Source::Uniform, DType::INDEX, 0);
            }
            if !map.fill.is_empty() {
                self.uniforms.extend_from_slice(&map.fill);
                self.step(Source::Uniform, node.dtype, 0);
            }
            self.key.plan.maps.push(IndexMap { stream, coordinate, rule: map.rule, uniforms });
        }
    }
}
