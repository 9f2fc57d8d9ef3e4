//! The elementary and special functions of one argument.

use clarray_core::ir::UnaryOp;

use crate::element::Element;
use crate::number::{Float, Inexact};
use crate::types::Expr;

macro_rules! functions {
    ($bound:ident: $($method:ident $op:ident $doc:literal $($alias:literal)*;)*) => {
        on_both!(impl<T: Element> Both<T> {$(
            #[doc = $doc]
            $(#[doc(alias = $alias)])*
            pub fn $method(&self) -> Expr<T>
            where
                T: $bound,
            {
                Expr::unary(UnaryOp::$op, &self.graph)
            }
        )*});
    };
}

/// Calls `$each!` with a bound, and with the method, operation, doc and aliases of each function
/// that needs it.
macro_rules! for_each_function {
    ($each:ident) => {
        // Of complex numbers these give the principal value, with the branch cuts of C99 Annex G.
        $each! {
            Inexact:
            sqrt Sqrt "The square root.";
            exp Exp "e to the power of each element.";
            exp_m1 ExpM1 "`exp(x) - 1`, accurate near 0." "expm1";
            ln Ln "The natural logarithm." "log";
            ln_1p Ln1p "`ln(1 + x)`, accurate near 0." "log1p";
            log2 Log2 "The logarithm to base 2.";
            log10 Log10 "The logarithm to base 10.";
            sin Sin "The sine of an angle in radians.";
            cos Cos "The cosine of an angle in radians.";
            tan Tan "The tangent of an angle in radians.";
            asin Asin "The inverse sine." "arcsin";
            acos Acos "The inverse cosine." "arccos";
            atan Atan "The inverse tangent." "arctan";
            sinh Sinh "The hyperbolic sine.";
            cosh Cosh "The hyperbolic cosine.";
            tanh Tanh "The hyperbolic tangent.";
            asinh Asinh "The inverse hyperbolic sine." "arcsinh";
            acosh Acosh "The inverse hyperbolic cosine." "arccosh";
            atanh Atanh "The inverse hyperbolic tangent." "arctanh";
        }

        $each! {
            Float:
            cbrt Cbrt "The cube root.";
            exp2 Exp2 "2 to the power of each element.";
            exp10 Exp10 "10 to the power of each element.";
            sin_pi SinPi "`sin(πx)`, exact at multiples of a half." "sinpi";
            cos_pi CosPi "`cos(πx)`, exact at multiples of a half." "cospi";
            tan_pi TanPi "`tan(πx)`, exact at multiples of a half." "tanpi";
            asin_pi AsinPi "`asin(x) / π`." "asinpi";
            acos_pi AcosPi "`acos(x) / π`." "acospi";
            atan_pi AtanPi "`atan(x) / π`." "atanpi";
            erf Erf "The error function.";
            erfc Erfc "`1 - erf(x)`, accurate for large `x`.";
            gamma Gamma "The gamma function." "tgamma";
            ln_gamma LnGamma "The natural logarithm of the gamma function's magnitude." "lgamma";
        }
    };
}
pub(crate) use for_each_function;
for_each_function!(functions);
