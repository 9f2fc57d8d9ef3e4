//! Vectors for loops that shuffle their lanes or keep them across branches, which a compiler does badly by itself.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Sub};

use clarray_core::fourier::Lanes;
use num_traits::Float;

use crate::ops::Extremes;

/// The most floats in a vector.
pub const WIDEST: usize = 8;

#[derive(Clone, Copy)]
pub enum Comparison {
    Less,
    LessEqual,
    Equal,
    NotEqual,
}

/// Some neighbouring floats.
pub trait Vector:
    Lanes + Div<Output = Self> + BitAnd<Output = Self> + BitOr<Output = Self>
{
    type Part: Part;
    const WIDTH: usize;

    /// # Safety
    /// The processor must have the type's instructions. Every method of a value relies on that.
    unsafe fn splat(value: Self::Part) -> Self;

    fn sqrt(self) -> Self;
    fn trunc(self) -> Self;
    fn floor(self) -> Self;

    /// As [`Extremes::lesser`].
    fn lesser(self, other: Self) -> Self;

    /// A mask, whose lanes have all of their bits set or none.
    fn compare(self, comparison: Comparison, other: Self) -> Self;

    /// The first choice in the lanes where this mask is set, and the second in the others.
    fn select(self, choices: [Self; 2]) -> Self;

    /// A mask from a byte for each lane, which is 0 or 1.
    ///
    /// # Safety
    /// As for [`Self::splat`], and the bytes must be valid.
    unsafe fn load_truths(bytes: *const u8) -> Self;

    /// The opposite, which needs as much.
    unsafe fn store_truths(self, bytes: *mut u8);

    fn reversed(self) -> Self;

    /// The lanes of two in turn.
    fn zipped(pair: [Self; 2]) -> [Self; 2];

    /// The opposite.
    fn unzipped(pair: [Self; 2]) -> [Self; 2];

    /// Stores it, around the caches if the processor can.
    ///
    /// # Safety
    /// The place must be valid and aligned, and there must be a [`Bypass`](crate::bypass::Bypass).
    unsafe fn stream(self, place: *mut Self);

    /// The first choice in the lanes where this is finite, and the second in the others.
    #[inline(always)]
    #[allow(clippy::eq_op, reason = "it is NaN in a lane that is not finite")]
    fn if_finite(self, choices: [Self; 2]) -> Self {
        let zero = self - self;
        zero.compare(Comparison::Equal, zero).select(choices)
    }

    /// The sum of each of the first `WIDTH` rows, by the tree of neighbouring pairs.
    fn sums(rows: [Self; WIDEST]) -> Self;

    /// Transposes the square that the first `WIDTH` rows are.
    fn transposed(rows: [Self; WIDEST]) -> [Self; WIDEST];
}

/// A float, with the vectors for a processor that has `fma` by choice, and for any other.
pub trait Part: Float + Extremes + Default + 'static {
    type Fused: Vector<Part = Self>;
    type Plain: Vector<Part = Self>;

    fn of(value: f64) -> Self;

    fn bits(self) -> u64;

    /// The float that has the low ones of some bits.
    fn with_bits(bits: u64) -> Self;
}

/// Calls a function whose first parameter is a [`Vector`] with the best one for a [`Part`]. The function must be
/// inlined.
macro_rules! with_vectors {
    ($($name:ident)::+ [$part:ty $(, $extra:tt)*] ($($arg:expr),*)) => {
        crate::simd::with_fma(
            #[inline(always)]
            || $($name)::+::<<$part as Part>::Fused $(, $extra)*>($($arg),*),
            #[inline(always)]
            || $($name)::+::<<$part as Part>::Plain $(, $extra)*>($($arg),*),
        )
    };
}
pub(crate) use with_vectors;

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

macro_rules! parts {
    ($($type:ident $avx:ident),*) => {$(
        impl Part for $type {
            #[cfg(target_arch = "x86_64")]
            type Fused = avx::$avx;
            #[cfg(not(target_arch = "x86_64"))]
            type Fused = Self::Plain;
            /// Without AVX2 each `fma` is a call, which no vector helps.
            type Plain = Plain<$type, { if cfg!(target_arch = "x86_64") { 1 } else { 16 / size_of::<$type>() } }>;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $type
            }

            #[inline(always)]
            fn bits(self) -> u64 {
                self.to_bits().into()
            }

            #[inline(always)]
            fn with_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }
        }
    )*};
}
parts!(f32 Singles, f64 Doubles);

#[cfg(target_arch = "x86_64")]
mod avx {
    use std::arch::x86_64::*;

    use super::*;

    /// The bits of each byte.
    static TRUTHS: [[u8; 8]; 256] = {
        let (mut all, mut at) = ([[0; 8]; 256], 0);
        while at < 256 * 8 {
            all[at / 8][at % 8] = (at / 8 >> (at % 8) & 1) as u8;
            at += 1;
        }
        all
    };

    /// An instruction on a value that exists.
    macro_rules! present {
        ($call:expr) => {
            // SAFETY: see `Vector::splat`.
            unsafe { $call }
        };
    }

