//! Sets up a matrix product, and cuts one that has many terms into pieces.

use std::ops::Range;

use super::graph::{Graph, Kind, Node, shape_only};
use super::pending::defer;
use super::rearrange::operand;
use super::recipe::{Method, Survey};
use super::reduce::Reduction;
use super::split::{copy, store};
use crate::dtype::{DType, Literal};
use crate::error::Result;
use crate::few;
use crate::ir::BinaryOp;
use crate::layout::Layout;
use crate::lower::{Fold, Func};
use crate::shape::{Dims, Over, checked_size};

/// The most terms of one chain. The sums of such pieces are added by the tree of a reduction.
pub const PIECE: usize = 4096;
/// The most bytes for the sums of pieces.
const SCRATCH: usize = 32 << 20;
/// A factor is computed again for about every so many outputs that use it. One that is used by more,
/// and is more work than a cast or a scale, is stored first.
const TILE: usize = 128;
const CHEAP: usize = 2;

/// An operand of a product.
#[derive(Clone)]
pub struct Factor {
    pub graph: Graph,
    /// Its axis of terms.
    pub terms: usize,
    /// For each axis of the result, its own, if it has one.
    pub axes: Vec<Option<usize>>,
}

impl Factor {
    /// The left or the right operand of a product of stacks of matrices that has `rank` axes.
    pub fn matrices(graph: &Graph, side: usize, rank: usize) -> Factor {
        let own = graph.shape().len();
        let axis = |axis: usize| (axis + own).checked_sub(rank).filter(|_| axis != rank - 1 - side);
        Factor { graph: graph.clone(), terms: own - 1 - side, axes: (0..rank).map(axis).collect() }
    }

    fn stored_if_dear(mut self, outputs: usize) -> Result<Factor> {
        let (graph, device) = (self.graph.in_place(), self.graph.checked_device()?);
        let uses = outputs.saturating_mul(graph.shape()[self.terms]) / graph.layout.len();
        let is_dear = || {
            graph.is_lazy() && graph.memory().is_some()
                || Survey::of(device, [&*graph]).cost > CHEAP
        };
        self.graph = if uses > TILE && is_dear() { graph.in_memory()? } else { operand(&graph) };
        Ok(self)
    }

    fn arranged(&self) -> Result<Arranged<'_>> {
        let own = match self.graph.kind {
            Kind::View(_) => self.graph.layout.clone(),
            _ => self.graph.frame()?.layout().clone(),
        };
        let padded = own.with_axis(own.shape.len(), 1);
        let axes = self.axes.iter().map(|axis| axis.unwrap_or(own.shape.len()));
        let layout = padded.select_axes([self.terms].into_iter().chain(axes));
        Ok(Arranged { graph: &self.graph, layout })
    }
}

/// A factor as a view whose axes are the terms and then those of the result.
#[derive(Clone)]
struct Arranged<'g> {
    graph: &'g Graph,
    layout: Layout,
}

impl Arranged<'_> {
    /// The part for some indices along an axis, unless it is broadcast there.
    fn narrow(&self, axis: usize, range: Range<usize>) -> Self {
        let is_whole = axis > 0 && self.layout.shape[axis] == 1;
        let layout = if is_whole { self.layout.clone() } else { self.layout.narrow(axis, range) };
        Arranged { layout, ..*self }
    }

    /// Some pieces of `len` terms from `first` on, along a new first axis of the result.
    fn pieces(&self, first: usize, len: usize, count: usize) -> Self {
        let mut layout = self.layout.narrow(0, first..first + len).with_axis(1, count);
        layout.strides[1] = layout.strides[0] * len as isize;
        Arranged { layout, ..*self }
    }

    fn view(&self) -> Result<Graph> {
        let layout = self.layout.clone();
        match self.graph.kind {
            Kind::View(_) => Ok(self.graph.view(layout)),
            _ => Ok(self.graph.frame()?.view(layout)),
        }
    }
}

