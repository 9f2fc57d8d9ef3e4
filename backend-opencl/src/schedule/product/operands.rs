//! Reads the factors of a product, and stores its results.

use clarray_core::dtype::Prim;
use clarray_core::geometry::ProductClass;
use clarray_core::ir::{Pattern, Product, Val};

use crate::schedule::code::Code;
use crate::schedule::draft::Callee;
use crate::schedule::index::Index;
use crate::schedule::streams::{Port, Positions, Streams};

/// The fields of a number, or the values of some ports.
pub type Values<'b> = Vec<Val<'b>>;

/// The streams of one product of a stack.
pub struct Operands<'b> {
    pub streams: Streams<'b>,
    pub code: Code<'b>,
    pub product: &'b Product,
    pub class: &'b ProductClass,
    /// The axes of the rows, the columns and the terms, and their lengths.
    pub axes: [usize; 3],
    pub lens: [Index<'b>; 3],
    /// The positions of the first row, column and term.
    pub start: Positions<'b>,
}

impl<'b> Operands<'b> {
    pub fn new(streams: Streams<'b>, number: Index<'b>) -> Operands<'b> {
        let (code, class) = (streams.code, &streams.design.class);
        let Pattern::Product(product) = &code.draft.kernel.pattern else {
            unreachable!("it is one")
        };
        let axes = class.product_axes();
        let start = streams.seek(&streams.offsets(), "matrix", 0..axes[0], number);
        let (lens, class) = (axes.map(|axis| streams.len(axis)), class.product.as_ref());
        Operands {
            streams,
            code,
            product,
            class: class.expect("a product has one"),
            axes,
            lens,
            start,
        }
    }

    pub fn ty(&self) -> Prim {
        self.product.fields().0
    }

    /// Whether some of the ports have packets along an axis, whose length is then a whole number of them.
    pub fn is_packed(&self, ports: &[Port], axis: usize) -> bool {
        let has_vectors = |&port: &Port| self.streams.vectors_of(port, self.class.width).is_some();
        ports.iter().any(|port| self.class.packed[port.stream] == Some(axis) && has_vectors(port))
    }

    /// The values of some ports for `count` elements along an axis, which are one or a packet.
    pub fn read(
        &self,
        ports: &[Port],
        at: &[Index<'b>],
        axis: usize,
        count: usize,
    ) -> Vec<Values<'b>> {
        self.streams
            .read_run(ports, (at, axis, count), &|stream| self.class.packed[stream] == Some(axis))
    }

    /// Writes one element of the output, or a packet along a row.
    pub fn write(&self, at: &[Index<'b>], elements: &[Values<'b>]) {
        self.streams.write_run((at, self.axes[1]), elements, true);
    }

    /// The left or the right factor, from the values of its ports.
    pub fn factor(&self, side: usize, ports: &[Port], values: &[Val<'b>]) -> Values<'b> {
        self.code.call(Callee::FACTORS[side], "factor", &self.streams.arguments(ports, values))
    }
}
