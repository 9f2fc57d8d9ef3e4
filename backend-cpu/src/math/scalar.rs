//! The functions for which `libm` alone misses a special value or the error bound.

/// `libm::acosh` returns a number for some large negative arguments.
pub(super) fn acosh(x: f64) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}

pub(super) fn ln_gamma(x: f64) -> f64 {
    // Here `libm::lgamma` subtracts two logarithms that can be far larger than their difference.
    if (-64.0..-2.0).contains(&x) && x != libm::floor(x) {
        libm::log(libm::tgamma(x).abs())
    } else {
        libm::lgamma(x)
    }
}
