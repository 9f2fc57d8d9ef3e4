//! A product in which each work-item reads its own factors.

use clarray_core::ir::Unroll;

use super::block::{Block, Lines};
use super::operands::Operands;
use crate::schedule::index::Index;

/// Computes the block of some `sides` that has these numbers down and across.
pub fn multiply<'b>(operands: &Operands<'b>, sides: [usize; 2], numbers: [Index<'b>; 2]) {
    let (code, streams, block) = (operands.code, &operands.streams, Block::new(operands, sides));
    let lines = [0, 1].map(|side| {
        let (count, first) = (sides[side], numbers[side] * sides[side]);
        Lines { first: first.named(["top", "left"][side]), count, run: count, gap: count }
    });
    code.repeat("k", operands.lens[2], Unroll::By(4), |k| {
        let start = streams.moved(&operands.start, operands.axes[2], k);
        block.add_term(&[0, 1].map(|side| {
            let (ports, axis) =
                (operands.streams.ports_of(&operands.product.factors[side]), operands.axes[side]);
            let is_packed = sides[side] >= operands.class.width && operands.is_packed(&ports, axis);
            let width = if is_packed { operands.class.width } else { 1 };
            // Past the edge, the last factors are used again for sums that are never stored.
            let packet = |first: usize| {
                let line = (lines[side].first + first).min(operands.lens[side] - width);
                operands.read(&ports, &streams.moved(&start, axis, line), axis, width)
            };
            let values = (0..sides[side]).step_by(width).flat_map(packet);
            values.map(|values| operands.factor(side, &ports, &values)).collect()
        }));
    });
    block.store(lines);
}
