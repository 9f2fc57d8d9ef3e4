//! The arithmetic of Fourier transforms, written once for every backend.
//!
//! A transform is Stockham's: a stage for each of its [`Radices`], the smallest first. Before a stage of
//! radix `r`, the points are transforms of length `span`, one after another. Butterfly `b` takes the points
//! `b + j * points / r`, and multiplies them by the entries `j * span + b % span` of the [`twiddles`],
//! except for `j` = 0 and in the first stage. Its result `t` goes to `(b - b % span) * r + t * span + b % span`.
//!
//! An odd number of reals is *halved*. The largest radix `r` comes first, and of each butterfly's results only the
//! first `h = r / 2 + 1` go on, since the others are their conjugates. So the later stages have `h` in place of `r`
//! in their spans and points. Element `q * r + t` of the spectrum ends at `q * h + t`, or if `t` is not below `h`,
//! is the conjugate of its mirror image. The way back is Hartley's: the same transform, with a step before it and
//! after it that makes `re - im` of each element `k` and `re + im` of it the reals `k` and `points - k`.

mod butterflies;
mod complex;
mod radices;
mod roots;

pub use butterflies::{butterfly, fold, unfold};
pub use complex::{Complex, Lanes};
pub use radices::{LARGEST_RADIX, RADICES, Radices, Stage};
pub use roots::{plane_len, root, twiddles};
