//! The steps that transforms are made of. An axis is counted from the end, as a [`Tensor`]'s is.

use std::ops::Range;

use clarray_core::dtype::{DType, Precision};
use clarray_core::engine::{Node, transform};
use clarray_core::error::Result;
use clarray_core::fourier::{Radices, root};
use clarray_core::ir::Line;
use clarray_core::lower::{Formula, Func, formulas, transforms};
use clarray_core::shape::{Dims, checked_size};

use crate::element::Element;
use crate::tensor::Tensor;

/// A table of roots of unity: its name, the numbers that it is made from, and their order.
pub struct Roots<'k> {
    pub name: &'static str,
    pub shape: &'k [usize],
    pub order: usize,
    /// A number that the exponents depend on, besides those.
    pub step: usize,
    /// The exponent of each entry, in C order.
    pub exponent: &'k dyn Fn(usize) -> usize,
}

/// A transform along an axis, of some length, of which so many elements are wanted.
pub type Transform = fn(&Tensor, usize, usize, usize) -> Result<Tensor>;

impl Tensor {
    pub(super) fn complex_type(&self) -> DType {
        match self.0.dtype.part().precision() {
            Precision::Single => num_complex::Complex32::DTYPE,
            Precision::Double => num_complex::Complex64::DTYPE,
        }
    }

    /// The radices of one pass over so many points, if there is such a pass.
    pub(super) fn radices(&self, points: usize) -> Option<Radices> {
        (2..=transform::most_points(self.0.dtype)).contains(&points).then(|| Radices::of(points))?
    }

    /// The first `count` elements of such a pass.
    pub(super) fn pass(&self, back: usize, kind: (Line, Radices), count: usize) -> Result<Tensor> {
        let dtype = if kind.0.is_spectrum() { self.real_type() } else { self.complex_type() };
        transform::pass(&self.0, kind, [self.axis(back), count], dtype).map(Tensor)
    }

    /// As a pending array, which is part of the pass that it is made from.
    pub(super) fn settled(self) -> Result<Tensor> {
        transform::settled(self.0).map(Tensor)
    }

    pub(super) fn first(&self, back: usize, count: usize) -> Tensor {
        if count < self.len(back) { self.narrow(back, 0..count) } else { self.clone() }
    }

    /// The shape with another length on one axis.
    pub(super) fn shape_with(&self, back: usize, len: usize) -> Dims {
        let mut shape = Dims::from_slice(self.shape());
        shape[self.axis(back)] = len;
        shape
    }

    /// Refuses lines of a length that no array of the device can hold, before any table is made for them.
    pub(super) fn check_room(&self, back: usize, len: usize) -> Result<()> {
        let (shape, dtype) = (self.shape_with(back, len), self.complex_type());
        let fits =
            checked_size(&shape, dtype.size())? as u64 <= self.device().info().max_allocation;
        if fits { Ok(()) } else { Node::allocate(self.device(), dtype, &shape).map(drop) }
    }

    /// Every other element along an axis, from the first or the second on.
    pub(super) fn alternate(&self, back: usize, first: usize) -> Tensor {
        self.view(|all| {
            let axis = self.axis(back);
            let mut every = all.narrow(axis, first..first + (self.len(back) - first).div_ceil(2));
            every.strides[axis] *= 2;
            every
        })
    }

    /// The opposite, for two that are equally long.
    pub(super) fn interleaved(back: usize, parts: [&Tensor; 2]) -> Result<Tensor> {
        let [even, odd] = parts.map(|it| it.with_axis(back));
        Tensor::join(back, &[&even, &odd])?.merged(back)
    }

    /// These elements, followed by some of another's from the last to the first.
    pub(super) fn with_reversed(
        &self,
        back: usize,
        other: &Tensor,
        range: Range<usize>,
    ) -> Result<Tensor> {
        match range.is_empty() {
            true => Ok(self.clone()),
            false => Tensor::join(back, &[self, &other.narrow(back, range).flip(back)]),
        }
    }

