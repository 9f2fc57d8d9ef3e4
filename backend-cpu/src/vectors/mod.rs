//! Vectors for loops that shuffle their lanes or keep them across branches, which a compiler does badly by itself.

#[cfg(target_arch = "x86_64")]
mod avx;
mod plain;
mod traits;

pub use plain::Plain;
pub use traits::{Comparison, Part, Vector, WIDEST};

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
