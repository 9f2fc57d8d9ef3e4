//! The math functions, each written once for any [`Arithmetic`].
//!
//! With `f32` and `f64` a formula is native code that a compiler can vectorise, and [`expand`] turns
//! it into IR. It uses only operations whose results IEEE 754 fixes, so both give the same bits.
//! Special values and signed zeros follow C99 Annex F, and OpenCL C 1.2 section 7.5.1 for the `_pi`
//! functions.

mod erf;
mod exp;
mod formula;
mod gamma;
pub mod host;
mod hyperbolic;
mod inverse_trig;
mod log;
mod lowering;
mod native;
mod polynomial;
mod pow;
mod real;
mod roots;
mod tables;
mod trig;

pub use formula::{Formula, Rarity, Visitor, visit};
pub use lowering::{Traced, expand};
pub use pow::power;
pub(crate) use real::inlined;
pub use real::{Arithmetic, Real};
pub(crate) use tables::{COS, ERF_INV, ERF_INV_FAR, LN, SIN};
