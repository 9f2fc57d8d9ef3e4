//! One pass of a filter: the window that it moves over an image, and what it makes of the elements there.

use std::mem::discriminant;

use clarray_core::dtype::Precision;
use clarray_core::engine::{Graph, Node};
use clarray_core::error::{Result, invalid};
use clarray_core::few;
use clarray_core::ir::BinaryOp;
use clarray_core::shape::Dims;

use super::arguments::{Numbers, chosen};
use super::image::{Image, Reach};
use crate::routine::{Memory, Signature};
use crate::tensor::Tensor;

/// The most elements of one window.
pub const MOST_TAPS: usize = 1 << 24;

/// The most elements of a window whose code is written out.
pub const MOST_UNROLLED: usize = 128;

#[derive(Clone)]
pub enum Combine {
    /// The weights have the window's shape.
    Weighted {
        weights: Graph,
        /// Whether a weight of zero hides an element that is not finite.
        skips_zeros: bool,
    },
    Mean,
    Extreme(BinaryOp),
    /// The element that so many others come before.
    Rank(usize),
}

/// The elements of a window that count, in C order on the host, and in its shape on the device.
#[derive(Clone)]
pub struct Mask(pub Vec<bool>, pub Graph);

#[derive(Clone)]
pub struct Pass {
    pub sides: Dims,
    /// How far the first element of a window lies before the index of its result.
    pub before: Dims,
    /// How much longer the result is than the image.
    pub growth: Dims,
    pub mask: Option<Mask>,
    pub combine: Combine,
}

impl Pass {
    /// A window with these sides along some axes. Of an even side, more lies before the centre than after it.
    pub fn new(image: &Image, axes: &[usize], lens: &[usize], combine: Combine) -> Result<Pass> {
        let refused =
            |reason: &str| Err(invalid(image.operation, format!("a window of {lens:?} {reason}")));
        if lens.len() != axes.len() {
            return refused(&format!("does not fit the axes {axes:?}; choose axes with `Along`"));
        } else if lens.contains(&0) {
            return refused("has a size of 0");
        } else if lens.iter().fold(1, |all: usize, &len| all.saturating_mul(len)) > MOST_TAPS {
            return refused(&format!("passes the limit of {MOST_TAPS} elements"));
        }
        let mut sides: Dims = few![1; image.shape().len()];
        axes.iter().zip(lens).for_each(|(&axis, &len)| sides[axis] = len);
        let (before, growth) = (sides.iter().map(|side| side / 2).collect(), few![0; sides.len()]);
        Ok(Pass { sides, before, growth, mask: None, combine })
    }

    /// A correlation with weights that have an axis for each of `axes`.
    #[track_caller]
    pub fn weighted(
        image: &Image,
        axes: &[usize],
        weights: &Graph,
        skips_zeros: bool,
    ) -> Result<Pass> {
        image.graph.check_beside(image.operation, weights)?;
        let pass = Pass::new(image, axes, weights.shape(), Combine::Mean)?;
        let weights = pass.placed(weights, axes)?;
        Ok(Pass { combine: Combine::Weighted { weights, skips_zeros }, ..pass })
    }

    /// A correlation along one axis with weights from the host.
    pub fn line(image: &Image, axis: usize, weights: &[f64]) -> Result<Pass> {
        Pass::weighted(image, &[axis], &upload(image, &[weights.len()], weights)?, false)
    }

    /// An array that has an axis for each of `axes`, in memory and in the window's shape.
    pub fn placed(&self, array: &Graph, axes: &[usize]) -> Result<Graph> {
        let placed = Tensor(array.in_memory()?).view(|given| {
            let mut layout = given.clone();
            (layout.shape, layout.strides) = (self.sides.clone(), few![0; self.sides.len()]);
            axes.iter()
                .zip(&given.strides)
                .for_each(|(&axis, &stride)| layout.strides[axis] = stride);
            layout
        });
        Ok(placed.0)
    }

    /// Its mirror image.
    pub fn flipped(mut self) -> Pass {
        let flip = |array: &mut Graph| {
            let axes = Vec::from_iter(0..array.shape().len());
            *array =
                Tensor(array.clone()).view(|all| all.flip(&axes).expect("they are its axes")).0;
        };
        self.before =
            self.sides.iter().zip(&self.before).map(|(side, before)| side - 1 - before).collect();
        if let Combine::Weighted { weights, .. } = &mut self.combine {
            flip(weights);
        }
        if let Some(Mask(flags, array)) = &mut self.mask {
            flags.reverse();
            flip(array);
        }
        self
    }

    pub fn volume(&self) -> usize {
        self.sides.iter().product()
    }

    /// The number of elements that count.
    pub fn count(&self) -> usize {
        self.mask
            .as_ref()
            .map_or(self.volume(), |mask| mask.0.iter().filter(|&&is_set| is_set).count())
    }

    /// The index in the window of each element that counts, in C order.
    pub fn taps(&self) -> impl Iterator<Item = Dims> {
        let numbers = (0..self.volume())
            .filter(|&number| self.mask.as_ref().is_none_or(|mask| mask.0[number]));
        numbers.map(|mut number| {
            let mut index = self.sides.clone();
            index.iter_mut().rev().for_each(|at| (*at, number) = (number % *at, number / *at));
            index
        })
    }

    /// The axes along which it is longer than one.
    pub fn axes(&self) -> Dims {
        (0..self.sides.len()).filter(|&axis| self.sides[axis] > 1).collect()
    }

    pub fn reach(&self, image: &Image, axis: usize) -> Reach {
        let (before, span) = (self.before[axis], self.sides[axis] - 1 + self.growth[axis]);
        match before.max(span - before) {
            0 => Reach::Inside,
            most if most < image.shape()[axis] => Reach::Near,
            _ => Reach::Far,
        }
    }

    pub fn sign<'a>(&'a self, signature: &mut Signature<'a>) {
        signature.add((&self.sides, &self.before, &self.growth, discriminant(&self.combine)));
        match &self.combine {
            Combine::Weighted { weights, skips_zeros } => {
                signature.add(skips_zeros);
                signature.add_array(weights);
            }
            Combine::Mean => {}
            Combine::Extreme(op) => signature.add(op),
            Combine::Rank(rank) => signature.add(rank),
        }
        signature.add(self.mask.as_ref().map(|_| self.count()));
        if let Some(Mask(_, array)) = &self.mask {
            signature.add_array(array);
            signature.add(Vec::from_iter(self.taps().take(MOST_UNROLLED)));
        }
    }

    pub fn is_narrow(&self) -> bool {
        !matches!(&self.combine, Combine::Weighted { weights, .. } if !Memory::is_narrow(weights))
    }
}

/// Weights from the host, in the type of an image's parts.
pub fn upload(image: &Image, shape: &[usize], weights: &[f64]) -> Result<Graph> {
    match image.graph.dtype.part().precision() {
        Precision::Double => Node::upload(image.device(), shape, weights),
        Precision::Single => Node::upload(
            image.device(),
            shape,
            &Vec::from_iter(weights.iter().map(|&weight| weight as f32)),
        ),
    }
}

/// A box as one pass for each of its sides that is longer than one.
#[track_caller]
pub fn lines(
    image: &Image,
    axes: Option<Dims>,
    sizes: Numbers<usize>,
    combine: &Combine,
) -> Result<Vec<Pass>> {
    let axes = chosen(image.operation, axes, image.shape())?;
    let sides =
        axes.iter().zip(sizes.spread(image.operation, &axes)?).filter(|&(_, size)| size != 1);
    sides.map(|(&axis, size)| Pass::new(image, &[axis], &[size], combine.clone())).collect()
}