fn node([left, right]: &[Arranged<'_>; 2], shape: &[usize]) -> Result<Graph> {
    let (Node { dtype, device, .. }, terms) = (&**left.graph, left.layout.shape[0] as u64);
    let args = few![left.view()?, right.view()?, Node::scalar(terms)];
    Ok(Node::operation(*dtype, device.clone(), shape_only(shape.into()), Func::Product, args))
}

/// The sums of products of two operands of one type, on one device and with as many terms. They
/// broadcast to `shape`.
pub fn product([left, right]: [Factor; 2], shape: &[usize]) -> Result<Graph> {
    let (device, dtype) = (&left.graph.checked_device()?.clone(), left.graph.dtype);
    let (outputs, terms) = (checked_size(shape, 1)?, left.graph.shape()[left.terms]);
    checked_size(&[outputs, terms], 1)?;
    if outputs == 0 || terms == 0 {
        let zero = dtype.prims().map(|ty| Literal::from_bits(ty, 0)).collect();
        return copy(device, shape, &Node::from_literals(dtype, zero));
    }
    let (left, right) = (left.stored_if_dear(outputs)?, right.stored_if_dear(outputs)?);
    let factors = [left.arranged()?, right.arranged()?];
    if terms <= PIECE {
        return defer(
            device,
            dtype,
            shape,
            Method::Map { graph: node(&factors, shape)?, stored: None },
        );
    }
    if fits_scratch(terms, outputs, dtype) {
        let sum = sum_of_pieces(&factors, shape)?;
        return if sum.dtype == dtype { Ok(sum) } else { copy(device, shape, &sum.cast(dtype)) };
    }
    let result = Node::allocate(device, dtype, shape)?;
    in_parts(&factors, &result, &result.layout)?;
    Ok(result)
}

fn fits_scratch(terms: usize, outputs: usize, dtype: DType) -> bool {
    outputs == 1 || terms.div_ceil(PIECE).saturating_mul(outputs * dtype.size()) <= SCRATCH
}

/// Writes a product of many terms to a part of a new array, in halves until their pieces fit.
fn in_parts(factors: &[Arranged<'_>; 2], result: &Node, part: &Layout) -> Result<()> {
    let shape = &part.shape[..];
    if fits_scratch(factors[0].layout.shape[0], part.len(), result.dtype) {
        return store(result, part, &sum_of_pieces(factors, shape)?.cast(result.dtype));
    }
    let axis = (0..shape.len()).rev().max_by_key(|&axis| shape[axis]).expect("it has some");
    let half = shape[axis].div_ceil(2).next_multiple_of(if shape[axis] > TILE { TILE } else { 1 });
    [0..half, half..shape[axis]].into_iter().try_for_each(|range| {
        let factors = factors.each_ref().map(|factor| factor.narrow(axis + 1, range.clone()));
        in_parts(&factors, result, &part.narrow(axis, range))
    })
}

/// Multiplies the pieces, and gives their pending sum. That of narrow integers has a wider type.
fn sum_of_pieces(factors: &[Arranged<'_>; 2], shape: &[usize]) -> Result<Graph> {
    let (left, terms) = (factors[0].graph, factors[0].layout.shape[0]);
    let (whole, count) = (terms / PIECE, terms.div_ceil(PIECE));
    let sums = Node::allocate(left.checked_device()?, left.dtype, &[&[count], shape].concat())?;
    for (pieces, len) in [(0..whole, PIECE), (whole..count, terms % PIECE)] {
        if !pieces.is_empty() {
            let place = sums.layout.narrow(0, pieces.clone());
            let factors =
                factors.each_ref().map(|it| it.pieces(pieces.start * PIECE, len, pieces.len()));
            store(&sums, &place, &node(&factors, &place.shape)?)?;
        }
    }
    let over = Over { axes: Some(Dims::from_slice(&[0])), keep: false };
    Reduction::new("matmul", Fold::Sum).run(&sums, over)
}

/// Subtracts the product of two stacks of matrices from a view that is not empty, and of whose memory
/// the caller has the sole use. The operands may lie elsewhere in that memory.
pub fn subtract_product(target: &Graph, operands: [&Graph; 2]) -> Result<()> {
    let shape = target.shape();
    let factors = [0, 1].map(|side| Factor::matrices(operands[side], side, shape.len()));
    let sums = match operands[0].shape()[factors[0].terms] {
        0 => return Ok(()),
        1..=PIECE => node(&[factors[0].arranged()?, factors[1].arranged()?], shape)?,
        _ => product(factors, shape)?,
    };
    let rest =
        Node::apply("matmul", Func::Binary(BinaryOp::Sub), target.dtype, [target.clone(), sums]);
    store(target, &target.layout, &rest)
}
