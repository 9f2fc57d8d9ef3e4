//! A product as it is compiled.

use clarray_core::dtype::Prim;
use clarray_core::ir::{self, KernelIr, Part};

use crate::compile::Routine;
use crate::runner::Ports;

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
}
