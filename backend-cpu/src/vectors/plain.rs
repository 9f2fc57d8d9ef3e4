//! Vectors for any processor.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Sub};

use clarray_core::fourier::Lanes;

use super::traits::{Comparison, Part, Vector, WIDEST};

/// An array that the compiler may turn into a vector.
#[derive(Clone, Copy)]
pub struct Plain<T, const N: usize>(pub [T; N]);

impl<T: Part, const N: usize> Plain<T, N> {
    #[inline(always)]
    fn each(mut self, value: impl Fn(usize) -> T) -> Self {
        (0..N).for_each(|at| self.0[at] = value(at));
        self
    }
}

macro_rules! operators {
    (|$a:ident, $b:ident| $($trait:ident $method:ident $value:expr),*) => {$(
        impl<T: Part, const N: usize> $trait for Plain<T, N> {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                self.each(|at| {
                    let ($a, $b) = (self.0[at], other.0[at]);
                    $value
                })
            }
        }
    )*};
}
operators!(|a, b| Add add a + b, Sub sub a - b, Mul mul a * b, Div div a / b,
    BitAnd bitand Part::with_bits(a.bits() & b.bits()), BitOr bitor Part::with_bits(a.bits() | b.bits()));

impl<T: Part, const N: usize> Neg for Plain<T, N> {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        self.each(|at| -self.0[at])
    }
}

impl<T: Part, const N: usize> Lanes for Plain<T, N> {
    #[inline]
    fn constant(self, value: f64) -> Self {
        Plain([T::of(value); N])
    }

    #[inline]
    fn mad(self, factor: Self, term: Self) -> Self {
        self.each(|at| self.0[at].mul_add(factor.0[at], term.0[at]))
    }
}

impl<T: Part, const N: usize> Vector for Plain<T, N> {
    type Part = T;
    const WIDTH: usize = N;

    #[inline]
    unsafe fn splat(value: T) -> Self {
        Plain([value; N])
    }

    #[inline]
    fn reversed(self) -> Self {
        self.each(|at| self.0[N - 1 - at])
    }

    #[inline]
    fn zipped(pair: [Self; 2]) -> [Self; 2] {
        [0, N].map(|first| pair[0].each(|at| pair[(first + at) % 2].0[(first + at) / 2]))
    }

    #[inline]
    fn unzipped(pair: [Self; 2]) -> [Self; 2] {
        [0, 1].map(|first| pair[0].each(|at| pair[(first + 2 * at) / N].0[(first + 2 * at) % N]))
    }

    #[inline]
    unsafe fn stream(self, place: *mut Self) {
        // SAFETY: passed on to the caller.
        unsafe { place.write(self) }
    }

    #[inline]
    unsafe fn load_truths(bytes: *const u8) -> Self {
        // SAFETY: passed on to the caller.
        let bytes = unsafe { bytes.cast::<[u8; N]>().read() };
        Plain([T::zero(); N]).each(|at| T::with_bits(u64::from(bytes[at]).wrapping_neg()))
    }

    #[inline]
    unsafe fn store_truths(self, bytes: *mut u8) {
        // SAFETY: passed on to the caller.
        (0..N).for_each(|at| unsafe { bytes.add(at).write(self.0[at].bits() as u8 & 1) });
    }

    #[inline]
    fn sqrt(self) -> Self {
        self.each(|at| self.0[at].sqrt())
    }

    #[inline]
    fn trunc(self) -> Self {
        self.each(|at| self.0[at].trunc())
    }

    #[inline]
    fn floor(self) -> Self {
        self.each(|at| self.0[at].floor())
    }

    #[inline]
    fn lesser(self, other: Self) -> Self {
        self.each(|at| self.0[at].lesser(other.0[at]))
    }

    #[inline]
    fn compare(self, comparison: Comparison, other: Self) -> Self {
        self.each(|at| {
            let holds = match comparison {
                Comparison::Less => self.0[at] < other.0[at],
                Comparison::LessEqual => self.0[at] <= other.0[at],
                Comparison::Equal => self.0[at] == other.0[at],
                Comparison::NotEqual => self.0[at] != other.0[at],
            };
            T::with_bits(u64::from(holds).wrapping_neg())
        })
    }

    #[inline]
    fn select(self, [yes, no]: [Self; 2]) -> Self {
        self.each(|at| if self.0[at].bits() != 0 { yes.0[at] } else { no.0[at] })
    }

    #[inline]
    fn sums(mut rows: [Self; WIDEST]) -> Self {
        for level in (0..N.ilog2()).rev() {
            for pair in 0..1 << level {
                let [evens, odds] = Self::unzipped([rows[2 * pair], rows[2 * pair + 1]]);
                rows[pair] = evens + odds;
            }
        }
        rows[0]
    }

    #[inline]
    fn transposed(rows: [Self; WIDEST]) -> [Self; WIDEST] {
        std::array::from_fn(|row| rows[row].each(|at| rows[at].0[row % N]))
    }
}
