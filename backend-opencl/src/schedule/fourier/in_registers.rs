//! Transforms of one length. The work-items hold the points in registers, and exchange them through local
//! memory between stages.

use std::cell::Cell;
use std::ops::Range;

use clarray_core::fourier::{LARGEST_RADIX, Radices, Stage};
use clarray_core::geometry::{Geometry, LayoutClass};
use clarray_core::ir::{KernelIr, Line, Space, Transforms};

use super::exchange::{Place, Rows, Spread};
use super::lines::{Mirror, Point, Tile, design, parts, tiles};
use crate::quirks::Target;
use crate::quirks::warp::WARP;
use crate::schedule::code::{Code, Memory, entry};
use crate::schedule::design::Design;
use crate::schedule::draft::Draft;
use crate::schedule::grid::{Grid, Schedule, numbers};
use crate::schedule::index::Index;
use crate::schedule::streams::Streams;
use crate::schedule::tuning::Tuning;

/// The work-items that short lines are gathered for, and the most of a group.
const ITEMS: usize = 128;
const MOST_ITEMS: usize = 512;
/// The most points that a work-item holds.
const MOST_HELD: usize = 2 * LARGEST_RADIX;
/// The bytes of a cache line, and of the part of one that memory gives at once.
const LINE: usize = 128;
const SECTOR: usize = 32;
/// The registers with which three groups of 256 fit one of NVIDIA's compute units, and two of 512.
const REGISTERS: [usize; 2] = [80, 64];
/// The most instructions of scalar code that those are enough for.
const PLAIN: usize = 100;

numbers! {
    /// The tiles along the last axis.
    Cover {
        across,
    }
}

pub struct InRegisters {
    design: Design,
    stages: Vec<Stage>,
    /// The numbers that local memory has for each part of a line.
    room: usize,
    /// The lines of a tile.
    abreast: usize,
    /// Whether work-items go across the lines as they load, and from then on.
    across: [bool; 2],
    /// Whether local memory has room for both parts of the points, or takes one after the other.
    has_both_parts: bool,
}

/// The points that a work-item holds, for each of its butterflies.
struct Held<'b> {
    spread: Spread,
    points: Vec<Vec<Point<'b>>>,
}

struct Group<'t, 'b> {
    schedule: &'t InRegisters,
    tile: Tile<'b>,
    planes: Vec<Memory<'b>>,
    /// Whether some work-item may still be reading the planes.
    is_in_use: Cell<bool>,
}

/// Whether work-items that go along a line would take too little of its memory at once, with a point of each
/// of so many butterflies.
fn is_scattered(count: usize, line: Line, size: usize) -> bool {
    count * line.width() * line.fields() * size < SECTOR
}

