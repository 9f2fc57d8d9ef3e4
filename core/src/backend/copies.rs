//! Where a sort keeps its two copies of the rows, on any backend.

use super::{Buffer, Launch};
use crate::dtype::Prim;

/// Where an array that a sort works in starts.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// Whether that is in the output, and not in scratch memory.
    pub in_output: bool,
    /// The distance in bytes from the start of the buffer, which is a multiple of the item size.
    pub offset: usize,
}

impl Place {
    /// The start of the output.
    pub const OUTPUT: Place = Place { in_output: true, offset: 0 };

    /// The buffer that it lies in.
    pub fn buffer<'a>(self, launch: &Launch<'a>) -> Option<&'a dyn Buffer> {
        if self.in_output { launch.streams[1] } else { launch.scratch }
    }
}

/// Two copies of the elements and their positions, for a sort to move them between.
///
/// Copy 0 lies in the output as far as that has room, and copy 1 lies in scratch memory.
#[derive(Clone, Copy, Debug)]
pub struct Copies {
    /// The elements of each copy.
    pub elements: [Place; 2],
    /// The positions of each copy, which take no room if none are wanted.
    pub positions: [Place; 2],
    /// The first place in scratch memory that is left free.
    pub rest: Place,
}

impl Copies {
    /// The places for `count` elements of one type, with positions of another.
    pub fn new(count: usize, element: Prim, position: Option<Prim>) -> Copies {
        let (element, position) = (element.size(), position.map_or(0, Prim::size));
        let mut rest = Place { in_output: false, offset: 0 };
        let mut take = |size: usize| {
            let place = rest;
            rest.offset = place.offset.saturating_add((count * size).next_multiple_of(256));
            place
        };
        let elements = [Place::OUTPUT, take(element)];
        let first = if element + position <= Prim::U64.size() {
            Place { in_output: true, offset: count * element.max(position) }
        } else {
            take(position)
        };
        Copies { elements, positions: [first, take(position)], rest }
    }
}
