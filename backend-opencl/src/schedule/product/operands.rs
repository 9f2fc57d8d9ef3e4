//! Reads the factors of a product, and stores its results.

use clarray_core::dtype::Prim;
use clarray_core::geometry::ProductClass;
use clarray_core::ir::{Function, Op, Pattern, Product, Val};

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

    /// The inputs that a function uses.
    pub fn ports_of(&self, function: &Function) -> Vec<Port> {
        let is_used = |&(arg, _): &(usize, &Port)| function.has(|op| op == Op::Arg(arg));
        self.streams.inputs.iter().enumerate().filter(is_used).map(|pair| *pair.1).collect()
    }

    /// Whether some of the ports have packets along an axis, whose length is then a whole number of them.
    pub fn is_packed(&self, ports: &[Port], axis: usize) -> bool {
        ports.iter().any(|port| self.has_vectors(port, axis))
    }

    fn has_vectors(&self, port: &Port, axis: usize) -> bool {
        let kernel = self.code.draft.kernel;
        let dtype = kernel.streams[port.stream].dtype();
        self.class.packed[port.stream] == Some(axis)
            && !dtype.is_struct()
            && dtype.size() * self.class.width <= 32
            && self.streams.memory(*port).is_some()
            && kernel.maps.iter().all(|map| map.stream != port.stream)
    }

    /// The values of some ports for `count` elements along an axis, which are one or a packet.
    pub fn read(
        &self,
        ports: &[Port],
        at: &[Index<'b>],
        axis: usize,
        count: usize,
    ) -> Vec<Values<'b>> {
        let mut elements = vec![Values::new(); count];
        for ports in ports.chunk_by(|a, b| a.stream == b.stream) {
            let stream = ports[0].stream;
            let fields = self.code.draft.kernel.streams[stream].dtype().fields().len();
            let memory = self
                .streams
                .memory(ports[0])
                .filter(|_| count > 1 && self.has_vectors(&ports[0], axis));
            let vector =
                memory.map(|memory| memory.read_vector("packet", at[stream], count * fields));
            for (k, element) in elements.iter_mut().enumerate() {
                element.extend(match &vector {
                    Some(vector) => {
                        ports.iter().map(|port| vector[k * fields + port.field]).collect()
                    }
                    None => self.streams.read(ports, &self.streams.moved(at, axis, k), None),
                });
            }
        }
        elements
    }

    /// Writes one element of the output, or a packet along a row.
    pub fn write(&self, at: &[Index<'b>], elements: &[Values<'b>]) {
        let port = self.streams.outputs[0];
        match self.streams.memory(port).filter(|_| elements.len() > 1) {
            Some(memory) => memory.write_vector(at[port.stream], &elements.concat()),
            None => self.streams.write(at, &elements[0]),
        }
    }

    /// The arguments of a function, from the values of the ports that it uses.
    pub fn arguments(&self, ports: &[Port], values: &[Val<'b>]) -> Values<'b> {
        let value = |input: &Port| {
            let is_it = |port: &Port| (port.stream, port.field) == (input.stream, input.field);
            ports.iter().position(is_it).map_or(self.code.zero(input.ty), |at| values[at])
        };
        self.streams.inputs.iter().map(value).collect()
    }

    /// The left or the right factor, from the values of its ports.
    pub fn factor(&self, side: usize, ports: &[Port], values: &[Val<'b>]) -> Values<'b> {
        self.code.call(Callee::FACTORS[side], "factor", &self.arguments(ports, values))
    }
}
