//! The schedule of an elementwise kernel.
//!
//! A sub-group of neighbouring work-items takes one chunk of one row along the fast axis. The
//! sub-groups of a group take a band of rows, so that a stencil finds its neighbours in the cache.

use std::ops::Range;

use clarray_core::geometry::{Access, Geometry, LayoutClass};
use clarray_core::ir::{KernelIr, Op, Pattern, Stream, Val};

use super::code::{Code, entry};
use super::design::{Design, WARP, items_for};
use super::draft::Draft;
use super::grid::{Grid, Schedule, numbers};
use super::index::Index;
use super::prefetch::Prefetch;
use super::streams::{Port, Streams};
use super::tiled::Tiles;
use super::tuning::Tuning;

/// The width of the patch that a warp takes if each element runs a loop. The warp waits for its
/// slowest element, and those of a patch are more alike than those of a line.
const PATCH: usize = 8;

/// The elements of a CPU's run that are tested together for whether they touch a boundary.
const STRETCH: usize = 64;

numbers! {
    /// How the rows are cut up.
    Chunks {
        /// The logarithm of the size of a sub-group.
        shift,
        /// The logarithm of the number of rows in a band.
        band_shift,
        /// The chunks of a row.
        chunks,
        rows,
        /// 1 if the packets are aligned, and otherwise 0.
        is_aligned,
        /// Those of a [`Prefetch`].
        lead,
        wanted,
    }
}

pub struct Map {
    design: Design,
    /// The largest sub-group.
    sub_group: usize,
    /// Set if a stream is transposed and local memory has room to turn it round.
    tiles: Option<Tiles>,
    prefetch: Option<Prefetch>,
}

impl Map {
    pub fn new(kernel: &KernelIr, class: &LayoutClass, tuning: Tuning) -> Map {
        let design = Design::new(kernel, class, tuning, |design| {
            if design.is_flat() {
                design.width = design.width.min(8);
                design.depth = (design.copies.min(4) / design.width).max(1);
            }
        });
        let has_rows = !design.is_flat();
        Map {
            design,
            sub_group: if has_rows && kernel.has_loop() { PATCH } else { WARP },
            tiles: Tiles::new(kernel, class, tuning).filter(|_| has_rows),
            prefetch: Prefetch::new(kernel, class, tuning)
                .filter(|_| has_rows && is_stencil(kernel)),
        }
    }
}

impl Schedule for Map {
    fn tuning(&self) -> Tuning {
        self.design.tuning
    }

    fn write(&self, draft: &Draft<'_>) {
        entry(draft, "map", |code| {
            let streams = Streams::new(code, &self.design);
            self.prefetch.iter().for_each(|it| prefetch(&streams, it));
            code.for_tasks(self.design.tuning.serial, |task| map(&streams, task, &|_| ()));
        });
        if let Some(tiles) = self.tiles {
            entry(draft, "tiled", |code| tiles.map(&Streams::new(code, &self.design)));
        }
    }

    fn steps(&self) -> Vec<&'static str> {
        if self.tiles.is_some() { vec!["map", "tiled"] } else { vec!["map"] }
    }

    fn plan(&self, geometry: &Geometry) -> (Range<usize>, usize) {
        (if self.tiles.is_some_and(|tiles| tiles.suit(geometry)) { 1..2 } else { 0..1 }, 0)
    }

    fn grid(&self, step: usize, geometry: &Geometry) -> Grid {
        match self.tiles {
            Some(tiles) if step == 1 => tiles.grid(geometry),
            _ => {
                let grid = grid(&self.design, (self.sub_group, self.prefetch.as_ref()), geometry);
                self.design.batched(grid, geometry)
            }
        }
    }
}

/// Even a small group has two sub-groups, and so bands.
fn widest_sub_group(design: &Design, most: usize) -> usize {
    most.min(design.tuning.group_size.div_ceil(2))
}

