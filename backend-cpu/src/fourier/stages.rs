//! The loops over butterflies.
//!
//! Either one line lies in the planes and a vector has neighbouring butterflies, or several lines are
//! interleaved and it has one butterfly of each. Vectors are always whole. What they write past the end of
//! a run is written again later, or lies in a plane's margin.

use std::hint::black_box;

use clarray_core::fourier::{Complex, LARGEST_RADIX, Radices, butterfly, fold, unfold};
use clarray_core::{unrolled, with_radix};

use crate::simd::{prefetch, with_fma};
use crate::vectors::{Part, Vector, WIDEST};

/// The floats before and after a plane that may be read and written.
pub const MARGIN: usize = 2 * WIDEST * LARGEST_RADIX;

/// The real parts of some points, and `gap` floats later the imaginary ones.
#[derive(Clone, Copy)]
pub struct Planes<T> {
    pub start: *mut T,
    pub gap: usize,
}

impl<T: Copy> Planes<T> {
    #[inline(always)]
    pub fn at(self, part: usize, position: usize) -> *mut T {
        self.start.wrapping_add(part * self.gap + position)
    }

    #[inline(always)]
    fn from(self, position: usize) -> Self {
        Planes { start: self.at(0, position), ..self }
    }

    #[inline(always)]
    unsafe fn load<V: Vector<Part = T>>(self, position: usize) -> Complex<V> {
        let [re, im] = [self.at(0, position).cast::<V>(), self.at(1, position).cast()];
        // SAFETY: passed on to the caller.
        unsafe { Complex { re: re.read_unaligned(), im: im.read_unaligned() } }
    }

    #[inline(always)]
    unsafe fn splat<V: Vector<Part = T>>(self, position: usize) -> Complex<V> {
        // SAFETY: passed on to the caller.
        unsafe {
            Complex { re: V::splat(*self.at(0, position)), im: V::splat(*self.at(1, position)) }
        }
    }

    #[inline(always)]
    unsafe fn store<V: Vector<Part = T>>(self, position: usize, value: Complex<V>) {
        // SAFETY: passed on to the caller.
        unsafe {
            self.at(0, position).cast::<V>().write_unaligned(value.re);
            self.at(1, position).cast::<V>().write_unaligned(value.im);
        }
    }
}

/// The lines of a task. Each loop reads the first planes and writes the second, which then change places.
/// All rely on planes that are initialised, with room for one more point of each line and for margins.
#[derive(Clone, Copy)]
pub struct Lines<T> {
    pub planes: [Planes<T>; 2],
    pub twiddles: Planes<T>,
    pub points: usize,
    /// 1, or a power of two that is some whole vectors.
    pub abreast: usize,
    /// The memory that is read next. The first two stages each ask for half a line of it, a little with each butterfly.
    pub ahead: Option<*const T>,
}

/// Calls a generic loop with the best vectors.
macro_rules! with_vectors {
    ($lines:ident.$name:ident $(::<$extra:tt>)? ($($arg:expr),*)) => {{
        with_fma(
            #[inline(always)]
            || $name::<T::Fused $(, $extra)?>($lines $(, $arg)*),
            #[inline(always)]
            || $name::<T::Plain $(, $extra)?>($lines $(, $arg)*),
        );
        $lines.planes.swap(0, 1);
    }};
}

impl<T: Part> Lines<T> {
    pub unsafe fn transform(&mut self, radices: Radices) {
        for [radix, span] in radices.stages() {
            // The first stage of one line takes its butterflies as if they were lines, and is then transposed.
            let is_turned = span == 1 && self.abreast == 1;
            let [count, abreast] = if is_turned {
                [1, self.points / radix]
            } else {
                [self.points / radix, self.abreast]
            };
            // SAFETY: see the type.
            unsafe {
                with_radix!(radix, R => with_vectors!(self.stage::<R>([count, span, abreast])));
                self.ahead =
                    self.ahead.map(|it| it.wrapping_add(self.points)).filter(|_| span == 1);
                if is_turned {
                    with_vectors!(self.transpose([radix, abreast]));
                }
            }
        }
    }

    /// From the transform of pairs of reals to their spectrum, or back.
    pub unsafe fn mirror(&mut self, is_unfolding: bool) {
        let (from, abreast, last) = (self.planes[0], self.abreast, self.points * self.abreast);
        // SAFETY: see the type.
        unsafe {
            for end in 0..2 {
                match is_unfolding {
                    true => from.at(end, last).copy_from(from.at(end, 0), abreast),
                    false => from.at(1, end * last).write_bytes(0, abreast),
                }
            }
            with_vectors!(self.mirror(is_unfolding));
        }
    }
}

