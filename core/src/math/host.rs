//! Functions for tables that the host makes. Those of `std` differ between platforms.

use super::real::Real;
use super::{exp, trig};

/// e to the power of `x`.
pub fn exp(x: f64) -> f64 {
    exp::exp(Real(x)).0
}

/// The sine and the cosine of `x` half turns.
pub fn sin_cos_pi(x: f64) -> (f64, f64) {
    (trig::sin_pi(Real(x)).0, trig::cos_pi(Real(x)).0)
}
