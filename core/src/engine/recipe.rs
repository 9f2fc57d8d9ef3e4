//! How a pending array is to be computed, and what that takes.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::graph::{DEAR, Graph, Kind, Node};
use super::walk::nodes;
use crate::device::{Device, Passes, Status, Storage, check_dtype};
use crate::dtype::DType;
use crate::few::Few;
use crate::lower::{Fold, Func};
use crate::shape::{Dims, product};

/// The most nodes that the planner looks at for one decision, which keeps its time linear.
const MOST_NODES: usize = 1024;

/// The most elements of a reduction that is written out inside another kernel.
pub(super) const LONGEST_UNROLLED: usize = 64;

pub(super) enum Method {
    /// The values of a graph. To be stored, it may have a faster form in a shape with more axes.
    Map { graph: Graph, stored: Option<Graph> },
    /// Parts that follow one another along an axis. Those of a stack lack that axis.
    Join { axis: usize, parts: Vec<Graph> },
    /// A node that is a [`Func::Fold`].
    Reduce { fold: Graph, axes: Dims },
    /// A graph of the array's shape, with Fourier transforms along one axis among its nodes.
    Transform(Graph),
    /// A small view of a large array, which is left there until it would get in the way.
    Small(Graph),
    /// Updates of its old memory that are held back.
    Updates(Arc<dyn Updates>),
}

pub(super) trait Updates: Send + Sync {
    /// Makes them, or waits for the thread that is doing so.
    fn finish(&self);
}

pub(super) struct Recipe {
    pub method: Method,
    /// The array's, which is in C order.
    pub dtype: DType,
    pub shape: Dims,
    pub survey: Survey,
    /// The kernels that have computed its elements for themselves.
    pub uses: AtomicUsize,
    /// Whether a plan has made it to be stored, so that it is only a load to what reads it.
    pub is_stored: bool,
    /// The elements that make each of its own.
    pub row_len: usize,
    /// Whether it keeps much more memory alive than its result would.
    pub shrinks: bool,
}

/// What some graphs hold, with the recipes of their pending arrays.
#[derive(Default)]
pub(super) struct Survey {
    /// Roughly the time of an element.
    pub cost: usize,
    /// The address and the bytes of each buffer that is read. One that is still to be made has no bytes.
    pub inputs: Few<(usize, usize), 6>,
    /// The longest chain of pending arrays.
    pub depth: usize,
    /// Whether the graphs themselves can report a late error.
    pub can_fault: bool,
    /// Whether their values may have a late error of any origin.
    pub is_in_doubt: bool,
    /// Whether they must be computed at once: they are too large, the device may refuse them, or
    /// they read memory that is changed from outside.
    pub is_urgent: bool,
    pub is_too_large: bool,
}

pub(super) fn address(storage: &Storage) -> usize {
    std::ptr::from_ref(storage).addr()
}

/// Whether `len` elements of some cost are better stored than computed for each of so many reads.
pub(super) fn is_wasteful(cost: usize, len: usize, reads: usize) -> bool {
    // One load is needed in any case.
    reads.saturating_sub(len).saturating_mul(cost.saturating_sub(1)) > DEAR.saturating_mul(len)
}

impl Survey {
    pub fn of<'g>(device: &Device, graphs: impl IntoIterator<Item = &'g Graph>) -> Survey {
        let mut survey = Survey { is_urgent: !device.info().compiler, ..Survey::default() };
        let (mut all, mut count, has_f64) = (nodes(graphs, |_| true), 0, device.info().f64);
        while let Some(node) = all.step() {
            count += 1;
            if count > MOST_NODES {
                survey.is_too_large = true;
                break;
            }
            if !has_f64 {
                survey.is_urgent |= node.is_call() || check_dtype(device, node.dtype).is_err();
            }
            survey.cost += node.own_cost as usize;
            if let Some(func) = node.func() {
                survey.can_fault |= func.can_fault();
            } else if let Some(storage) = node.memory() {
                survey.add_input(storage);
                let lists = node.maps().iter().filter_map(|map| map.list.as_ref()?.memory());
                lists.for_each(|list| survey.add_input(list));
            }
        }
        survey.is_urgent |= survey.is_too_large;
        survey.is_in_doubt |= survey.can_fault;
        survey
    }

    fn add_input(&mut self, storage: &Storage) {
        let recipe = Recipe::of(storage);
        self.cost += 1;
        let has_memory = recipe.as_ref().is_none_or(|it| matches!(it.method, Method::Updates(_)));
        self.note((address(storage), if has_memory { storage.bytes } else { 0 }));
        let Some(Recipe { survey, method, is_stored, .. }) = recipe.as_deref() else {
            self.is_urgent |= !storage.pooled;
            self.is_in_doubt |= storage.may_be_bad() && !matches!(storage.status(), Status::Good);
            return;
        };
        survey.inputs.iter().for_each(|&input| self.note(input));
        self.cost += if *is_stored || matches!(method, Method::Reduce { .. }) {
            0
        } else {
            survey.cost.saturating_sub(1)
        };
        self.depth = self.depth.max(survey.depth + 1);
        self.is_in_doubt |= survey.is_in_doubt;
    }

    #[inline(always)]
    fn note(&mut self, input: (usize, usize)) {
        if self.inputs.len() >= MOST_NODES {
            self.is_urgent = true;
        } else if !self.reads(input.0) {
            self.inputs.push(input);
        }
    }

    pub fn reads(&self, address: usize) -> bool {
        self.inputs.iter().any(|input| input.0 == address)
    }

    /// The bytes that are kept alive.
    pub fn bytes(&self) -> usize {
        self.inputs.iter().map(|input| input.1).sum()
    }
}

