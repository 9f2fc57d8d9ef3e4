//! The `math` group: each function that the CPU backend vectorises, in both precisions.

use clarray::prelude::*;

use crate::data::{x, y};
use crate::expected::{DOUBLE, Expected, SINGLE};
use crate::workload::{Case, Group, Workload};

/// These are bound by arithmetic, so a longer array would only make the run longer.
const LONGEST: usize = 1 << 22;

macro_rules! in_both_precisions {
    ($($function:ident($first:ident $(, $rest:ident)?) => $reference:expr,)*) => {
        vec![
            $(in_both_precisions!(f32, SINGLE, $function($first $(, $rest)?), $reference),)*
            $(in_both_precisions!(f64, DOUBLE, $function($first $(, $rest)?), $reference),)*
        ]
    };
    ($type:ty, $tolerance:expr, $function:ident($first:ident $(, $rest:ident)?), $reference:expr) => {{
        let name = concat!(stringify!($function), "_", stringify!($type));
        Workload::new(Group::Math, name, |size| {
            let shape = [size.n.min(LONGEST)];
            let at = |i| $reference($first(i) $(, $rest(i))?);
            Case::new(
                [stringify!($first) $(, stringify!($rest))?].map(|_| shape.as_slice()),
                Expected::each(&shape, $tolerance, at),
                |[$first $(, $rest)?]: &[Array<$type>; _]| $first.$function($($rest)?).eval(),
            )
        })
        .known_as(stringify!($function))
    }};
}

pub fn workloads() -> Vec<Workload> {
    in_both_precisions! {
        exp(x) => libm::exp,
        exp2(x) => libm::exp2,
        exp10(x) => libm::exp10,
        exp_m1(x) => libm::expm1,
        ln(x) => libm::log,
        log2(x) => libm::log2,
        log10(x) => libm::log10,
        ln_1p(x) => libm::log1p,
        sin(x) => libm::sin,
        cos(x) => libm::cos,
        tan(x) => libm::tan,
        tanh(x) => libm::tanh,
        pow(x, y) => libm::pow,
        erf(x) => libm::erf,
    }
}
