//! Sets up one pass of a Fourier transform, and keeps the tables that passes read.

use std::sync::Arc;

use super::graph::{Args, Graph, Kind, Node, shape_only};
use super::pending::defer;
use super::plan::{MOST_COST, Planner};
use super::rearrange::{operand, pending};
use super::recipe::{Method, Recipe};
use super::reindex::Stretch;
use super::walk::{nodes, rewrite};
use crate::device::{Device, Status, Storage, TableKey, check_dtype, host_buffer, lock};
use crate::dtype::{DType, Precision};
use crate::error::Result;
use crate::few;
use crate::fourier::{self, Radices};
use crate::ir::Line;
use crate::layout::Layout;
use crate::lower::Func;
use crate::shape::{Dims, checked_size};

/// The most points of one pass. One part of each fits the local memory of a GPU.
pub fn most_points(dtype: DType) -> usize {
    (32 << 10) / dtype.part().size()
}

/// A vector that the device keeps. `make` gives it in new memory if it is not there.
pub fn table(device: &Device, key: TableKey, make: &dyn Fn() -> Result<Graph>) -> Result<Graph> {
    let known = lock(&device.state.transforms)
        .table(key, |it: &Storage| matches!(it.status(), Status::Good));
    let storage = match known {
        Some(storage) => storage,
        None => {
            let storage = make()?.storage()?.clone();
            lock(&device.state.transforms).keep(key, storage.clone(), storage.bytes);
            storage
        }
    };
    let layout = Layout::contiguous(&[storage.bytes / key.1.size()]);
    Ok(Node::array(key.1, storage, layout))
}

/// A vector of floats or complex numbers, whose `count` parts are rounded from these.
pub fn upload(
    device: &Device,
    dtype: DType,
    count: usize,
    parts: &mut dyn Iterator<Item = f64>,
) -> Result<Graph> {
    let array = Node::allocate(device, dtype, &[count / dtype.fields().len()])?;
    match dtype.part().precision() {
        Precision::Single => fill(&array, count, parts.map(|part| part as f32)),
        Precision::Double => fill(&array, count, parts),
    }?;
    Ok(array)
}

fn fill<T: Copy>(fresh: &Node, count: usize, parts: impl Iterator<Item = T>) -> Result<()> {
    let mut all = host_buffer(count)?;
    all.extend(parts);
    // SAFETY: nobody else has seen the storage.
    unsafe { fresh.storage()?.write(0, &all) }
}

/// The [`fourier::twiddles`] for numbers of some type.
pub fn twiddles(device: &Device, dtype: DType, (line, radices): (Line, Radices)) -> Result<Graph> {
    let real = DType::Prim(dtype.part());
    table(device, ("twiddles", real, [radices.points(), line.is_halved().into(), 0, 0]), &|| {
        let all = fourier::twiddles(radices, line.is_halved());
        upload(device, real, all.len(), &mut all.into_iter())
    })
}

/// The first `count` elements of the transform of each line along an axis, as a pending array of `dtype`.
/// The operand is not empty, and is padded with zeros if its lines are short.
pub fn pass(
    graph: &Graph,
    (line, radices): (Line, Radices),
    [axis, count]: [usize; 2],
    dtype: DType,
) -> Result<Graph> {
    let (device, mut shape) = (graph.checked_device()?, Dims::from_slice(graph.shape()));
    check_dtype(device, dtype)?;
    let numbers = [std::mem::replace(&mut shape[axis], count), count, shape.len() - axis];
    checked_size(&shape, dtype.size())?;
    let input = if graph.cost > MOST_COST / 2 { graph.in_memory()? } else { operand(graph) };
    let mut args: Args = few![input, twiddles(device, dtype, (line, radices))?.table(false)?];
    args.push(Node::scalar(radices.0));
    args.extend(numbers.map(|number| Node::scalar(number as u64)));
    let node = Node::operation(
        dtype,
        Some(device.clone()),
        shape_only(shape.clone()),
        Func::Fourier(line),
        args,
    );
    defer(device, dtype, &shape, Method::Transform(node))
}