#[inline(always)]
unsafe fn stage<V: Vector, const R: usize>(
    lines: &Lines<V::Part>,
    [count, span, abreast]: [usize; 3],
) {
    let Lines { planes: [from, to], twiddles, mut ahead, .. } = *lines;
    let (leg, run, shift) = (count * abreast, span * abreast, abreast.trailing_zeros());
    for first in (0..count / span).map(|number| number * run) {
        // The ragged vector of each run comes first, since it reaches into the next.
        for at in (0..run.div_ceil(V::WIDTH)).rev().map(|number| number * V::WIDTH) {
            if let Some(ahead) = &mut ahead {
                prefetch(ahead.cast(), R * size_of::<V>());
                *ahead = ahead.wrapping_add(R * V::WIDTH);
            }
            // The compiler would work out every leg's address before the loop, and have no registers for them.
            let (leg, span, run) =
                if R > 5 { black_box((leg, span, run)) } else { (leg, span, run) };
            let (from, to) = (from.from(first + at), to.from(first * R + at));
            // SAFETY: see `Lines`.
            unsafe {
                let mut x = [from.load::<V>(0); LARGEST_RADIX];
                unrolled!(J < R => x[J] = from.load(J * leg));
                if span > 1 && abreast == 1 {
                    unrolled!(J < R => if J != 0 { x[J] = x[J].turned(twiddles.load(J * span + at)) });
                } else if span > 1 {
                    unrolled!(J < R => if J != 0 { x[J] = x[J].turned(twiddles.splat(J * span + (at >> shift))) });
                }
                butterfly::<V, R>(&mut x);
                unrolled!(T < R => to.store(T * run, x[T]));
            }
        }
    }
}

#[inline(always)]
unsafe fn transpose<V: Vector>(lines: &Lines<V::Part>, [rows, columns]: [usize; 2]) {
    let [from, to] = lines.planes;
    for (part, column) in
        (0..2).flat_map(|part| (0..columns).step_by(V::WIDTH).map(move |it| (part, it)))
    {
        for row in (0..rows.div_ceil(V::WIDTH)).rev().map(|number| number * V::WIDTH) {
            let source = |more: usize| {
                from.at(part, (row + more).min(rows - 1) * columns + column).cast::<V>()
            };
            // SAFETY: see `Lines`.
            unsafe {
                let mut square = [source(0).read_unaligned(); WIDEST];
                unrolled!(AT in [1 2 3 4 5 6 7] < V::WIDTH => square[AT] = source(AT).read_unaligned());
                square = V::transposed(square);
                unrolled!(AT in [0 1 2 3 4 5 6 7] < V::WIDTH => {
                    to.at(part, (column + AT) * rows + row).cast::<V>().write_unaligned(square[AT])
                });
            }
        }
    }
}

#[inline(always)]
unsafe fn mirror<V: Vector>(lines: &Lines<V::Part>, is_unfolding: bool) {
    let Lines { planes: [from, to], twiddles, points, abreast, .. } = *lines;
    for at in (0..(points + 1) * abreast).step_by(V::WIDTH) {
        let k = at >> abreast.trailing_zeros();
        // SAFETY: see `Lines`.
        unsafe {
            let (opposite, twiddle) = if abreast == 1 {
                let early = Planes { start: from.start.wrapping_sub(V::WIDTH - 1), ..from }
                    .load::<V>(points - k);
                (
                    Complex { re: early.re.reversed(), im: early.im.reversed() },
                    twiddles.load(points + k),
                )
            } else {
                (from.load(at + points * abreast - 2 * k * abreast), twiddles.splat(points + k))
            };
            let own = from.load(at);
            to.store(
                at,
                if is_unfolding {
                    unfold(own, opposite, twiddle)
                } else {
                    fold(own, opposite, twiddle)
                },
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use clarray_core::fourier::{plane_len, twiddles};

    use super::*;
    use crate::vectors::Plain;

    /// Other processors have these vectors.
    #[test]
    fn plain_vectors_of_any_width_give_the_same_bits() {
        fn spectrum<V: Vector<Part = f32>>() -> Vec<u32> {
            let (points, gap) = (30, 31 + 2 * MARGIN);
            let mut table = Vec::from_iter(
                twiddles(Radices::of(points).unwrap()).into_iter().map(|it| it as f32),
            );
            let mut room = Vec::from_iter((0..4 * gap).map(|at| (at * at % 13) as f32));
            let start = room.as_mut_ptr();
            let planes =
                [0, 2].map(|plane| Planes { start: start.wrapping_add(plane * gap + MARGIN), gap });
            let twiddles = Planes { start: table.as_mut_ptr(), gap: plane_len(points) };
            let lines = Lines { planes, twiddles, points, abreast: 1, ahead: None };
            let back = Lines { planes: [planes[1], planes[0]], ..lines };
            // SAFETY: the planes have their margins.
            unsafe {
                stage::<V, 5>(&lines, [1, 1, 6]);
                transpose::<V>(&back, [5, 6]);
                stage::<V, 6>(&lines, [5, 5, 1]);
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
