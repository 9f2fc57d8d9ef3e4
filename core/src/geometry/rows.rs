//! The lengths of rows that a reduction or a kernel with stages is compiled for.

/// The fewest rows of which a work-item takes one each.
const MANY: usize = 1024;
/// The elements from which a launch is worth a program for the size of its rows.
const LARGE: usize = 1 << 22;
/// The elements that fill a GPU. From there on, idle work-items cost time.
pub(crate) const FILLING: usize = 1 << 19;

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
        /// Whether their length is a power of two.
        is_even: bool,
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
    pub(crate) fn of_reduction(rows: usize, len: usize) -> RowLength {
        match rows >= MANY && (32..=16_384).contains(&len) && rows * len >= LARGE {
            true => RowLength::Many { is_even: len.is_power_of_two() },
            false => RowLength::Usual,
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

    pub(crate) fn of(rows: usize, len: usize) -> RowLength {
        match len {
            // From 32 on, vectors do better if they can be used.
            ..64 if rows >= MANY && (len < 32 || !len.is_multiple_of(4)) => {
                RowLength::Short(len as u8)
            }
            ..=128 | 4097..=32_768 if rows * len >= LARGE => {
                RowLength::Within(len.next_power_of_two().max(128) as u16)
            }
            _ => RowLength::Usual,
        }
    }
}
