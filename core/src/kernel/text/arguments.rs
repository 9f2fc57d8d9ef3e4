//! What a text kernel can be run on, and the check of one argument against its parameter.

use smallvec::{SmallVec, smallvec};

use super::lower::{Parameter, whole};
use super::types::Type;
use crate::array::{Array, ArrayViewMut};
use crate::dtype::{DType, Literal, Prim};
use crate::element::{Element, literals};
use crate::engine::assign::Target;
use crate::engine::{Graph, Node};
use crate::expr::AsGraph;

type Literals = SmallVec<[Literal; 2]>;

/// An argument without its Rust type.
pub enum Passed<'a> {
    Scalar(DType, Literals),
    Read(Graph),
    Write(Target<'a>),
}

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
/// | An array that is only read | An [`ArrayLike`](crate::expr::ArrayLike) of exactly its type |
/// | An array that is written | An [`ArrayLikeMut`](crate::array::ArrayLikeMut) of exactly its type |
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
    pub(crate) fn graph(&self) -> Option<&Graph> {
        match self {
            Passed::Scalar(..) => None,
            Passed::Read(graph) => Some(graph),
            Passed::Write(target) => Some(target.current()),
        }
    }

    /// Says what keeps it from being this parameter. A scalar becomes a node of the right type.
    pub(super) fn fit(&mut self, parameter: &Parameter) -> Result<(), String> {
        let (ty, is_array) = (&parameter.ty, parameter.is_array);
        match (&*self, self.graph()) {
            (&Passed::Scalar(dtype, ref fields), _) if !is_array => {
                *self = Passed::Read(scalar(dtype, fields, ty)?);
                Ok(())
            }
            (_, None) => Err("is an array, and is given a scalar".into()),
            (_, Some(graph)) if !is_array && !graph.shape().is_empty() => {
                Err(format!("is a scalar, and is given an array of shape {:?}", graph.shape()))
            }
            (_, Some(graph)) if Type::of(graph.dtype) != *ty => {
                Err(mismatch("an array", graph.dtype, ty))
            }
            (Passed::Read(_), _) if parameter.usage.written => {
                Err("is written, so its array must be passed as `&mut`".into())
            }
            _ => Ok(()),
        }
    }
}

fn mismatch(what: &str, given: DType, wanted: &Type) -> String {
    match (given, wanted) {
        (DType::Struct(_), Type::Struct(_)) => {
            format!(
                "needs {}, and is given {what} of {}",
                wanted.describe(),
                Type::of(given).describe()
            )
        }
        _ => format!("is given {what} of {given}"),
    }
}

/// A scalar as a parameter's type, if that changes no more than its rounding.
fn scalar(given: DType, fields: &Literals, wanted: &Type) -> Result<Graph, String> {
    let convert = |value: Literal, to: Prim| {
        let (converted, fits);
        if value.prim().is_float() {
            converted = Literal::of(to, value.to_f64());
            fits = converted.to_f64().is_finite() == value.to_f64().is_finite();
        } else {
            converted = whole(to, value.to_integer());
            fits = to.is_float() || converted.to_integer() == value.to_integer();
        }
        fits.then_some(converted).ok_or_else(|| format!("cannot hold {value}"))
    };
    let (dtype, fields) = match (given, wanted) {
        _ if Type::of(given) == *wanted => (given, fields.clone()),
        (DType::Prim(from), &Type::Prim(to)) if to.is_float() || !from.is_float() => {
            (DType::Prim(to), smallvec![convert(fields[0], to)?])
        }
        (DType::Prim(_) | DType::Complex(_), &Type::Complex(to)) => {
            let imaginary = fields.get(1).copied().unwrap_or(Literal::of(to, 0.0));
            (DType::Complex(to), smallvec![convert(fields[0], to)?, convert(imaginary, to)?])
        }
        _ => return Err(mismatch("a scalar", given, wanted)),
    };
    Ok(Node::from_literals(dtype, fields))
}
