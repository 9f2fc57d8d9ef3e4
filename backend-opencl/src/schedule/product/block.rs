//! The sums that one work-item keeps in registers.

use clarray_core::dtype::Prim;
use clarray_core::ir::{Op, Space, Unroll, Val};

use super::operands::{Operands, Values};
use crate::schedule::code::{Record, Records};
use crate::schedule::index::Index;

/// A body of more instructions than this is not written out for each row.
const LONGEST_UNROLLED: usize = 16;

/// The rows of a block, or its columns. They come in runs of neighbours.
#[derive(Clone, Copy)]
pub struct Lines<'b> {
    pub first: Index<'b>,
    pub count: usize,
    /// The length of a run, and the distance from its start to that of the next.
    pub run: usize,
    pub gap: usize,
}

impl<'b> Lines<'b> {
    pub fn at(self, number: Index<'b>) -> Index<'b> {
        self.first + number / self.run * self.gap + number % self.run
    }
}

pub struct Block<'o, 'b> {
    operands: &'o Operands<'b>,
    /// In C order.
    pub sums: Vec<Record<'b>>,
}

impl<'o, 'b> Block<'o, 'b> {
    pub fn new(operands: &'o Operands<'b>, [rows, columns]: [usize; 2]) -> Block<'o, 'b> {
        let (code, (ty, fields)) = (operands.code, operands.product.fields());
        let sum = |at| {
            Record::new(
                code,
                &format!("sum{}_{}_", at / columns, at % columns),
                &vec![code.zero(ty); fields],
            )
        };
        Block { operands, sums: (0..rows * columns).map(sum).collect() }
    }

    /// Adds one term to each sum, from a factor for each row and one for each column.
    pub fn add_term(&self, [left, right]: &[Vec<Values<'b>>; 2]) {
        let (code, ty) = (self.operands.code, self.operands.ty());
        // Without the instruction `fma` is a long routine, and such a device has other bits anyway.
        let is_fused = ty.is_float() && (code.draft.target.has_fma || ty != Prim::F32);
        let pairs = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
        for (record, (a, b)) in self.sums.iter().zip(pairs) {
            let mut sum = record.get();
            for part in self.operands.product.parts() {
                let (a, b, c) = (a[part.factors[0]], b[part.factors[1]], sum[part.sum]);
                let a = if part.is_negative { -a } else { a };
                sum[part.sum] = if is_fused {
                    code.builder.emit(Op::MulAdd, &[a, b, c], ty)
                } else {
                    a * b + c
                };
            }
            record.set(&sum);
        }
    }

    /// Runs the body on each sum that lies inside the product, and stores its results.
    pub fn store(&self, [rows, columns]: [Lines<'b>; 2]) {
        let (operands, code, streams) = (self.operands, self.operands.code, &self.operands.streams);
        let (body, [down, across, _]) = (&code.draft.kernel.body, operands.axes);
        let (ty, fields) = operands.product.fields();
        let sums = Records::new(code, "sums", &vec![ty; fields], Space::Private(self.sums.len()));
        self.sums.iter().enumerate().for_each(|(at, sum)| sums.write(code.index(at), &sum.get()));

        let (ports, packet) = (operands.streams.ports_of(body), operands.class.width);
        let is_packed = columns.run >= packet && operands.is_packed(&streams.outputs, across);
        let width = if is_packed { packet } else { 1 };
        let unroll = if body.code.len() > LONGEST_UNROLLED { Unroll::By(1) } else { Unroll::Fully };
        code.repeat("i", code.index(rows.count), unroll, |i| {
            let row = rows.at(i).named("row");
            let start = streams.moved(&operands.start, down, row);
            // A row's loads come before its first store, so that they are under way together.
            let fetch = |j: usize| {
                let column = columns.at(code.index(j));
                let is_inside = row.lt(operands.lens[0]) & column.lt(operands.lens[1]);
                let at = streams.moved(&start, across, column);
                let zeros = Vec::from_iter(ports.iter().map(|port| code.zero(port.ty)));
                let held = Record::new(code, "x", &zeros.repeat(width));
                if !ports.is_empty() {
                    code.when(is_inside, || {
                        held.set(&operands.read(&ports, &at, across, width).concat())
                    });
                }
                (j, is_inside, at, held)
            };
            for (j, is_inside, at, held) in
                Vec::from_iter((0..columns.count).step_by(width).map(fetch))
            {
                let result = |k: usize| -> Vec<Val<'b>> {
                    let inputs = operands.streams.arguments(&ports, &held.get()[k * ports.len()..]);
                    streams.element(&[inputs, sums.read(i * columns.count + (j + k))].concat())
                };
                code.when(is_inside, || {
                    operands.write(&at, &Vec::from_iter((0..width).map(result)))
                });
            }
        });
    }
}
