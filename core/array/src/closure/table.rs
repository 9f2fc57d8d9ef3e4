//! Whole arrays inside a closure, which it reads and writes at indices that it computes.

use std::marker::PhantomData;
use std::ops::Deref;

use clarray_core::dtype::{Literal, Prim};
use clarray_core::engine::Graph;
use clarray_core::few;
use clarray_core::few::Few;
use clarray_core::ir::{self, BinaryOp};

use super::IntoVal;
use crate::axes::IntoAxis;
use crate::element::Element;
use crate::expr::ArrayLike;
use crate::number::{Integer, Number, Real};
use crate::types::{Tracer, Val};

/// An array that a kernel reads at any index, from [`Tracer::table`].
///
/// An index that is negative or too large touches no memory. It makes the next read of the
/// kernel's result, or of anything computed from that, an error.
pub struct Table<'k, T> {
    tracer: Tracer<'k>,
    number: usize,
    element: PhantomData<fn() -> T>,
}

/// An array that a kernel may also write at any index, from [`for_each`](super::for_each).
///
/// Elements run in no particular order. If two of them write one place, or one reads a place
/// that another writes, the value is unspecified, unless both do it with atomics.
pub struct TableMut<'k, T>(Table<'k, T>);

mod private {
    use clarray_core::few::Few;

    use super::{Tracer, ir};

    pub trait Indices<'k> {
        fn indices(self, tracer: Tracer<'k>) -> Few<ir::Val<'k>, 2>;
    }
}
use private::Indices;

/// The place of an element in a [`Table`]: an integer, traced or not, or for several axes a
/// tuple or an array of them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an index",
    note = "an index is an integer, or a tuple of one for each axis; convert a float with `.cast()`"
)]
pub trait Index<'k>: Indices<'k> {}
impl<'k, I: Indices<'k>> Index<'k> for I {}

impl<'k, I: Integer> Indices<'k> for I {
    fn indices(self, tracer: Tracer<'k>) -> Few<ir::Val<'k>, 2> {
        tracer.value(self).indices(tracer)
    }
}

impl<'k> Indices<'k> for usize {
    fn indices(self, tracer: Tracer<'k>) -> Few<ir::Val<'k>, 2> {
        (self as u64).indices(tracer)
    }
}

impl<'k, I: Integer> Indices<'k> for Val<'k, I> {
    fn indices(self, _: Tracer<'k>) -> Few<ir::Val<'k>, 2> {
        few![self.single()]
    }
}

impl<'k, I: Indices<'k>, const N: usize> Indices<'k> for [I; N] {
    fn indices(self, tracer: Tracer<'k>) -> Few<ir::Val<'k>, 2> {
        self.into_iter().flat_map(|index| index.indices(tracer)).collect()
    }
}

impl<'k> Indices<'k> for () {
    fn indices(self, _: Tracer<'k>) -> Few<ir::Val<'k>, 2> {
        Few::new()
    }
}

macro_rules! indices {
    ($($name:ident $i:tt),*) => {
        impl<'k, $($name: Indices<'k>),*> Indices<'k> for ($($name,)*) {
            fn indices(self, tracer: Tracer<'k>) -> Few<ir::Val<'k>, 2> {
                [$(self.$i.indices(tracer)),*].into_iter().flatten().collect()
            }
        }
    };
}

for_each_tuple!(indices);

impl<'k> Tracer<'k> {
    /// Lets the kernel read an array or a view at any index. An expression is evaluated now.
    ///
    /// ```
    /// # use clarray::{kernel, prelude::*};
    /// # let device = clarray::default_device()?;
    /// let palette = Array::from_slice(&device, &[0u8, 10, 20, 30])?.reshape([2, 2])?;
    /// let rows = Array::from_slice(&device, &[1, 0, 1])?;
    /// let shades = kernel::map(&rows, |k, row| k.table(&palette).at((row, 1)));
    /// assert_eq!(shades.eval()?.to_vec()?, [30, 10, 30]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    pub fn table<A: ArrayLike>(self, array: A) -> Table<'k, A::Elem> {
        Table::new(self, array.into_graph(), false)
    }
}

impl<'k, T: Element> Table<'k, T> {
    fn new(tracer: Tracer<'k>, array: Graph, written: bool) -> Self {
        Table { tracer, number: tracer.add_table(array, written), element: PhantomData }
    }