impl Recipe {
    #[inline]
    pub fn new(device: &Device, dtype: DType, shape: &[usize], method: Method) -> Recipe {
        let survey = match &method {
            Method::Map { graph, .. }
            | Method::Reduce { fold: graph, .. }
            | Method::Transform(graph)
            | Method::Small(graph) => Survey::of(device, [graph]),
            Method::Join { parts, .. } => Survey::of(device, parts),
            Method::Updates(_) => Survey::default(),
        };
        let row_len = match &method {
            Method::Reduce { fold, axes } => axes.iter().map(|&axis| fold.shape()[axis]).product(),
            _ => 1,
        };
        Recipe {
            row_len,
            shrinks: product(shape).saturating_mul(dtype.size()) <= survey.bytes() / 2,
            method,
            dtype,
            shape: Dims::from_slice(shape),
            survey,
            uses: AtomicUsize::new(0),
            is_stored: false,
        }
    }

    /// The recipe of some memory, while that is pending.
    #[inline(always)]
    pub fn of(storage: &Storage) -> Option<Arc<Recipe>> {
        if storage.is_pending() { Recipe::of_pending(storage) } else { None }
    }

    fn of_pending(storage: &Storage) -> Option<Arc<Recipe>> {
        storage.recipe()?.downcast().ok()
    }

    /// The updates that some memory waits for.
    #[inline]
    pub fn updates_of(storage: &Storage) -> Option<Arc<dyn Updates>> {
        let Method::Updates(updates) = &Recipe::of(storage)?.method else { return None };
        Some(updates.clone())
    }

    /// The pending array. Its size has been checked.
    pub fn into_array(self, device: &Device) -> Graph {
        let (dtype, shape) = (self.dtype, self.shape.copy());
        Node::whole(dtype, self.into_memory(device), &shape)
    }

    /// The memory of that.
    #[inline]
    pub fn into_memory(self, device: &Device) -> Arc<Storage> {
        let pass = match self.method {
            Method::Reduce { .. } => Passes::REDUCTION,
            Method::Transform(_) => Passes::TRANSFORM,
            _ if self.product().is_some() => Passes::PRODUCT,
            _ => Passes::NONE,
        };
        Arc::new(Storage::pending(device, self.bytes(), Arc::new(self), pass))
    }

    pub fn len(&self) -> usize {
        product(&self.shape)
    }

    pub fn bytes(&self) -> usize {
        self.len().saturating_mul(self.dtype.size())
    }

    pub fn is_used(&self) -> bool {
        self.uses.load(Relaxed) > 0
    }

    /// For a reduction: its fold, the node of that, and its axes.
    pub fn reduction(&self) -> Option<(Fold, &Graph, &[usize])> {
        let Method::Reduce { fold: node, axes } = &self.method else { return None };
        let Kind::Apply(Func::Fold(fold), _) = node.kind else { return None };
        Some((fold, node, axes))
    }

    /// For a matrix product, its node.
    pub fn product(&self) -> Option<&Graph> {
        let Method::Map { graph, .. } = &self.method else { return None };
        (graph.func() == Some(&Func::Product)).then_some(graph)
    }

    /// For a transform, its graph.
    pub fn transform(&self) -> Option<&Graph> {
        if let Method::Transform(graph) = &self.method { Some(graph) } else { None }
    }

    /// Whether it is a reduction that may read another.
    pub fn is_chained(&self) -> bool {
        self.reduction().is_some_and(|(_, node, _)| node.awaits.has(Passes::REDUCTION))
    }

    /// Whether it is a short reduction that is larger than all that it reads, as distances are.
    pub fn expands(&self) -> bool {
        self.reduction().is_some() && self.row_len <= LONGEST_UNROLLED && !self.shrinks
    }
}

impl Drop for Recipe {
    fn drop(&mut self) {
        if let Method::Small(view) = &self.method {
            view.memory().inspect(|large| large.small_views.remove(self.bytes()));
        }
    }
}
