//! An array or an expression whose type is known only at run time, so that an algorithm compiles once.
//!
//! Unlike an [`Array`], a view of one shares its writes. So an algorithm writes only to memory that it has
//! made itself, and evaluates what it computes from such memory before it writes there again.

use std::ops::{self, Range};

use clarray_core::device::{Device, DeviceKind};
use clarray_core::dtype::DType;
use clarray_core::engine::product::{Factor, product, subtract_product};
use clarray_core::engine::reduce::Reduction;
use clarray_core::engine::{self, Graph, Kind, Node, dense, rearrange};
use clarray_core::error::Result;
use clarray_core::ir::{BinaryOp, DenseStep, UnaryOp};
use clarray_core::layout::Layout;
use clarray_core::lower::{Fold, Formula, Func, formulas};
use clarray_core::shape::{Dims, Over, broadcast};

use crate::element::Element;
use crate::expr::Lookup;
use crate::types::Array;

#[derive(Clone)]
pub struct Tensor(pub Graph);

/// What it is, and its views. An axis is counted from the end, where the last is 1.
impl Tensor {
    pub fn shape(&self) -> &[usize] {
        self.0.shape()
    }

    pub fn axis(&self, back: usize) -> usize {
        self.shape().len() - back
    }

    pub fn len(&self, back: usize) -> usize {
        self.shape()[self.axis(back)]
    }

    pub fn stack(&self) -> &[usize] {
        &self.shape()[..self.axis(2)]
    }

    pub fn sides(&self) -> [usize; 2] {
        [2, 1].map(|back| self.shape()[self.axis(back)])
    }

    pub fn device(&self) -> &Device {
        self.0.device.as_ref().expect("its operands were checked")
    }

    /// The distance from 1 to the next float.
    pub fn epsilon(&self) -> f64 {
        self.0.dtype.part().precision().epsilon()
    }

    pub fn view(&self, change: impl FnOnce(&Layout) -> Layout) -> Tensor {
        Tensor(match self.0.kind {
            Kind::View(_) => self.0.view(change(&self.0.layout).anchored()),
            _ => self.0.frame().map_or_else(|_| self.0.clone(), |it| it.view(change(it.layout()))),
        })
    }

    pub fn narrow(&self, back: usize, range: Range<usize>) -> Tensor {
        self.view(|all| all.narrow(self.axis(back), range))
    }

    pub fn rows(&self, range: Range<usize>) -> Tensor {
        self.narrow(2, range)
    }

    pub fn columns(&self, range: Range<usize>) -> Tensor {
        self.narrow(1, range)
    }

    pub fn block(&self, rows: Range<usize>, columns: Range<usize>) -> Tensor {
        self.view(|all| all.narrow(self.axis(2), rows).narrow(self.axis(1), columns))
    }

    /// With a new axis of length 1, which is then so far from the end.
    pub fn with_axis(&self, back: usize) -> Tensor {
        self.view(|all| all.with_axis(all.shape.len() + 1 - back, 1))
    }

    /// At the first index of an axis.
    pub fn without_axis(&self, back: usize) -> Tensor {
        self.view(|all| all.select_axes((0..all.shape.len()).filter(|&it| it != self.axis(back))))
    }

    /// With an axis cut into `count` runs, along a new axis before it.
    pub fn split(&self, back: usize, count: usize) -> Tensor {
        self.view(|all| {
            let (axis, each) = (self.axis(back), self.len(back) / count);
            let mut split = all.narrow(axis, 0..each).with_axis(axis, count);
            split.strides[axis] = all.strides[axis] * each as isize;
            split
        })
    }

    /// With the rows of each matrix cut into `count` matrices.
    pub fn split_rows(&self, count: usize) -> Tensor {
        self.split(2, count)
    }

    /// With an axis and the one before it exchanged.
    pub fn swapped(&self, back: usize) -> Tensor {
        self.view(|all| {
            all.swapped_axes(self.axis(back + 1), self.axis(back)).expect("it has both")
        })
    }

    pub fn flip(&self, back: usize) -> Tensor {
        self.view(|all| all.flip(&[self.axis(back)]).expect("it has the axis"))
    }

    pub fn diagonal(&self) -> Tensor {
        self.view(|all| all.diagonal(0).expect("it has matrices"))
    }

    pub fn t(&self) -> Tensor {
        self.swapped(1)
    }

    /// The conjugate transpose.
    pub fn h(&self) -> Tensor {
        self.t().conj()
    }

    pub fn broadcast(&self, shape: &[usize]) -> Tensor {
        self.view(|all| all.broadcast(shape))
    }

    pub fn reshape(&self, shape: &[usize]) -> Result<Tensor> {
        self.0.frame()?.reshape(shape, false).map(Tensor)
    }
}

/// Expressions.
impl Tensor {
    pub fn apply<const N: usize>(func: Func, dtype: DType, args: [&Tensor; N]) -> Tensor {
        Tensor(Node::apply(func.name(), func, dtype, args.map(|arg| arg.0.clone())))
    }

