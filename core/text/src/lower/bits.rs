//! Values as the bytes that they are made of, for unions, casts of pointers and `as_int`.

use clarray_core::dtype::{Field, Prim};
use clarray_core::ir::Val;

use crate::types::word;

/// A value, and its distance in bytes from the start of what it is a part of.
pub(super) type Piece<'a> = (usize, Val<'a>);

/// The same bits as another type of that size. Any byte but 0 is a true `bool`.
pub(super) fn reinterpret(value: Val<'_>, to: Prim) -> Val<'_> {
    match (value.ty(), to) {
        (Prim::Bool, _) | (_, Prim::Bool) => value.cast(to),
        _ => value.bitcast(to),
    }
}

/// Whether a value of some type at an offset shares a byte with a field.
pub(super) fn overlaps(offset: usize, prim: Prim, field: Field) -> bool {
    offset < field.offset + field.prim.size() && field.offset < offset + prim.size()
}

/// The field that some pieces make up, with 0 in each byte that none has. Devices are
/// little-endian.
pub(super) fn assemble<'a>(pieces: &[Piece<'a>], wanted: Field) -> Option<Val<'a>> {
    let shifted = |&(offset, value): &Piece<'a>| {
        let bits = reinterpret(value, word(value.ty()));
        let distance = 8.0 * offset.abs_diff(wanted.offset) as f64;
        match offset.cmp(&wanted.offset) {
            std::cmp::Ordering::Less => (bits >> distance).cast(word(wanted.prim)),
            std::cmp::Ordering::Equal => bits.cast(word(wanted.prim)),
            std::cmp::Ordering::Greater => bits.cast(word(wanted.prim)) << distance,
        }
    };
    let mut inside =
        pieces.iter().filter(|piece| overlaps(piece.0, piece.1.ty(), wanted)).peekable();
    let whole = match **inside.peek()? {
        (offset, value) if (offset, value.ty().size()) == (wanted.offset, wanted.prim.size()) => {
            value
        }
        _ => inside.map(shifted).reduce(|a, b| a | b)?,
    };
    Some(reinterpret(whole, wanted.prim))
}

/// The bits of a field that no piece has.
pub(super) fn uncovered(pieces: &[Piece<'_>], field: Field) -> u64 {
    let is_covered = |byte: usize| {
        let byte = Field { prim: Prim::U8, offset: field.offset + byte };
        pieces.iter().any(|piece| overlaps(piece.0, piece.1.ty(), byte))
    };
    (0..field.prim.size()).filter(|&byte| !is_covered(byte)).map(|byte| 0xff << (8 * byte)).sum()
}
