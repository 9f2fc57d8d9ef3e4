//! The one way by which a value of the user's becomes an argument of a text kernel, a loop kernel
//! or a kernel in OpenCL C. The traits are in this crate because only the crate of [`Element`] can
//! implement one both for every element and for tuples.

use clarray_core::dtype::{DType, Literal, literals};
use clarray_core::engine::Graph;
use clarray_core::few;
use clarray_core::few::Few;

use crate::access::Access;
use crate::element::Element;
use crate::number::Real;
use crate::types::{Array, ArrayViewMut, Expr};

/// An argument without its Rust type.
pub enum Passed<'a> {
    /// A single value as its fields, or a vector as those of each of its components.
    Scalar(DType, Few<Literal, 2>),
    /// An array or an expression.
    Array(Access<'a>),
}

/// The arguments of one run, in order.
pub type AllPassed<'a> = Few<Passed<'a>, 4>;

mod private {
    pub trait Pass {
        #[track_caller]
        fn pass(&mut self) -> super::Passed<'_>;
    }

    pub trait PassAll {
        #[track_caller]
        fn pass_all(&mut self) -> super::AllPassed<'_>;
    }
}
use private::{Pass, PassAll};

/// One argument of a text kernel.
///
/// | Parameter | Argument |
/// | --- | --- |
/// | An array that is only read | An [`ArrayLike`](crate::ArrayLike) of exactly its type |
/// | An array that is written | An [`ArrayLikeMut`](crate::ArrayLikeMut) of exactly its type |
/// | An integer | Any integer whose value fits, `usize` included, or a `bool` |
/// | A float | Any float or integer, which is rounded |
/// | A complex number | Any number |
/// | A vector, such as `float4` | A Rust array such as `[f32; 4]`, or an element of as many numbers |
/// | An array of vectors | An array of such elements, or of numbers with a last axis of that length |
/// | A `bool` or a struct | One of that type |
///
/// A scalar parameter also takes an array of no axes and exactly its type, such as a sum.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel",
    note = "an argument is a scalar, an array or an expression, or `&mut` an array to write"
)]
pub trait Argument: Pass {}

/// An argument of a kernel in OpenCL C. That has no type like `usize`.
pub trait RawArgument: Pass {}

/// The arguments of a text kernel: one [`Argument`], or a tuple of up to 32.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of a kernel's arguments",
    note = "pass a tuple of scalars, arrays and expressions, with `&mut` on arrays to write"
)]
pub trait Arguments: PassAll {}
impl<A: PassAll> Arguments for A {}

fn values<'a, T: Element>(components: &[T]) -> Passed<'a> {
    Passed::Scalar(T::DTYPE, components.iter().flat_map(|&one| literals(one)).collect())
}

/// Each row has some types, the kinds of argument that they are, and what one is passed as.
macro_rules! arguments {
    (@one $generics:tt $form:ty: [$($kind:ident),*] => $pass:item) => {
        arguments!(@impl $generics Pass for $form { $pass });
        $(arguments!(@impl $generics $kind for $form {});)*
    };
    (@impl [$($generics:tt)*] $trait:ident for $form:ty { $($pass:item)? }) => {
        impl<$($generics)*> $trait for $form { $($pass)? }
    };
    ($($generics:tt $($form:ty),+ : $kinds:tt => |$this:ident| $passed:expr;)*) => {$($(
        arguments!(@one $generics $form: $kinds => fn pass(&mut self) -> Passed<'_> {
            let $this = self;
            $passed
        });
    )+)*};
}

arguments! {
    [T: Element] T: [Argument, RawArgument] => |value| values(&[*value]);
    [] usize: [Argument] => |value| values(&[*value as u64]);
    [] isize: [Argument] => |value| values(&[*value as i64]);
    [T: Real] [T; 2], [T; 3], [T; 4], [T; 8], [T; 16]: [Argument, RawArgument] => |vector| values(vector);
    [T: Element] Array<T>, &Array<T>, Expr<T>, &Expr<T>, &ArrayViewMut<'_, T>:
        [Argument, RawArgument] => |array| Passed::Array(Access::read(array));
    [T: Element] &mut Array<T>, ArrayViewMut<'_, T>, &mut ArrayViewMut<'_, T>:
        [Argument, RawArgument] => |array| Passed::Array(Access::write(array));
}

impl<A: Argument> PassAll for A {
    fn pass_all(&mut self) -> AllPassed<'_> {
        few![self.pass()]
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Argument, $($rest: Argument),*> PassAll for ($first, $($rest,)*) {
            #[allow(non_snake_case, reason = "the values are named after their types")]
            fn pass_all(&mut self) -> AllPassed<'_> {
                let ($first, $($rest,)*) = self;
                few![$first.pass(), $($rest.pass()),*]
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X Y Z A2 B2 C2 D2 E2 F2);

impl Passed<'_> {
    /// The elements as they are now, unless it is a scalar.
    pub fn graph(&self) -> Option<&Graph> {
        match self {
            Passed::Scalar(..) => None,
            Passed::Array(access) => Some(access.graph()),
        }
    }
}
