//! The memory that a work-item reaches by index, with no check of bounds.

use crate::dtype::DType;

/// An array in global, local or private memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Array {
    /// An identifier that tells a reader what it holds.
    pub name: String,
    /// The type of its elements.
    pub dtype: DType,
    /// Where it lies.
    pub space: Space,
}

/// Where an [`Array`] lies, and so who sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    /// In a buffer that the launch only reads.
    Input,
    /// In a buffer that the launch may write.
    Output,
    /// In a buffer that other work-groups may write at any time, so that no read is left out.
    Volatile,
    /// This many elements that a work-group shares.
    Local(usize),
    /// This many elements of the work-item's own.
    Private(usize),
}

impl Space {
    /// Whether the array is a buffer, which a launch must pass.
    pub fn is_global(self) -> bool {
        matches!(self, Space::Input | Space::Output | Space::Volatile)
    }
}

/// One field of the elements of one [`Array`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArrayField {
    /// The array's number.
    pub array: u32,
    /// The field's number.
    pub field: u32,
}

impl ArrayField {
    /// The only field of an array of numbers.
    pub fn of(array: usize) -> ArrayField {
        ArrayField { array: array as u32, field: 0 }
    }
}
