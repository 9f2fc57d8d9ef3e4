//! The map of a transposed input.
//!
//! A work-group takes a square tile of the two innermost axes. It reads each transposed input down
//! its columns into local memory, and then everything goes along the rows.

use clarray_core::geometry::{Access, Geometry, LayoutClass};
use clarray_core::ir::{KernelIr, Space, Stream, Val};

use super::code::{Code, Records};
use super::design::sizes_of;
use super::grid::{Grid, numbers};
use super::index::Index;
use super::streams::{Port, Streams};
use super::tuning::Tuning;

/// The most elements of a small matrix.
const SMALL: usize = 256;

numbers! {
    /// The tiles that cover a plane.
    Cover {
        tiles_across,
        tiles_down,
    }
}

#[derive(Clone, Copy)]
pub struct Tiles {
    side: usize,
}

impl Tiles {
    /// The largest tiles that fit, if any stream is transposed.
    pub fn new(kernel: &KernelIr, class: &LayoutClass, tuning: Tuning) -> Option<Tiles> {
        let bytes: usize = sizes_of(kernel, class, Access::Across).sum();
        let fits = |side: &usize| bytes > 0 && bytes * side * (side + 1) <= tuning.local_room();
        [64, 32, 16].into_iter().find(fits).map(|side| Tiles { side })
    }

    /// A tile of a thin or small matrix is mostly empty, and its few rows stay in the cache anyway.
    pub fn suit(self, geometry: &Geometry) -> bool {
        let sides = geometry.dims().iter().rev().take(2);
        sides.clone().all(|&len| len >= self.side / 4) && sides.product::<usize>() > SMALL
    }

    pub fn grid(self, geometry: &Geometry) -> Grid {
        let outer = geometry.fast() - 1;
        let [tiles_down, tiles_across] =
            [outer, outer + 1].map(|axis| geometry.dims()[axis].div_ceil(self.side));
        let groups = geometry.size(0..outer) * tiles_down * tiles_across;
        Grid::over(geometry, groups, Cover { tiles_across, tiles_down }.values())
    }

    pub fn map(self, streams: &Streams<'_>) {
        let (code, class, side) = (streams.code, &streams.design.class, self.side);
        let is_transposed = |port: &Port| {
            let is_input = matches!(code.draft.kernel.streams[port.stream], Stream::Input(_));
            is_input && class.access[port.stream] == Access::Across
        };
        let (transposed, direct): (Vec<Port>, Vec<Port>) =
            streams.inputs.iter().partition(|port| is_transposed(port));
        // The spare column puts a column's elements in different banks.
        let types = Vec::from_iter(transposed.iter().map(|port| port.ty));
        let shared = Records::new(code, "tile", &types, Space::Local(side * (side + 1)));

        let Cover { tiles_across, tiles_down } = Cover::of(code);
        let (band, across) = code.group().div_rem(tiles_across, ["band", "across"]);
        let (plane, down) = band.div_rem(tiles_down, ["plane", "down"]);
        let corner = [(across * side).named("left"), (down * side).named("top")];
        let plane = streams.seek(&streams.offsets(), "plane", 0..class.fast - 1, plane);
        let tile = Tile { streams, side, plane, corner };

        tile.walk(&transposed, 1, |[x, y], _, values| shared.write(x * (side + 1) + y, &values));
        code.barrier();
        tile.walk(&direct, 0, |[x, y], at, values| {
            let mut parts = [values, shared.read(x * (side + 1) + y)].map(Vec::into_iter);
            let next = |port| parts[usize::from(is_transposed(port))].next();
            let inputs = Vec::from_iter(streams.inputs.iter().filter_map(next));
            streams.write(at, &streams.element(&inputs));
        });
    }
}

/// The tile of one work-group. A pair of coordinates is along the fast axis and then the next.
struct Tile<'s, 'b> {
    streams: &'s Streams<'b>,
    side: usize,
    plane: Vec<Index<'b>>,
    corner: [Index<'b>; 2],
}

impl<'b> Tile<'_, 'b> {
    /// Reads some ports at each cell, and gives `visit` the cell, the positions and the values.
    /// Coordinate `near` changes fastest.
    fn walk(
        &self,
        ports: &[Port],
        near: usize,
        visit: impl Fn([Index<'b>; 2], &[Index<'b>], Vec<Val<'b>>),
    ) {
        let (streams, code, side, corner) =
            (self.streams, self.streams.code, self.side, self.corner);
        let (fast, far, names) = (streams.design.class.fast, 1 - near, ["x", "y"]);
        let ordered = |a, b| if near == 0 { [a, b] } else { [b, a] };
        let moved = |from: &[Index<'b>], [x, y]: [Index<'b>; 2]| {
            streams.moved(&streams.along(from, x), fast - 1, y)
        };
        let start = moved(&self.plane, corner);
        let ends = [0, 1].map(|at| {
            (streams.len(fast - at) - corner[at]).min(side).named(&format!("{}_end", names[at]))
        });
        if streams.design.tuning.serial {
            return code.range(names[far], code.index(0), ends[far], 1, |slow| {
                code.range(names[near], code.index(0), ends[near], 1, |quick| {
                    let (cell, at) = (ordered(quick, slow), moved(&start, ordered(quick, slow)));
                    visit(cell, &at, streams.read(ports, &at, None));
                });
            });
        }

        // The work-items take the cells in rotation. A group and a side are powers of two, so each
        // cell of a work-item lies at the same distance from its first as for any other.
        let cell_of = |number: Index<'b>| ordered(number % side, number / side);
        let first = cell_of(code.item(code.index_type()));
        let start = moved(&start, first);
        let share = (side * side).div_ceil(code.group_size());
        let batch = share.min(if code.draft.kernel.body.code.len() <= 16 { 16 } else { 4 });
        let held = streams.hold(ports, batch);
        code.range("done", code.index(0), share, batch, |done| {
            let locate = |k: Index<'b>| {
                let distance = cell_of((done + k) * code.group_size());
                let cell = [0, 1].map(|at| (first[at] + distance[at]).named(names[at]));
                (cell, moved(&start, distance), cell[0].lt(ends[0]) & cell[1].lt(ends[1]))
            };
            code.unrolled("k", batch, |k| {
                let (_, at, is_inside) = locate(k);
                held.write(k, &streams.read(ports, &at, Some(is_inside)));
            });
            code.unrolled("k", batch, |k| {
                let (cell, at, is_inside) = locate(k);
                code.when(is_inside, || visit(cell, &at, held.read(k)));
            });
        });
    }
}
