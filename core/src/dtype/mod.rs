//! Element types as the untyped engine sees them: records of primitive fields.

mod described;
mod literal;
mod record;

use std::fmt;

pub use described::{Described, literals};
pub use literal::Literal;
pub use record::{Member, Record};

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

/// One primitive part of an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// Its type.
    pub prim: Prim,
    /// Its distance in bytes from the start of the element.
    pub offset: usize,
}

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DType {
    /// One primitive value.
    Prim(Prim),
    /// A real and an imaginary part of the given float type.
    Complex(Prim),
    /// A struct of the user's.
    Struct(&'static Record),
}

/// For each primitive type, two fields of it side by side.
static PAIRS: [[Field; 2]; Prim::ALL.len()] = {
    let mut pairs = [[Field { prim: Prim::Bool, offset: 0 }; 2]; Prim::ALL.len()];
    let mut i = 0;
    while i < pairs.len() {
        let prim = Prim::ALL[i];
        pairs[i] = [Field { prim, offset: 0 }, Field { prim, offset: prim.size() }];
        i += 1;
    }
    pairs
};

impl DType {
    /// The type of masks.
    pub const BOOL: DType = DType::Prim(Prim::Bool);
    /// The type of indices and counts.
    pub const INDEX: DType = DType::Prim(Prim::U64);

    /// The primitive parts, in order.
    pub const fn fields(self) -> &'static [Field] {
        match self {
            DType::Prim(prim) => PAIRS[prim as usize].split_at(1).0,
            DType::Complex(prim) => &PAIRS[prim as usize],
            DType::Struct(record) => record.fields(),
        }
    }

    /// The size of an element in bytes.
    pub const fn size(self) -> usize {
        match self {
            DType::Prim(prim) => prim.size(),
            DType::Complex(prim) => 2 * prim.size(),
            DType::Struct(record) => record.size,
        }
    }

    /// The type of each primitive part, in order.
    pub fn prims(self) -> impl Iterator<Item = Prim> + Clone {
        self.fields().iter().map(|field| field.prim)
    }

    /// The type that every field of a number or a `bool` has.
    pub const fn part(self) -> Prim {
        match self {
            DType::Prim(prim) | DType::Complex(prim) => prim,
            DType::Struct(_) => panic!("a struct's fields have no common type"),
        }
    }

    /// Whether this is a struct.
    pub const fn is_struct(self) -> bool {
        matches!(self, DType::Struct(_))
    }

    /// Whether this is a complex type.
    pub const fn is_complex(self) -> bool {
        matches!(self, DType::Complex(_))
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            DType::Prim(prim) => write!(f, "{prim}"),
            DType::Complex(prim) => write!(f, "Complex<{prim}>"),
            DType::Struct(record) => f.write_str(record.name),
        }
    }
}
