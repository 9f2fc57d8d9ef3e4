//! Pending arrays that hold the elements of others in new places.

use super::compute::planned;
use super::graph::{Graph, Kind, Node};
use super::moved;
use super::pending::defer;
use super::plan::Reader;
use super::recipe::{Method, Recipe, Survey, is_wasteful};
use super::reindex::Stretch;
use super::split::copy;
use super::walk::nodes;
use crate::error::Result;
use crate::lower::Form;
use crate::shape::{Dims, product};

/// The fewest elements of a join of expressions that is computed inside another join. Smaller ones, such as the stages
/// of an integrator, are stored sooner than they are planned.
const WORTH_NESTING: usize = 1 << 20;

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

/// The values of an expression, for a call that moves them. Each such call computes them where they
/// are read, until that comes to more than storing them once.
pub fn to_be_moved(graph: &Graph) -> Result<Graph> {
    let (device, shape) = (graph.checked_device()?, graph.shape());
    if graph.args().is_empty() {
        return pending(graph, shape);
    }
    let (count, survey) = (moved::count(graph), Survey::of(device, [graph]));
    // The expression itself is mostly read as well.
    if survey.is_urgent || !is_wasteful(survey.cost, 1, count + 1) {
        return pending(graph, shape);
    }
    let stored = moved::copy_of(graph).map_or_else(|| copy(device, shape, graph), Ok)?;
    moved::keep(graph, stored.checked_memory()?);
    pending(&stored, shape)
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
fn passes_through(array: &Node, shape: &[usize]) -> bool {
    let Some(recipe) = array.memory().and_then(|storage| Recipe::of(storage)) else { return false };
    let Survey { cost, can_fault, .. } = recipe.survey;
    matches!(recipe.method, Method::Map { .. })
        && !can_fault
        && !is_wasteful(cost, recipe.len(), product(shape))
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
    let inlined = match passes_through(array, &shape) {
        true => {
            planned(device, &[array], array.shape(), Reader::One(Form::Map))?.pop().and_then(apply)
        }
        false => None,
    };
    let graph = match inlined {
        None => apply(Node::in_memory(array)?),
        inlined => inlined,
    };
    let method = |graph| Method::Map { graph: operand(&graph), stored };
    graph.map(|graph| defer(device, array.dtype, &shape, method(graph))).transpose()
}
