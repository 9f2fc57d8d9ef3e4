//! The kernel of Fourier transforms. A task takes one line or a few at a time through all of them, in the cache.

mod boundary;
mod lines;
mod mirrors;
mod sequence;
mod stages;

use std::ops::Range;

use crate::vectors::Part;
use boundary::Boundary;
use clarray_core::backend::{Kernel, Launch, Progress};
use clarray_core::dtype::Prim;
use clarray_core::error::Result;
use clarray_core::fourier::{LARGEST_RADIX, Radices, plane_len};
use clarray_core::geometry::Geometry;
use clarray_core::ir::{self, KernelIr};
use lines::{Lines, MARGIN, Planes};
use stages::Course;

use crate::bypass::Bypass;
use crate::compile::Routine;
use crate::memory::{LINE, address};
use crate::ops::with_type;
use crate::registers::LANES;
use crate::runner::{Ports, Runner};
use crate::streams::Port;
use crate::tasks::{Rooms, run_long_tasks, share_of};

/// Lines shorter than this are taken several at a time, however they lie.
const SHORT: usize = 64;
/// The bytes of the widest vector, and the most of one plane that stay in the caches with the others.
const VECTOR: usize = 32;
const CACHED: usize = 256 << 10;
/// The fewest points that are worth waking a thread for, and the most of a task.
const TASK: Range<usize> = 1 << 14..1 << 19;

pub struct Transforms {
    all: ir::Transforms,
    /// One for each boundary.
    routines: Vec<Routine>,
    ports: Ports,
    ty: Prim,
}

/// How a launch is divided. A tile is the lines that are taken together.
#[derive(Clone, Copy)]
struct Plan {
    abreast: usize,
    tiles: usize,
    share: usize,
}

impl Transforms {
    pub fn new(kernel: &KernelIr, all: &ir::Transforms) -> Transforms {
        Transforms {
            all: all.clone(),
            routines: all
                .inputs
                .iter()
                .chain([&kernel.body])
                .map(|it| Routine::new(kernel, it))
                .collect(),
            ports: Ports::of(kernel),
            ty: kernel.tables[all.table].dtype.part(),
        }
    }

    fn plan(&self, geometry: &Geometry, points: usize) -> Plan {
        let (size, lines) = (self.ty.size(), geometry.dims()[geometry.rank() - 1]);
        let lies_across = (0..geometry.streams()).any(|stream| geometry.lies_across(stream));
        let abreast = match lines * size >= VECTOR / 2 && (lies_across || points < SHORT) {
            true => (1 << (CACHED / (points * size)).max(1).ilog2())
                .min(4 * LINE / size)
                .min(lines.next_power_of_two())
                .max(VECTOR / size),
            false => 1,
        };
        let (tiles, each) =
            (geometry.size(geometry.kept()) * lines.div_ceil(abreast), points * abreast);
        let even = tiles.div_ceil(4 * rayon::current_num_threads());
        Plan {
            abreast,
            tiles,
            share: even.clamp(TASK.start.div_ceil(each), TASK.end.div_ceil(each)),
        }
    }

    /// The floats from one plane to the next. The odd number of cache lines keeps them in different sets.
    fn gap(&self, points: usize, plan: Plan) -> usize {
        (((points + LARGEST_RADIX) * plan.abreast + 2 * MARGIN).div_ceil(LINE) | 1) * LINE
    }

    /// The tasks, and the bytes that each needs: for four planes, and for a block of ragged lines.
    fn rooms(&self, points: usize, plan: Plan) -> (usize, usize) {
        (plan.tiles.div_ceil(plan.share), (4 * self.gap(points, plan) + 2 * LANES) * self.ty.size())
    }

    pub fn scratch(&self, geometry: &Geometry) -> usize {
        let points = geometry.points();
        let (tasks, bytes) = self.rooms(points, self.plan(geometry, points));
        Rooms::bytes(tasks, bytes)
    }