/// The tasks of [`map`], with sub-groups of up to `most` work-items.
#[inline]
pub fn grid(
    design: &Design,
    (most, prefetch): (usize, Option<&Prefetch>),
    geometry: &Geometry,
) -> Grid {
    let outer = if design.is_flat() { 0 } else { geometry.fast() };
    let (group, inner) = (design.tuning.group_size, geometry.size(outer..geometry.rank()));
    let each = if design.tuning.serial { design.run } else { design.width * design.depth };
    let size = items_for(inner.div_ceil(each), widest_sub_group(design, most));
    let (chunks, rows) = (inner.div_ceil(each * size), geometry.size(0..outer));
    let band = items_for(rows, if chunks > 1 { group / size } else { 1 });
    let groups = (rows.next_multiple_of(band) * chunks * size).div_ceil(group);
    let (shift, band_shift) = (size.ilog2() as usize, band.ilog2() as usize);
    let is_aligned = design.is_aligned(geometry).into();
    let [lead, wanted] = prefetch.map_or([0; 2], |it| it.numbers(geometry, groups));
    let cut = Chunks { shift, band_shift, chunks, rows, is_aligned, lead, wanted };
    Grid::over(geometry, groups, cut.values())
}

/// Whether it reads one array at several places.
fn is_stencil(kernel: &KernelIr) -> bool {
    let is_twin = |(stream, &twin): (usize, &usize)| {
        twin != stream && matches!(kernel.streams[stream], Stream::Input(_))
    };
    kernel.twins.iter().enumerate().any(is_twin)
}

/// Calls `visit` with the positions of this work-item's row in a task, its chunk, and its place in
/// the sub-group.
fn locate<'b>(
    streams: &Streams<'b>,
    task: Index<'b>,
    visit: &dyn Fn(&[Index<'b>], [Index<'b>; 2]),
) {
    let (code, fast) = (streams.code, streams.design.class.fast);
    let Chunks { shift, band_shift, chunks, rows, .. } = Chunks::of(code);
    let id = (task * code.group_size() + code.item(code.index_type())).named("id");
    let sub_group = (id >> shift).named("sub_group");
    let sub_id = (id - (sub_group << shift)).named("sub_id");
    if streams.design.is_flat() {
        return visit(&streams.flat_start(), [sub_group, sub_id]);
    } else if fast == 0 {
        return visit(&streams.offsets(), [sub_group, sub_id]);
    }
    let (band, chunk) = (sub_group >> band_shift).div_rem(chunks, ["band", "chunk"]);
    let in_band = sub_group & ((code.index(1) << band_shift) - 1);
    let row = ((band << band_shift) + in_band).named("row");
    code.when(row.lt(rows), || {
        visit(&streams.seek(&streams.offsets(), "row", 0..fast, row), [chunk, sub_id]);
    });
}

/// Asks for the inputs of a later group. A work-item's elements are about as many as one request reaches.
fn prefetch(streams: &Streams<'_>, prefetch: &Prefetch) {
    let (code, Design { width, depth, class, .. }) = (streams.code, streams.design);
    let Chunks { shift, lead, wanted, .. } = Chunks::of(code);
    code.when(lead.ne(0), || {
        locate(streams, code.later_group(lead), &|row, [chunk, sub_id]| {
            let i = (((chunk << shift) + sub_id) * (width * depth)).named("i");
            code.when(i.lt(streams.len(class.fast)), || {
                prefetch.ask(streams, wanted, &streams.along(row, i));
            });
        });
    });
}

/// Computes and stores the elements of one work-group's task. `visit` sees the results of each.
pub fn map<'b>(streams: &Streams<'b>, task: Index<'b>, visit: &dyn Fn(&[Val<'b>])) {
    locate(streams, task, &|row, [chunk, sub_id]| map_chunk(streams, row, chunk, sub_id, visit));
}

