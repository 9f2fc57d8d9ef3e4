//! The ways in which a chain's operand can lie, besides side by side.

/// How a value that only chains use lies in an array's own memory.
#[derive(Clone, Copy, Default)]
pub struct Spread {
    /// The lanes of a row, unless the block is one run, and the bytes from row to row.
    pub rows: Option<(usize, isize)>,
    /// Whether one element stands for a whole row.
    pub is_single: bool,
    /// For a result.
    pub write: Option<Write>,
}

/// How a chain writes a result to an array.
#[derive(Clone, Copy, PartialEq)]
pub enum Write {
    Plain,
    /// To memory that the same lanes are read from, which only the last step may do.
    InPlace,
    /// In whole cache lines, while there is a [`Bypass`](crate::bypass::Bypass).
    Streamed,
}

impl Spread {
    /// The bytes of a row below which it is quicker to gather the rows into one run.
    pub const SHORTEST_ROW: usize = 256;
}
