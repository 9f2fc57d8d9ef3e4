//! Pending arrays that hold the elements of others in new places.

use super::compute::planned;
use super::graph::{Graph, Kind, Node};
use super::pending::defer;
use super::recipe::{Method, Recipe, Survey, is_wasteful};
use super::reindex::Stretch;
use crate::error::Result;
use crate::lower::Form;
use crate::shape::{Dims, product};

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
    // With no output, no reduction, product or transform becomes part of the graph.
    let inlined = match passes_through(array, &shape) {
        true => planned(device, &[array], array.shape(), Form::Map, 0)?.pop().and_then(apply),
        false => None,
    };
    let graph = match inlined {
        None => apply(Node::in_memory(array)?),
        inlined => inlined,
    };
    let method = |graph| Method::Map { graph: operand(&graph), stored };
    graph.map(|graph| defer(device, array.dtype, &shape, method(graph))).transpose()
}
