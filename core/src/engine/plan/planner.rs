//! What a plan is made of.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::device::{Device, Storage};
use crate::engine::graph::{Args, Graph, Kind, Node};
use crate::engine::recipe::{Method, Recipe, address};
use crate::few::Few;
use crate::layout::Layout;
use crate::lower::Form;
use crate::shape::Dims;

/// A [`Job`](crate::engine::job::Job) that owns its parts, and has no memory yet.
pub struct Task {
    pub shape: Dims,
    pub roots: Args,
    /// Where each output lies in its array.
    pub places: Few<Layout, 1>,
    pub form: Form,
    pub axes: Dims,
}

/// Why something is stored before the kernel that reads it.
#[derive(Clone, Copy)]
pub enum Reason {
    Repeated,
    Reused,
    Reduction,
    Product,
    Transform,
    Shape,
    MayFail,
    Large,
}

impl Reason {
    pub fn text(self) -> &'static str {
        match self {
            Reason::Repeated => {
                "each of its elements is read several times, and is dear to compute"
            }
            Reason::Reused => "earlier kernels have computed it for themselves too often",
            Reason::Reduction => "it is a reduction that must end before the next kernel starts",
            Reason::Product => {
                "it is a matrix product, which only one map of its own shape can follow"
            }
            Reason::Transform => {
                "it is a Fourier transform, and what reads it does not follow its lines"
            }
            Reason::Shape => "strides cannot describe the way it is read",
            Reason::MayFail => "it can report a bad index, which must reach exactly what reads it",
            Reason::Large => "it does not fit in one kernel with what reads it",
        }
    }
}

/// Whether there is anything to plan in a node's operands, at the node's own indices. What is below a
/// view, a product or a transform has others.
pub(super) fn enters(node: &Node) -> bool {
    node.is_lazy() && node.func().is_some() && !node.has_own_indices()
}

pub struct Planner<'a> {
    pub device: &'a Device,
    /// The addresses of pending arrays that are taken to have been computed.
    pub done: Option<&'a FxHashSet<usize>>,
    /// The addresses of those that cannot be computed until the arrays that come first are.
    pub blocked: Few<usize, 8>,
    /// The arrays to compute first, each after those that it reads.
    pub first: VecDeque<(Arc<Storage>, Reason)>,
    /// The pending arrays that the kernels compute for themselves.
    pub inlined: Vec<Arc<Recipe>>,
}

impl<'a> Planner<'a> {
    pub fn new(device: &'a Device) -> Planner<'a> {
        Planner {
            device,
            done: None,
            blocked: Few::new(),
            first: VecDeque::new(),
            inlined: Vec::new(),
        }
    }

    pub(super) fn is_done(&self, storage: &Storage) -> bool {
        self.done.is_some_and(|done| done.contains(&address(storage)))
    }

    /// The recipe of a node that is a view of a pending array.
    pub(super) fn recipe_of(&self, node: &Node) -> Option<Arc<Recipe>> {
        let Kind::View(view) = &node.kind else { return None };
        Recipe::of(&view.storage).filter(|_| !self.is_done(&view.storage))
    }

    /// Has a pending array computed first.
    pub(super) fn wait_for(&mut self, array: &Graph, reason: Reason) -> Graph {
        self.first.extend(array.memory().map(|storage| (storage.clone(), reason)));
        array.clone()
    }

    /// An array of some shape that will hold a planned graph.
    pub(super) fn store(&mut self, graph: &Graph, shape: &[usize], reason: Reason) -> Graph {
        let method = Method::Map { graph: graph.clone(), stored: None };
        let mut recipe = Recipe::new(self.device, graph.dtype, shape, method);
        recipe.is_stored = true;
        let array = recipe.into_array(self.device);
        self.wait_for(&array, reason)
    }

    /// What `plan` gives, and if that is nothing, no trace of it.
    pub(super) fn attempt<R>(&mut self, plan: impl FnOnce(&mut Self) -> Option<R>) -> Option<R> {
        let before = (self.first.len(), self.inlined.len());
        plan(self).or_else(|| {
            self.keep_first(before.0);
            self.inlined.truncate(before.1);
            None
        })
    }

    /// Later arrays hold earlier ones, so a long chain must go from its end.
    fn keep_first(&mut self, count: usize) {
        while self.first.len() > count {
            self.first.pop_back();
        }
    }
}

impl Drop for Planner<'_> {
    fn drop(&mut self) {
        self.keep_first(0);
    }
}
