//! Making one array from several, and several grids from their axes.

use clarray_core::engine::rearrange::join;
use clarray_core::engine::{self, Graph};
use clarray_core::error::{Result, invalid, shape_mismatch};
use clarray_core::layout::Layout;
use clarray_core::shape::{Dims, check_axis, check_new_axis, checked_size};

use crate::axes::IntoAxis;
use crate::expr::ArrayLike;
use crate::tensor::Tensor;
use crate::types::{Array, Expr};

/// The graphs of some arrays, which are at least one, hold no error and share a device.
#[track_caller]
fn gather(
    operation: &'static str,
    arrays: impl IntoIterator<Item: ArrayLike>,
) -> Result<Vec<Graph>> {
    use crate::expr::AsGraph;
    let graphs: Vec<Graph> = arrays.into_iter().map(AsGraph::into_graph).collect();
    let first = graphs.first().ok_or_else(|| invalid(operation, "no arrays were given".into()))?;
    for graph in &graphs {
        first.check_beside(operation, graph)?;
    }
    Ok(graphs)
}

/// Joins arrays or expressions end to end along `axis`. Their other axes must be equal.
///
/// An expression is computed straight into its place.
///
/// ```
/// # use clarray::prelude::*;
/// # let device = clarray::default_device()?;
/// let (a, b) = (Array::from_slice(&device, &[1, 2])?, Array::from_slice(&device, &[3, 4])?);
/// assert_eq!(clarray::concatenate(0, [&a, &b])?.to_vec()?, [1, 2, 3, 4]);
/// assert_eq!(clarray::stack(1, [&a, &b])?.to_vec()?, [1, 3, 2, 4]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "concat", alias = "hstack", alias = "vstack")]
#[track_caller]
pub fn concatenate<A: ArrayLike>(
    axis: impl IntoAxis,
    arrays: impl IntoIterator<Item = A>,
) -> Result<Array<A::Elem>> {
    let parts = gather("concatenate", arrays)?;
    let first = parts[0].shape();
    let axis = check_axis("concatenate", axis.axis(), first)?;
    let mut shape = Dims::from_slice(first);
    for part in &parts[1..] {
        let fits = |other: usize| other == axis || part.shape()[other] == first[other];
        if part.shape().len() != first.len() || !(0..first.len()).all(fits) {
            return Err(shape_mismatch("concatenate", first, part.shape()));
        }
        shape[axis] = shape[axis].saturating_add(part.shape()[axis]);
    }
    join(&parts, axis, &shape).map(Array::new)
}

/// Joins arrays or expressions of one shape along a new axis, which the result has at `axis`.
///
/// ```
/// # use clarray::prelude::*;
/// # let device = clarray::default_device()?;
/// let x = Array::from_slice(&device, &[1, 2])?;
/// assert_eq!(clarray::stack(1, [&x * 1, &x * 10])?.to_vec()?, [1, 10, 2, 20]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn stack<A: ArrayLike>(
    axis: impl IntoAxis,
    arrays: impl IntoIterator<Item = A>,
) -> Result<Array<A::Elem>> {
    let parts = gather("stack", arrays)?;
    let first = parts[0].shape();
    let axis = check_new_axis("stack", axis.axis(), first)?;
    if let Some(other) = parts.iter().find(|part| part.shape() != first) {
        return Err(shape_mismatch("stack", first, other.shape()));
    }
    let mut shape = Dims::from_slice(first);
    shape.insert(axis, parts.len());
    join(&parts, axis, &shape).map(Array::new)
}

/// Each array stretched to the shape that all broadcast to. Nothing is copied.
#[track_caller]
pub fn broadcast_arrays<A: ArrayLike, const N: usize>(
    arrays: [A; N],
) -> Result<[Expr<A::Elem>; N]> {
    let graphs = gather("broadcast_arrays", arrays)?;
    let shape = engine::common("broadcast_arrays", &graphs)?.1;
    Ok(std::array::from_fn(|at| Expr::new(Tensor(graphs[at].clone()).broadcast(&shape).0)))
}

/// As [`meshgrid`], in NumPy's default order: the first array runs along the second axis, and the second along the first.
#[track_caller]
pub fn meshgrid_xy<A: ArrayLike, const N: usize>(axes: [A; N]) -> Result<[Array<A::Elem>; N]> {
    let grids = meshgrid(axes)?;
    Ok(if N < 2 {
        grids
    } else {
        grids.map(|grid| grid.swapped_axes(0, 1).expect("it has two axes"))
    })
}

/// From 1-d arrays of coordinates, a grid for each that varies along its own axis.
///
/// The order is NumPy's `indexing="ij"`: the first array runs along the first axis. The grids
/// are views, and take no memory.
///
/// ```
/// # use clarray::prelude::*;
/// # let device = clarray::default_device()?;
/// let (rows, columns) = (Array::arange(&device, 0, 2, 1)?, Array::arange(&device, 0, 3, 1)?);
/// let [i, j] = clarray::meshgrid([&rows, &columns])?;
/// assert_eq!((i * 10 + j).eval()?.to_vec()?, [0, 1, 2, 10, 11, 12]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn meshgrid<A: ArrayLike, const N: usize>(axes: [A; N]) -> Result<[Array<A::Elem>; N]> {
    let axes = engine::eval_all(&gather("meshgrid", axes)?)?;
    if let Some(other) = axes.iter().find(|axis| axis.shape().len() != 1) {
        return Err(invalid("meshgrid", format!("shape {:?} is not 1-d", other.shape())));
    }
    let shape: Dims = axes.iter().map(|axis| axis.shape()[0]).collect();
    checked_size(&shape, 1)?;
    Ok(std::array::from_fn(|own| {
        let strides = (0..N).map(|axis| (axis == own).into()).collect();
        let layout = Layout { shape: shape.clone(), strides, offset: axes[own].layout.offset };
        Array::new(axes[own].view(layout))
    }))
}
