//! The arrays that go into a closure and come out of it, one at a time or in tuples.

use clarray_core::engine::Graph;
use clarray_core::engine::assign::Target;

use super::TableMut;
use crate::element::Element;
use crate::expr::ArrayLike;
use crate::types::{ArrayLikeMut, Expr, Tracer, Val};

pub(super) mod private {
    use clarray_core::engine::Graph;
    use clarray_core::engine::assign::Target;

    pub type Graphs<'a> = dyn Iterator<Item = Graph> + 'a;

    pub trait Read {
        fn graphs(self, graphs: &mut Vec<Graph>);
    }

    pub trait Written {
        #[track_caller]
        fn targets<'a>(&'a mut self, targets: &mut Vec<Target<'a>>);
    }

    pub trait Given {}
}
use private::{Given, Graphs, Read, Written};

/// The arrays whose elements a closure is given: an [`ArrayLike`], a tuple of up to eight, or an
/// array `[A; N]` of them.
pub trait Inputs: Read {
    /// One element of each: a [`Val`], or a tuple or an array of them.
    type Vals<'k>;

    #[doc(hidden)]
    fn vals<'k>(tracer: Tracer<'k>, graphs: &mut Graphs<'_>) -> Self::Vals<'k>;
}

/// The arrays that [`for_each`](super::for_each) may write: an [`ArrayLikeMut`], or a tuple of
/// up to eight.
pub trait Targets: Written {
    /// A [`TableMut`], or a tuple of them.
    type Tables<'k>;

    #[doc(hidden)]
    fn tables<'k>(tracer: Tracer<'k>, views: &mut Graphs<'_>) -> Self::Tables<'k>;
}

/// What a closure gives for each element: an [`Element`], or a tuple of up to eight.
pub trait Outputs: Given {
    /// An [`Expr`], or a tuple of them.
    type Exprs;

    /// Takes its fields from the results of `call`, from number `next` on.
    #[doc(hidden)]
    fn exprs(call: &Graph, next: &mut usize) -> Self::Exprs;
}

fn next(graphs: &mut Graphs<'_>) -> Graph {
    graphs.next().expect("each array gave a graph")
}

impl<A: ArrayLike> Read for A {
    fn graphs(self, graphs: &mut Vec<Graph>) {
        graphs.push(self.into_graph());
    }
}

impl<A: ArrayLike> Inputs for A {
    type Vals<'k> = Val<'k, A::Elem>;

    fn vals<'k>(tracer: Tracer<'k>, graphs: &mut Graphs<'_>) -> Self::Vals<'k> {
        Val::new(tracer, tracer.operand(next(graphs)))
    }
}

impl<A: ArrayLike, const N: usize> Read for [A; N] {
    fn graphs(self, graphs: &mut Vec<Graph>) {
        const { assert!(N > 0, "a kernel needs an input, to take its shape and device from") };
        graphs.extend(self.map(A::into_graph));
    }
}

impl<A: ArrayLike, const N: usize> Inputs for [A; N] {
    type Vals<'k> = [Val<'k, A::Elem>; N];

    fn vals<'k>(tracer: Tracer<'k>, graphs: &mut Graphs<'_>) -> Self::Vals<'k> {
        std::array::from_fn(|_| A::vals(tracer, graphs))
    }
}

impl<A: ArrayLikeMut> Written for A {
    fn targets<'a>(&'a mut self, targets: &mut Vec<Target<'a>>) {
        targets.push(self.as_target());
    }
}

impl<A: ArrayLikeMut> Targets for A {
    type Tables<'k> = TableMut<'k, A::Elem>;

    fn tables<'k>(tracer: Tracer<'k>, views: &mut Graphs<'_>) -> Self::Tables<'k> {
        TableMut::new(tracer, next(views))
    }
}

impl<T: Element> Given for T {}
impl<T: Element> Outputs for T {
    type Exprs = Expr<T>;

    fn exprs(call: &Graph, next: &mut usize) -> Expr<T> {
        let first = *next;
        *next += T::DTYPE.fields().len();
        Expr::new(call.clone().fields(first, T::DTYPE))
    }
}

macro_rules! groups {
    ($($name:ident $i:tt),*) => {
        impl<$($name: Inputs),*> Read for ($($name,)*) {
            fn graphs(self, graphs: &mut Vec<Graph>) {
                $(self.$i.graphs(graphs);)*
            }
        }

        impl<$($name: Inputs),*> Inputs for ($($name,)*) {
            type Vals<'k> = ($($name::Vals<'k>,)*);

            fn vals<'k>(tracer: Tracer<'k>, graphs: &mut Graphs<'_>) -> Self::Vals<'k> {
                ($($name::vals(tracer, graphs),)*)
            }
        }

        impl<$($name: Targets),*> Written for ($($name,)*) {
            fn targets<'a>(&'a mut self, targets: &mut Vec<Target<'a>>) {
                $(self.$i.targets(targets);)*
            }
        }

        impl<$($name: Targets),*> Targets for ($($name,)*) {
            type Tables<'k> = ($($name::Tables<'k>,)*);

            fn tables<'k>(tracer: Tracer<'k>, views: &mut Graphs<'_>) -> Self::Tables<'k> {
                ($($name::tables(tracer, views),)*)
            }
        }

        impl<$($name: Element),*> Given for ($($name,)*) {}
        impl<$($name: Element),*> Outputs for ($($name,)*) {
            type Exprs = ($(Expr<$name>,)*);

            fn exprs(call: &Graph, next: &mut usize) -> Self::Exprs {
                ($($name::exprs(call, next),)*)
            }
        }

        /// Joins several results of a closure: `(sum, difference).into()`.
        impl<'k, $($name),*> From<($(Val<'k, $name>,)*)> for Val<'k, ($($name,)*)> {
            fn from(values: ($(Val<'k, $name>,)*)) -> Self {
                values.0.tracer().join(&[$(values.$i.parts()),*])
            }
        }
    };
}

for_each_tuple!(groups);
