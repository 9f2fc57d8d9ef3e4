//! The buffers that scalar code reaches at positions that it computes, with a check of bounds.

use crate::dtype::DType;

/// A buffer that the body reads or writes at positions it computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    /// The type of its elements.
    pub dtype: DType,
    /// Whether the kernel may change it.
    pub written: bool,
}

/// One field of the elements of one table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TableField {
    /// The table's number.
    pub table: usize,
    /// The field's number.
    pub field: usize,
}
