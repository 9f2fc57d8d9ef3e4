//! The arithmetic of Fourier transforms, written once for every backend.
//!
//! A transform is Stockham's: a stage for each of its [`Radices`], the smallest first. Before a stage of
//! radix `r`, the points are transforms of length `span`, one after another. Butterfly `b` takes the points
//! `b + j * points / r`, and multiplies them by the entries `j * span + b % span` of the [`twiddles`],
//! except for `j` = 0 and in the first stage. Its result `t` goes to `(b - b % span) * r + t * span + b % span`.

mod butterflies;
mod complex;
mod radices;
mod roots;

pub use butterflies::{butterfly, fold, unfold};
pub use complex::{Complex, Lanes};
pub use radices::{LARGEST_RADIX, RADICES, Radices};
pub use roots::{plane_len, root, twiddles};