    pub fn real_type(&self) -> DType {
        DType::Prim(self.0.dtype.part())
    }

    /// A scalar of this one's type, or of that of its parts.
    pub fn real(&self, value: f64) -> Tensor {
        Tensor(Node::real_scalar(self.0.dtype, value))
    }

    /// The coordinate along an axis, which broadcasts to this shape.
    pub fn index(&self, back: usize) -> Tensor {
        let mut shape = vec![1; back];
        shape[0] = self.shape()[self.axis(back)];
        Tensor(Node::coordinate(self.device(), &shape, 0))
    }

    /// Where the row's number is related to the column's.
    pub fn row_is(&self, relation: BinaryOp) -> Tensor {
        self.index(2).compare(relation, &self.index(1))
    }

    pub fn cast(&self, dtype: DType) -> Tensor {
        Tensor(self.0.clone().cast(dtype))
    }

    pub fn formula(&self, formula: &'static Formula) -> Tensor {
        Tensor::apply(Func::Formula(formula), self.0.dtype, [self])
    }

    pub fn conj(&self) -> Tensor {
        if self.0.dtype.is_complex() { self.formula(&formulas::CONJ) } else { self.clone() }
    }

    pub fn re(&self) -> Tensor {
        Tensor::apply(Func::Formula(&formulas::RE), self.real_type(), [self])
    }

    pub fn im(&self) -> Tensor {
        Tensor::apply(Func::Formula(&formulas::IM), self.real_type(), [self])
    }

    /// The larger size of its parts, which cannot overflow as a modulus can.
    pub fn size(&self) -> Tensor {
        self.re().abs().binary(BinaryOp::Max, &self.im().abs())
    }

    pub fn abs(&self) -> Tensor {
        Tensor::apply(Func::Unary(UnaryOp::Abs), self.real_type(), [self])
    }

    pub fn unary(&self, op: UnaryOp) -> Tensor {
        Tensor::apply(Func::Unary(op), self.0.dtype, [self])
    }

    /// The other has this type, or one of the two is complex and the other its parts' type.
    pub fn binary(&self, op: BinaryOp, other: &Tensor) -> Tensor {
        let dtype = if other.0.dtype.is_complex() { other.0.dtype } else { self.0.dtype };
        Tensor::apply(Func::Binary(op), dtype, [self, other])
    }

    pub fn compare(&self, op: BinaryOp, other: &Tensor) -> Tensor {
        Tensor::apply(Func::Binary(op), DType::BOOL, [self, &other.cast(self.0.dtype)])
    }

    pub fn is_zero(&self) -> Tensor {
        self.compare(BinaryOp::Equal, &self.real(0.0))
    }

    /// These values, or the others where the mask is set.
    pub fn unless(&self, mask: &Tensor, other: &Tensor) -> Tensor {
        Tensor::apply(Func::Select, self.0.dtype, [mask, &other.cast(self.0.dtype), self])
    }

    /// These values, or a constant where the mask is set.
    pub fn masked(&self, mask: &Tensor, value: f64) -> Tensor {
        self.unless(mask, &self.real(value))
    }

    /// The diagonal and what is above it, with zeros below.
    pub fn upper(&self) -> Tensor {
        self.masked(&self.index(1).compare(BinaryOp::Less, &self.index(2)), 0.0)
    }

