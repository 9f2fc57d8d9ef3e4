//! Separates a graph into its structure, which keys the kernel cache, and its run-time values.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Graph, Kind, Node};
use crate::dtype::Literal;
use crate::geometry::LayoutClass;
use crate::lower::{Plan, Source, Step};

/// The most work that one kernel takes on, in units of one cheap operation. Drivers' compilers
/// take more than linear time, and registers run out.
pub(super) const MAX_WORK: usize = 512;

/// Everything that a compiled program depends on.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub plan: Plan,
    pub class: LayoutClass,
}

#[derive(Default)]
pub(super) struct Trace<'g> {
    pub key: Key,
    /// The views and ramps, the scalars' fields and the tables, each in the order of the steps.
    pub streams: SmallVec<[&'g Node; 8]>,
    pub uniforms: SmallVec<[Literal; 8]>,
    pub tables: SmallVec<[&'g Node; 2]>,
    pub work: usize,
}

/// The work of a node without its operands.
pub(super) fn work(node: &Node) -> usize {
    match &node.kind {
        Kind::Apply(func, args) => func.work(node.dtype.is_complex() || args[0].dtype.is_complex()),
        _ => 0,
    }
}

impl<'g> Trace<'g> {
    /// Adds the roots, which hold no error. Stops and returns false if they are too much work
    /// for one kernel, so its time is bounded however large the graph is.
    pub fn add(&mut self, roots: &[&'g Graph]) -> bool {
        // Only a node with several owners can be met twice.
        let mut shared: SmallVec<[(*const Node, u16); 8]> = SmallVec::new();
        // The path from the root, with the number of operands visited at each node.
        let mut path: SmallVec<[(&'g Graph, usize); 8]> = SmallVec::new();
        let mut finished: SmallVec<[u16; 16]> = SmallVec::new();
        for &root in roots {
            path.push((root, 0));
            while let Some((node, visited)) = path.pop() {
                if visited == 0 {
                    if let Some(&(_, step)) = shared.iter().find(|s| s.0 == Arc::as_ptr(node)) {
                        finished.push(step);
                        continue;
                    }
                    self.work += work(node);
                    if self.work > MAX_WORK || self.key.plan.steps.len() > 4 * MAX_WORK {
                        return false;
                    }
                }
                if let Some(arg) = node.args().get(visited) {
                    path.push((node, visited + 1));
                    path.push((arg, 0));
                    continue;
                }
                let first = finished.len() - visited;
                let step = self.push(node, &finished[first..]);
                finished.truncate(first);
                finished.push(step);
                if Arc::strong_count(node) > 1 {
                    shared.push((Arc::as_ptr(node), step));
                }
            }
        }
        self.key.plan.roots = SmallVec::from_slice(&finished);
        true
    }

    fn push(&mut self, node: &'g Node, operands: &[u16]) -> u16 {
        let source = match &node.kind {
            Kind::View(_) => {
                self.streams.push(node);
                Source::Input
            }
            Kind::Ramp => {
                self.streams.push(node);
                Source::Position
            }
            Kind::Scalar(fields) => {
                self.uniforms.extend_from_slice(fields);
                Source::Uniform
            }
            Kind::Table { written, .. } => {
                self.tables.push(node);
                Source::Table { written: *written }
            }
            Kind::Apply(func, _) => Source::Apply(*func),
            Kind::Failed(_) => unreachable!("an error replaces the whole graph above it"),
        };
        let steps = &mut self.key.plan.steps;
        steps.push(Step::new(source, node.dtype, operands));
        (steps.len() - 1) as u16
    }
}
