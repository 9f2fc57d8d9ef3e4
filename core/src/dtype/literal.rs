//! Single values of the primitive types.

use crate::few::Few;
use std::fmt;

use super::Prim;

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

    /// The value's bytes, as they lie in the host's memory.
    pub fn to_ne_bytes(self) -> Few<u8, 8> {
        let (all, size) = (self.bits.to_ne_bytes(), self.prim.size());
        Few::from_slice(if cfg!(target_endian = "big") { &all[8 - size..] } else { &all[..size] })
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