    /// # Safety
    /// The launch must be valid, and the room must have the plan's size.
    unsafe fn run<T: Part>(&self, launch: &Launch<'_>, plan: Plan, task: usize, room: *mut T) {
        let (geometry, radices, abreast) =
            (launch.geometry, Radices(launch.uniforms[self.all.radices].bits()), plan.abreast);
        let (axis, points) = (geometry.kept().end, geometry.points());
        let (gap, width) = (self.gap(points, plan), geometry.dims()[axis + 1]);
        let planes =
            [0, 2].map(|plane| Planes { start: room.wrapping_add(plane * gap + MARGIN), gap });
        let twiddles = Planes {
            start: address(launch.tables[self.all.table].0).cast(),
            gap: plane_len(points),
        };
        let course = Course::new(radices, self.all.first, abreast);
        let mut lines = Lines { planes, twiddles, points, abreast, ahead: None };
        let bytes = geometry.size(0..geometry.rank())
            * self.ports.outputs.iter().map(|it| it.ty.size()).sum::<usize>();
        let has_next_line = |port: &&Port| {
            !port.is_position
                && geometry.stride(port.stream, axis + 1) != 0
                && geometry.stride(port.stream, axis) > 0
                && !geometry.lies_across(port.stream)
        };
        let leading = self.ports.inputs.iter().find(has_next_line);
        let bypass = Bypass::for_outputs(bytes);
        // SAFETY: passed on to the caller. Each task has lines of its own.
        unsafe {
            room.write_bytes(0, 4 * gap);
            let axes = axis..axis + if abreast == 1 { 1 } else { 2 };
            let lanes = LANES.min(geometry.dims()[axis] * abreast);
            let uniform = |at: usize| launch.uniforms[at].bits() as usize;
            let boundary = |(number, routine)| Boundary {
                runner: Runner::new(&self.ports, routine, launch, axes.clone(), lanes),
                line: self.all.line(number),
                is_first: number == 0,
                is_last: number == self.all.inputs.len(),
                count: uniform(self.all.counts[number]),
                shift: self
                    .all
                    .shift
                    .filter(|_| number == self.all.inputs.len())
                    .map_or(0, uniform),
                width,
                periods: course.periods,
                spare: room.add(4 * gap),
            };
            let mut boundaries = Vec::from_iter(self.routines.iter().enumerate().map(boundary));
            let (tiles, across) = (share_of(task, plan.share, plan.tiles), width.div_ceil(abreast));
            let (mut outer, mut first) = (tiles.start / across, tiles.start % across * abreast);
            for tile in tiles.clone() {
                for boundary in &mut boundaries {
                    let walker = &mut boundary.runner.walker;
                    if first == 0 || tile == tiles.start {
                        walker.seek(0..axis, outer);
                        walker.step(axis + 1, first as isize);
                    } else {
                        walker.step(axis + 1, abreast as isize);
                    }
                    if let Some(port) = leading.filter(|_| boundary.is_first) {
                        let next = walker.position(port.stream, 0)
                            + geometry.stride(port.stream, axis + 1) * abreast as isize;
                        lines.ahead = Some(walker.address(port, next).cast());
                    }
                    boundary.cross(&mut lines, abreast.min(width - first), bypass.as_ref());
                    if !boundary.is_last {
                        lines.transform(boundary.line, &course);
                    }
                }
                (outer, first) =
                    if first + abreast < width { (outer, first + abreast) } else { (outer + 1, 0) };
            }
        }
    }
}

impl Kernel for Transforms {
    fn name(&self) -> &str {
        "lines"
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Progress> {
        let points = launch.geometry.points();
        let plan = self.plan(launch.geometry, points);
        let (tasks, bytes) = self.rooms(points, plan);
        let rooms = Rooms::new(tasks, bytes);
        run_long_tasks(tasks, &|task| {
            // SAFETY: passed on to the caller.
            rooms.with(launch, |room| with_type!(self.ty, T in floats => unsafe { self.run::<T>(launch, plan, task, room.cast()) }))
        });
        Ok(Progress::Done)
    }
}
