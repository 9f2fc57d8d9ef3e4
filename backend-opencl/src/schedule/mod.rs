//! How each pattern of the IR is spread over work-items.
//!
//! A schedule writes its entry points as IR, once for a program, and works out the [`Grid`] of each
//! launch. It needs no device, only a [`Tuning`] and a [`Target`](crate::quirks::Target).

mod accumulators;
mod choice;
mod code;
mod dense;
mod design;
mod draft;
mod exchange;
mod fourier;
mod grid;
mod groups;
mod guess;
mod index;
mod map;
mod prefetch;
mod product;
mod reduce;
mod rows;
mod scan;
mod scatter_add;
mod sort;
mod streams;
mod sub_group;
mod tiled;
mod tree;
mod tuning;

pub use choice::{choose, module_of};
pub use draft::{Binding, Bindings, Source};
pub use grid::{Grid, Operand, Schedule};
pub use index::reciprocal;
pub use tuning::{LEAST_LOCAL_MEMORY, Tuning};
