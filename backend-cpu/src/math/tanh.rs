//! The hyperbolic tangent: a polynomial near zero, and `1 - 2 / (e^2x + 1)` further out.

use super::block::Unary;
use super::exp::exp_normal;
use super::float::{Float, select};
use super::poly::Poly;

/// `(tanh(x) - x) / x^3` in `x^2`, for `|x| <= 5/8`. Error `2^-27` and `2^-56`.
const TANH: Poly<5, 11> = Poly {
    single: [-0.333_332_8, 0.133_314_13, -0.053_737_58, 0.020_632_78, -0.005_698_5],
    double: [
        -0.333_333_333_333_328_54,
        0.133_333_333_332_619_8,
        -0.053_968_253_931_227_45,
        0.021_869_487_575_344_76,
        -0.008_863_220_994_357_782,
        0.003_591_989_116_185_921,
        -0.001_454_958_617_537_016_7,
        0.000_586_315_778_049_589_6,
        -0.000_228_562_816_718_541_64,
        7.714_291_758_320_668e-5,
        -1.607_191_656_779_090_2e-5,
    ],
};

pub(super) struct Tanh;

impl Unary for Tanh {
    #[inline(always)]
    fn common<T: Float>(x: T) -> T {
        // The result has rounded to 1 by this limit.
        let size = x.abs().at_most(T::of(20.0));
        let square = size * size;
        let near = size + size * square * TANH.at(square);
        let far = T::of(1.0) - T::of(2.0) / (exp_normal(size + size) + T::of(1.0));
        select(size < T::of(0.625), near, far).copysign(x)
    }
}
