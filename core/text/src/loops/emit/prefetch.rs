//! Filling tiles in local memory, and reading them.

use clarray_core::dtype::Prim;
use clarray_core::ir::{ArrayField, GroupOp, Op, Val};
use clarray_core::lower::Fields;

use super::index::unravel;
use super::state::{Emitter, Instance};
use crate::loops::affine::{Affine, Symbol};
use crate::loops::nest::{Access, Node};
use crate::loops::tiles::Tile;

/// The most rounds of a fetch that are written out, so that their loads are in flight together.
const MAX_UNROLLED: i128 = 16;

fn is_read_in(tile: &Tile, nodes: &[Node]) -> bool {
    let sites = nodes.iter().flat_map(Node::sites);
    sites.into_iter().any(|site| site.0.reads().any(|access| tile.reads.contains(&access.number)))
}

impl<'a> Emitter<'a> {
    /// Whether each iteration of a loop with this body starts with a fetch.
    pub(super) fn is_anchor(&self, var: Symbol, body: &[Node]) -> bool {
        self.launch.tiles.iter().any(|tile| tile.anchor == Some(var) && is_read_in(tile, body))
    }

    pub(super) fn has_barrier(&self, nodes: &[Node]) -> bool {
        nodes.iter().any(|node| {
            matches!(node, Node::Loop(each) if self.is_anchor(each.var, &each.body))
                || self.has_barrier(node.children())
        })
    }

    fn barrier(&self) -> Val<'a> {
        self.builder.emit(Op::Group(GroupOp::Barrier), &[], Prim::Bool)
    }

    /// Fills the tiles of an anchor that `body` reads.
    pub(super) fn fetch(&mut self, anchor: Option<Symbol>, body: &[Node], instance: &Instance<'a>) {
        let tiles = &self.launch.tiles;
        let due: Vec<usize> = (0..tiles.len())
            .filter(|&at| tiles[at].anchor == anchor && is_read_in(&tiles[at], body))
            .collect();
        if due.is_empty() {
            return;
        }
        if anchor.is_some() {
            // Slower work-items may still be reading the tiles of the last iteration.
            self.barrier();
        }
        due.iter().for_each(|&tile| self.fill(tile, instance));
        let filled = self.barrier();
        due.iter().for_each(|&tile| self.tiles[tile].1 = Some(filled));
    }

    /// Neighbouring work-items copy neighbouring elements. What lies outside the array is read as
    /// some other element or as zero, and only instances that do not exist use it.
    fn fill(&mut self, number: usize, instance: &Instance<'a>) {
        let (tile, builder) = (&self.launch.tiles[number], self.builder);
        let shape: Vec<i128> = tile.sides.iter().map(|side| side.len()).collect();
        let (cells, group_size) =
            (shape.iter().product::<i128>(), self.launch.group_size().unwrap_or(1));
        let corner: Vec<Val<'a>> = tile
            .sides
            .iter()
            .map(|side| self.long(&(side.base.clone() + side.low), instance))
            .collect();
        let (dtype, first, local_id) =
            (self.types.arrays[tile.array], self.tiles[number].0, self.local_id());
        let (load, table) = (self.load, self.table(tile.array));
        let copy = |cell: Val<'a>| {
            let coordinates = unravel(cell, &shape);
            let indices = coordinates
                .iter()
                .zip(&corner)
                .map(|(at, &start)| (start + at.cast(Prim::I64)).cast(Prim::U64));
            let position = table.position_inside(&indices.collect::<Vec<_>>());
            let steps =
                coordinates.iter().zip(tile.layout().0).map(|(&at, stride)| at * stride as f64);
            let index = steps.fold(cell.constant(0.0), |sum, step| sum + step);
            for (field, prim) in dtype.prims().enumerate() {
                let write = Op::Group(GroupOp::Write(ArrayField::of(first + field)));
                builder.emit(write, &[index, load(table, position, field, prim)], Prim::Bool);
            }
        };
        if cells > MAX_UNROLLED * group_size {
            let next = builder.variable(local_id);
            let whole = builder.open_loop();
            let cell = next.get();
            whole.exit_if(cell.ge(cells as f64));
            copy(cell);
            next.set(cell + group_size as f64);
            return builder.end();
        }
        (0..cells / group_size).for_each(|round| copy(local_id + (round * group_size) as f64));
        if cells % group_size != 0 {
            builder.when(local_id.lt((cells % group_size) as f64), || {
                copy(local_id + (cells - cells % group_size) as f64)
            });
        }
    }

    /// An element from the tile that serves an access, if one does.
    pub(super) fn read_tile(
        &mut self,
        access: &Access,
        instance: &Instance<'a>,
    ) -> Option<Fields<'a>> {
        let number =
            self.launch.tiles.iter().position(|tile| tile.reads.contains(&access.number))?;
        let (tile, (first, filled)) = (&self.launch.tiles[number], self.tiles[number]);
        let mut index = Affine::default();
        for ((subscript, side), stride) in
            access.subscripts.iter().zip(&tile.sides).zip(tile.layout().0)
        {
            index = index + (subscript.affine()?.clone() - side.base.clone() + -side.low) * stride;
        }
        let index = self.int(&index, Prim::I32, instance);
        // The constant is kept apart only where it points into the tile by itself.
        let offset =
            if (0..tile.layout().1).contains(&index.constant) { index.constant } else { 0 };
        let args = [filled?, self.whole(index + -offset, Prim::I32)];
        let read = |(field, prim)| {
            let op = GroupOp::ReadTile { array: (first + field) as u32, offset: offset as i32 };
            self.builder.emit(Op::Group(op), &args, prim)
        };
        Some(self.types.arrays[access.array].prims().enumerate().map(read).collect())
    }
}
