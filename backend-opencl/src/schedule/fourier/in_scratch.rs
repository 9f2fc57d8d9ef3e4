//! Transforms of any length, whose radices are known only at the launch.
//!
//! A work-group takes one tile after another. Each stage reads the points from one half of the group's scratch
//! memory, and writes them to the other.

use std::ops::Range;

use clarray_core::dtype::DType;
use clarray_core::fourier::{LARGEST_RADIX, RADICES};
use clarray_core::geometry::{Geometry, LayoutClass};
use clarray_core::ir::{KernelIr, Line, Space, Transforms, Unroll, Val};

use super::lines::{Mirror, Point, Tile, design, parts, tiles};
use crate::quirks::rounds_within;
use crate::schedule::code::{Code, Counter, Memory, Records, entry};
use crate::schedule::design::Design;
use crate::schedule::draft::{Draft, Source};
use crate::schedule::grid::{Grid, Schedule, numbers};
use crate::schedule::index::Index;
use crate::schedule::streams::Streams;
use crate::schedule::tuning::Tuning;

/// The points of a tile for each work-item, unless a line has more.
const POINTS: usize = 8;
/// The most bytes of scratch memory, unless a driver limits a work-item's loops.
const SCRATCH: usize = 16 << 20;

numbers! {
    Division {
        /// The points of a line, the lines of a tile, and the tiles along the last axis and in all.
        points,
        abreast,
        across,
        tiles,
        /// The tiles of one work-group.
        share,
    }
}

pub struct InScratch {
    design: Design,
    /// The bytes of a point.
    size: usize,
    /// The most points that one work-item may take.
    most: usize,
}

/// A work-group's two halves.
struct Halves<'t, 'b> {
    tile: &'t Tile<'b>,
    memory: Memory<'b>,
    division: Division<Index<'b>>,
    /// Where the one that has the points starts, and the sum of both starts.
    current: Counter<'b>,
    both: Index<'b>,
}

