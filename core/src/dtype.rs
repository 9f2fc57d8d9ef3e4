//! Element types as the untyped engine sees them: records of primitive fields.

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
    pub fn fields(self) -> &'static [Field] {
        match self {
            DType::Prim(prim) => &PAIRS[prim as usize][..1],
            DType::Complex(prim) => &PAIRS[prim as usize],
        }
    }

    /// The size of an element in bytes.
    pub const fn size(self) -> usize {
        match self {
            DType::Prim(prim) => prim.size(),
            DType::Complex(prim) => 2 * prim.size(),
        }
    }

    /// The type that every field has.
    pub const fn part(self) -> Prim {
        match self {
            DType::Prim(prim) | DType::Complex(prim) => prim,
        }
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
        }
    }
}

/// A value of a primitive type, held as its bits with zeros above them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Literal {
    prim: Prim,
    bits: u64,
}

impl Literal {
    /// The value with these low bits.
    pub const fn from_bits(prim: Prim, bits: u64) -> Literal {
        let width = if matches!(prim, Prim::Bool) { 1 } else { prim.bits() };
        Literal { prim, bits: bits & (u64::MAX >> (64 - width)) }
    }

    /// The value nearest to `value`. For an integer type it must be a small whole number.
    pub const fn of(prim: Prim, value: f64) -> Literal {
        let bits = match prim {
            Prim::F32 => (value as f32).to_bits() as u64,
            Prim::F64 => value.to_bits(),
            _ => value as i64 as u64,
        };
        Literal::from_bits(prim, bits)
    }

    /// The value that no other is less than.
    pub const fn lowest(prim: Prim) -> Literal {
        match prim {
            Prim::F32 | Prim::F64 => Literal::of(prim, f64::NEG_INFINITY),
            _ => Literal::from_bits(prim, (prim.is_signed() as u64) << (prim.bits() - 1)),
        }
    }

    /// The value that no other is greater than.
    pub const fn highest(prim: Prim) -> Literal {
        match prim {
            Prim::F32 | Prim::F64 => Literal::of(prim, f64::INFINITY),
            _ => Literal::from_bits(prim, !Literal::lowest(prim).bits),
        }
    }

    /// Reads a value of type `prim`.
    ///
    /// # Safety
    /// `from` must point to an initialised value of that type.
    pub unsafe fn read(prim: Prim, from: *const u8) -> Literal {
        // SAFETY: the caller vouches for `prim.size()` bytes.
        let bits = unsafe {
            match prim.size() {
                1 => from.read().into(),
                2 => from.cast::<u16>().read_unaligned().into(),
                4 => from.cast::<u32>().read_unaligned().into(),
                _ => from.cast::<u64>().read_unaligned(),
            }
        };
        Literal { prim, bits }
    }

    /// The type.
    pub const fn prim(self) -> Prim {
        self.prim
    }

    /// The bits, with zeros above them.
    pub const fn bits(self) -> u64 {
        self.bits
    }

    /// The value of an integer or `bool`.
    pub const fn to_integer(self) -> i128 {
        let unused = 64 - self.prim.bits();
        if self.prim.is_signed() {
            (((self.bits << unused) as i64) >> unused) as i128
        } else {
            self.bits as i128
        }
    }

    /// The value, rounded if it is a long integer.
    pub const fn to_f64(self) -> f64 {
        match self.prim {
            Prim::F32 => f32::from_bits(self.bits as u32) as f64,
            Prim::F64 => f64::from_bits(self.bits),
            _ => self.to_integer() as f64,
        }
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.prim {
            Prim::Bool => write!(f, "{}", self.bits != 0),
            Prim::F32 => write!(f, "{:?}", self.to_f64() as f32),
            Prim::F64 => write!(f, "{:?}", self.to_f64()),
            _ => write!(f, "{}", self.to_integer()),
        }
    }
}
