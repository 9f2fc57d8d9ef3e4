//! The loops over butterflies.

use std::hint::black_box;
use std::mem::MaybeUninit;

use clarray_core::fourier::{Complex, Radices, Stage, butterfly};
use clarray_core::ir::Line;
use clarray_core::unrolled;

use super::lines::{Lines, Planes};
use crate::blocks::divide;
use crate::simd::prefetch;
use crate::vectors::{Vector, WIDEST};

/// The stages of a transform, and where several lines lie while they go through them.
pub struct Course {
    pub stages: Vec<Stage>,
    /// The butterflies of the first stage with their digits reversed. In that order the other stages can work
    /// in place, and so in half as much of the cache.
    order: Vec<u32>,
    /// The points after which one is left unused, before the first stage and after it. The legs of a butterfly
    /// would otherwise meet in one set of the cache.
    pub periods: [usize; 2],
}

impl Course {
    pub fn new(radices: Radices, line: Line, abreast: usize) -> Course {
        let stages = Vec::from_iter(radices.stages(line.is_halved()));
        let later = stages[1..].iter().rev().filter(|_| abreast > 1);
        let order = later.fold(vec![0], |order, stage| {
            let steps = (0..stage.radix).map(|digit| (digit * order.len()) as u32);
            order.iter().flat_map(|first| steps.clone().map(move |step| first + step)).collect()
        });
        let has_gaps =
            |period: usize| line == Line::Complex && abreast > 1 && period.is_multiple_of(16);
        let periods = [stages[0].count, stages[stages.len() - 1].span]
            .map(|it| if has_gaps(it) { it } else { usize::MAX });
        Course { stages, order, periods }
    }
}

/// Where a point lies, if one is left unused after each `period`.
#[inline(always)]
pub fn spaced(point: usize, period: usize) -> usize {
    point + divide(point, period).0
}

/// One stage. If it `HALVES`, its points are the reals in the first plane.
#[inline(always)]
pub unsafe fn stage<V: Vector, const R: usize, const HALVES: bool>(
    lines: &Lines<V::Part>,
    course: &Course,
    stage: Stage,
) {
    let Lines { planes: [from, to], twiddles, mut ahead, abreast, .. } = *lines;
    let (Stage { span, count, .. }, [before, after]) = (stage, course.periods);
    let (kept, is_in_place) = (if HALVES { R / 2 + 1 } else { R }, abreast > 1 && span > 1);
    let order = (abreast > 1).then_some(&course.order);
    // The first stage of one line takes its butterflies as if they were lines, and is then transposed.
    let (groups, run) =
        if span * abreast == 1 { (1, count) } else { (count / span, span * abreast) };
    let (pitch, shift) = (run + usize::from(span == after) * abreast, abreast.trailing_zeros());
    let (to, leg) = if is_in_place { (from, pitch) } else { (to, spaced(count, before) * abreast) };
    // Runs that are shorter than a vector must be stored in their order, so they wait here.
    let mut short = [[MaybeUninit::<V>::uninit(); R]; 2];
    let waiting = Planes { start: short.as_mut_ptr().cast(), gap: R * V::WIDTH };
    for group in 0..groups {
        let start = spaced(group * kept * span, after) * abreast;
        let first =
            if is_in_place { start } else { order.map_or(group, |it| it[group] as usize) * run };
        // The ragged vector of each run comes first, since it reaches into the next.
        for at in (0..run.div_ceil(V::WIDTH)).rev().map(|number| number * V::WIDTH) {
            if let Some(ahead) = &mut ahead {
                prefetch(ahead.cast(), R * size_of::<V>());
                *ahead = ahead.wrapping_add(R * V::WIDTH);
            }
            // The compiler would work out every leg's address before the loop, and have no registers for them.
            let numbers = (leg, span, pitch.max(V::WIDTH));
            let (leg, span, pitch) = if R > 5 { black_box(numbers) } else { numbers };
            let (from, to, twiddles) =
                (from.from(first + at), to.from(start + at), twiddles.from(at >> shift));
            let places = if run < V::WIDTH { waiting } else { to };
            // SAFETY: see `Lines`.
            unsafe {
                butterfly::<V, R>(
                    #[inline(always)]
                    |j: usize| match from.load::<V>(j * leg) {
                        point if HALVES => Complex { im: point.re.constant(0.0), ..point },
                        point if j == 0 || span == 1 => point,
                        point if abreast == 1 => point.turned(twiddles.load(j * span)),
                        point => point.turned(twiddles.splat(j * span)),
                    },
                    #[inline(always)]
                    |t: usize, result| {
                        if t < kept {
                            places.store(t * pitch, result)
                        }
                    },
                );
                if run < V::WIDTH {
                    (0..kept).for_each(|t| to.store(t * run, waiting.load::<V>(t * V::WIDTH)));
                }
            }
        }
    }
}

#[inline(always)]
pub unsafe fn transpose<V: Vector>(lines: &Lines<V::Part>, [rows, columns]: [usize; 2]) {
    let [from, to] = lines.planes;
    for part in 0..2 {
        // The ragged squares come first, since they reach into the others' places.
        for row in (0..rows.div_ceil(V::WIDTH)).rev().map(|number| number * V::WIDTH) {
            let starts: [usize; WIDEST] =
                std::array::from_fn(|more| (row + more).min(rows - 1) * columns);
            let (mut from, mut to) = (from.at(part, 0), to.at(part, row));
            for _ in 0..columns.div_ceil(V::WIDTH) {
                // SAFETY: see `Lines`.
                unsafe {
                    let mut square = [from.add(starts[0]).cast::<V>().read_unaligned(); WIDEST];
                    unrolled!(AT in [1 2 3 4 5 6 7] < V::WIDTH => square[AT] = from.add(starts[AT]).cast::<V>().read_unaligned());
                    square = V::transposed(square);
                    unrolled!(AT in [0 1 2 3 4 5 6 7] < V::WIDTH => {
                        to.cast::<V>().write_unaligned(square[AT]);
                        to = to.wrapping_add(rows);
                    });
                    from = from.add(V::WIDTH);
                }
            }
        }
    }
}
