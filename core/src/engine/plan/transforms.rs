//! Puts Fourier transforms into the map that follows them, and into later transforms of the same lines.

use std::sync::Arc;

use super::inline::Setting;
use super::planner::{Planner, Task, enters};
use crate::device::Passes;
use crate::engine::budget::Budget;
use crate::engine::graph::{Args, Graph, Kind, Node};
use crate::engine::recipe::Recipe;
use crate::engine::reindex::reindex;
use crate::engine::walk::{nodes, rewrite};
use crate::few;
use crate::ir::MOST_TRANSFORMS;
use crate::layout::Layout;
use crate::lower::Form;
use crate::shape::Dims;

/// The most cost of the scalar code around transforms. A device's program has a copy for each point of a work-item.
pub const MOST_COST: u32 = 256;

/// The transforms in a graph, the last first.
fn transforms(root: &Graph) -> Vec<&Graph> {
    nodes([root], |_| true).filter(|node| node.fourier().is_some()).collect()
}

impl Planner<'_> {
    /// The recipe of a node that is some view of a pending transform.
    pub fn transform_behind(&self, node: &Node) -> Option<Arc<Recipe>> {
        self.recipe_of(node)
            .filter(|it| it.transform().is_some() && !it.is_used() && node.dtype == it.dtype)
    }

    /// The same if it is all of that, in some shape.
    fn transform_of(&self, node: &Node) -> Option<Arc<Recipe>> {
        self.transform_behind(node)
            .filter(|it| node.is_evaluated() && node.layout.len() == it.len())
    }

    /// A graph over `shape` with a pending transform in place of its view, before any that the graph has.
    pub fn with_earlier_transform(
        &self,
        root: &Graph,
        shape: &[usize],
    ) -> Option<(Graph, Arc<Recipe>)> {
        (root.cost <= MOST_COST).then_some(())?;
        let (later, mut shape) = (transforms(root), Dims::from_slice(shape));
        let scopes = Vec::from_iter([root].into_iter().chain(later.iter().map(|it| &it.args()[0])));
        let next = later.last().and_then(|node| node.fourier());
        next.inspect(|next| shape[next.axis] = next.counts[0]);
        let suits = |view: &Graph| {
            let recipe = self
                .transform_of(view)
                .filter(|it| it.shape == shape && view.shape() == &shape[..])?;
            let graph = recipe.transform()?;
            let own = transforms(graph);
            let last = own[0].fourier()?;
            let follows = next.is_none_or(|next| {
                (next.axis, next.radices, next.line)
                    == (last.axis, last.radices, last.line.transformed())
                    && !last.is_rolled
                    && later[0].dtype.part() == own[0].dtype.part()
            });
            let is_it = |node: &Graph| node.has_memory_of(view);
            // Whoever else holds the array may want no more than its values.
            let is_copied = Arc::ptr_eq(view, root)
                && Arc::strong_count(view) + Arc::strong_count(view.memory()?) > 2;
            let is_stored_anyway = nodes([root], |_| true)
                .any(|node| is_it(node) && !Arc::ptr_eq(node, view))
                || nodes(scopes[..later.len()].iter().copied(), enters).any(is_it);
            let fits =
                later.len() + own.len() <= MOST_TRANSFORMS && root.cost + graph.cost <= MOST_COST;
            (follows && fits && !is_copied && !is_stored_anyway).then_some(recipe)
        };
        let (view, recipe) =
            nodes([scopes[later.len()]], enters).find_map(|it| Some((it, suits(it)?)))?;
        let mut change = |node: &Graph, args: Args| match Arc::ptr_eq(node, view) {
            true => recipe.transform().cloned(),
            false => Some(if args.is_empty() { node.clone() } else { node.with_args(args) }),
        };
        let is_lazy_operation = |node: &Node| node.is_lazy() && node.func().is_some();
        Some((rewrite(&[root], is_lazy_operation, &mut change)?.remove(0), recipe))
    }

    /// A map over `shape` that is planned with the transforms which it reads at its own indices.
    pub(super) fn after_transforms(&mut self, root: &Graph, shape: &[usize]) -> Option<Graph> {
        root.awaits.has(Passes::TRANSFORM).then_some(())?;
        self.attempt(|planner| {
            let mut fused = None;
            while let Some((graph, recipe)) =
                planner.with_earlier_transform(fused.as_ref().unwrap_or(root), shape)
            {
                planner.inlined.push(recipe);
                fused = Some(graph);
            }
            let root =
                planner.inline(&[&fused?], Setting { reduces: false, may_fault: true }).remove(0);
            let budget = Budget::new(planner.device, shape.len() + 2, 1);
            budget.covers(budget.measure(std::slice::from_ref(&root))).then_some(root)
        })
    }

    /// The same values in the shape of a pending transform that they are made from, which may have more axes.
    pub fn in_shape_of_transform(&self, root: &Graph, shape: &[usize]) -> Option<(Graph, Dims)> {
        (root.cost <= MOST_COST && !matches!(root.kind, Kind::View(_))).then_some(())?;
        let views = nodes([root], enters).filter(|node| node.shape() == shape);
        let own = views.filter_map(|view| self.transform_of(view)).next()?.shape.clone();
        Some((reindex(root, shape, &Layout::contiguous(&own))?, own))
    }

    /// The task for a map that follows the last pass of a long transform.
    pub(super) fn after_last_pass(&mut self, root: &Graph, place: &Layout) -> Option<Task> {
        root.awaits.has(Passes::TRANSFORM).then_some(())?;
        let (root, shape) =
            self.in_shape_of_transform(root, &place.shape).filter(|it| it.1 != place.shape)?;
        let places = few![place.reshape(&shape)?];
        let roots = few![self.after_transforms(&root, &shape)?];
        Some(Task { shape, roots, places, form: Form::Map, axes: Dims::new() })
    }
}
