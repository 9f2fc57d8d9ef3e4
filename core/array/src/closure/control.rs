//! Variables, branches and loops.

use std::marker::PhantomData;

use clarray_core::dtype::{DType, Literal, Prim};
use clarray_core::ir;

use super::IntoVal;
use crate::element::Element;
use crate::number::Integer;
use crate::types::{Tracer, Val};

/// A variable of a kernel, from [`Tracer::var`]. Only a variable carries a value out of a loop,
/// or from one iteration to the next.
pub struct Var<'k, T> {
    tracer: Tracer<'k>,
    parts: &'k [ir::Var<'k>],
    element: PhantomData<fn() -> T>,
}

impl<'k, T> Var<'k, T> {
    /// The value that it has at this point of the kernel.
    pub fn get(self) -> Val<'k, T> {
        Val::new(self.tracer, self.tracer.keep(self.parts.iter().map(|part| part.get())))
    }

    /// Gives it another value.
    pub fn set(self, value: impl IntoVal<'k, T>) {
        let value = value.into_val(self.tracer);
        self.parts.iter().zip(value.parts()).for_each(|(part, &value)| part.set(value));
    }

    /// Sets it to a function of its value, as in `count.update(|n| n + 1)`.
    pub fn update(self, change: impl FnOnce(Val<'k, T>) -> Val<'k, T>) {
        self.set(change(self.get()));
    }
}

handle!(Var);

mod private {
    use super::Tracer;

    pub trait Carried<'k> {
        /// Variables that can hold it.
        type Vars: Copy;

        fn declare(tracer: Tracer<'k>) -> Self::Vars;
        fn put(self, vars: Self::Vars);
        fn take(vars: Self::Vars) -> Self;
    }
}
use private::Carried;

/// What a branch can give: nothing, a [`Val`], or a tuple of up to eight.
pub trait Values<'k>: Carried<'k> {}
impl<'k, V: Carried<'k>> Values<'k> for V {}

impl<'k, T: Element> Carried<'k> for Val<'k, T> {
    type Vars = Var<'k, T>;

    fn declare(tracer: Tracer<'k>) -> Var<'k, T> {
        tracer.var(Val::new(tracer, tracer.zeros(T::DTYPE)))
    }

    fn put(self, var: Var<'k, T>) {
        var.set(self);
    }

    fn take(var: Var<'k, T>) -> Self {
        var.get()
    }
}

impl<'k> Carried<'k> for () {
    type Vars = ();

    fn declare(_: Tracer<'k>) {}
    fn put(self, (): ()) {}
    fn take((): ()) {}
}

macro_rules! carried {
    ($($name:ident $i:tt),*) => {
        impl<'k, $($name: Carried<'k>),*> Carried<'k> for ($($name,)*) {
            type Vars = ($($name::Vars,)*);

            fn declare(tracer: Tracer<'k>) -> Self::Vars {
                ($($name::declare(tracer),)*)
            }

            fn put(self, vars: Self::Vars) {
                $(self.$i.put(vars.$i);)*
            }

            fn take(vars: Self::Vars) -> Self {
                ($($name::take(vars.$i),)*)
            }
        }
    };
}

for_each_tuple!(carried);

impl<'k> Tracer<'k> {
    /// A variable with a first value. It lasts to the end of the branch or the iteration of a loop
    /// that makes it.
    pub fn var<T>(self, first: impl IntoVal<'k, T>) -> Var<'k, T> {
        let parts = first.into_val(self).parts().iter().map(|&part| self.0.builder.variable(part));
        Var { tracer: self, parts: self.0.arena.alloc_slice_fill_iter(parts), element: PhantomData }
    }

    /// Does what `then` describes for the elements where `condition` is true.
    #[doc(alias = "when")]
    pub fn if_then(self, condition: Val<'k, bool>, then: impl FnOnce()) {
        self.0.builder.when(condition.single(), then);
    }

    /// Does what one of two closures describes, and gives what that one gives.
    ///
    /// ```
    /// # use clarray::{kernel, prelude::*};
    /// # let device = clarray::default_device()?;
    /// let x = Array::from_slice(&device, &[1, 3, 6])?;
    /// let steps = kernel::map(&x, |k, here| {
    ///     let (i, all) = (k.index(), k.table(&x));
    ///     k.if_else(i.greater(0), || here - all.at(i - 1), || here)
    /// });
    /// assert_eq!(steps.eval()?.to_vec()?, [1, 2, 3]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    pub fn if_else<V: Values<'k>>(
        self,
        condition: Val<'k, bool>,
        then: impl FnOnce() -> V,
        otherwise: impl FnOnce() -> V,
    ) -> V {
        let vars = V::declare(self);
        self.0.builder.when(condition.single(), || {
            then().put(vars);
            self.0.builder.open_else();
            otherwise().put(vars);
        });
        V::take(vars)
    }

