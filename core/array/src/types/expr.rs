//! An expression, and the ways to make one from nodes.

use std::fmt;
use std::marker::PhantomData;

use clarray_core::device::Device;
use clarray_core::dtype::DType;
use clarray_core::engine::{Graph, Node};
use clarray_core::error::Result;
use clarray_core::ir::{BinaryOp, UnaryOp};
use clarray_core::lower::{Formula, Func};

use super::Array;
use crate::element::Element;

/// An elementwise computation that has not run yet.
///
/// Operators and math functions on arrays build one. It runs, as a single kernel with no
/// temporary arrays, when it is evaluated, assigned or reduced. It owns its inputs, so it keeps
/// their values even if they are written later, and a function can return it. A part that is
/// used twice is computed once.
///
/// Building an expression never fails. If shapes or devices do not match, running it gives an
/// error with the file and line of the operator.
///
/// ```
/// use clarray::prelude::*;
///
/// fn gaussian(x: &Array<f32>) -> Expr<f32> {
///     (-x * x / 2.0).exp()
/// }
///
/// let device = clarray::default_device()?;
/// let x = Array::from_slice(&device, &[0.0f32, 100.0])?;
/// assert_eq!((gaussian(&x) + 1.0).eval()?.to_vec()?, [2.0, 1.0]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[must_use = "an expression does nothing until it is evaluated, assigned or reduced"]
pub struct Expr<T> {
    pub(crate) graph: Graph,
    element: PhantomData<fn() -> T>,
}

impl<T: Element> Expr<T> {
    pub(crate) fn new(graph: Graph) -> Expr<T> {
        debug_assert_eq!(graph.dtype, T::DTYPE);
        Expr { graph, element: PhantomData }
    }

    pub(crate) fn or_failed(graph: Result<Graph>) -> Expr<T> {
        Expr::new(graph.unwrap_or_else(|error| Node::failed(T::DTYPE, error)))
    }

    /// The shape of the result, or the error that running the expression would give.
    pub fn shape(&self) -> Result<&[usize]> {
        self.graph.check().map(|()| self.graph.shape())
    }

    /// The device that it will run on, or the error that running it would give.
    pub fn device(&self) -> Result<&Device> {
        self.graph.checked_device()
    }

    #[track_caller]
    pub(crate) fn apply<const N: usize>(func: Func, args: [Graph; N]) -> Expr<T> {
        Expr::new(Node::apply(func.name(), func, T::DTYPE, args))
    }

    pub(crate) fn unary(op: UnaryOp, x: &Graph) -> Expr<T> {
        Expr::apply(Func::Unary(op), [x.clone()])
    }

    pub(crate) fn formula(formula: &'static Formula, x: &Graph) -> Expr<T> {
        Expr::apply(Func::Formula(formula), [x.clone()])
    }

    /// A function of operands that are first cast to `T`.
    #[track_caller]
    pub(crate) fn promoted<const N: usize>(func: Func, args: [Graph; N]) -> Expr<T> {
        Expr::apply(func, args.map(|arg| arg.cast(T::DTYPE)))
    }

    /// An operator that gives `T`. A real operand beside a complex one stays real, since a zero
    /// imaginary part would turn infinities into NaN and lose the sign of zeros.
    #[track_caller]
    pub(crate) fn binary(op: BinaryOp, a: Graph, b: Graph) -> Expr<T> {
        Expr::new(binary(op, T::DTYPE, a, b))
    }
}

#[track_caller]
fn binary(op: BinaryOp, dtype: DType, a: Graph, b: Graph) -> Graph {
    let cast = |arg: Graph| {
        let dtype = if arg.dtype.is_complex() { dtype } else { DType::Prim(dtype.part()) };
        arg.cast(dtype)
    };
    let args = if a.dtype == dtype && b.dtype == dtype { [a, b] } else { [cast(a), cast(b)] };
    Node::apply(op.name(), Func::Binary(op), dtype, args)
}

impl<T> Clone for Expr<T> {
    fn clone(&self) -> Self {
        Expr { graph: self.graph.clone(), element: PhantomData }
    }
}

impl<T: Element> From<Array<T>> for Expr<T> {
    fn from(array: Array<T>) -> Expr<T> {
        Expr::new(array.graph)
    }
}

impl<T: Element> From<&Array<T>> for Expr<T> {
    fn from(array: &Array<T>) -> Expr<T> {
        Expr::new(array.graph.clone())
    }
}

impl<T: Element> From<&Expr<T>> for Expr<T> {
    fn from(expr: &Expr<T>) -> Expr<T> {
        expr.clone()
    }
}

impl<T: Element> fmt::Debug for Expr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.device() {
            Ok(device) => {
                write!(f, "Expr<{}>, shape={:?}, on {device}", T::DTYPE, self.graph.shape())
            }
            Err(error) => write!(f, "Expr<{}>, failed: {error}", T::DTYPE),
        }
    }
}
