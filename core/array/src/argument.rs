//! What text kernels and loop kernels can be run on. The traits are in this crate because only the
//! crate of [`Element`] can implement one both for every element and for tuples.

use clarray_core::dtype::{DType, Literal, literals};
use clarray_core::engine::Graph;
use clarray_core::engine::assign::Target;
use smallvec::{SmallVec, smallvec};

use crate::element::Element;
use crate::expr::AsGraph;
use crate::types::{Array, ArrayViewMut};

/// An argument without its Rust type.
pub enum Passed<'a> {
    /// A single value, as its fields.
    Scalar(DType, SmallVec<[Literal; 2]>),
    /// An array or an expression.
    Read(Graph),
    /// An array that the kernel may write.
    Write(Target<'a>),
}

/// The arguments of one run, in order.
pub type AllPassed<'a> = SmallVec<[Passed<'a>; 4]>;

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
/// | A `bool` or a struct | One of that type |
///
/// A scalar parameter also takes an array of no axes and exactly its type, such as a sum.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel",
    note = "an argument is a scalar, an array or an expression, or `&mut` an array to write"
)]
pub trait Argument: Pass {}
impl<A: Pass> Argument for A {}

/// The arguments of a text kernel: one [`Argument`], or a tuple of up to 32.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of a kernel's arguments",
    note = "pass a tuple of scalars, arrays and expressions, with `&mut` on arrays to write"
)]
pub trait Arguments: PassAll {}
impl<A: PassAll> Arguments for A {}

impl<T: Element> Pass for T {
    fn pass(&mut self) -> Passed<'_> {
        Passed::Scalar(T::DTYPE, literals(*self))
    }
}

impl Pass for usize {
    fn pass(&mut self) -> Passed<'_> {
        Passed::Scalar(u64::DTYPE, literals(*self as u64))
    }
}

impl Pass for isize {
    fn pass(&mut self) -> Passed<'_> {
        Passed::Scalar(i64::DTYPE, literals(*self as i64))
    }
}

macro_rules! read {
    ($form:ty) => {
        impl<T: Element> Pass for $form {
            fn pass(&mut self) -> Passed<'_> {
                Passed::Read(self.graph().clone())
            }
        }
    };
}

for_each_form!(read, T);

macro_rules! written {
    ($($form:ty),*) => {$(
        impl<T: Element> Pass for $form {
            fn pass(&mut self) -> Passed<'_> {
                Passed::Write(self.target())
            }
        }
    )*};
}

written!(&mut Array<T>, ArrayViewMut<'_, T>, &mut ArrayViewMut<'_, T>);

impl<A: Argument> PassAll for A {
    fn pass_all(&mut self) -> AllPassed<'_> {
        smallvec![self.pass()]
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: Argument, $($rest: Argument),*> PassAll for ($first, $($rest,)*) {
            #[allow(non_snake_case, reason = "the values are named after their types")]
            fn pass_all(&mut self) -> AllPassed<'_> {
                let ($first, $($rest,)*) = self;
                smallvec![$first.pass(), $($rest.pass()),*]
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
            Passed::Read(graph) => Some(graph),
            Passed::Write(target) => Some(target.current()),
        }
    }
}
