//! The order of the loops that make a transform.

use clarray_core::fourier::Stage;
use clarray_core::ir::Line;
use clarray_core::with_radix;

use super::lines::Lines;
use super::mirrors::{gather_half, hartley, mirror};
use super::stages::{Course, stage, transpose};
use crate::vectors::{Part, with_vectors};

/// Runs a loop over the lines, whose planes then change places.
macro_rules! sweep {
    ($lines:ident.$name:ident $(::<$($extra:tt),*>)? ($($arg:expr),*)) => {{
        with_vectors!($name[T $($(, $extra)*)?]($lines $(, $arg)*));
        $lines.turn();
    }};
}

impl<T: Part> Lines<T> {
    /// Transforms the lines, which hold what `line` says.
    pub unsafe fn transform(&mut self, line: Line, course: &Course) {
        // SAFETY: see the type.
        unsafe {
            match line {
                Line::Spectrum => self.mirror(false),
                Line::OddSpectrum => self.hartley(),
                _ => {}
            }
            course.stages.iter().for_each(|&stage| self.stage(course, stage));
            if line == Line::Real {
                self.mirror(true);
            } else if line.is_halved() {
                sweep!(self.gather_half(course.stages[0]));
                (line == Line::OddSpectrum).then(|| self.hartley());
            }
        }
    }

    unsafe fn stage(&mut self, course: &Course, own @ Stage { radix, span, count, kept }: Stage) {
        // SAFETY: see the type.
        unsafe {
            match kept < radix {
                true => {
                    with_radix!(radix, R in [3 5 7 9 11 13] => sweep!(self.stage::<R, true>(course, own)))
                }
                false => {
                    with_radix!(radix, R => sweep!(self.stage::<R, false>(course, own)))
                }
            }
            self.ahead = self
                .ahead
                .map(|it| it.wrapping_add(self.points * self.abreast))
                .filter(|_| span == 1 && kept == radix);
            if span > 1 && self.abreast > 1 {
                // It was in place.
                self.turn();
            } else if span * self.abreast == 1 {
                sweep!(self.transpose([kept, count]));
            }
        }
    }

    /// From the transform of pairs of reals to their spectrum, or back.
    unsafe fn mirror(&mut self, is_unfolding: bool) {
        let (from, abreast, last) = (self.planes[0], self.abreast, self.points * self.abreast);
        // SAFETY: see the type.
        unsafe {
            for end in 0..2 {
                match is_unfolding {
                    true => from.at(end, last).copy_from(from.at(end, 0), abreast),
                    false => from.at(1, end * last).write_bytes(0, abreast),
                }
            }
            sweep!(self.mirror(is_unfolding));
        }
    }

    unsafe fn hartley(&mut self) {
        // SAFETY: see the type.
        unsafe {
            self.planes[0].at(1, 0).write_bytes(0, self.abreast);
            sweep!(self.hartley());
        }
    }
}

#[cfg(test)]
mod tests {
    use clarray_core::fourier::{Radices, plane_len, twiddles};

    use super::*;
    use crate::fourier::lines::{MARGIN, Planes};
    use crate::vectors::{Plain, Vector};

    /// Other processors have these vectors.
    #[test]
    fn plain_vectors_of_any_width_give_the_same_bits() {
        fn spectrum<V: Vector<Part = f32>>() -> Vec<u32> {
            let (points, gap) = (30, 31 + 2 * MARGIN);
            let mut table = Vec::from_iter(
                twiddles(Radices::of(points).unwrap(), false).into_iter().map(|it| it as f32),
            );
            let mut room = Vec::from_iter((0..4 * gap).map(|at| (at * at % 13) as f32));
            let start = room.as_mut_ptr();
            let planes =
                [0, 2].map(|plane| Planes { start: start.wrapping_add(plane * gap + MARGIN), gap });
            let twiddles = Planes { start: table.as_mut_ptr(), gap: plane_len(points) };
            let lines = Lines { planes, twiddles, points, abreast: 1, ahead: None };
            let back = Lines { planes: [planes[1], planes[0]], ..lines };
            let course = Course::new(Radices::of(points).unwrap(), Line::Complex, 1);
            // SAFETY: the planes have their margins.
            unsafe {
                stage::<V, 5, false>(&lines, &course, course.stages[0]);
                transpose::<V>(&back, [5, 6]);
                stage::<V, 6, false>(&lines, &course, course.stages[1]);
                (0..2).for_each(|part| *planes[1].at(part, points) = *planes[1].at(part, 0));
                mirror::<V>(&back, true);
            }
            [0, gap]
                .iter()
                .flat_map(|plane| &room[plane + MARGIN..][..=points])
                .map(|it| it.to_bits())
                .collect()
        }
        assert_eq!(spectrum::<Plain<f32, 4>>(), spectrum::<Plain<f32, 1>>());
    }
}
