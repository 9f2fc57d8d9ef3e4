//! A product as it is compiled.

use clarray_core::dtype::Prim;
use clarray_core::geometry::Geometry;
use clarray_core::ir::{self, KernelIr, Part};

use crate::compile::Routine;
use crate::runner::Ports;
use crate::streams::Port;

/// The multiply-adds in a vector that are worth waking a thread for.
pub const TASK_COST: usize = 1 << 21;

pub struct Product {
    pub factors: [Routine; 2],
    pub body: Routine,
    pub ports: Ports,
    /// The type of a sum's fields, and their number.
    pub ty: Prim,
    pub fields: usize,
    pub parts: &'static [Part],
}

impl Product {
    pub fn new(kernel: &KernelIr, product: &ir::Product) -> Product {
        let (ty, fields) = product.fields();
        Product {
            factors: product.factors.each_ref().map(|factor| Routine::new(kernel, factor)),
            body: Routine::new(kernel, &kernel.body),
            ports: Ports::of(kernel),
            ty,
            fields,
            parts: product.parts(),
        }
    }

    /// If the factors of one side are elements in memory as they are: the port of their first field, and its steps from
    /// line to line and from term to term.
    pub fn in_memory(&self, geometry: &Geometry, side: usize) -> Option<(&Port, [isize; 2])> {
        let (axes, first) = (geometry.product_axes(), self.factors[side].argument_of(0)?);
        let port = &self.ports.inputs[first];
        let is_whole = self.fields == 1
            || port.has_pairs && self.factors[side].argument_of(1) == Some(first + 1);
        let steps =
            [axes[side], axes[2]].map(|axis| geometry.stride(port.stream, axis) * port.scale);
        (is_whole && port.maps.is_empty() && !port.is_position).then_some((port, steps))
    }
}
