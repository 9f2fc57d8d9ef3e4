//! The primitive types.

use std::fmt;

/// The type of one value in the IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the Rust type of the same name")]
pub enum Prim {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

/// A float type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// `f32`.
    Single,
    /// `f64`.
    Double,
}

impl Precision {
    /// The gap between 1 and the next float.
    #[inline]
    pub const fn epsilon(self) -> f64 {
        match self {
            Precision::Single => f32::EPSILON as f64,
            Precision::Double => f64::EPSILON,
        }
    }
}

impl Prim {
    /// Every type, in declaration order.
    pub const ALL: [Prim; 11] = {
        use Prim::*;
        [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64]
    };

    /// The name that Rust gives the type.
    pub const fn name(self) -> &'static str {
        ["bool", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64"][self as usize]
    }

    /// The size in bytes, which is also the alignment on a device.
    pub const fn size(self) -> usize {
        match self {
            Prim::Bool | Prim::I8 | Prim::U8 => 1,
            Prim::I16 | Prim::U16 => 2,
            Prim::I32 | Prim::U32 | Prim::F32 => 4,
            Prim::I64 | Prim::U64 | Prim::F64 => 8,
        }
    }

    /// The size in bits.
    pub const fn bits(self) -> u32 {
        8 * self.size() as u32
    }

    /// Whether this is `f32` or `f64`.
    pub const fn is_float(self) -> bool {
        matches!(self, Prim::F32 | Prim::F64)
    }

    /// Which float type this is. Code that depends on that matches on the result, so that the
    /// compiler lists it when a float type is added.
    ///
    /// # Panics
    /// If this is no float.
    pub const fn precision(self) -> Precision {
        use Prim::*;
        match self {
            F32 => Precision::Single,
            F64 => Precision::Double,
            Bool | I8 | I16 | I32 | I64 | U8 | U16 | U32 | U64 => {
                panic!("only a float has a precision")
            }
        }
    }

    /// Whether this is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, Prim::I8 | Prim::I16 | Prim::I32 | Prim::I64)
    }

    /// Whether this is an integer of either signedness.
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Prim::Bool)
    }

    /// The unsigned integer of the same size.
    pub const fn unsigned(self) -> Prim {
        [Prim::U8, Prim::U16, Prim::U32, Prim::U64][self.size().ilog2() as usize]
    }

    /// The float of the same size.
    ///
    /// # Panics
    /// If there is none.
    pub fn float(self) -> Prim {
        let fits = |other: &Prim| other.is_float() && other.size() == self.size();
        Prim::ALL.into_iter().find(fits).expect("a float has this size")
    }

    /// The signed integer of the same size.
    pub const fn signed(self) -> Prim {
        [Prim::I8, Prim::I16, Prim::I32, Prim::I64][self.size().ilog2() as usize]
    }
}

impl fmt::Display for Prim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