    macro_rules! vector {
        ($name:ident($inner:ident) of $part:ident, $splat:ident $xor:ident $fma:ident $compare:ident $blend:ident
         $round:ident $sqrt:ident $min:ident $signs:ident $widen:ident $negate:ident $cast:ident
         $stream:ident $low:ident $high:ident $halves:ident,
         $($trait:ident $method:ident $instruction:ident),*; $($rest:tt)*) => {
            #[derive(Clone, Copy)]
            pub struct $name($inner);

            $(impl $trait for $name {
                type Output = Self;

                #[inline(always)]
                fn $method(self, other: Self) -> Self {
                    $name(present!($instruction(self.0, other.0)))
                }
            })*

            impl Neg for $name {
                type Output = Self;

                #[inline(always)]
                fn neg(self) -> Self {
                    $name(present!($xor(self.0, $splat(-0.0))))
                }
            }

            impl Lanes for $name {
                #[inline(always)]
                fn constant(self, value: f64) -> Self {
                    $name(present!($splat(value as $part)))
                }

                #[inline(always)]
                fn mad(self, factor: Self, term: Self) -> Self {
                    $name(present!($fma(self.0, factor.0, term.0)))
                }
            }

            impl Vector for $name {
                type Part = $part;
                const WIDTH: usize = size_of::<$inner>() / size_of::<$part>();

                #[inline(always)]
                unsafe fn splat(value: $part) -> Self {
                    $name(present!($splat(value)))
                }

                #[inline(always)]
                unsafe fn load_truths(bytes: *const u8) -> Self {
                    let mut word = 0i64;
                    // SAFETY: passed on to the caller.
                    unsafe { bytes.copy_to_nonoverlapping((&raw mut word).cast(), Self::WIDTH) };
                    $name(present!($cast($negate(_mm256_setzero_si256(), $widen(_mm_cvtsi64_si128(word))))))
                }

                #[inline(always)]
                unsafe fn store_truths(self, bytes: *mut u8) {
                    let signs = present!($signs(self.0)) as u8;
                    // SAFETY: passed on to the caller.
                    unsafe { bytes.copy_from_nonoverlapping(TRUTHS[usize::from(signs)].as_ptr(), Self::WIDTH) }
                }

                #[inline(always)]
                fn sqrt(self) -> Self {
                    $name(present!($sqrt(self.0)))
                }

                #[inline(always)]
                fn trunc(self) -> Self {
                    $name(present!($round::<{ _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC }>(self.0)))
                }

                #[inline(always)]
                fn floor(self) -> Self {
                    $name(present!($round::<{ _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC }>(self.0)))
                }

                #[inline(always)]
                fn lesser(self, other: Self) -> Self {
                    present!($name($min(self.0, other.0)) | $name($min(other.0, self.0)))
                }

                #[inline(always)]
                fn compare(self, comparison: Comparison, other: Self) -> Self {
                    $name(present!(match comparison {
                        Comparison::Less => $compare::<_CMP_LT_OQ>(self.0, other.0),
                        Comparison::LessEqual => $compare::<_CMP_LE_OQ>(self.0, other.0),
                        Comparison::Equal => $compare::<_CMP_EQ_OQ>(self.0, other.0),
                        Comparison::NotEqual => $compare::<_CMP_NEQ_UQ>(self.0, other.0),
                    }))
                }

                #[inline(always)]
                fn select(self, [yes, no]: [Self; 2]) -> Self {
                    $name(present!($blend(no.0, yes.0, self.0)))
                }

                #[inline(always)]
                fn zipped([a, b]: [Self; 2]) -> [Self; 2] {
                    let (low, high) = present!(($low(a.0, b.0), $high(a.0, b.0)));
                    present!([$name($halves::<0x20>(low, high)), $name($halves::<0x31>(low, high))])
                }

                #[inline(always)]
                unsafe fn stream(self, place: *mut Self) {
                    // SAFETY: passed on to the caller.
                    unsafe { $stream(place.cast(), self.0) }
                }

                $($rest)*
            }
        };
    }

