//! Element types as the untyped engine sees them: records of primitive fields.

mod described;
mod literal;
mod prim;
mod record;

pub use described::{Described, literals};
pub use literal::Literal;
pub use prim::{Precision, Prim};
pub use record::{DType, Field, Member, Record};