/// An expression as a pending array. If it is made from a pass that nothing else holds, it becomes part of
/// that, so that it does not stand between the pass and what follows.
pub fn settled(graph: Graph) -> Result<Graph> {
    if graph.is_evaluated() {
        return Ok(operand(&graph));
    }
    let device = graph.checked_device()?;
    let planner = Planner::new(device);
    let fused = planner.in_shape_of_transform(&graph, graph.shape());
    match fused.and_then(|(root, shape)| planner.with_earlier_transform(&root, &shape)) {
        Some((root, recipe)) => {
            let array = defer(device, graph.dtype, &recipe.shape, Method::Transform(root))?;
            Ok(array.view(Layout::contiguous(graph.shape())))
        }
        None => pending(&graph, graph.shape()),
    }
}

/// A graph's values rolled along an axis by less than its length, if they come from pending transforms that can
/// put their results in those places.
pub fn rolled(graph: &Graph, axis: usize, shift: usize) -> Option<Graph> {
    let planner = Planner::new(graph.device.as_ref()?);
    (graph.cost <= MOST_COST
        && nodes([graph], |_| true).any(|it| planner.transform_behind(it).is_some()))
    .then_some(())?;
    roll_leaves(&planner, graph, graph.shape(), [axis, shift])
}

/// The same for a graph that broadcasts to `shape`.
fn roll_leaves(
    planner: &Planner<'_>,
    graph: &Graph,
    shape: &[usize],
    by @ [axis, shift]: [usize; 2],
) -> Option<Graph> {
    let mut change = |node: &Graph, args: Args| {
        if let Some(own) = node.fourier() {
            let (mut args, mut before) = (Args::from(node.args()), Dims::from_slice(shape));
            before[own.axis] = own.counts[0];
            match own.axis == axis {
                true => args.push((!own.is_rolled).then(|| Node::scalar(shift as u64))?),
                false => args[0] = roll_leaves(planner, &args[0], &before, by)?,
            }
            return Some(node.with_args(args));
        }
        if !args.is_empty() {
            return Some(node.with_args(args));
        }
        let is_still = || node.maps().is_empty() && node.layout.stride_in(shape.len(), axis) == 0;
        if matches!(node.kind, Kind::Scalar(_)) || is_still() {
            return Some(node.clone());
        }
        let of_recipe = |recipe: Arc<Recipe>| {
            let own = roll_in_memory(&node.layout.broadcast(shape), &recipe.shape, by)?;
            let graph = roll_leaves(planner, recipe.transform()?, &recipe.shape, own)?;
            let array = defer(planner.device, node.dtype, &recipe.shape, Method::Transform(graph));
            Some(array.ok()?.view(node.layout.clone()))
        };
        match planner.transform_behind(node) {
            Some(recipe) => of_recipe(recipe),
            None => Stretch::roll(axis, shape[axis], shift).apply(node, shape),
        }
    };
    rewrite(&[graph], |node| node.func().is_some() && !node.has_own_indices(), &mut change)?.pop()
}

/// The axis and the shift that roll an array of some shape in C order as `axis` and `shift` do a view of it.
/// A long line is the last pass's lines side by side, so a shift by whole rows of those is one of that pass.
fn roll_in_memory(view: &Layout, shape: &[usize], [axis, shift]: [usize; 2]) -> Option<[usize; 2]> {
    let (all, stride) = (Layout::contiguous(shape), usize::try_from(view.strides[axis]).ok()?);
    let span = stride * view.shape[axis];
    let own = (0..shape.len())
        .rfind(|&own| all.strides[own] as usize * shape[own] == span && shape[own] > 1)?;
    let (step, distance) = (all.strides[own] as usize, stride * shift);
    (view.covers(all.len()) && distance.is_multiple_of(step)).then(|| [own, distance / step])
}
