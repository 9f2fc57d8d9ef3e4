//! Gives the CPU backend long rows to filter.
//!
//! It works on a run of one row at a time. So an image with a short last axis, such as the colours of a pixel or the
//! side of a small patch, is filtered in memory that runs along another. The axes keep their order, and so do the sums.

use clarray_core::device::DeviceKind;
use clarray_core::engine::{self, Graph, Kind, Node, rearrange};
use clarray_core::error::Result;
use clarray_core::layout::Layout;
use clarray_core::shape::Dims;

use super::image::Image;
use crate::tensor::Tensor;

/// A row of this length takes longer to filter than to start, and one of four times that gains nothing from more.
const LONG: usize = 256;

/// The axis along which the results of a filter lie in memory.
#[derive(Clone, Copy)]
pub struct Rows {
    pub axis: usize,
    is_last: bool,
}

impl Rows {
    /// Chooses the axis, and copies the image if its own memory does not run along that.
    pub fn arrange(image: &mut Image) -> Result<Rows> {
        let (shape, last) = (image.shape(), image.shape().len().saturating_sub(1));
        if !image.is_large() || image.device().info().kind != DeviceKind::Host {
            return Ok(Rows { axis: last, is_last: true });
        }
        let longest = (0..=last).max_by_key(|&axis| shape[axis].min(4 * LONG));
        let axis = longest.filter(|&it| shape[last] < LONG.min(shape[it] / 2)).unwrap_or(last);
        let rows = Rows { axis, is_last: axis == last };
        let lies_along = match image.graph.kind {
            Kind::View(_) => image.graph.layout.strides[axis].abs() <= 1,
            _ => rows.is_last,
        };
        if !lies_along {
            let turned = Tensor(image.graph.clone()).view(|all| rows.turned(all)).0;
            image.graph = rows.turned_back(&engine::copy(image.device(), turned.shape(), &turned)?);
        }
        Ok(rows)
    }

    /// With the axis moved to the end.
    fn turned(self, all: &Layout) -> Layout {
        all.select_axes((0..all.shape.len()).filter(|&it| it != self.axis).chain([self.axis]))
    }

    fn turned_back(self, array: &Graph) -> Graph {
        let last = array.shape().len() - 1;
        array.view(array.layout.select_axes((0..self.axis).chain([last]).chain(self.axis..last)))
    }

    /// Room for a result.
    pub fn allocate(self, image: &Image, shape: &Dims) -> Result<Graph> {
        let allocate = |shape: &[usize]| Node::allocate(image.device(), image.graph.dtype, shape);
        if self.is_last {
            return allocate(shape);
        }
        Ok(self.turned_back(&allocate(&self.turned(&Layout::contiguous(shape)).shape)?))
    }
}

/// A result as its user gets it.
pub fn in_c_order(result: Graph) -> Result<Graph> {
    match result.layout.is_contiguous() {
        true => Ok(result),
        false => rearrange::pending(&result, result.shape()),
    }
}
