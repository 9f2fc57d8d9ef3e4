//! The lesser and the greater of two floats.

/// IEEE 754's `minimum` and `maximum`: NaN wins, and `-0.0` is less than `0.0`.
pub trait Extremes: Copy {
    fn lesser(self, other: Self) -> Self;
    fn greater(self, other: Self) -> Self;
}

macro_rules! extremes {
    ($($type:ty),*) => {$(
        impl Extremes for $type {
            // Each selection gives its second operand on a tie or a NaN. The union of their bits
            // keeps a minus sign, and keeps a NaN a NaN.
            #[inline(always)]
            fn lesser(self, other: Self) -> Self {
                let one = if self < other { self } else { other };
                let two = if other < self { other } else { self };
                Self::from_bits(one.to_bits() | two.to_bits())
            }

            #[inline(always)]
            fn greater(self, other: Self) -> Self {
                -(-self).lesser(-other)
            }
        }
    )*};
}

extremes!(f32, f64);