    /// Repeats `body` while `condition` is true. Both must read variables to see any change.
    ///
    /// ```
    /// # use clarray::{kernel, prelude::*};
    /// # let device = clarray::default_device()?;
    /// let starts = Array::from_slice(&device, &[1u32, 6, 27])?;
    /// let collatz = kernel::map(&starts, |k, start| {
    ///     let (n, steps) = (k.var(start), k.var(0u32));
    ///     k.while_loop(|| n.get().not_equal(1), || {
    ///         n.update(|n| (n & 1).equal(0).select(n >> 1, 3 * n + 1));
    ///         steps.update(|steps| steps + 1);
    ///     });
    ///     steps.get()
    /// });
    /// assert_eq!(collatz.eval()?.to_vec()?, [0, 8, 111]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    pub fn while_loop(self, condition: impl FnOnce() -> Val<'k, bool>, body: impl FnOnce()) {
        let whole = self.0.builder.open_loop();
        // A `break_if` in the condition would leave a loop further out.
        let outer = self.0.loops.take();
        whole.exit_if(!condition().single());
        self.0.loops.replace(outer);
        self.iteration(whole, body);
        self.0.builder.end();
    }

    /// Repeats `body` for each integer from `start` up to, and not including, `end`.
    ///
    /// The bounds may differ from element to element. Rust's own `for` works too where they are
    /// known, and unrolls the loop.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let n = Array::from_slice(&device, &[0, 3, 5])?;
    /// let factorials = n.map(|n| {
    ///     let product = n.tracer().var(1);
    ///     n.tracer().for_range(1, n + 1, |i| product.update(|product| product * i));
    ///     product.get()
    /// });
    /// assert_eq!(factorials.to_vec()?, [1, 6, 120]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    pub fn for_range<T: Integer>(
        self,
        start: impl IntoVal<'k, T>,
        end: impl IntoVal<'k, T>,
        body: impl FnOnce(Val<'k, T>),
    ) {
        let (counter, end) = (self.var(start), end.into_val(self));
        let whole = self.0.builder.open_loop();
        let now = counter.get();
        whole.exit_if(end.single().le(now.single()));
        self.iteration(whole, || body(now));
        counter.parts[0].set(now.single() + 1.0);
        self.0.builder.end();
    }

    /// Leaves the innermost loop if `condition` is true.
    pub fn break_if(self, condition: Val<'k, bool>) {
        self.leave(0, condition, "`break_if` is outside the body of any loop");
    }

    /// Goes on to the innermost loop's next iteration if `condition` is true.
    pub fn continue_if(self, condition: Val<'k, bool>) {
        self.leave(1, condition, "`continue_if` is outside the body of any loop");
    }

    fn iteration(self, whole: ir::Label<'k>, body: impl FnOnce()) {
        self.0.fuel.spend(whole);
        self.0.loops.borrow_mut().push([whole, self.0.builder.open_block()]);
        body();
        self.0.loops.borrow_mut().pop();
        self.0.builder.end();
    }

    fn leave(self, scope: usize, condition: Val<'k, bool>, misuse: &str) {
        match self.0.loops.borrow().last() {
            Some(labels) => labels[scope].exit_if(condition.single()),
            None => self.refuse(misuse),
        }
    }

    fn zeros(self, dtype: DType) -> &'k [ir::Val<'k>] {
        let zero = |prim: Prim| Literal::of(prim, 0.0);
        self.literals(&dtype.prims().map(zero).collect::<Vec<_>>())
    }
}
