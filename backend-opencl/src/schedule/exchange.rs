//! Passes values through local memory, between work-items that take a tile's steps in turn and work-items that each take
//! neighbouring steps. Memory is fastest for the first order, and the tree of a reduction for the second.

use clarray_core::dtype::Prim;
use clarray_core::ir::Space;

use super::accumulators::{from_bits, to_bits};
use super::code::{Code, Memory, Records};
use super::index::Index;
use super::sub_group::SubGroup;
use super::tuning::Tuning;
use crate::quirks::warp;

/// A sub-group of neighbours, each of which has `depth` steps of a tile.
#[derive(Clone, Copy)]
pub struct Exchange<'b> {
    pub code: Code<'b>,
    pub sub: SubGroup<'b>,
    pub depth: usize,
    /// Whether the sub-group lies within a warp, and so needs no barrier of the group.
    pub is_in_warp: bool,
}

/// The order of a tile's steps.
#[derive(Clone, Copy)]
pub enum Order {
    Interleaved,
    Neighbouring,
}

/// In a round that is deeper than this, many work-items would read from one bank if there were no gaps.
const GAPLESS: usize = 4;

fn cells_for(depth: usize, group: usize) -> usize {
    depth * group + if depth > GAPLESS { depth * group / 32 } else { 0 }
}

/// Whether local memory has room to [pass](Exchange::pass) so many steps of each work-item, and the driver for its loops.
pub fn can_pass(depth: usize, tuning: Tuning) -> bool {
    !tuning.serial
        && tuning.iteration_limit.is_none()
        && tuning.group_size > 1
        && cells_for(depth, tuning.group_size) * size_of::<u32>() <= tuning.local_room()
}

impl<'b> Exchange<'b> {
    /// This work-item's first step in the tile, and the distance from each to its next.
    pub fn steps(self, order: Order) -> [Index<'b>; 2] {
        match order {
            Order::Interleaved => [self.sub.id, self.sub.size],
            Order::Neighbouring => [self.sub.id * self.depth, self.code.index(1)],
        }
    }

    /// Its step number `u`.
    pub fn step(self, order: Order, u: Index<'b>) -> Index<'b> {
        let [first, stride] = self.steps(order);
        u * stride + first
    }

    pub fn wait(self) {
        match self.is_in_warp {
            true => drop(self.code.intrinsic(&warp::BARRIER, &[])),
            false => self.code.barrier(),
        }
    }

    /// The two terms have no bit in common. So each has its own gaps, and the second is often a constant,
    /// which an access adds for nothing if the sum cannot wrap.
    fn cell(self, order: Order, u: Index<'b>) -> Index<'b> {
        let [first, stride] = self.steps(order);
        let with_gaps =
            |cell: Index<'b>| if self.depth > GAPLESS { cell + (cell >> 5) } else { cell };
        with_gaps(self.sub.number * self.sub.size * self.depth + first).wide()
            + with_gaps(u * stride).wide()
    }

    fn room(self) -> Space {
        Space::Local(cells_for(self.depth, self.code.group_size()))
    }

    /// Gives each work-item neighbouring accumulators in place of interleaved ones.
    pub fn gather(self, round: &Records<'b>) {
        let Exchange { code, sub, depth, .. } = self;
        let cells = code.accumulators("cells", self.room());
        code.when(sub.size.gt(1), || {
            code.unrolled("u", depth, |u| {
                cells.write(self.cell(Order::Interleaved, u), &round.read(u))
            });
        });
        self.wait();
        code.when(sub.size.gt(1), || {
            code.unrolled("u", depth, |u| {
                round.write(u, &cells.read(self.cell(Order::Neighbouring, u)))
            });
        });
    }

    /// The local memory that [`Self::pass`] needs, whatever the values are.
    pub fn words(self) -> Memory<'b> {
        self.code.array("words", Prim::U32, self.room())
    }

    /// Takes values from one order to another, 32 bits at a time.
    pub fn pass(self, words: Memory<'b>, values: Memory<'b>, [from, to]: [Order; 2]) {
        let (code, is_long) = (self.code, values.ty.size() > words.ty.size());
        let ty = if is_long { Prim::U64 } else { Prim::U32 };
        let bits = code.array("bits", ty, Space::Private(self.depth));
        code.unrolled("u", self.depth, |u| bits.write(u, to_bits(values.read(u), ty)));
        // A long value gives its low half, moves the high one down, and takes the new half in its place.
        for _ in 0..=usize::from(is_long) {
            code.unrolled("u", self.depth, |u| {
                words.write(self.cell(from, u), bits.read(u).cast(words.ty))
            });
            self.wait();
            code.unrolled("u", self.depth, |u| {
                let word = words.read(self.cell(to, u)).cast(ty);
                bits.write(u, if is_long { word << 32.0 | bits.read(u) >> 32.0 } else { word });
            });
            self.wait();
        }
        code.unrolled("u", self.depth, |u| values.write(u, from_bits(bits.read(u), values.ty)));
    }
}