impl<'b> Group<'_, 'b> {
    /// The spread of a line of `len` over butterflies with so many legs.
    fn spread(&self, len: usize, legs: usize, is_across: bool) -> Spread {
        let lines = self.schedule.abreast;
        Spread { count: len / legs, legs, lines, is_across: is_across && lines > 1 }
    }

    /// What `point` gives for each leg of each butterfly, from its place, its number and the leg.
    fn hold(
        &self,
        spread: Spread,
        point: &dyn Fn(Place<'b>, usize, usize) -> Point<'b>,
    ) -> Held<'b> {
        let places = spread.places(self.tile.code).into_iter().enumerate();
        let points = places
            .map(|(number, place)| (0..spread.legs).map(|leg| point(place, number, leg)).collect());
        Held { spread, points: points.collect() }
    }

    fn rows(&self, spreads: [Spread; 2], span: usize) -> Rows {
        Rows::between(spreads, span, [self.tile.ty.size(), self.schedule.room])
    }

    /// Writes the points to local memory, and gives those at some addresses.
    fn exchange(&self, held: &Held<'b>, rows: Rows, wanted: &[Index<'b>]) -> Vec<Point<'b>> {
        let (code, mut read) = (self.tile.code, Vec::new());
        for first in (0..2).step_by(self.planes.len()) {
            if self.is_in_use.replace(true) {
                code.barrier();
            }
            for (place, points) in held.spread.places(code).into_iter().zip(&held.points) {
                let start = (place.line * rows.pitches[1] + place.index).wide();
                code.when(place.exists, || {
                    for ((leg, &point), (part, plane)) in points
                        .iter()
                        .enumerate()
                        .flat_map(|it| (first..).zip(&self.planes).map(move |plane| (it, plane)))
                    {
                        plane.write(start + leg * rows.pitches[0], parts(point)[part]);
                    }
                });
            }
            code.barrier();
            read.extend(
                self.planes
                    .iter()
                    .map(|plane| Vec::from_iter(wanted.iter().map(|&at| plane.read(at)))),
            );
        }
        read[0].iter().zip(&read[1]).map(|(&re, &im)| self.tile.point(&[re, im])).collect()
    }

    /// The points in another spread. They are the results of a stage of some span.
    fn pass_on(&self, held: Held<'b>, span: usize, spread: Spread) -> Held<'b> {
        if spread == held.spread && span == spread.count {
            return held;
        }
        let rows = self.rows([held.spread, spread], span);
        let legs = |place: Place<'b>| {
            let start = rows.address(place.line, place.index).wide();
            (0..spread.legs).map(move |leg| start + rows.address(0, leg * spread.count))
        };
        let all = self.exchange(
            &held,
            rows,
            &Vec::from_iter(spread.places(self.tile.code).into_iter().flat_map(legs)),
        );
        Held { spread, points: all.chunks(spread.legs).map(Vec::from).collect() }
    }

    /// The same for points that are in their order.
    fn spread_anew(&self, held: Held<'b>, spread: Spread) -> Held<'b> {
        let span = held.spread.count;
        self.pass_on(held, span, spread)
    }

    /// For each leg of each butterfly of a spread, the points that a step makes it from.
    fn sources(&self, held: &Held<'b>, step: Mirror, spread: Spread) -> Vec<Vec<Point<'b>>> {
        let (tile, rows) = (&self.tile, self.rows([held.spread, spread], held.spread.count));
        let mut wanted = Vec::new();
        for place in spread.places(tile.code) {
            let legs = (0..spread.legs)
                .flat_map(|leg| tile.mirrored(step, place.index + leg * spread.count));
            wanted.extend(legs.map(|at| rows.address(place.line, at)));
        }
        let each = if step.line.is_halved() { 1 } else { 2 };
        self.exchange(held, rows, &wanted).chunks(each).map(Vec::from).collect()
    }

    fn mirror(&self, held: &Held<'b>, step: Mirror, spread: Spread) -> Held<'b> {
        let all = self.sources(held, step, spread);
        self.hold(spread, &|place, number, leg| {
            self.tile.mirror(
                step,
                place.index + leg * spread.count,
                &all[number * spread.legs + leg],
            )
        })
    }

    /// Takes the last step and stores its results. The same points give an element at each end of the line.
    fn store_mirrored(&self, held: &Held<'b>, step: Mirror, is_across: bool) {
        let (tile, points) = (&self.tile, self.schedule.points());
        let spread = self.spread(points / 2 + 1, 1, is_across);
        for (place, mut sources) in
            spread.places(tile.code).into_iter().zip(self.sources(held, step, spread))
        {
            let far = tile.code.index(points) - place.index;
            let has_far = place.exists & far.lt(step.result().places(points));
            for (k, exists) in [(place.index, place.exists), (far, has_far)] {
                let element = tile.mirror(step, k, &sources);
                tile.cross(tile.all.inputs.len(), [place.line, k], Some(element), exists);
                sources.reverse();
            }
        }
    }

    fn cross(&self, boundary: usize, spread: Spread, held: Option<&Held<'b>>) -> Held<'b> {
        self.hold(spread, &|place, number, leg| {
            let point = held.map(|held| held.points[number][leg]);
            self.tile.cross(
                boundary,
                [place.line, place.index + leg * spread.count],
                point,
                place.exists,
            )
        })
    }

    fn stage(&self, held: &Held<'b>, Stage { span, kept, .. }: Stage) -> Held<'b> {
        let (tile, spread) = (&self.tile, held.spread);
        let turned = self.hold(spread, &|place, number, leg| match held.points[number][leg] {
            point if leg == 0 || span == 1 => point,
            point => point.turned(tile.twiddle(place.index % span, tile.code.index(leg * span))),
        });
        let points = turned.points.iter().map(|points| tile.butterfly(points)[..kept].to_vec());
        Held { spread: Spread { legs: kept, ..spread }, points: points.collect() }
    }

    fn transform(&self) {
        let (&InRegisters { ref stages, across: [loads, stores], .. }, all) =
            (self.schedule, self.tile.all);
        let of_stage = |stage: Stage, is_across| {
            self.spread(stage.count * stage.radix, stage.radix, is_across)
        };
        // Work-items go through memory point by point, unless their butterflies take enough of it at once.
        let for_memory = |line: Line, stage: Stage, is_across: bool| match line.is_spectrum()
            || !is_across && is_scattered(stage.count, line, self.tile.ty.size())
        {
            true => self.spread(line.places(self.schedule.points()), 1, is_across),
            false => of_stage(stage, is_across),
        };
        let mut held = self.cross(0, for_memory(all.first, stages[0], loads), None);
        for number in 0..all.inputs.len() {
            let (line, is_last) = (all.line(number), number + 1 == all.inputs.len());
            let first = of_stage(stages[0], held.spread.is_across);
            held = match Mirror::before(line) {
                Some(step) => self.mirror(&held, step, first),
                None => self.spread_anew(held, first),
            };
            if line.is_halved() {
                // The compiler leaves out what it can see to be zero.
                let zero = self.tile.code.zero(self.tile.ty);
                held = self.hold(first, &|_, number, leg| {
                    self.tile.point(&[parts(held.points[number][leg])[0], zero])
                });
            }
            for (at, &stage) in stages.iter().enumerate() {
                held = self.stage(&held, stage);
                if let Some(&next) = stages.get(at + 1) {
                    held = self.pass_on(held, stage.span, of_stage(next, stores));
                }
            }
            held = match Mirror::after(line) {
                Some(step) if is_last && line != Line::OddReal => {
                    return self.store_mirrored(&held, step, stores);
                }
                Some(step) => {
                    self.mirror(&held, step, for_memory(step.result(), stages[0], stores))
                }
                None if is_last => self
                    .spread_anew(held, for_memory(Line::Complex, stages[stages.len() - 1], stores)),
                None => held,
            };
            held = self.cross(number + 1, held.spread, Some(&held));
        }
    }
}

impl InRegisters {
    fn points(&self) -> usize {
        self.stages[0].count * self.stages[0].radix
    }

    /// The schedule, if the class has one length and that fits a work-group.
    pub fn new(
        kernel: &KernelIr,
        all: &Transforms,
        class: &LayoutClass,
        mut tuning: Tuning,
        target: Target,
    ) -> Option<InRegisters> {
        let own = class.transform.as_deref().filter(|_| !tuning.serial)?;
        let stages = Vec::from_iter(Radices(own.radices).stages(all.first.is_halved()));
        let (size, first) = (kernel.tables[all.table].dtype.size(), stages[0]);
        let (points, largest) = (first.count * first.kept, stages.iter().map(|it| it.radix).max()?);
        // The reals of a halved transform pass through local memory whole only if they are few.
        let room = if is_scattered(first.count, Line::OddReal, size) {
            first.count * first.radix
        } else {
            points
        };
        let room = room + Rows::spare(room);
        let (held, most) =
            (LARGEST_RADIX / largest * largest, tuning.largest_group.min(MOST_ITEMS));
        let fits = |lines: usize| lines * room * size <= tuning.local_memory / 8 * 7;
        let mut abreast = (ITEMS.min(most) * held).div_ceil(points);
        if own.across.contains(&true) {
            abreast = abreast.next_power_of_two().max(LINE / (2 * size));
        }
        while abreast > 1 && !(fits(abreast) && abreast * points <= most * held) {
            abreast /= 2;
        }
        let items = (abreast * points).div_ceil(held).next_multiple_of(WARP).min(most);
        (fits(abreast) && items > 2 && abreast * points <= items * MOST_HELD).then_some(())?;
        tuning.group_size = items;
        // A compiler takes more registers than it needs for one transform, and so leaves room for few groups.
        let is_plain =
            kernel.functions().map(|function| function.code.len()).sum::<usize>() <= PLAIN;
        if size == 4 && all.inputs.len() == 1 && is_plain {
            let registers = REGISTERS[usize::from(items > MOST_ITEMS / 2)];
            tuning.registers = target.driver.register_option(registers).map(|_| registers);
        }
        let has_both_parts = fits(2 * abreast);
        Some(InRegisters {
            design: design(kernel, class, tuning),
            stages,
            room,
            abreast,
            across: own.across,
            has_both_parts,
        })
    }
}

impl Schedule for InRegisters {
    fn tuning(&self) -> Tuning {
        self.design.tuning
    }

    fn write(&self, draft: &Draft<'_>) {
        entry(draft, "lines", |code| {
            let (points, abreast) = (self.points(), self.abreast);
            let numbers =
                [code.group(), Cover::of(code).across, code.index(abreast), code.index(points)];
            let tile = Tile::new(Streams::new(code, &self.design), numbers);
            let names: &[&str] = if self.has_both_parts { &["res", "ims"] } else { &["parts"] };
            let planes = names
                .iter()
                .map(|name| code.array(name, tile.ty, Space::Local(abreast * self.room)))
                .collect();
            Group { schedule: self, tile, planes, is_in_use: Cell::new(false) }.transform();
        });
    }

    fn steps(&self) -> Vec<&'static str> {
        vec!["lines"]
    }

    fn plan(&self, _: &Geometry) -> (Range<usize>, usize) {
        (0..1, 0)
    }

    fn grid(&self, _: usize, geometry: &Geometry) -> Grid {
        let [across, groups] = tiles(geometry, self.abreast);
        Grid::over(geometry, groups, Cover { across }.values())
    }
}
