//! Which work-item holds which points, and where those lie in local memory while they change hands.

use std::ops::{Add, Div, Mul, Rem};

use clarray_core::ir::Val;

use crate::quirks::warp::WARP;
use crate::schedule::code::Code;
use crate::schedule::index::Index;

/// Each line has `count` butterflies, and butterfly `b` the points `b + j * count`, for each of its legs `j`.
/// The work-items take the butterflies of all the lines in turn.
#[derive(Clone, Copy, PartialEq)]
pub struct Spread {
    pub count: usize,
    pub legs: usize,
    pub lines: usize,
    /// Whether neighbouring work-items take neighbouring lines.
    pub is_across: bool,
}

/// One butterfly of a work-item. One that does not exist is a copy of the last.
#[derive(Clone, Copy)]
pub struct Place<'b> {
    pub line: Index<'b>,
    pub index: Index<'b>,
    pub exists: Val<'b>,
}

impl Spread {
    /// The line and the index, from the quotient and the remainder of a butterfly's number by [`Self::period`].
    fn ordered<T>(self, major: T, minor: T) -> [T; 2] {
        if self.is_across { [minor, major] } else { [major, minor] }
    }

    fn period(self) -> usize {
        if self.is_across { self.lines } else { self.count }
    }

    pub fn places(self, code: Code<'_>) -> Vec<Place<'_>> {
        let (item, group) = (code.item(code.index_type()), code.group_size());
        let (total, period) = (self.count * self.lines, self.period());
        let place = |first: usize| {
            let is_whole = first + group <= total;
            let number = if is_whole { item + first } else { (item + first).min(total - 1) };
            // Where they can, a work-item's butterflies differ by constants.
            let (major, minor) = match is_whole {
                _ if period == total => (code.index(0), number),
                true if group % period == 0 => (item / period + first / period, item % period),
                true if period % group == 0 => (code.index(first / period), item + first % period),
                _ => number.div_rem(period, ["major", "minor"]),
            };
            let [line, index] = self.ordered(major, minor);
            Place {
                line,
                index,
                exists: if is_whole { code.truth() } else { item.lt(total - first) },
            }
        };
        (0..total).step_by(group).map(place).collect()
    }

    /// The most times that the first work-items meet in one bank, if a butterfly of a line touches this address.
    fn conflicts(self, size: usize, address: &dyn Fn(usize, usize) -> usize) -> usize {
        let (banks, mut worst) = (4 * WARP / size, 0);
        for first in [0, WARP] {
            let mut counts = [0; WARP];
            for number in first..(first + banks).min(self.count * self.lines) {
                let [line, index] = self.ordered(number / self.period(), number % self.period());
                counts[address(line, index) % banks] += 1;
            }
            worst = counts.into_iter().fold(worst, usize::max);
        }
        worst
    }
}

/// The points of a line lie in a row for each leg of the butterflies that wrote them.
#[derive(Clone, Copy)]
pub struct Rows {
    /// The span and the radix of that stage.
    pub span: usize,
    pub radix: usize,
    /// The distance from one row to the next, and from one line to the next.
    pub pitches: [usize; 2],
}

impl Rows {
    /// The spare elements of a line, for padding.
    pub fn spare(points: usize) -> usize {
        points / 8 + 2
    }

    /// Those with the fewest conflicts between banks of numbers of `size` bytes, within the room of a line. If
    /// the span is all of the writer's butterflies, the points are in their order.
    pub fn between([writer, reader]: [Spread; 2], span: usize, [size, room]: [usize; 2]) -> Rows {
        let pads = (0..if span == writer.count { 1 } else { WARP })
            .flat_map(|row| (0..WARP).map(move |line| (row, line)));
        let all = pads.map(|(row, line)| {
            let row = writer.count + row;
            Rows { span, radix: writer.legs, pitches: [row, row * writer.legs + line] }
        });
        let cost = |rows: &Rows| {
            let writes = writer.conflicts(size, &|line, index| line * rows.pitches[1] + index);
            (
                writes + reader.conflicts(size, &|line, index| rows.address(line, index)),
                rows.pitches[1],
            )
        };
        all.filter(|rows| rows.pitches[1] <= room).min_by_key(cost).expect("no padding fits")
    }

    /// The place of a point, for one of the host's numbers or of a work-item's.
    pub fn address<T>(self, line: T, position: T) -> T
    where
        T: Copy
            + Add<Output = T>
            + Mul<usize, Output = T>
            + Div<usize, Output = T>
            + Rem<usize, Output = T>,
    {
        let Rows { span, radix, pitches: [row, whole] } = self;
        if span == row {
            return line * whole + position;
        }
        line * whole
            + position / span % radix * row
            + position / (span * radix) * span
            + position % span
    }
}
