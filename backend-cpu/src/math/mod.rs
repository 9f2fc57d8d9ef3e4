//! The math functions of `f32` and `f64`, applied to a block of elements at a time.
//!
//! The common ones are branch-free scalar code that the compiler vectorises; the others call
//! `libm` for each element. Nothing uses a fused multiply-add, so a result has the same bits at
//! every SIMD level, and it depends on its own arguments alone, never on their place in a block.

mod block;
mod erf;
mod exp;
mod float;
mod half_turns;
mod log;
mod poly;
mod pow;
mod scalar;
mod tanh;
#[cfg(test)]
mod tests;
mod trig;

/// Declares `Math` from rows of `name(inputs) = driver(kernel)`.
macro_rules! functions {
    ($($(#[$doc:meta])* $name:ident($($input:ident),+) = $driver:ident($kernel:path);)+) => {
        /// Functions from equally long slices, which may be empty, into `out`.
        ///
        /// Results are within 4 ULP, or 16 for `gamma` and `ln_gamma`. Special values and signed
        /// zeros follow C99 Annex F, and OpenCL C 1.2 section 7.5.1 for the `_pi` functions.
        /// Slices of different lengths panic.
        pub(crate) trait Math: Copy {
            $($(#[$doc])* fn $name($($input: &[Self],)+ out: &mut [Self]);)+
        }

        impl<T: float::Float> Math for T {
            $(fn $name($($input: &[T],)+ out: &mut [T]) {
                block::$driver($kernel, $($input,)+ out);
            })+
        }
    };
}

functions! {
    exp(x) = simd(exp::Exp);
    /// Exact for an integer `x`.
    exp2(x) = simd(exp::Exp2);
    /// Correctly rounded for an integer `x` from -22 to 22.
    exp10(x) = simd(exp::Exp10);
    exp_m1(x) = simd(exp::ExpM1);
    ln(x) = simd(log::Ln);
    /// Exact for a power of two.
    log2(x) = simd(log::Log2);
    /// An integer for the float nearest to a power of ten, unless that float is subnormal.
    log10(x) = simd(log::Log10);
    ln_1p(x) = simd(log::Ln1p);
    sin(x) = simd(trig::Sin);
    cos(x) = simd(trig::Cos);
    tan(x) = simd(trig::Tan);
    tanh(x) = simd(tanh::Tanh);
    erf(x) = simd(erf::Erf);
    /// `x` to the power `y`, exact whenever the true result is representable.
    pow(x, y) = simd2(pow::Pow);

    cbrt(x) = each(libm::cbrt);
    asin(x) = each(libm::asin);
    acos(x) = each(libm::acos);
    atan(x) = each(libm::atan);
    sinh(x) = each(libm::sinh);
    cosh(x) = each(libm::cosh);
    asinh(x) = each(libm::asinh);
    acosh(x) = each(scalar::acosh);
    atanh(x) = each(libm::atanh);
    erfc(x) = each(libm::erfc);
    gamma(x) = each(libm::tgamma);
    /// `ln |gamma(x)|`. For a negative `x` and a result in (-1, 1), the bound is in ULP of 1.
    ln_gamma(x) = each(scalar::ln_gamma);
    sin_pi(x) = each(half_turns::sin_pi);
    cos_pi(x) = each(half_turns::cos_pi);
    tan_pi(x) = each(half_turns::tan_pi);
    asin_pi(x) = each(half_turns::asin_pi);
    acos_pi(x) = each(half_turns::acos_pi);
    atan_pi(x) = each(half_turns::atan_pi);
    atan2(y, x) = each2(libm::atan2);
    atan2_pi(y, x) = each2(half_turns::atan2_pi);
    hypot(x, y) = each2(libm::hypot);
}
