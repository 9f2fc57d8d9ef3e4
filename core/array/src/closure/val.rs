//! Operations on traced values. Each is that of an expression, lowered on the spot, so the two
//! cannot disagree.

use std::sync::Arc;

use clarray_core::engine::{Graph, Kind, Node};
use clarray_core::few::Few;
use clarray_core::lower::{self, Fields};

use crate::element::Element;
use crate::expr;
use crate::promote::{Absorbs, Promote, Scalar};
use crate::types::{Expr, Parts, Tracer, Val};

impl<'k, T: Element> Val<'k, T> {
    /// What an expression computes from this value, and from others that it lifts.
    pub(crate) fn through<U: Element>(
        self,
        operation: impl FnOnce(Expr<T>, &mut Lift<'k>) -> Expr<U>,
    ) -> Val<'k, U> {
        let mut lift = Lift { tracer: self.tracer(), known: Few::new() };
        let result = operation(lift.expr(self), &mut lift);
        Val::new(self.tracer(), lift.lower(&result.graph))
    }
}

/// Nodes that stand for traced values.
pub struct Lift<'k> {
    tracer: Tracer<'k>,
    known: Few<(Graph, Parts<'k>), 4>,
}

impl<'k> Lift<'k> {
    /// A stand-in for a value.
    pub(super) fn expr<T: Element>(&mut self, value: impl IntoVal<'k, T>) -> Expr<T> {
        let node = Node::stand_in(self.tracer.device(), T::DTYPE);
        self.known.push((node.clone(), value.into_val(self.tracer).parts()));
        Expr::new(node)
    }

    /// The value of a graph over stand-ins and scalars. It is as shallow as one method makes it.
    fn lower(&mut self, node: &Graph) -> Parts<'k> {
        if let Some((_, parts)) = self.known.iter().find(|(known, _)| Arc::ptr_eq(known, node)) {
            return parts;
        }
        let parts = match &node.kind {
            Kind::Scalar(fields) => self.tracer.scalar(fields),
            Kind::Apply(func, args) => {
                let args: Few<Fields<'k>, 3> =
                    args.iter().map(|arg| self.lower(arg).into()).collect();
                let fields = lower::apply(self.tracer.0.builder, func, node.dtype, &args, &[]);
                self.tracer.keep(fields.into_iter())
            }
            _ => unreachable!("operands of no shape on one device always fit"),
        };
        self.known.push((node.clone(), parts));
        parts
    }
}

mod private {
    pub trait Converts<T> {}
    pub trait Combines<T> {}
}
use private::{Combines, Converts};

/// A [`Val`] of type `T`, or a scalar of that type.
#[diagnostic::on_unimplemented(
    message = "this needs a `Val` or a scalar of type `{T}`, not `{Self}`",
    note = "convert a `Val` with `.cast::<{T}>()` or a scalar with `as`, and read a `Var` with `.get()`"
)]
pub trait IntoVal<'k, T>: Converts<T> {
    /// The value in a kernel.
    fn into_val(self, tracer: Tracer<'k>) -> Val<'k, T>;
}

impl<T: Element> Converts<T> for T {}
impl<'k, T: Element> IntoVal<'k, T> for T {
    fn into_val(self, tracer: Tracer<'k>) -> Val<'k, T> {
        tracer.value(self)
    }
}

impl<T> Converts<T> for Val<'_, T> {}
impl<'k, T> IntoVal<'k, T> for Val<'k, T> {
    fn into_val(self, _: Tracer<'k>) -> Val<'k, T> {
        self
    }
}

/// What a [`Val`] of type `T` can be combined with: a `Val` whose type it can be
/// [promoted](Promote) with, or a scalar that it [absorbs](Absorbs).
#[diagnostic::on_unimplemented(
    message = "a `Val` of `{T}` cannot be combined with `{Self}`",
    note = "convert a `Val` with `.cast::<{T}>()` or a scalar with `as`, and read a `Var` with `.get()`"
)]
pub trait Operand<'k, T>: Combines<T> {
    /// The type of the two together.
    type Output: Element;

    #[doc(hidden)]
    type Lifted: expr::Operand<T, Output = Self::Output>;

    #[doc(hidden)]
    fn lift(self, lift: &mut Lift<'k>) -> Self::Lifted;
}

impl<T: Absorbs<S>, S: Scalar> Combines<T> for S {}
impl<'k, T: Absorbs<S>, S: Scalar> Operand<'k, T> for S {
    type Output = <T as Absorbs<S>>::Output;
    type Lifted = S;

    fn lift(self, _: &mut Lift<'k>) -> S {
        self
    }
}

impl<T: Promote<U>, U: Element> Combines<T> for Val<'_, U> {}
impl<'k, T: Promote<U>, U: Element> Operand<'k, T> for Val<'k, U> {
    type Output = <T as Promote<U>>::Output;
    type Lifted = Expr<U>;

    fn lift(self, lift: &mut Lift<'k>) -> Expr<U> {
        lift.expr(self)
    }
}
