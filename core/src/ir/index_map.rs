//! Streams that strides alone cannot describe, such as a rolled or a padded array.

use std::ops::Range;

use super::builder::Val;

/// Which element along an axis of `len` a coordinate stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rule {
    /// The nearest one.
    Edge,
    /// The same, but outside the axis a given value takes the element's place.
    Constant,
    /// The one from the other end. This and the next two reach at most one length past each end.
    Wrap,
    /// The mirror image about the last element.
    Reflect,
    /// The mirror image about the edge.
    Symmetric,
    /// The coordinate, which is not negative, modulo `len`.
    Tile,
    /// The coordinate, which is not negative, divided by `len`.
    Repeat,
    /// The one that a table holds at the coordinate, which is in bounds and counts from the end if it is
    /// negative. Only the CPU backend is given this, as a stream's only map.
    Listed {
        /// The number of the table.
        table: u16,
        /// Whether its elements are `i64`, and not `i32`.
        is_wide: bool,
    },
}

/// Moves a stream along one axis of its array, from a coordinate to where a rule says. The stream's
/// own position already includes the coordinate, so where the rule changes nothing it is right.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IndexMap {
    /// The stream that is moved, which is no output.
    pub stream: usize,
    /// The stream of positions that is the coordinate. That may be negative.
    pub coordinate: usize,
    /// The rule.
    pub rule: Rule,
    /// The first of its uniforms: the length and the stride, as `u64`, and then for
    /// [`Rule::Constant`] the fields of the value. Of several such values the last map's counts.
    pub uniforms: usize,
}

/// The coordinates around one, over which a rule is linear.
pub struct Piece {
    /// The element that this coordinate stands for.
    pub source: isize,
    /// How far that moves if the coordinate moves by one.
    pub slope: isize,
    /// The coordinates.
    pub range: Range<isize>,
}

impl Rule {
    /// The rule at a coordinate, for the host.
    pub fn piece(self, at: isize, len: isize) -> Piece {
        let (source, slope) = match (self, at < 0) {
            (Rule::Listed { .. }, _) => unreachable!("it needs its table"),
            (Rule::Repeat, _) => {
                let start = at - at % len;
                return Piece { source: at / len, slope: 0, range: start..start + len };
            }
            _ if (0..len).contains(&at) => return Piece { source: at, slope: 1, range: 0..len },
            (Rule::Wrap | Rule::Tile, _) => {
                let source = at.rem_euclid(len);
                return Piece { source, slope: 1, range: at - source..at - source + len };
            }
            (Rule::Edge | Rule::Constant, _) => (at.clamp(0, len - 1), 0),
            (Rule::Reflect, true) => (-at, -1),
            (Rule::Reflect, false) => (2 * len - 2 - at, -1),
            (Rule::Symmetric, true) => (-1 - at, -1),
            (Rule::Symmetric, false) => (2 * len - 1 - at, -1),
        };
        Piece { source, slope, range: if at < 0 { isize::MIN / 2..0 } else { len..isize::MAX / 2 } }
    }

    /// How far the rule moves a coordinate, as code.
    pub fn shift<'b>(self, at: Val<'b>, len: Val<'b>) -> Val<'b> {
        self.source(at, len) - at
    }

    /// The element as code, in an unsigned type in which a negative coordinate has wrapped.
    pub fn source<'b>(self, at: Val<'b>, len: Val<'b>) -> Val<'b> {
        let mirrored = |size: Val<'b>, gap: f64| size.min(len + len - gap - size);
        match self {
            Rule::Edge | Rule::Constant => at.lt(!at).select(at.min(len - 1.0), 0.0),
            Rule::Wrap => at.min(at + len).min(at - len),
            Rule::Reflect => mirrored(at.min(0.0 - at), 2.0),
            Rule::Symmetric => mirrored(at.min(!at), 1.0),
            Rule::Tile => at % len,
            Rule::Repeat => at / len,
            Rule::Listed { .. } => unreachable!("it needs its table"),
        }
    }
}
