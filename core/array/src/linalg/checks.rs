//! The checks of operands, and the late error of a matrix that has no answer.

use clarray_core::dtype::{DType, Prim};
use clarray_core::engine::reduce::Reduction;
use clarray_core::engine::{self, Graph, Node};
use clarray_core::error::{Result, invalid_here, shape_mismatch};
use clarray_core::ir::{Builder, Fault, Op, UnaryOp};
use clarray_core::layout::Layout;
use clarray_core::lower::{Fold, Fragment, Func};
use clarray_core::shape::{Over, broadcast, checked_size};

use crate::element::Element;
use crate::operands::operand;
use crate::tensor::Tensor;
use crate::types::Array;

#[track_caller]
pub fn matrices(operation: &'static str, a: &Graph) -> Result<Tensor> {
    let a = operand(a)?;
    if a.shape().len() < 2 {
        return Err(invalid_here(
            operation,
            format!("shape {:?} has fewer than 2 axes", a.shape()),
        ));
    }
    Ok(a)
}

#[track_caller]
pub fn square(operation: &'static str, a: &Graph) -> Result<Tensor> {
    let a = matrices(operation, a)?;
    if a.sides()[0] != a.sides()[1] {
        return Err(invalid_here(
            operation,
            format!("the matrices of shape {:?} are not square", a.shape()),
        ));
    }
    Ok(a)
}

/// The right-hand sides of a system, as matrices. One with a single axis is a column, as in NumPy 2.
pub struct Sides {
    pub b: Tensor,
    is_vector: bool,
}

impl Sides {
    /// `b` is broadcast to the stack of both.
    #[track_caller]
    pub fn new(operation: &'static str, a: &Tensor, b: &Tensor) -> Result<Sides> {
        let is_vector = b.shape().len() == 1;
        let columns = if is_vector { b.with_axis(1) } else { b.clone() };
        let fits =
            a.shape().len() >= 2 && !b.shape().is_empty() && a.sides()[0] == columns.sides()[0];
        let Some(mut shape) = fits.then(|| broadcast(a.stack(), columns.stack())).flatten() else {
            return Err(shape_mismatch(operation, a.shape(), b.shape()));
        };
        checked_size(&[&shape[..], &a.sides()].concat(), 1)?;
        shape.extend(columns.sides());
        checked_size(&shape, 1)?;
        Ok(Sides { b: columns.broadcast(&shape), is_vector })
    }

    /// The same for a square system.
    #[track_caller]
    pub fn of_square(operation: &'static str, a: &Tensor, b: &Tensor) -> Result<Sides> {
        match a.shape() {
            [.., rows, columns] if rows == columns => Sides::new(operation, a, b),
            _ => Err(shape_mismatch(operation, a.shape(), b.shape())),
        }
    }

    /// The solution, with as many axes as the caller expects.
    pub fn answer(&self, x: Tensor) -> Tensor {
        if self.is_vector { x.without_axis(1) } else { x }
    }
}

/// For each matrix, whether any element of its diagonal is set in a mask.
pub fn any_of_each(mask: &Tensor) -> Result<Tensor> {
    match mask.shape() {
        [stack @ .., 0] => Node::constant(mask.device(), stack.into(), false).map(Tensor),
        _ => mask.reduce(Fold::Max, &[1], false),
    }
}

/// A result in C order, whose memory nothing else can see, and the matrices for which it is no answer.
pub struct Outcome {
    pub result: Tensor,
    pub is_bad: Tensor,
}

impl Outcome {
    /// The result, which reports the first bad matrix when it is read.
    pub fn or_fault(self, fault: Fault) -> Result<Tensor> {
        let (Outcome { result, is_bad }, builder) = (self, Builder::default());
        if result.0.layout.is_empty() {
            return Ok(result);
        }
        let numbers = Tensor(Node::ramp(result.device(), Layout::contiguous(is_bad.shape())));
        let count = Tensor(Node::scalar(is_bad.0.layout.len() as u64));
        let first =
            Reduction::new("min", Fold::Min).run(&count.unless(&is_bad, &numbers).0, Over::ALL)?;
        let [number, len] = [Prim::U64; 2].map(|ty| builder.arg(ty));
        builder.emit(Op::Fault(fault), &[number.lt(len), number, len], Prim::Bool);
        // The result is passed as if it were written, and so takes on the status of the launch.
        let (check, operands) =
            (Fragment::new("check", builder.finish(&[])), [result.0.table(true)?, first, count.0]);
        let call = Node::apply("check", Func::Call(check), DType::BOOL, operands);
        engine::run_once(result.device(), &[], &call, &[]).map(|()| result)
    }

    /// The result with NaN for each bad matrix, and whether each is good.
    pub fn flagged(self) -> Result<[Tensor; 2]> {
        let Outcome { result, is_bad } = self;
        result.assign(&result.masked(&is_bad.with_axis(1).with_axis(1), f64::NAN))?;
        let is_good = is_bad.unary(UnaryOp::Not).broadcast(result.stack());
        Ok([result, is_good])
    }
}

/// Two results as users get them.
pub type Arrays<T, U> = (Array<T>, Array<U>);

pub fn arrays<T: Element, U: Element>([first, second]: [Tensor; 2]) -> Result<Arrays<T, U>> {
    Ok((first.into_array()?, second.into_array()?))
}
