//! The ways to give a filter something for each of its axes.

use clarray_core::engine::Graph;
use clarray_core::error::{Result, invalid};
use clarray_core::shape::{Dims, check_axes};
use ndarray::Array2;

use crate::axes::IntoAxes;
use crate::element::Element;
use crate::expr::ArrayLike;
use crate::number::Float;

/// Applies an argument to some axes alone: `Along([1, 2], 1.5)` is a sigma for each frame of a stack.
#[doc(alias = "axes")]
#[derive(Clone, Copy, Debug)]
pub struct Along<A, V>(pub A, pub V);

mod private {
    use std::marker::PhantomData;

    use clarray_core::engine::Graph;
    use clarray_core::shape::Dims;

    pub trait Given<X> {
        /// The axes, unless it is for all of them, and what is given.
        fn given(self) -> (Option<Dims>, X);
    }

    pub enum Numbers<V> {
        Same(V),
        Each(Vec<V>),
    }

    pub enum Outline {
        Box(Numbers<usize>),
        Footprint(Graph),
    }

    pub struct Typed<T>(pub Graph, pub PhantomData<T>);

    pub enum Places {
        Stacked(Graph),
        Apart(Vec<Graph>),
    }

    pub struct Rows(pub Vec<Vec<f64>>);
}
pub(super) use private::{Given, Numbers, Outline, Places, Rows, Typed};

macro_rules! kinds {
    ($($(#[$doc:meta])* $name:ident $(<$t:ident>)? = $given:ty, $message:literal;)*) => {$(
        $(#[$doc])*
        #[diagnostic::on_unimplemented(message = $message)]
        pub trait $name $(<$t>)?: Given<$given> {}
        #[diagnostic::do_not_recommend]
        impl<G: Given<$given> $(, $t)?> $name $(<$t>)? for G {}
    )*};
}

kinds! {
    /// One number for all axes or a list with one for each, perhaps in [`Along`].
    PerAxis<V> = Numbers<V>, "this needs a `{V}` or a list of them, not `{Self}`";
    /// The sides of a box as [`PerAxis`], or a footprint of `bool`, perhaps in [`Along`].
    Window = Outline, "a window is a size, a list of sizes or an array of `bool`, not `{Self}`";
    /// An array or an expression of `T`, perhaps in [`Along`].
    Weights<T> = Typed<T>, "the weights must be an array of `{T}`, not `{Self}`";
    /// Floats whose first axis has an entry for each axis of an image, or a list of arrays that broadcast together.
    /// Either may be in [`Along`].
    Coordinates = Places, "coordinates are an array of floats or a list of them, not `{Self}`";
    /// `[[f64; N]; N]` or an `&ndarray::Array2<f64>`, perhaps in [`Along`].
    Matrix = Rows, "the matrix must be `[[f64; N]; N]` or `&ndarray::Array2<f64>`, not `{Self}`";
}

impl<X, A: IntoAxes, V: Given<X>> Given<X> for Along<A, V> {
    fn given(self) -> (Option<Dims>, X) {
        (Some(self.0.axes()), self.1.given().1)
    }
}

macro_rules! given {
    ($([$($generics:tt)*] $type:ty => $given:ty, |$it:ident| $value:expr;)*) => {$(
        impl<$($generics)*> Given<$given> for $type {
            fn given(self) -> (Option<Dims>, $given) {
                let $it = self;
                (None, $value)
            }
        }
    )*};
}

macro_rules! numbers {
    ($($type:ty => $given:ty, $wrap:path;)*) => {$(given! {
        [] $type => $given, |it| $wrap(Numbers::Same(it.into()));
        [const N: usize] [$type; N] => $given, |it| $wrap(Numbers::list(&it));
        [] &[$type] => $given, |it| $wrap(Numbers::list(it));
        [] Vec<$type> => $given, |it| $wrap(Numbers::list(&it));
        [] &Vec<$type> => $given, |it| $wrap(Numbers::list(it));
        [] ($type, $type) => $given, |it| $wrap(Numbers::list(&[it.0, it.1]));
        [] ($type, $type, $type) => $given, |it| $wrap(Numbers::list(&[it.0, it.1, it.2]));
    })*};
}

numbers! {
    f32 => Numbers<f64>, std::convert::identity;
    f64 => Numbers<f64>, std::convert::identity;
    usize => Numbers<usize>, std::convert::identity;
    usize => Outline, Outline::Box;
}

macro_rules! footprint {
    ($form:ty) => {
        given! { [] $form => Outline, |it| Outline::Footprint(graph_of(it)); }
    };
}
for_each_form!(footprint, bool);

macro_rules! arrays {
    ($form:ty) => {
        given! {
            [T: Element] $form => Typed<T>, |it| Typed(graph_of(it), Default::default());
        }
    };
}
for_each_form!(arrays, T);

macro_rules! stacked {
    ($form:ty) => {
        given! { [T: Float] $form => Places, |it| Places::Stacked(graph_of(it)); }
    };
}
for_each_form!(stacked, T);

given! {
    [A: ArrayLike<Elem: Float>, const N: usize] [A; N] => Places, |it| Places::Apart(it.map(graph_of).into());
    [A: ArrayLike<Elem: Float>] &[A] => Places, |it| Places::Apart(it.iter().map(graph_of).collect());
    [A: ArrayLike<Elem: Float>] Vec<A> => Places, |it| Places::Apart(it.iter().map(graph_of).collect());
    [const N: usize] [[f64; N]; N] => Rows, |it| Rows(it.map(Vec::from).into());
    [] &Array2<f64> => Rows, |it| Rows(it.rows().into_iter().map(|row| row.to_vec()).collect());
}

fn graph_of(array: impl ArrayLike) -> Graph {
    array.into_graph()
}

/// The axes that were chosen, or all of them.
#[track_caller]
pub(super) fn chosen(operation: &'static str, axes: Option<Dims>, shape: &[usize]) -> Result<Dims> {
    let axes = axes.unwrap_or_else(|| (0..shape.len()).collect());
    check_axes(operation, &axes, shape)
}

impl<V: Copy + std::fmt::Debug> Numbers<V> {
    fn list<U: Copy + Into<V>>(values: &[U]) -> Self {
        Numbers::Each(values.iter().map(|&value| value.into()).collect())
    }

    /// One for each of some axes.
    pub(super) fn spread(self, operation: &'static str, axes: &[usize]) -> Result<Vec<V>> {
        match self {
            Numbers::Same(value) => Ok(vec![value; axes.len()]),
            Numbers::Each(values) if values.len() == axes.len() => Ok(values),
            Numbers::Each(values) => Err(invalid(
                operation,
                format!(
                    "{values:?} is not one for each of the axes {axes:?}; choose axes with `Along`"
                ),
            )),
        }
    }
}