impl<'b> Halves<'_, 'b> {
    /// Shares out `count` things of each line. `body` is given the line, where that starts in a half, and the thing.
    fn share(&self, count: Index<'b>, body: &dyn Fn(Index<'b>, Index<'b>, Index<'b>)) {
        let (code, Division { points, abreast, .. }) = (self.tile.code, self.division);
        let range = [
            code.item(code.index_type()),
            count * abreast.min(self.tile.left),
            code.index(code.group_size()),
        ];
        code.range_with("at", range, Unroll::By(1), |at| {
            let (line, index) = at.div_rem(count, ["line", "index"]);
            body(line, line * (points + 1), index);
        });
    }

    fn get(&self, at: Index<'b>) -> Point<'b> {
        self.tile.point(&self.memory.read_vector("point", (self.current.get() + at) * 2, 2))
    }

    /// Writes to the other half.
    fn put(&self, at: Index<'b>, point: Point<'b>) {
        self.memory.write_vector((self.both - self.current.get() + at) * 2, &parts(point));
    }

    /// Waits for the group, and goes on in the other half if that has been written.
    fn turn(&self, is_written: Val<'b>) {
        let current = self.current.get();
        self.current.set((self.both - current).only_if(is_written, current));
        self.tile.code.global_barrier();
    }

    fn cross(&self, boundary: usize) {
        let (tile, points) = (self.tile, self.division.points);
        self.share(tile.all.line(boundary).places(points), &|line, start, index| {
            let given = (boundary > 0).then(|| self.get(start + index));
            let point = tile.cross(boundary, [line, index], given, tile.code.truth());
            if boundary < tile.all.inputs.len() {
                self.put(start + index, point);
            }
        });
    }

    /// Takes the step, if any, that `of_line` gives for the transform with this number.
    fn mirror(&self, of_line: fn(Line) -> Option<Mirror>, number: Index<'b>) {
        let tile = self.tile;
        for parity in 0..tile.all.inputs.len().min(2) {
            let Some(step) = of_line(tile.all.line(parity)) else { continue };
            let (count, is_due) =
                (step.result().places(self.division.points), (number % 2).eq(parity));
            self.share(count.only_if(is_due, 0), &|_, start, k| {
                let points = tile.mirrored(step, k).into_iter().map(|at| self.get(start + at));
                self.put(start + k, tile.mirror(step, k, &Vec::from_iter(points)));
            });
            self.turn(is_due);
        }
    }

    /// Only the butterflies are written out for each radix, which keeps the program quick to build.
    fn stage(&self, [radix, span, count, kept]: [Index<'b>; 4]) {
        let (tile, code) = (self.tile, self.tile.code);
        self.share(count, &|_, start, index| {
            let (k, legs) = (
                (index % span).named("k"),
                Records::new(code, "legs", &[tile.ty; 2], Space::Private(LARGEST_RADIX)),
            );
            code.repeat("j", radix, Unroll::By(1), |j| {
                let point = self.get(start + index + count * j);
                let (plain, turned) =
                    (parts(point), parts(point.turned(tile.twiddle(k, span * j))));
                legs.write(
                    j,
                    &[0, 1].map(|part| (span.eq(1) | j.eq(0)).select(plain[part], turned[part])),
                );
            });
            for own in RADICES {
                code.when(radix.eq(own), || {
                    let points =
                        Vec::from_iter((0..own).map(|j| tile.point(&legs.read(code.index(j)))));
                    tile.butterfly(&points)
                        .into_iter()
                        .enumerate()
                        .for_each(|(t, it)| legs.write(code.index(t), &parts(it)));
                });
            }
            let first = (start + (index - k) * kept + k).named("first");
            code.repeat("t", kept, Unroll::By(1), |t| {
                self.put(first + span * t, tile.point(&legs.read(t)))
            });
        });
    }

    fn transform(&self) {
        let (code, all) = (self.tile.code, self.tile.all);
        let range = [0, all.inputs.len(), 1].map(|it| code.index(it));
        code.range_with("transform", range, Unroll::By(1), |number| {
            (0..all.inputs.len())
                .for_each(|boundary| code.when(number.eq(boundary), || self.cross(boundary)));
            self.turn(code.truth());
            self.mirror(Mirror::before, number);
            let (radices, span) = (
                code.counter("radices", self.tile.uniform(all.radices)),
                code.counter("span", code.index(1)),
            );
            let held = code.counter("held", self.division.points);
            code.loop_while(
                || radices.get().ne(0),
                |_| {
                    let radix = (radices.get() % 256).cast(code.index_type()).named("radix");
                    let (count, mut kept) = ((held.get() / radix).named("count"), radix);
                    if all.first.is_halved() {
                        kept = (radix / 2 + 1).only_if(span.get().eq(1), radix).named("kept");
                    }
                    self.stage([radix, span.get(), count, kept]);
                    radices.set(radices.get() / 256);
                    span.set(span.get() * kept);
                    held.set(count * kept);
                    self.turn(code.truth());
                },
            );
            self.mirror(Mirror::after, number);
        });
        self.cross(all.inputs.len());
    }
}

impl InScratch {
    pub fn new(
        kernel: &KernelIr,
        all: &Transforms,
        class: &LayoutClass,
        tuning: Tuning,
    ) -> InScratch {
        // A point makes as many iterations in a transform as four elements do in a map.
        let most = tuning.iteration_limit.map_or(usize::MAX, |limit| {
            POINTS * rounds_within(limit, kernel, 4 * POINTS * all.inputs.len())
        });
        InScratch {
            design: design(kernel, class, tuning),
            size: 2 * kernel.tables[all.table].dtype.size(),
            most,
        }
    }

    /// The division, the work-groups, and the bytes that each needs.
    fn divide(&self, geometry: &Geometry) -> (Division, usize, usize) {
        let (points, tuning) = (geometry.points(), self.design.tuning);
        let abreast = (POINTS * tuning.group_size.max(32) / points)
            .clamp(1, geometry.dims()[geometry.rank() - 1]);
        let ([across, tiles], bytes) =
            (tiles(geometry, abreast), 2 * abreast * (points + 1) * self.size);
        let groups = tuning.groups.min(SCRATCH / bytes).min(tiles / 2).max(1);
        let share = tiles
            .div_ceil(groups)
            .min(self.most / (abreast * points).div_ceil(tuning.group_size))
            .max(1);
        (Division { points, abreast, across, tiles, share }, tiles.div_ceil(share), bytes)
    }
}

impl Schedule for InScratch {
    fn tuning(&self) -> Tuning {
        self.design.tuning
    }

    fn write(&self, draft: &Draft<'_>) {
        entry(draft, "any_lines", |code| {
            let (division @ Division { points, abreast, across, tiles, share }, group) =
                (Division::of(code), code.group());
            let half = (abreast * (points + 1)).named("half_len");
            let (first, both) = (group * half * 2, (group * 4 + 1) * half);
            let range = [group * share, ((group + 1) * share).min(tiles), code.index(1)];
            code.range_with("tile", range, Unroll::By(1), |number| {
                let tile =
                    &Tile::new(Streams::new(code, &self.design), [number, across, abreast, points]);
                let memory = code.buffer(
                    "halves",
                    DType::Prim(tile.ty),
                    0,
                    (Space::Output, Source::Scratch),
                );
                Halves { tile, memory, division, current: code.counter("current", first), both }
                    .transform();
                code.global_barrier();
            });
        });
    }

    fn steps(&self) -> Vec<&'static str> {
        vec!["any_lines"]
    }

    fn plan(&self, geometry: &Geometry) -> (Range<usize>, usize) {
        let (_, groups, bytes) = self.divide(geometry);
        (0..1, groups * bytes)
    }

    fn grid(&self, _: usize, geometry: &Geometry) -> Grid {
        let (division, groups, _) = self.divide(geometry);
        Grid::over(geometry, groups, division.values())
    }
}
