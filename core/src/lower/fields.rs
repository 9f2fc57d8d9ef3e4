//! An element in the IR, and functions from elements to an element.

use std::hash::{Hash, Hasher};

use crate::few::Few;
use crate::ir::Val;

/// One element, as a value for each of its fields.
pub type Fields<'b> = Few<Val<'b>, 2>;

/// The fields of an accumulator.
pub(super) type Values<'b> = Vec<Val<'b>>;

/// A function that is written in terms of the IR's operations, and so needs no backend's help.
pub struct Formula {
    pub name: &'static str,
    pub lower: for<'b> fn(&[Fields<'b>]) -> Fields<'b>,
}

// Each formula is a `static`, so its address names it.
impl PartialEq for Formula {
    fn eq(&self, other: &Formula) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Formula {}

impl Hash for Formula {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        std::ptr::hash(self, hasher);
    }
}
