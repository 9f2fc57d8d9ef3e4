//! A view that a user's kernel reads or writes at indices which it computes.

use crate::dtype::{Literal, Prim};
use crate::engine::{Graph, Node};
use crate::error::Result;
use crate::ir::{BinaryOp, Builder, GroupOp, Op, TableField, Val};
use crate::lower::formulas::checked_index;

/// One table of a fragment, with the arguments that say where its elements lie.
pub struct Indexer<'b> {
    table: usize,
    written: bool,
    offset: Val<'b>,
    /// The length and the stride of each axis.
    axes: Vec<(Val<'b>, Val<'b>)>,
}

impl<'b> Indexer<'b> {
    /// Adds the arguments for the fragment's table number `table`, a view of `rank` axes.
    pub fn declare(builder: &'b Builder, table: usize, rank: usize, written: bool) -> Indexer<'b> {
        let word = || builder.arg(Prim::U64);
        Indexer {
            table,
            written,
            offset: word(),
            axes: (0..rank).map(|_| (word(), word())).collect(),
        }
    }

    /// The operands that pass a view to what [`Self::declare`] has declared.
    pub fn operands(view: &Node, written: bool) -> Result<Vec<Graph>> {
        let layout = &view.layout;
        let mut operands = vec![view.table(written)?, Node::scalar(layout.offset as u64)];
        for (&len, &stride) in layout.shape.iter().zip(&layout.strides) {
            operands.extend([Node::scalar(len as u64), Indexer::stride(stride)]);
        }
        Ok(operands)
    }

    /// A stride as an operand, which is compiled in if it is 1.
    pub fn stride(stride: isize) -> Graph {
        if stride == 1 {
            Node::literal(Literal::of(Prim::U64, 1.0))
        } else {
            Node::scalar(stride as u64)
        }
    }

    /// How many of those follow the table itself.
    pub fn words(rank: usize) -> usize {
        1 + 2 * rank
    }

    /// The length of each axis.
    pub fn shape(&self) -> impl ExactSizeIterator<Item = Val<'b>> {
        self.axes.iter().map(|axis| axis.0)
    }

    /// The position of an element, from an integer for each axis. An index that is negative or
    /// too large reports a fault, and leads past the end of any table.
    pub fn position(&self, indices: &[Val<'b>]) -> Val<'b> {
        let (mut position, mut any_outside) = (self.offset, None);
        for (index, &(len, stride)) in indices.iter().zip(&self.axes) {
            let (index, outside) = checked_index(*index, len);
            position = position + index * stride;
            any_outside = Some(any_outside.map_or(outside, |any: Val<'b>| any | outside));
        }
        any_outside.map_or(position, |any| any.select(position.with_bits(u64::MAX), position))
    }

    /// The position of an element, from a `u64` for each axis that is known to be in bounds. Indices of
    /// `u32` give a position of that type.
    pub fn position_inside(&self, indices: &[Val<'b>]) -> Val<'b> {
        let ty = indices.first().map_or(Prim::U64, |index| index.ty());
        let steps = indices.iter().zip(&self.axes).map(|(&index, axis)| index * axis.1.cast(ty));
        steps.fold(self.offset.cast(ty), |sum, step| sum + step)
    }

    /// A field, which has type `ty`, of the element at a position.
    pub fn load(&self, position: Val<'b>, field: usize, ty: Prim) -> Val<'b> {
        let op = if self.written { Op::Fetch } else { Op::Load };
        position.builder().emit(op(self.at(field)), &[position], ty)
    }

    /// As [`Self::load`] in a work-group, from a table of at most 2^32 numbers, where it does not
    /// matter what is read past the end.
    pub fn peek(&self, position: Val<'b>, field: usize, ty: Prim) -> Val<'b> {
        if self.written {
            return self.load(position, field, ty);
        }
        let peek = Op::Group(GroupOp::Peek(self.at(field)));
        position.builder().emit(peek, &[position.cast(Prim::U32)], ty)
    }

    pub fn store(&self, position: Val<'b>, field: usize, value: Val<'b>) {
        position.builder().emit(Op::Store(self.at(field)), &[position, value], Prim::Bool);
    }

    /// [`Op::Atomic`].
    pub fn update(&self, op: BinaryOp, position: Val<'b>, field: usize, value: Val<'b>) -> Val<'b> {
        position.builder().emit(Op::Atomic(op, self.at(field)), &[position, value], value.ty())
    }

    /// [`Op::CompareAndSwap`].
    pub fn swap(&self, position: Val<'b>, field: usize, [old, new]: [Val<'b>; 2]) -> Val<'b> {
        position.builder().emit(Op::CompareAndSwap(self.at(field)), &[position, old, new], old.ty())
    }

    fn at(&self, field: usize) -> TableField {
        TableField { table: self.table, field }
    }
}
