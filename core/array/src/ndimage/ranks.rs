//! Filters that pick one element of a window by its rank, and the morphology that is made of them.

use clarray_core::engine::Graph;
use clarray_core::error::{Result, invalid};
use clarray_core::ir::BinaryOp;
use clarray_core::shape::Dims;

use super::arguments::{Outline, Window, chosen};
use super::image::Image;
use super::schedules::filter;
use super::window::{Combine, Mask, Pass, lines};
use crate::array::Pad;
use crate::expr::ArrayLike;
use crate::number::Ordered;
use crate::types::Array;

/// A window as one pass. It waits for a footprint.
#[track_caller]
fn whole(
    image: &Image,
    (axes, outline): (Option<Dims>, Outline),
    combine: Combine,
) -> Result<Pass> {
    let axes = chosen(image.operation, axes, image.shape())?;
    let footprint = match outline {
        Outline::Box(sizes) => {
            return Pass::new(image, &axes, &sizes.spread(image.operation, &axes)?, combine);
        }
        Outline::Footprint(footprint) => footprint,
    };
    image.graph.check_beside(image.operation, &footprint)?;
    let pass = Pass::new(image, &axes, footprint.shape(), combine)?;
    let array = pass.placed(&footprint, &axes)?;
    let flags = Array::<bool>::new(array.clone()).to_vec()?;
    if !flags.contains(&true) {
        return Err(invalid(
            image.operation,
            format!("the footprint of shape {:?} is all false", footprint.shape()),
        ));
    }
    Ok(Pass { mask: Some(Mask(flags, array)), ..pass })
}

/// `rank` is given the number of elements in the window.
#[track_caller]
fn ranked(
    image: Image,
    window: (Option<Dims>, Outline),
    rank: &dyn Fn(usize) -> Result<usize, String>,
) -> Result<Graph> {
    let mut pass = whole(&image, window, Combine::Mean)?;
    pass.combine = match rank(pass.count()).map_err(|reason| invalid(image.operation, reason))? {
        0 => Combine::Extreme(BinaryOp::Min),
        rank if rank + 1 == pass.count() => Combine::Extreme(BinaryOp::Max),
        rank => Combine::Rank(rank),
    };
    filter(image, vec![pass])
}

/// The middle element of each window, or the larger of the two in the middle.
///
/// Here and in the other filters by rank, NaN is above every number, as it is in a sort. So a few NaNs in a window
/// vanish as hot pixels do, [`minimum_filter`] passes over them, and [`maximum_filter`] spreads them.
#[doc(alias = "medfilt")]
#[track_caller]
pub fn median_filter<T: Ordered>(
    a: impl ArrayLike<Elem = T>,
    window: impl Window,
    pad: Pad<T>,
) -> Result<Array<T>> {
    ranked(Image::new("median_filter", a, pad)?, window.given(), &|count| Ok(count / 2))
        .map(Array::new)
}

/// Element number `rank` of each window in ascending order. A negative rank counts from the largest.
#[track_caller]
pub fn rank_filter<T: Ordered>(
    a: impl ArrayLike<Elem = T>,
    rank: isize,
    window: impl Window,
    pad: Pad<T>,
) -> Result<Array<T>> {
    let rank = |count: usize| {
        let from_start = if rank < 0 { count.wrapping_add_signed(rank) } else { rank as usize };
        if from_start < count {
            Ok(from_start)
        } else {
            Err(format!("a window of {count} elements has no rank {rank}"))
        }
    };
    ranked(Image::new("rank_filter", a, pad)?, window.given(), &rank).map(Array::new)
}

/// The element of each window that `percentile` per cent of it come before. A negative one counts from 100.
#[track_caller]
pub fn percentile_filter<T: Ordered>(
    a: impl ArrayLike<Elem = T>,
    percentile: f64,
    window: impl Window,
    pad: Pad<T>,
) -> Result<Array<T>> {
    let rank = |count: usize| match if percentile < 0.0 { percentile + 100.0 } else { percentile } {
        share @ 0.0..=100.0 => Ok(((count as f64 * share / 100.0) as usize).min(count - 1)),
        _ => Err(format!("the percentile {percentile} is not between -100 and 100")),
    };
    ranked(Image::new("percentile_filter", a, pad)?, window.given(), &rank).map(Array::new)
}

#[derive(Clone, Copy)]
enum Step {
    Least,
    Most,
    /// The most, of the mirrored window.
    Dilation,
}

#[track_caller]
fn extremes(mut image: Image, window: (Option<Dims>, Outline), steps: &[Step]) -> Result<Graph> {
    let least = Combine::Extreme(BinaryOp::Min);
    let passes = match window {
        (axes, Outline::Box(sizes)) => lines(&image, axes, sizes, &least)?,
        footprint => vec![whole(&image, footprint, least)?],
    };
    let most = |pass: &Pass| Pass { combine: Combine::Extreme(BinaryOp::Max), ..pass.clone() };
    for step in steps {
        let passes = match step {
            Step::Least => passes.clone(),
            Step::Most => passes.iter().map(most).collect(),
            Step::Dilation => passes.iter().map(|pass| most(pass).flipped()).collect(),
        };
        let (operation, rule, fill) = (image.operation, image.rule, image.fill.clone());
        image = Image { operation, rule, fill, graph: filter(image, passes)? };
    }
    Ok(image.graph)
}

macro_rules! extremes {
    ($($(#[$doc:meta])* $name:ident: $($step:ident),*;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name<T: Ordered>(a: impl ArrayLike<Elem = T>, window: impl Window, pad: Pad<T>) -> Result<Array<T>> {
            extremes(Image::new(stringify!($name), a, pad)?, window.given(), &[$(Step::$step),*]).map(Array::new)
        }
    )*};
}

extremes! {
    /// The smallest element of each window.
    #[doc(alias = "minimum_filter1d")]
    minimum_filter: Least;
    /// The largest element of each window.
    #[doc(alias = "maximum_filter1d")]
    maximum_filter: Most;
    /// Shrinks what is bright or true. It is [`minimum_filter`].
    #[doc(alias = "grey_erosion", alias = "binary_erosion")]
    erosion: Least;
    /// Grows what is bright or true. It is [`maximum_filter`] with the window mirrored.
    #[doc(alias = "grey_dilation", alias = "binary_dilation")]
    dilation: Dilation;
    /// An [`erosion`] and then a [`dilation`], which removes bright things that are smaller than the window.
    #[doc(alias = "grey_opening", alias = "binary_opening")]
    opening: Least, Dilation;
    /// A [`dilation`] and then an [`erosion`], which fills dark things that are smaller than the window.
    #[doc(alias = "grey_closing", alias = "binary_closing")]
    closing: Dilation, Least;
}
