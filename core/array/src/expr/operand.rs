//! What can be passed where an array is read: arrays, expressions, references and scalars.

use clarray_core::engine::{Graph, Node};

use crate::element::Element;
use crate::promote::{Absorbs, Promote, Scalar};
use crate::types::{Array, ArrayViewMut, Expr};

pub(crate) mod private {
    use clarray_core::engine::Graph;

    pub trait AsGraph: Sized {
        fn graph(&self) -> &Graph;

        /// Owned values give their graph up, which lets an assignment see that nobody else
        /// holds it.
        fn into_graph(self) -> Graph {
            self.graph().clone()
        }
    }

    pub trait IntoOperand<T> {
        fn into_operand(self) -> Graph;
    }

    pub trait IntoPair<B> {
        fn into_pair(self, other: B) -> [Graph; 2];
    }
}
use private::{AsGraph, IntoOperand, IntoPair};

/// An [`Array`] or an [`Expr`], owned or borrowed.
///
/// ```
/// use clarray::prelude::*;
///
/// fn softplus<T: Float>(x: impl ArrayLike<Elem = T>) -> Expr<T> {
///     x.into_expr().exp().ln_1p()
/// }
///
/// let x = Array::from_slice(&clarray::default_device()?, &[-200.0f32])?;
/// assert_eq!((softplus(&x) + softplus(&x * 2)).item()?, 0.0);
/// # Ok::<(), clarray::Error>(())
/// ```
pub trait ArrayLike: AsGraph {
    /// The type of its elements.
    type Elem: Element;

    /// The same values as an expression, which has the operators and methods. Nothing is copied.
    fn into_expr(self) -> Expr<Self::Elem> {
        Expr::new(self.into_graph())
    }
}

macro_rules! owned {
    ($($type:ident),*) => {$(
        impl<T: Element> AsGraph for $type<T> {
            fn graph(&self) -> &Graph {
                &self.graph
            }

            fn into_graph(self) -> Graph {
                self.graph
            }
        }

        impl<T: Element> ArrayLike for $type<T> {
            type Elem = T;
        }
    )*};
}

owned!(Array, Expr);

impl<T: Element> AsGraph for ArrayViewMut<'_, T> {
    fn graph(&self) -> &Graph {
        &self.graph
    }
}

impl<T: Element> ArrayLike for ArrayViewMut<'_, T> {
    type Elem = T;
}

impl<A: AsGraph> AsGraph for &A {
    fn graph(&self) -> &Graph {
        A::graph(self)
    }
}

impl<A: ArrayLike> ArrayLike for &A {
    type Elem = A::Elem;
}

/// What an array of `T` can be combined with: an [`ArrayLike`] whose type it can be
/// [promoted](Promote) with, or a scalar that it [absorbs](Absorbs).
#[diagnostic::on_unimplemented(
    message = "an array of `{T}` cannot be combined with `{Self}`",
    note = "of two arrays, `.cast()` the one that loses nothing by it, such as integers to floats",
    note = "convert a scalar with `as`, or in generic code write `T::of(0.5)`"
)]
pub trait Operand<T>: IntoOperand<T> {
    /// The element type of the two together.
    type Output: Element;
}

impl<T: Absorbs<S>, S: Scalar> IntoOperand<T> for S {
    fn into_operand(self) -> Graph {
        Node::scalar(T::store(self))
    }
}

impl<T: Absorbs<S>, S: Scalar> Operand<T> for S {
    type Output = <T as Absorbs<S>>::Output;
}

/// Two operands of which either or both may be scalars, such as the branches of `select`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` and `{B}` have no common element type",
    note = "convert an array with `.cast()`, or a scalar with `as`"
)]
pub trait Pair<B>: IntoPair<B> {
    /// The element type of the two together.
    type Output: Element;
}

impl<S: Element> IntoPair<S> for S {
    fn into_pair(self, other: S) -> [Graph; 2] {
        [Node::scalar(self), Node::scalar(other)]
    }
}

impl<S: Element> Pair<S> for S {
    type Output = S;
}

macro_rules! operand {
    ($form:ty) => {
        impl<T: Promote<U>, U: Element> IntoOperand<T> for $form {
            fn into_operand(self) -> Graph {
                self.into_graph()
            }
        }

        impl<T: Promote<U>, U: Element> Operand<T> for $form {
            type Output = <T as Promote<U>>::Output;
        }

        impl<U: Element, B: Operand<U>> IntoPair<B> for $form {
            fn into_pair(self, other: B) -> [Graph; 2] {
                [self.into_graph(), other.into_operand()]
            }
        }

        impl<U: Element, B: Operand<U>> Pair<B> for $form {
            type Output = B::Output;
        }

        impl<U: Absorbs<S>, S: Scalar> IntoPair<$form> for S {
            fn into_pair(self, other: $form) -> [Graph; 2] {
                [Node::scalar(U::store(self)), other.into_graph()]
            }
        }

        impl<U: Absorbs<S>, S: Scalar> Pair<$form> for S {
            type Output = <U as Absorbs<S>>::Output;
        }
    };
}

for_each_form!(operand, U);
