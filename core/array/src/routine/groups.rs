//! The work-group of a kernel, and its local memory.

use clarray_core::device::{Device, DeviceKind};
use clarray_core::dtype::{DType, Prim};
use clarray_core::ir::{ArrayField, GroupOp, Op, Val};
use clarray_core::lower::Fields;

use crate::types::Tracer;

/// The number of the work-group, and that of the item in it, as `u32`.
pub fn group_and_item(k: Tracer<'_>) -> [Val<'_>; 2] {
    let ids = [(GroupOp::Number, Prim::U64), (GroupOp::Item, Prim::I32)];
    ids.map(|(op, ty)| k.0.builder.emit(Op::Group(op), &[], ty).cast(Prim::U32))
}

/// Waits for the whole group. What it gives stands for the local memory at that point.
pub fn barrier(k: Tracer<'_>) -> Val<'_> {
    k.0.builder.emit(Op::Group(GroupOp::Barrier), &[], Prim::Bool)
}

/// The most items of a group that shares local memory, or 0 where that gains nothing. A CPU's is only more of its
/// cache, and PoCL 3.1 crashes as it builds a large tile.
pub fn most_sharers(device: &Device) -> usize {
    if device.info().kind == DeviceKind::Cpu { 0 } else { device.info().max_work_group_size }
}

/// Elements in local memory, as an array for each field.
#[derive(Clone, Copy)]
pub struct Local {
    /// The number of the first of those arrays.
    first: u32,
    dtype: DType,
}

impl Local {
    /// Adds room for `len` elements to the tiles of a work-group.
    pub fn new(tiles: &mut Vec<(Prim, usize)>, dtype: DType, len: usize) -> Local {
        let first = tiles.len() as u32;
        tiles.extend(dtype.prims().map(|prim| (stored(prim), len)));
        Local { first, dtype }
    }

    pub fn write(self, slot: Val<'_>, value: &[Val<'_>]) {
        for (array, part) in (self.first..).zip(value) {
            let write = Op::Group(GroupOp::Write(ArrayField { array, field: 0 }));
            let operands = [slot.cast(Prim::I32), part.cast(stored(part.ty()))];
            slot.builder().emit(write, &operands, Prim::Bool);
        }
    }

    /// What lay `offset` places after `slot` at a barrier.
    pub fn read<'k>(self, barrier: Val<'k>, slot: Val<'k>, offset: usize) -> Fields<'k> {
        let read = |(array, prim)| {
            let op = Op::Group(GroupOp::ReadTile { array, offset: offset as i32 });
            slot.builder().emit(op, &[barrier, slot.cast(Prim::I32)], stored(prim)).cast(prim)
        };
        (self.first..).zip(self.dtype.prims()).map(read).collect()
    }
}

fn stored(prim: Prim) -> Prim {
    if prim == Prim::Bool { Prim::U8 } else { prim }
}
