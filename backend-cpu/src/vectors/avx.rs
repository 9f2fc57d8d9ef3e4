//! The vectors of AVX2.

use std::arch::x86_64::*;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Sub};

use clarray_core::fourier::Lanes;

use super::traits::{Comparison, Vector, WIDEST};

/// The bits of each byte.
static TRUTHS: [[u8; 8]; 256] = {
    let (mut all, mut at) = ([[0; 8]; 256], 0);
    while at < 256 * 8 {
        all[at / 8][at % 8] = ((at / 8) >> (at % 8) & 1) as u8;
        at += 1;
    }
    all
};

/// Keeps a compiler from making `vhaddps` of two shuffles and a sum, which AMD's cores run from microcode.
#[inline]
#[target_feature(enable = "avx")]
fn hidden(mut lanes: __m256) -> __m256 {
    // SAFETY: it is no instruction.
    unsafe {
        std::arch::asm!("/* {} */", inout(ymm_reg) lanes, options(pure, nomem, nostack, preserves_flags))
    };
    lanes
}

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
                _mm256_add_ps(hidden(_mm256_shuffle_ps::<0x88>(a, b)), _mm256_shuffle_ps::<0xdd>(a, b))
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
        macro_rules! pairs {
            ($a:expr, $b:expr) => {{
                let evens = hidden(_mm256_castpd_ps(_mm256_unpacklo_pd($a, $b)));
                _mm256_add_pd(_mm256_castps_pd(evens), _mm256_unpackhi_pd($a, $b))
            }};
        }
        let (ab, cd) = present!((pairs!(a.0, b.0), pairs!(c.0, d.0)));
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
