//! Every reduction that the generators can apply, through the public API.

use clarray::Result;
use clarray::prelude::*;

use crate::strategy::Flavour::{self, *};
use crate::value::{DType, Dynamic, with_type};

/// The axes of a reduction.
#[derive(Clone, Debug)]
pub enum Axes {
    /// The method that takes none.
    All,
    /// Axes that go.
    Dropped(Vec<usize>),
    /// Axes that stay with length 1.
    Kept(Vec<usize>),
}

/// One reduction.
#[derive(Clone, Copy)]
pub struct Reduction {
    /// The name of its method, by which the model knows it.
    pub name: &'static str,
    /// Whether it takes a type.
    pub takes: fn(DType) -> bool,
    /// The data on which its error has a bound.
    pub flavours: &'static [Flavour],
    /// Applies it.
    pub apply: fn(&Dynamic, &Axes) -> Result<Dynamic>,
}

impl std::fmt::Debug for Reduction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

macro_rules! reductions {
    ($($($family:ident)|+, $takes:expr, $flavours:expr => $whole:ident $along:ident $(($ddof:expr))?;)*) => {
        &[$(Reduction {
            name: stringify!($whole),
            takes: $takes,
            flavours: $flavours,
            apply: |x, axes| with_type!(x.dtype, T in $($family)|+ => match axes {
                Axes::All => x.typed::<T>().$whole($($ddof)?),
                Axes::Dropped(axes) => x.typed::<T>().$along(axes $(, $ddof)?),
                Axes::Kept(axes) => x.typed::<T>().$along(KeepDims(axes) $(, $ddof)?),
            }.map(Dynamic::from)),
        }),*]
    };
}

const ANY: fn(DType) -> bool = |_| true;
const ORDERED: fn(DType) -> bool = |dtype| !dtype.is_complex();
const INEXACT: fn(DType) -> bool = |dtype| dtype.part().is_float();
const FLOAT: fn(DType) -> bool = |dtype| ORDERED(dtype) && INEXACT(dtype);

const MODERATE: &[Flavour] = &[Small, Ordinary, Spotted, Offset];
const TESTS: &[Flavour] = &[Small, Spotted, NearOne];

/// All the reductions.
pub const REDUCTIONS: &[Reduction] = reductions! {
    any, ANY, MODERATE => sum sum_axis;
    any, ANY, &[NearOne] => product product_axis;
    any, ANY, TESTS => count_nonzero count_nonzero_axis;
    any, ANY, TESTS => all all_axis;
    any, ANY, TESTS => any any_axis;
    bool | integer | float, ORDERED, MODERATE => min min_axis;
    bool | integer | float, ORDERED, MODERATE => max max_axis;
    bool | integer | float, ORDERED, MODERATE => argmin argmin_axis;
    bool | integer | float, ORDERED, MODERATE => argmax argmax_axis;
    float | complex, INEXACT, MODERATE => mean mean_axis;
    float | complex, INEXACT, MODERATE => var var_axis (1);
    float | complex, INEXACT, MODERATE => std std_axis (1);
    float | complex, INEXACT, MODERATE => nan_sum nan_sum_axis;
    float | complex, INEXACT, MODERATE => nan_mean nan_mean_axis;
    float | complex, INEXACT, MODERATE => norm_l1 norm_l1_axis;
    float | complex, INEXACT, MODERATE => norm_l2 norm_l2_axis;
    float | complex, INEXACT, MODERATE => norm_max norm_max_axis;
    float, FLOAT, MODERATE => nan_min nan_min_axis;
    float, FLOAT, MODERATE => nan_max nan_max_axis;
};
