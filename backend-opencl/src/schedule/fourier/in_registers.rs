//! Transforms of one length. The work-items hold the points in registers, and exchange them through local
//! memory between stages.

use std::cell::Cell;
use std::ops::Range;

use clarray_core::fourier::{LARGEST_RADIX, Radices};
use clarray_core::geometry::{Geometry, LayoutClass};
use clarray_core::ir::{KernelIr, Line, Space, Transforms};

use super::exchange::{Place, Rows, Spread};
use super::lines::{Point, Tile, design, parts, tiles};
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
    radices: Radices,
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

fn room(points: usize) -> usize {
    points + Rows::spare(points)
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
        Rows::between(spreads, span, [self.tile.ty.size(), room(self.schedule.radices.points())])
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

    /// The step between a spectrum and a complex transform, for the transform of such a line.
    fn mirror(&self, held: &Held<'b>, line: Line, spread: Spread) -> Held<'b> {
        let (tile, rows) = (&self.tile, self.rows([held.spread, spread], held.spread.count));
        let position = |place: Place<'b>, leg: usize| place.index + leg * spread.count;
        let pair = |place: Place<'b>, leg| {
            tile.mirrored(line, position(place, leg)).map(|at| rows.address(place.line, at))
        };
        let wanted = spread
            .places(tile.code)
            .into_iter()
            .flat_map(|place| (0..spread.legs).flat_map(move |leg| pair(place, leg)));
        let all = self.exchange(held, rows, &Vec::from_iter(wanted));
        self.hold(spread, &|place, number, leg| {
            let at = 2 * (number * spread.legs + leg);
            tile.mirror(line, position(place, leg), [all[at], all[at + 1]])
        })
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

    fn stage(&self, held: &Held<'b>, span: usize) -> Held<'b> {
        let (tile, spread) = (&self.tile, held.spread);
        let turned = self.hold(spread, &|place, number, leg| match held.points[number][leg] {
            point if leg == 0 || span == 1 => point,
            point => point.turned(tile.twiddle(place.index % span, tile.code.index(leg * span))),
        });
        Held { spread, points: turned.points.iter().map(|points| tile.butterfly(points)).collect() }
    }

    fn transform(&self) {
        let (&InRegisters { radices, across: [loads, stores], .. }, all) =
            (self.schedule, self.tile.all);
        let (points, stages) = (radices.points(), Vec::from_iter(radices.stages()));
        // Work-items go through memory point by point, where their butterflies would take too little of it at once.
        let for_memory = |line: Line, legs: usize, is_across: bool| match line {
            Line::Spectrum => self.spread(points + 1, 1, is_across),
            _ if !is_across && points / legs * 2 * self.tile.ty.size() < SECTOR => {
                self.spread(points, 1, false)
            }
            _ => self.spread(points, legs, is_across),
        };
        let mut held = self.cross(0, for_memory(all.first, stages[0][0], loads), None);
        for number in 0..all.inputs.len() {
            let (line, first) =
                (all.line(number), self.spread(points, stages[0][0], held.spread.is_across));
            held = if line == Line::Spectrum {
                self.mirror(&held, line, first)
            } else {
                self.spread_anew(held, first)
            };
            for (at, &[_, span]) in stages.iter().enumerate() {
                held = self.stage(&held, span);
                if let Some(&[next, _]) = stages.get(at + 1) {
                    held = self.pass_on(held, span, self.spread(points, next, stores));
                }
            }
            let legs = held.spread.legs;
            if line == Line::Real {
                held = self.mirror(&held, line, for_memory(Line::Spectrum, 1, stores));
            } else if number + 1 == all.inputs.len() {
                held = self.spread_anew(held, for_memory(Line::Complex, legs, stores));
            }
            held = self.cross(number + 1, held.spread, Some(&held));
        }
    }
}

impl InRegisters {
    /// The schedule, if the class has one length and that fits a work-group.
    pub fn new(
        kernel: &KernelIr,
        all: &Transforms,
        class: &LayoutClass,
        mut tuning: Tuning,
        target: Target,
    ) -> Option<InRegisters> {
        let own = class.transform.as_deref().filter(|_| !tuning.serial)?;
        let (radices, size) = (Radices(own.radices), kernel.tables[all.table].dtype.size());
        let (points, [largest, _]) = (radices.points(), radices.stages().last()?);
        let (held, most) =
            (LARGEST_RADIX / largest * largest, tuning.largest_group.min(MOST_ITEMS));
        let fits = |lines: usize| lines * room(points) * size <= tuning.local_memory / 8 * 7;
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
            radices,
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
            let (points, abreast) = (self.radices.points(), self.abreast);
            let numbers =
                [code.group(), Cover::of(code).across, code.index(abreast), code.index(points)];
            let tile = Tile::new(Streams::new(code, &self.design), numbers);
            let names: &[&str] = if self.has_both_parts { &["res", "ims"] } else { &["parts"] };
            let planes = names
                .iter()
                .map(|name| code.array(name, tile.ty, Space::Local(abreast * room(points))))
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