    /// With zeros before and after it.
    pub(super) fn padded(&self, back: usize, [before, after]: [usize; 2]) -> Result<Tensor> {
        if before + after == 0 {
            return Ok(self.clone());
        }
        checked_size(&self.shape_with(back, before + self.len(back) + after), self.0.dtype.size())?;
        let zeros = |len| {
            Node::constant(self.device(), self.shape_with(back, len), 0u8)
                .map(|it| Tensor(it.cast(self.0.dtype)))
        };
        Tensor::join(back, &[&zeros(before)?, self, &zeros(after)?])
    }

    /// With an axis and the one before it as one. It is an array in C order.
    pub(super) fn merged(&self, back: usize) -> Result<Tensor> {
        let mut shape = self.shape_with(back, self.len(back) * self.len(back + 1));
        shape.remove(self.axis(back + 1));
        self.reshape(&shape)
    }

    pub(super) fn scaled(&self, factor: f64) -> Tensor {
        if factor == 1.0 { self.clone() } else { self * &self.real(factor) }
    }

    /// Scaled by one factor at the first index of an axis and at another index, and by a second elsewhere.
    pub(super) fn weighted(&self, back: usize, other: usize, [ends, inner]: [f64; 2]) -> Tensor {
        self * &self.real(inner).masked(&self.is_at_either(back, other), ends)
    }

    pub(super) fn is_at_either(&self, back: usize, other: usize) -> Tensor {
        use clarray_core::ir::BinaryOp::{Equal, Or};
        let [first, second] =
            [0, other as u64].map(|at| self.index(back).compare(Equal, &Tensor(Node::scalar(at))));
        first.binary(Or, &second)
    }

    pub(super) fn of_complex<const N: usize>(
        formula: &'static Formula,
        operands: [&Tensor; N],
    ) -> Tensor {
        Tensor::apply(Func::Formula(formula), operands[0].complex_type(), operands)
    }

    pub(super) fn from_parts(parts: [&Tensor; 2]) -> Tensor {
        Tensor::of_complex(&formulas::FROM_PARTS, parts)
    }

    /// With its parts exchanged.
    pub(super) fn with_parts_swapped(&self) -> Tensor {
        Tensor::of_complex(&transforms::SWAP, [&self.cast(self.complex_type())])
    }

    /// The unscaled inverse of a complex transform, which is that transform between two such exchanges.
    pub(super) fn inverse(
        &self,
        forward: Transform,
        back: usize,
        n: usize,
        count: usize,
    ) -> Result<Tensor> {
        Ok(forward(&self.with_parts_swapped(), back, n, count)?.with_parts_swapped())
    }

    /// The product with some twiddles.
    pub(super) fn turned(&self, twiddles: &Tensor) -> Tensor {
        if self.0.dtype.is_complex() {
            Tensor::of_complex(&transforms::TURN, [self, twiddles])
        } else {
            twiddles * self
        }
    }

    /// A table in this one's precision, whose last axis is `back`.
    pub(super) fn roots(&self, back: usize, roots: Roots<'_>) -> Result<Tensor> {
        let (device, dtype, count) =
            (self.device(), self.complex_type(), roots.shape.iter().product());
        let table = transform::table(
            device,
            (roots.name, dtype, [count, roots.shape[0], roots.order, roots.step]),
            &|| {
                let mut parts = (0..count).flat_map(|at| root((roots.exponent)(at), roots.order));
                transform::upload(device, dtype, 2 * count, &mut parts)
            },
        )?;
        Tensor(table).reshape(&[roots.shape, &vec![1; back - 1]].concat())
    }

    /// The powers `first + k * step` of the root of some order, for `count` values of `k` along an axis.
    pub(super) fn powers(
        &self,
        back: usize,
        count: usize,
        [first, step, order]: [usize; 3],
    ) -> Result<Tensor> {
        let name = ["powers", "odd powers"][first];
        self.roots(
            back,
            Roots { name, shape: &[count], order, step, exponent: &|k| first + k * step },
        )
    }
}
