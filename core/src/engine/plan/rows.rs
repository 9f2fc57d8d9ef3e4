//! Puts reductions along rows into the kernel that uses their results in the same rows.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::inline::Setting;
use super::planner::{Planner, Task, enters};
use crate::device::Passes;
use crate::engine::budget::Budget;
use crate::engine::graph::{Args, Graph, Kind, Node};
use crate::engine::recipe::{Recipe, Survey};
use crate::engine::reindex::reindex;
use crate::engine::walk::{nodes, rewrite};
use crate::few;
use crate::layout::Layout;
use crate::lower::Form;

/// The longest row that one work-group or thread may take while the others have none.
const LONE_ROW: usize = 1 << 14;

/// The longest that stays in a processor's cache.
const CACHED_ROW: usize = 1 << 20;

/// The most folds in one kernel.
const MOST_FOLDS: usize = 8;

#[derive(Default)]
struct Folds {
    /// The fold that stands for each pending reduction, and the recipe of that.
    of_recipes: FxHashMap<*const Recipe, (Graph, Arc<Recipe>)>,
    /// What each operation has become. One that a reduction shares with its reader stays one.
    of_nodes: FxHashMap<*const Node, Graph>,
}

impl Planner<'_> {
    /// The layout of a reduction's fold, if its rows suit one kernel.
    fn rows_of<'r>(&self, recipe: &'r Recipe) -> Option<&'r Layout> {
        let ((fold, node, axes), len) = (recipe.reduction()?, recipe.row_len);
        let longer = || (0..node.shape().len()).filter(|&axis| node.shape()[axis] > 1);
        let longest = self.device.state.lone_group.map_or(CACHED_ROW, |group| group.elements);
        let is_shared_out = len <= LONE_ROW || recipe.len() >= self.device.info().compute_units;
        let suits = fold.can_share()
            && !recipe.survey.can_fault
            && longer().map(|axis| axes.contains(&axis)).is_sorted()
            && (2..=longest).contains(&len)
            && is_shared_out;
        suits.then_some(&node.layout)
    }

    /// The reductions with suitable rows that a graph reads.
    fn reductions_in(&self, root: &Graph) -> impl Iterator<Item = Arc<Recipe>> {
        let may_have = |node: &Node| node.awaits.has(Passes::REDUCTION);
        let all = nodes([root], |node| node.awaits.has(Passes::REDUCTION) && enters(node));
        let recipes =
            all.filter(move |node| may_have(node)).filter_map(|node| self.recipe_of(node));
        recipes.filter(|recipe| self.rows_of(recipe).is_some())
    }

    /// A graph with folds in place of the reductions over some rows that it broadcasts back.
    fn with_folds(&self, root: &Graph, rows: &Layout, folds: &mut Folds) -> Graph {
        let mut change = |node: &Graph, args: Args| {
            let fits = |recipe: &Arc<Recipe>| {
                let is_back = node.layout.offset == 0 && node.layout.has_strides_of(rows);
                is_back && node.dtype == recipe.dtype && self.rows_of(recipe) == Some(rows)
            };
            let Some(recipe) = self.recipe_of(node).filter(fits) else {
                let changed = || if args.is_empty() { node.clone() } else { node.with_args(args) };
                return Some(
                    folds.of_nodes.entry(Arc::as_ptr(node)).or_insert_with(changed).clone(),
                );
            };
            if !folds.of_recipes.contains_key(&Arc::as_ptr(&recipe)) {
                let fold = self.with_folds(recipe.reduction()?.1, rows, folds);
                folds.of_recipes.insert(Arc::as_ptr(&recipe), (fold, recipe.clone()));
            }
            Some(folds.of_recipes[&Arc::as_ptr(&recipe)].0.clone())
        };
        rewrite(&[root], enters, &mut change).expect("every node has a plan").remove(0)
    }

    /// A graph that is planned with at least so many folds over some rows.
    fn fused(&mut self, root: &Graph, rows: &Layout, least: usize) -> Option<Graph> {
        let mut folds = Folds::default();
        let root = self.with_folds(root, rows, &mut folds);
        (least..=MOST_FOLDS).contains(&folds.of_recipes.len()).then_some(())?;
        let (rank, len) = (rows.shape.len(), rows.len());
        let last = rows.shape.iter().rposition(|&len| len > 1)?;
        // Such as a transposed array, whose rows would be read one element at a time.
        let lies_across = |node: &Graph| {
            let stride = |axis| node.layout.stride_in(rank, axis).unsigned_abs();
            let is_large = matches!(node.kind, Kind::View(_))
                && len > LONE_ROW
                && node.layout.distinct_len() == len;
            is_large && (0..last).any(|axis| (1..stride(last)).contains(&stride(axis)))
        };
        self.attempt(|planner| {
            let root =
                planner.inline(&[&root], Setting { reduces: false, may_fault: false }).remove(0);
            let (survey, budget) =
                (Survey::of(planner.device, [&root]), Budget::new(planner.device, rank.max(2), 2));
            let fits = !survey.can_fault
                && !survey.is_too_large
                && budget.covers(budget.measure(std::slice::from_ref(&root)));
            planner.inlined.extend(folds.of_recipes.into_values().map(|pair| pair.1));
            (fits
                && !nodes([&root], |_| true)
                    .any(|node| lies_across(node) || node.has_own_indices()))
            .then_some(root)
        })
    }

    /// A map over `shape` that is planned with the reductions which it broadcasts back.
    pub(super) fn along_rows(&mut self, root: &Graph, shape: &[usize]) -> Option<Graph> {
        let has_shape = |recipe: &Arc<Recipe>| {
            self.rows_of(recipe).is_some_and(|rows| rows.shape[..] == *shape)
        };
        let recipe = self.reductions_in(root).find(has_shape)?;
        self.fused(root, &recipe.reduction()?.1.layout, 1)
    }

    /// The task for a map with one element for each row, of a reduction that needs another first.
    pub(super) fn once_a_row(&mut self, root: &Graph, place: &Layout) -> Option<Task> {
        let is_chained = |recipe: &Arc<Recipe>| recipe.is_chained() && recipe.len() == place.len();
        let recipe = self.reductions_in(root).find(is_chained)?;
        let (_, fold, axes) = recipe.reduction()?;
        let one_each = fold.layout.clone().unbroadcast();
        (one_each.squeezed().shape == place.squeezed().shape).then_some(())?;
        let root = reindex(root, &place.shape, &Layout::contiguous(&one_each.shape))?;
        let places = few![place.reshape(&one_each.shape)?];
        let roots = few![self.fused(&root, &fold.layout, 2)?];
        Some(Task {
            shape: fold.shape().into(),
            roots,
            places,
            form: Form::Rows(1),
            axes: axes.into(),
        })
    }
}
