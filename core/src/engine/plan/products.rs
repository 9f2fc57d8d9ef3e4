//! Puts a matrix product into the map that follows it.

use std::sync::Arc;

use super::inline::Setting;
use super::planner::{Planner, enters};
use crate::device::Passes;
use crate::engine::budget::Budget;
use crate::engine::graph::{Args, Graph};
use crate::engine::recipe::Recipe;
use crate::engine::walk::{nodes, rewrite};

/// The most terms of a product that costs less to compute again than to store.
const FEW_TERMS: usize = 32;

impl Planner<'_> {
    /// A map over `shape` that is planned with a product which it reads at its own indices.
    pub(super) fn after_product(&mut self, root: &Graph, shape: &[usize]) -> Option<Graph> {
        root.awaits.has(Passes::PRODUCT).then_some(())?;
        let suits = |node: &Graph| -> Option<Arc<Recipe>> {
            let recipe = self.recipe_of(node).filter(|recipe| !recipe.is_used())?;
            let (product, memory) = (recipe.product()?, node.memory()?);
            // Whoever else holds the array may want its values later.
            let is_shared = Arc::strong_count(node) > 1 || Arc::strong_count(memory) > 1;
            let is_whole =
                node.is_evaluated() && node.shape() == shape && recipe.shape[..] == *shape;
            let pays = !is_shared || product.terms() <= FEW_TERMS && !Arc::ptr_eq(node, root);
            (is_whole && pays && node.dtype == recipe.dtype).then_some(recipe)
        };
        let all = || nodes([root], enters);
        let (view, recipe) = all().find_map(|node| Some((node, suits(node)?)))?;
        // If another view has the array stored anyway, there is nothing to gain.
        let spoils = |node: &Graph| {
            node.has_memory_of(view) && !Arc::ptr_eq(node, view) || node.has_own_indices()
        };
        (!all().any(spoils)).then_some(())?;
        let mut change = |node: &Graph, args: Args| match Arc::ptr_eq(node, view) {
            true => recipe.product().cloned(),
            false => Some(if args.is_empty() { node.clone() } else { node.with_args(args) }),
        };
        let root = rewrite(&[root], enters, &mut change)?.remove(0);
        self.attempt(|planner| {
            let root =
                planner.inline(&[&root], Setting { reduces: false, may_fault: true }).remove(0);
            let budget = Budget::new(planner.device, shape.len() + 3, 1);
            planner.inlined.push(recipe.clone());
            budget.covers(budget.measure(std::slice::from_ref(&root))).then_some(root)
        })
    }
}
