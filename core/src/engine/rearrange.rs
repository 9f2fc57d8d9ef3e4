//! Pending arrays that hold the elements of others in new places.

use std::sync::Arc;

use super::compute::planned;
use super::graph::{Graph, Kind, Node};
use super::moved;
use super::pending::defer;
use super::plan::Reader;
use super::recipe::{Method, Recipe, Survey, is_wasteful};
use super::reindex::Stretch;
use super::split::store;
use super::walk::nodes;
use crate::error::Result;
use crate::lower::Form;
use crate::shape::{Dims, product};

/// The fewest elements of a join of expressions that is computed inside another join. Smaller ones, such as the stages
/// of an integrator, are stored sooner than they are planned.
const WORTH_NESTING: usize = 1 << 20;

/// The most bytes that are stored to save work, of an expression that is much larger than its inputs.
const MOST_EXPANDED: usize = 16 << 20;

/// An array keeps its values for a recipe, even if a later write to a view of it is lost.
pub(super) fn operand(graph: &Graph) -> Graph {
    graph
        .on_its_own()
        .filter(|_| matches!(graph.kind, Kind::View(_)))
        .unwrap_or_else(|| graph.clone())
}

/// The values of a graph, broadcast to `shape`.
pub fn pending(graph: &Graph, shape: &[usize]) -> Result<Graph> {
    defer(
        graph.checked_device()?,
        graph.dtype,
        shape,
        Method::Map { graph: operand(graph), stored: None },
    )
}

/// Parts of one type that fill `shape` along `axis`. Those of a stack lack that axis.
pub fn join(parts: &[Graph], axis: usize, shape: &[usize]) -> Result<Graph> {
    let (device, dtype) = (parts[0].checked_device()?, parts[0].dtype);
    for node in nodes(parts, Node::is_lazy).filter(|node| matches!(node.kind, Kind::View(_))) {
        if let Some(recipe) = node.memory().and_then(|storage| Recipe::of(storage))
            && let Method::Join { parts, .. } = &recipe.method
            && recipe.survey.cost > parts.len()
            && recipe.len() < WORTH_NESTING
        {
            node.storage()?;
        }
    }
    let parts = parts.iter().filter(|part| !part.layout.is_empty()).map(operand).collect();
    defer(device, dtype, shape, Method::Join { axis, parts })
}

/// Whether new axes that make this shape are best given to what a pending array reads. Maps along different axes add up
/// there, as those of a roll along both axes of a matrix do.
fn passes_through(recipe: &Recipe, shape: &[usize]) -> bool {
    let Survey { cost, can_fault, .. } = recipe.survey;
    matches!(recipe.method, Method::Map { .. })
        && !can_fault
        && !is_wasteful(cost, recipe.len(), product(shape))
}

/// The expression that a new pending array is all of, if something else holds it too, and so may move or read it again.
fn shared_expression<'r>(array: &Node, recipe: &'r Recipe) -> Option<&'r Graph> {
    let Method::Map { graph, .. } = &recipe.method else { return None };
    let is_whole = (array.dtype, graph.shape()) == (graph.dtype, array.shape())
        && array.layout.is_all_of(&recipe.shape);
    let is_shared = !graph.args().is_empty() && Arc::strong_count(graph) > 1;
    (is_whole && is_shared && !recipe.is_used()).then_some(graph)
}

/// Whether an expression is better stored than computed for one more of the moves that wait together, as those of a stencil do.
fn is_crowded(expression: &Graph, recipe: &Recipe) -> bool {
    let readers = moved::readers(expression);
    // The expression itself is mostly read as well.
    readers > 0
        && is_wasteful(recipe.survey.cost, 1, readers + 2)
        && recipe.bytes() <= MOST_EXPANDED.max(2 * recipe.survey.bytes())
}

/// An array with new axes in place of some of its own, unless index maps would not do that well.
/// `stored` has the same elements in C order, if it is the faster way to store them.
pub fn stretch(array: &Graph, axes: &[Stretch], stored: Option<Graph>) -> Result<Option<Graph>> {
    let (device, mut shape) = (array.checked_device()?, Dims::from_slice(array.shape()));
    if array.layout.is_empty() || axes.iter().any(|stretch| stretch.count == 0) {
        return Ok(None);
    }
    axes.iter().for_each(|stretch| shape[stretch.axis] = stretch.count);
    let apply = |leaf: Graph| {
        let mut shape = Dims::from_slice(array.shape());
        axes.iter().try_fold(leaf, |leaf, stretch| {
            let stretched = stretch.apply(&leaf, &shape)?;
            shape[stretch.axis] = stretch.count;
            Some(stretched)
        })
    };
    let finish = |graph, stored| {
        defer(device, array.dtype, &shape, Method::Map { graph: operand(&graph), stored })
    };
    let recipe = array.memory().and_then(|storage| Recipe::of(storage));
    let expression = recipe.as_deref().and_then(|recipe| shared_expression(array, recipe));
    let copy = expression.and_then(moved::copy_of);
    if let Some(recipe) =
        recipe.as_deref().filter(|recipe| copy.is_none() && passes_through(recipe, &shape))
        && !expression.is_some_and(|expression| is_crowded(expression, recipe))
        && let Some(graph) =
            planned(device, &[array], array.shape(), Reader::One(Form::Map))?.pop().and_then(apply)
    {
        let moved = finish(graph, stored)?;
        expression
            .zip(moved.memory())
            .inspect(|(expression, reader)| moved::add_reader(expression, reader));
        return Ok(Some(moved));
    }
    let Some(expression) = expression else {
        return apply(array.in_memory()?).map(|graph| finish(graph, stored)).transpose();
    };
    let is_new = copy.is_none();
    let copy = copy.map_or_else(|| Node::allocate(device, array.dtype, array.shape()), Ok)?;
    let Some(graph) = apply(copy.clone()) else { return Ok(None) };
    if is_new {
        store(&copy, &copy.layout, expression)?;
        moved::keep(expression, copy.checked_memory()?);
    }
    // The other form would compute it again.
    finish(graph, None).map(Some)
}