    /// The identity matrices of this shape and type.
    pub fn identity(&self) -> Tensor {
        self.row_is(BinaryOp::Equal).cast(self.0.dtype).broadcast(self.shape())
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl ops::$trait<&Tensor> for &Tensor {
            type Output = Tensor;

            fn $method(self, other: &Tensor) -> Tensor {
                self.binary(BinaryOp::$trait, other)
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

/// What runs, or may.
impl Tensor {
    /// The reduction over some axes, which stay with length 1 if they are to be kept.
    pub fn reduce(&self, fold: Fold, backs: &[usize], keep: bool) -> Result<Tensor> {
        let axes = Some(backs.iter().map(|&back| self.axis(back)).collect());
        Reduction::new(fold.name(), fold).run(&self.0, Over { axes, keep }).map(Tensor)
    }

    /// For each matrix, the power of two that brings its largest element near 1. It is NaN if an element is
    /// not finite.
    pub fn unit(&self) -> Result<Tensor> {
        let peak = self.size().reduce(Fold::Peak, &[1, 2], true)?;
        let unit = &peak / &(&peak.formula(&formulas::MANTISSA) * &peak.real(2.0));
        unit.masked(&peak.is_zero(), 1.0).eval()
    }

    /// The sum of all elements.
    pub fn sum(&self) -> Result<Tensor> {
        Reduction::new("sum", Fold::Sum).run(&self.0, Over::ALL).map(Tensor)
    }

    pub fn squared_norm(&self) -> Result<Tensor> {
        Tensor::apply(Func::Formula(&formulas::NORM_SQR), self.real_type(), [self]).sum()
    }

    /// Waits to see whether any element of a mask is set.
    pub fn any(&self) -> Result<bool> {
        Array::<bool>::new(Reduction::new("any", Fold::Max).run(&self.0, Over::ALL)?).item()
    }

    /// The product of two stacks of matrices that fit each other.
    pub fn matmul(&self, other: &Tensor) -> Result<Tensor> {
        let mut shape = broadcast(self.stack(), other.stack()).expect("they fit");
        shape.extend([self.sides()[0], other.sides()[1]]);
        let factors =
            [Factor::matrices(&self.0, 0, shape.len()), Factor::matrices(&other.0, 1, shape.len())];
        product(factors, &shape).map(Tensor)
    }

    /// From each matrix, the rows that a column of numbers names. The two stacks broadcast.
    pub fn take_rows(&self, numbers: &Tensor) -> Result<Tensor> {
        let rank = self.shape().len().max(numbers.shape().len());
        let [all, numbers] = [self, numbers]
            .map(|it| it.broadcast(&[&vec![1; rank - it.shape().len()], it.shape()].concat()));
        Lookup::along("take", &all.0, rank - 2, numbers.0)?.take(&all.0).map(Tensor)
    }

    /// Parts one after another along an axis.
    pub fn join(back: usize, parts: &[&Tensor]) -> Result<Tensor> {
        let (axis, mut shape) = (parts[0].axis(back), Dims::from_slice(parts[0].shape()));
        shape[axis] = parts.iter().map(|part| part.shape()[axis]).sum();
        rearrange::join(&Vec::from_iter(parts.iter().map(|part| part.0.clone())), axis, &shape)
            .map(Tensor)
    }

    /// The values in new memory, in C order.
    pub fn copy(&self) -> Result<Tensor> {
        engine::copy(self.0.checked_device()?, self.shape(), &self.0).map(Tensor)
    }

    /// A new array of this type that has one value everywhere.
    pub fn filled(&self, shape: &[usize], value: f64) -> Result<Tensor> {
        engine::copy(self.device(), shape, &self.real(value).cast(self.0.dtype).0).map(Tensor)
    }

    /// The values in C order, now. They are in new memory unless this is an array that has been computed.
    pub fn eval(&self) -> Result<Tensor> {
        engine::eval(&self.0).map(Tensor)
    }

    /// The array that a user gets, which may be pending.
    pub fn into_array<T: Element>(self) -> Result<Array<T>> {
        let is_array = matches!(self.0.kind, Kind::View(_)) && self.0.layout.is_contiguous();
        Ok(Array::new(if is_array { self.0 } else { self.copy()?.0 }))
    }

    /// Memory that holds nothing yet, for a matrix of some sides beside each of this stack's. The
    /// columns are contiguous, as the steps of a factorisation need. But on an OpenCL device
    /// neighbouring work-items take neighbouring small matrices, so those are interleaved.
    pub fn working(&self, [rows, columns]: [usize; 2]) -> Result<Tensor> {
        let (device, dtype, stack, rank) =
            (self.device(), self.0.dtype, self.stack(), self.shape().len());
        if rows.max(columns) <= dense::SMALL && device.info().kind != DeviceKind::Host {
            let memory =
                Tensor(Node::allocate(device, dtype, &[&[rows, columns], stack].concat())?);
            return Ok(memory.view(|all| all.select_axes((2..rank).chain([0, 1]))));
        }
        // Long columns are aligned for vectors, and do not all meet in one set of a cache.
        let pitch = if rows <= dense::BLOCK { rows } else { (rows.div_ceil(16) | 1) * 16 };
        let memory = Tensor(Node::allocate(device, dtype, &[stack, &[columns, pitch]].concat())?);
        Ok(memory.columns(0..rows).t())
    }

    /// The values in such memory.
    pub fn working_copy(&self) -> Result<Tensor> {
        let copy = self.working(self.sides())?;
        copy.assign(self).map(|()| copy)
    }

    pub fn assign(&self, source: &Tensor) -> Result<()> {
        engine::store(&self.0, &self.0.layout, &source.0)
    }

    /// Subtracts a product in place.
    pub fn subtract(&self, left: &Tensor, right: &Tensor) -> Result<()> {
        let strides = &self.0.layout.strides[self.axis(2)..];
        // A product stores along its rows. But the order of complex factors shows in the last bit, so it
        // must not follow the layout of a small matrix, which depends on the device.
        let is_small = self.sides().iter().all(|&side| side <= dense::SMALL);
        match self.sides() {
            _ if self.0.layout.is_empty() => Ok(()),
            [(2..), (2..)] if is_small || strides[0] < strides[1] => {
                subtract_product(&self.t().0, [&right.t().0, &left.t().0])
            }
            _ => subtract_product(&self.0, [&left.0, &right.0]),
        }
    }

    /// Runs a step on each column of these matrices, with the matrix of `input`.
    pub fn for_columns(&self, step: DenseStep, input: &Tensor) -> Result<()> {
        dense::run(step, &[&input.with_axis(3).0, &self.t().with_axis(1).0], input.sides()[0])
    }
}