    /// The element at an index, which has an integer for each axis.
    #[doc(alias = "get")]
    pub fn at(self, index: impl Index<'k>) -> Val<'k, T> {
        let (position, table) = (self.position(index), self.tracer.indexer(self.number));
        let fields = T::DTYPE.fields().iter().enumerate();
        let parts = fields.map(|(number, field)| table.load(position, number, field.prim));
        Val::new(self.tracer, self.tracer.keep(parts))
    }

    /// The length of an axis.
    pub fn len_of(self, axis: impl IntoAxis) -> Val<'k, u64> {
        let (axis, table) = (axis.axis(), self.tracer.indexer(self.number));
        let rank = table.shape().len();
        let len = table.shape().nth(axis.min(axis.wrapping_add(rank))).unwrap_or_else(|| {
            self.tracer.refuse(&format!("a table of {rank} axes has no axis {}", axis as isize));
            self.tracer.0.builder.literal(Literal::of(Prim::U64, 0.0))
        });
        Val::new(self.tracer, self.tracer.keep([len].into_iter()))
    }

    fn position(self, index: impl Index<'k>) -> ir::Val<'k> {
        let (indices, table) = (index.indices(self.tracer), self.tracer.indexer(self.number));
        let (given, rank) = (indices.len(), table.shape().len());
        if given != rank {
            self.tracer.refuse(&format!("a table of {rank} axes is given {given} indices"));
        }
        table.position(&indices)
    }
}

impl<'k, T: Element> TableMut<'k, T> {
    /// `view` must have the sole use of its memory.
    pub(super) fn new(tracer: Tracer<'k>, view: Graph) -> Self {
        TableMut(Table::new(tracer, view, true))
    }

    /// Writes the element at an index.
    pub fn set(self, index: impl Index<'k>, value: impl IntoVal<'k, T>) {
        let Table { tracer, number, .. } = self.0;
        let (position, value) = (self.position(index), value.into_val(tracer));
        for (field, &part) in value.parts().iter().enumerate() {
            tracer.indexer(number).store(position, field, part);
        }
    }

    /// Adds to the element at an index in one indivisible step, and gives what it was before.
    ///
    /// The order of the additions is not fixed, so a sum of floats can differ in its rounding
    /// from run to run. Each part of a complex number is a step of its own.
    #[doc(alias = "fetch_add")]
    pub fn atomic_add(self, index: impl Index<'k>, value: impl IntoVal<'k, T>) -> Val<'k, T>
    where
        T: Number,
    {
        self.update(BinaryOp::Add, index, value)
    }

    /// As [`atomic_add`](Self::atomic_add), keeping the [`minimum`](Val::minimum).
    #[doc(alias = "fetch_min")]
    pub fn atomic_min(self, index: impl Index<'k>, value: impl IntoVal<'k, T>) -> Val<'k, T>
    where
        T: Real,
    {
        self.update(BinaryOp::Min, index, value)
    }

    /// As [`atomic_add`](Self::atomic_add), keeping the [`maximum`](Val::maximum).
    #[doc(alias = "fetch_max")]
    pub fn atomic_max(self, index: impl Index<'k>, value: impl IntoVal<'k, T>) -> Val<'k, T>
    where
        T: Real,
    {
        self.update(BinaryOp::Max, index, value)
    }

    fn update(self, op: BinaryOp, index: impl Index<'k>, value: impl IntoVal<'k, T>) -> Val<'k, T> {
        let Table { tracer, number, .. } = self.0;
        let (position, value) = (self.position(index), value.into_val(tracer));
        let (table, parts) = (tracer.indexer(number), value.parts().iter().enumerate());
        Val::new(tracer, tracer.keep(parts.map(|(at, &part)| table.update(op, position, at, part))))
    }
}

impl<'k, T> Deref for TableMut<'k, T> {
    type Target = Table<'k, T>;

    fn deref(&self) -> &Table<'k, T> {
        &self.0
    }
}

handle!(Table);
handle!(TableMut);