    vector! {
        Singles(__m256) of f32, _mm256_set1_ps _mm256_xor_ps _mm256_fmadd_ps _mm256_cmp_ps _mm256_blendv_ps
        _mm256_round_ps _mm256_sqrt_ps _mm256_min_ps _mm256_movemask_ps _mm256_cvtepu8_epi32 _mm256_sub_epi32 _mm256_castsi256_ps
        _mm256_stream_ps _mm256_unpacklo_ps _mm256_unpackhi_ps _mm256_permute2f128_ps,
        Add add _mm256_add_ps, Sub sub _mm256_sub_ps, Mul mul _mm256_mul_ps, Div div _mm256_div_ps,
        BitAnd bitand _mm256_and_ps, BitOr bitor _mm256_or_ps;

        #[inline(always)]
        fn unzipped([a, b]: [Self; 2]) -> [Self; 2] {
            let (a, b) = present!((_mm256_permute2f128_ps::<0x20>(a.0, b.0), _mm256_permute2f128_ps::<0x31>(a.0, b.0)));
            present!([Singles(_mm256_shuffle_ps::<0x88>(a, b)), Singles(_mm256_shuffle_ps::<0xdd>(a, b))])
        }

        #[inline(always)]
        fn sums([a, b, c, d, e, f, g, h]: [Self; WIDEST]) -> Self {
            // A compiler would put the lanes back in order after each level, and is half as fast.
            macro_rules! pairs {
                ($a:expr, $b:expr) => {{
                    let (a, b) = ($a, $b);
                    _mm256_add_ps(_mm256_shuffle_ps::<0x88>(a, b), _mm256_shuffle_ps::<0xdd>(a, b))
                }};
            }
            let (a, b) = present!((pairs!(pairs!(a.0, b.0), pairs!(c.0, d.0)), pairs!(pairs!(e.0, f.0), pairs!(g.0, h.0))));
            present!(Singles(_mm256_permute2f128_ps::<0x20>(a, b)) + Singles(_mm256_permute2f128_ps::<0x31>(a, b)))
        }

        #[inline(always)]
        fn reversed(self) -> Self {
            Singles(present!(_mm256_permutevar8x32_ps(self.0, _mm256_set_epi32(0, 1, 2, 3, 4, 5, 6, 7))))
        }

        #[inline(always)]
        fn transposed(mut rows: [Self; WIDEST]) -> [Self; WIDEST] {
            // Two perfect shuffles transpose the squares of four, and then their halves change places.
            for _ in 0..2 {
                let old = rows;
                clarray_core::unrolled!(AT in [0 2 4 6] < WIDEST => {
                    let (a, b) = (old[AT / 4 * 4 + AT % 4 / 2].0, old[AT / 4 * 4 + AT % 4 / 2 + 2].0);
                    (rows[AT].0, rows[AT + 1].0) = present!((_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b)));
                });
            }
            clarray_core::unrolled!(AT in [0 1 2 3] < 4 => {
                let (a, b) = (rows[AT].0, rows[AT + 4].0);
                (rows[AT].0, rows[AT + 4].0) = present!((_mm256_permute2f128_ps::<0x20>(a, b), _mm256_permute2f128_ps::<0x31>(a, b)));
            });
            rows
        }
    }

    vector! {
        Doubles(__m256d) of f64, _mm256_set1_pd _mm256_xor_pd _mm256_fmadd_pd _mm256_cmp_pd _mm256_blendv_pd
        _mm256_round_pd _mm256_sqrt_pd _mm256_min_pd _mm256_movemask_pd _mm256_cvtepu8_epi64 _mm256_sub_epi64 _mm256_castsi256_pd
        _mm256_stream_pd _mm256_unpacklo_pd _mm256_unpackhi_pd _mm256_permute2f128_pd,
        Add add _mm256_add_pd, Sub sub _mm256_sub_pd, Mul mul _mm256_mul_pd, Div div _mm256_div_pd,
        BitAnd bitand _mm256_and_pd, BitOr bitor _mm256_or_pd;

        #[inline(always)]
        fn unzipped([a, b]: [Self; 2]) -> [Self; 2] {
            let (a, b) = present!((_mm256_permute2f128_pd::<0x20>(a.0, b.0), _mm256_permute2f128_pd::<0x31>(a.0, b.0)));
            present!([Doubles(_mm256_unpacklo_pd(a, b)), Doubles(_mm256_unpackhi_pd(a, b))])
        }

        #[inline(always)]
        fn sums([a, b, c, d, ..]: [Self; WIDEST]) -> Self {
            let ab = present!(_mm256_add_pd(_mm256_unpacklo_pd(a.0, b.0), _mm256_unpackhi_pd(a.0, b.0)));
            let cd = present!(_mm256_add_pd(_mm256_unpacklo_pd(c.0, d.0), _mm256_unpackhi_pd(c.0, d.0)));
            present!(Doubles(_mm256_permute2f128_pd::<0x20>(ab, cd)) + Doubles(_mm256_permute2f128_pd::<0x31>(ab, cd)))
        }

        #[inline(always)]
        fn reversed(self) -> Self {
            Doubles(present!(_mm256_permute4x64_pd::<0b00_01_10_11>(self.0)))
        }

        #[inline(always)]
        fn transposed(mut rows: [Self; WIDEST]) -> [Self; WIDEST] {
            let [a, b, c, d] = [rows[0].0, rows[1].0, rows[2].0, rows[3].0];
            let pairs = present!([[_mm256_unpacklo_pd(a, b), _mm256_unpacklo_pd(c, d)], [_mm256_unpackhi_pd(a, b), _mm256_unpackhi_pd(c, d)]]);
            clarray_core::unrolled!(AT in [0 1] < 2 => {
                let [a, b] = pairs[AT];
                (rows[AT].0, rows[AT + 2].0) = present!((_mm256_permute2f128_pd::<0x20>(a, b), _mm256_permute2f128_pd::<0x31>(a, b)));
            });
            rows
        }
    }
}
