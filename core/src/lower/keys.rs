//! The order of a sort: each element's bits become an unsigned key that compares as it should.

use super::Formula;
use crate::dtype::{DType, Literal, Prim};
use crate::few;
use crate::ir::Val;

/// Of an element's bits and of [`Keys::flip`]. The direction and the signedness are in that
/// scalar, so they need no kernels of their own.
static INTEGER_KEY: Formula =
    Formula { name: "integer_key", lower: |args| few![args[0][0] ^ args[1][0]] };
static FLOAT_KEY: Formula =
    Formula { name: "float_key", lower: |args| few![float_key(args[0][0] ^ args[1][0])] };

/// How the elements of one type are given keys for one direction.
#[derive(Clone, Copy)]
pub struct Keys {
    pub formula: &'static Formula,
    /// The bits to invert in each element.
    pub flip: Literal,
    /// The bits of an element whose key is all ones.
    pub last: Literal,
}

impl Keys {
    pub fn new(ty: Prim, descending: bool) -> Keys {
        let word = |bits: u64| Literal::from_bits(ty.unsigned(), bits);
        let (sign, inverted) = (1 << (ty.bits() - 1), if descending { u64::MAX } else { 0 });
        if ty.is_float() {
            return Keys { formula: &FLOAT_KEY, flip: word(sign & inverted), last: word(u64::MAX) };
        }
        let flip = inverted ^ if ty.is_signed() { sign } else { 0 };
        Keys { formula: &INTEGER_KEY, flip: word(flip), last: word(!flip) }
    }

    /// The type of an element's bits, and of its key.
    pub fn word(self) -> DType {
        DType::Prim(self.flip.prim())
    }

    /// The key of an element of the type that these are for.
    pub fn of(self, element: Val<'_>) -> Val<'_> {
        let word = self.flip.prim();
        let bits = if element.ty().is_float() { element.bitcast(word) } else { element.cast(word) };
        (self.formula.lower)(&[few![bits], few![bits.builder().literal(self.flip)]])[0]
    }
}

/// Both zeros have one key, and so has every NaN. No float operation is used, so subnormals keep
/// their order on a device that flushes them.
fn float_key(bits: Val<'_>) -> Val<'_> {
    let float = bits.ty().float();
    let sign = 1 << (float.bits() - 1);
    let (zero, magnitude) = (bits.with_bits(sign), bits & bits.with_bits(sign - 1));
    let number = bits.lt(zero).select(zero + magnitude, zero - magnitude);
    let is_nan = magnitude.gt(bits.with_bits(Literal::highest(float).bits()));
    is_nan.select(bits.with_bits(u64::MAX), number)
}