fn map_chunk<'b>(
    streams: &Streams<'b>,
    row: &[Index<'b>],
    chunk: Index<'b>,
    sub_id: Index<'b>,
    visit: &dyn Fn(&[Val<'b>]),
) {
    let (code, design) = (streams.code, streams.design);
    let (len, Chunks { shift, is_aligned, .. }) = (streams.row_len(), Chunks::of(code));
    let compute = |inputs: &[Val<'b>]| {
        let results = streams.element(inputs);
        visit(&results);
        results
    };
    if design.tuning.serial {
        let end = ((chunk + 1) * design.run).min(len).named("end");
        let run = |streams: &Streams<'b>, start: Index<'b>, end: Index<'b>| {
            code.range("i", start, end, 1, |i| {
                let at = streams.along(row, i);
                streams.write(&at, &compute(&streams.read(&streams.inputs, &at, None)));
            });
        };
        if code.draft.kernel.maps.is_empty() || design.is_flat() {
            return run(streams, chunk * design.run, end);
        }
        return code.range("start", chunk * design.run, end, STRETCH, |start| {
            let stop = (start + STRETCH).min(end).named("stop");
            let straight = || run(&streams.straight(), start, stop);
            code.branch(streams.is_straight(row, [start, stop - 1]), straight, || {
                run(streams, start, stop)
            });
        });
    }

    let (width, depth, each) = (design.width, design.depth, design.width * design.depth);
    let (kernel, widest) = (code.draft.kernel, widest_sub_group(design, WARP));
    let span = (code.index(each) << shift).named("span");
    let (first, held) = ((chunk * span).named("first"), streams.hold(&streams.inputs, each));
    // All of a work-item's loads come before its first store, so that they are under way together.
    let in_packets = || {
        let at =
            |u: Index<'b>| streams.along(row, (first + ((u << shift) + sub_id) * width).named("i"));
        code.unrolled("u", depth, |u| streams.load_packet(&held, u, &at(u)));
        code.unrolled("u", depth, |u| {
            let results = Vec::from_iter((0..width).map(|k| compute(&held.read(u * width + k))));
            streams.store_packet(&at(u), &results);
        });
    };
    // Neighbouring work-items take neighbouring elements, which needs no alignment.
    let interleaved = || {
        let index = |k: Index<'b>| (first + (k << shift) + sub_id).named("i");
        code.unrolled("k", each, |k| {
            let (at, inside) = (streams.along(row, index(k)), index(k).lt(len));
            held.write(k, &streams.read(&streams.inputs, &at, Some(inside)));
        });
        code.unrolled("k", each, |k| {
            code.when(index(k).lt(len), || {
                streams.write(&streams.along(row, index(k)), &compute(&held.read(k)));
            });
        });
    };
    // The same for a whole chunk away from the boundary, with no test and one address for each stream.
    let inside = || {
        let (at, streams) = (streams.along(row, (first + sub_id).named("i")), streams.straight());
        let at_step = |k: Index<'b>| streams.beyond(k * widest);
        code.unrolled("k", each, |k| held.write(k, &at_step(k).read(&streams.inputs, &at, None)));
        code.unrolled("k", each, |k| at_step(k).write(&at, &compute(&held.read(k))));
    };
    let is_inside = || {
        let is_full = shift.eq(widest.ilog2() as usize) & (first + span).le(len);
        streams.is_straight(row, [first, first + span - 1]).map_or(is_full, |it| it & is_full)
    };
    let has_inside =
        each > 1 && !design.is_flat() && (is_stencil(kernel) || !kernel.maps.is_empty());
    let is_whole = || is_aligned.ne(0) & (first + span).le(len);
    // Packets would put the neighbouring work-items' stores to a strided output far apart.
    let is_strided = |port: &Port| {
        design.class.access[port.stream] == Access::Strided
            || design.class.is_dense.get(port.stream) == Some(&false)
    };
    let has_packets = !design.vectored.is_empty()
        && (kernel.maps.is_empty() || design.is_flat())
        && !streams.outputs.iter().any(is_strided)
        && !gathers_much(kernel);
    code.branch(has_packets.then(is_whole), in_packets, || {
        code.branch(has_inside.then(is_inside), inside, interleaved)
    });
}

/// Whether an element is mostly loads from tables. A warp's loads then touch fewest cache lines if its
/// work-items have neighbouring elements.
fn gathers_much(kernel: &KernelIr) -> bool {
    let loads = kernel.body.code.iter().filter(|inst| matches!(inst.op, Op::Load(_)));
    matches!(kernel.pattern, Pattern::Map) && loads.count() >= 4
}
