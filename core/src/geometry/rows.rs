//! The lengths of rows that a reduction or a kernel with stages is compiled for.

/// The fewest rows of which a work-item takes one each.
const MANY: usize = 1024;
/// The elements from which a launch is worth a program for the size of its rows.
const LARGE: usize = 1 << 22;
/// The elements that fill a GPU. From there on, idle work-items cost time.
pub(crate) const FILLING: usize = 1 << 19;

/// A length, as a share of the power of two that a tile has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fill {
    /// Under three quarters.
    Half,
    /// Any more, but not all.
    Most,
    /// It is that power of two.
    Whole,
}

impl Fill {
    fn of(len: usize) -> Fill {
        match 4 * len / len.next_power_of_two() {
            4 => Fill::Whole,
            3 => Fill::Most,
            _ => Fill::Half,
        }
    }
}

/// The rows of a launch, on a device that runs work-items side by side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum RowLength {
    /// Any.
    #[default]
    Usual,
    /// Many of just this length, so that a work-item holds one.
    Short(u8),
    /// Those of a large launch that are shorter or longer than the usual ones, and within this length.
    Within(u16),
    /// Those of a large reduction that has many.
    Many {
        /// How much they have of the next power of two.
        fill: Fill,
        /// Whether an input has no aligned vectors along them.
        is_ragged: bool,
    },
    /// Any others of a large launch that are not short, and have no aligned vectors.
    Ragged {
        /// Whether each is work for a warp.
        is_long: bool,
    },
    /// Those of a large reduction that lie side by side in memory, as the columns of a matrix do.
    Columns {
        /// Whether each fills a work-item's registers.
        is_long: bool,
        /// Whether an input has no aligned vectors across them.
        is_ragged: bool,
    },
}

impl RowLength {
    fn ragged(len: usize) -> RowLength {
        RowLength::Ragged { is_long: len > 256 }
    }

    pub(crate) fn of_reduction(rows: usize, len: usize, is_ragged: &dyn Fn() -> bool) -> RowLength {
        match len {
            _ if rows * len < LARGE => RowLength::Usual,
            32..=16_384 if rows >= MANY => {
                RowLength::Many { fill: Fill::of(len), is_ragged: is_ragged() }
            }
            32.. if is_ragged() => RowLength::ragged(len),
            _ => RowLength::Usual,
        }
    }

    pub(crate) fn of_columns(
        columns: usize,
        len: usize,
        is_ragged: &dyn Fn() -> bool,
    ) -> RowLength {
        match (columns * len >= FILLING).then(|| (len >= 16, is_ragged())) {
            None | Some((false, false)) => RowLength::Usual,
            Some((is_long, is_ragged)) => RowLength::Columns { is_long, is_ragged },
        }
    }

    pub(crate) fn of(rows: usize, len: usize, is_ragged: &dyn Fn() -> bool) -> RowLength {
        match len {
            // From 32 on, vectors do better if they can be used.
            ..64 if rows >= MANY && (len < 32 || !len.is_multiple_of(4)) => {
                RowLength::Short(len as u8)
            }
            64.. if rows * len >= LARGE && is_ragged() => RowLength::ragged(len),
            ..=128 | 4097..=32_768 if rows * len >= LARGE => {
                RowLength::Within(len.next_power_of_two().max(128) as u16)
            }
            _ => RowLength::Usual,
        }
    }
}
