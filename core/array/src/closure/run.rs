//! The calls that take a closure: maps, reductions, and kernels that write where they choose.

use clarray_core::device::Device;
use clarray_core::dtype::DType;
use clarray_core::engine::reduce::Reduction;
use clarray_core::engine::{self, Graph, Node};
use clarray_core::error::Result;
use clarray_core::lower::Fold;
use clarray_core::shape::{Dims, Over};

use super::{Inputs, Outputs, Targets};
use crate::axes::{IntoAxes, IntoShape};
use crate::element::Element;
use crate::types::{Array, Expr, Site, Tracer, Val};

/// The graphs of some inputs, with their common device and shape.
#[track_caller]
pub(crate) fn gather(
    operation: &'static str,
    inputs: impl Inputs,
) -> Result<(Vec<Graph>, Device, Dims)> {
    let mut graphs = Vec::new();
    inputs.graphs(&mut graphs);
    let (device, shape) = engine::common(operation, &graphs)?;
    Ok((graphs, device.expect("an array has a device"), shape))
}

/// Applies a closure to the elements of some arrays, broadcast together.
///
/// The result is an expression like any other, and fuses with what comes before and after. For
/// several results, return a tuple with `.into()`, and pass the tuple of expressions that comes
/// back to [`eval_all`](crate::eval_all) to have them from one kernel.
///
/// ```
/// use clarray::{kernel, prelude::*};
///
/// let device = clarray::default_device()?;
/// let x = Array::from_slice(&device, &[3, 9])?;
/// let y = Array::from_slice(&device, &[5, 2])?;
/// let sorted = kernel::map((&x, &y), |_, (x, y)| (x.minimum(y), x.maximum(y)).into());
/// let (low, high) = eval_all(sorted)?;
/// assert_eq!((low.to_vec()?, high.to_vec()?), (vec![3, 2], vec![5, 9]));
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn map<I: Inputs, O: Outputs>(
    inputs: I,
    body: impl for<'k> FnOnce(Tracer<'k>, I::Vals<'k>) -> Val<'k, O>,
) -> O::Exprs {
    let call = match gather("map", inputs) {
        Ok((graphs, device, shape)) => {
            Site { operation: "map", device: &device, shape: Some(&shape) }
                .trace(&[], |k, _| body(k, I::vals(k, &mut graphs.into_iter())).parts())
        }
        Err(error) => Node::failed(DType::BOOL, error),
    };
    O::exprs(&call, &mut 0)
}

/// Runs a closure once for each element of `inputs`, and lets it write `targets` at any index.
///
/// The kernel is queued at once. After an error from this call the targets are as they were.
///
/// ```
/// use clarray::{kernel, prelude::*};
///
/// let device = clarray::default_device()?;
/// let digits = Array::from_slice(&device, &[2, 0, 2, 1, 2])?;
/// let mut counts = Array::<u32>::zeros(&device, 3)?;
/// kernel::for_each(&digits, &mut counts, |_, digit, counts| {
///     counts.atomic_add(digit, 1);
/// })?;
/// assert_eq!(counts.to_vec()?, [1, 1, 3]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn for_each<I: Inputs, W: Targets>(
    inputs: I,
    mut targets: W,
    body: impl for<'k> FnOnce(Tracer<'k>, I::Vals<'k>, W::Tables<'k>),
) -> Result<()> {
    let (graphs, device, shape) = gather("for_each", inputs)?;
    let (mut all, mut views) = (Vec::new(), Vec::new());
    targets.targets(&mut all);
    for target in &mut all {
        graphs[0].check_beside("for_each", target.current())?;
        target.claim()?;
        views.push(target.current().clone());
    }
    let site = Site { operation: "for_each", device: &device, shape: Some(&shape) };
    let call = site.trace(&[], |k, _| {
        body(k, I::vals(k, &mut graphs.into_iter()), W::tables(k, &mut views.into_iter()));
        &[]
    });
    engine::run_once(&device, &shape, &call, &[])
}

impl<T: Element> Expr<T> {
    /// What a closure gives at each index of `shape`.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let lower = Expr::from_fn(&device, [2, 2], |k| k.coordinate(0).greater_equal(k.coordinate(1)));
    /// assert_eq!(lower.eval()?.to_vec()?, [true, false, true, true]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "from_shape_fn", alias = "fromfunction")]
    #[track_caller]
    pub fn from_fn(
        device: &Device,
        shape: impl IntoShape,
        body: impl for<'k> FnOnce(Tracer<'k>) -> Val<'k, T>,
    ) -> Expr<T> {
        map(Expr::full(device, shape, false), |k, _| body(k))
    }
}

/// A neutral value and a way to combine two elements, as the functions that a custom fold takes.
#[track_caller]
pub(crate) fn monoid<T: Element>(
    operation: &'static str,
    device: &Device,
    neutral: T,
    combine: impl for<'k> FnOnce(Val<'k, T>, Val<'k, T>) -> Val<'k, T>,
) -> [Graph; 2] {
    let site = Site { operation, device, shape: None };
    [
        site.trace(&[], |k, _| k.value(neutral).parts()),
        site.trace(&[T::DTYPE; 2], |k, args| {
            combine(Val::new(k, args[0]), Val::new(k, args[1])).parts()
        }),
    ]
}

#[track_caller]
fn reduce<T: Element>(
    operation: &'static str,
    (input, over): (&Graph, Over),
    neutral: T,
    combine: impl for<'k> FnOnce(Val<'k, T>, Val<'k, T>) -> Val<'k, T>,
) -> Result<Array<T>> {
    let functions = monoid(operation, input.checked_device()?, neutral, combine);
    Reduction::new(operation, Fold::Custom).run_with(input, over, &functions).map(Array::new)
}

on_both!(
    impl<T: Element> Both<T> {
        /// Applies a closure to each element. It is [`kernel::map`](map) of one array.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let x = Array::from_slice(&device, &[-2.0f32, 3.0])?;
        /// let leaky = x.map(|x| x.less(0.0).select(x / 4.0, x));
        /// assert_eq!(leaky.sum()?.item()?, 2.5);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "mapv")]
        #[track_caller]
        pub fn map<U: Element>(
            &self,
            body: impl for<'k> FnOnce(Val<'k, T>) -> Val<'k, U>,
        ) -> Expr<U> {
            map(self, |_, x| body(x))
        }

        /// Combines all elements into one, in the way of [`sum`](Self::sum).
        ///
        /// `combine` must be associative, and its first argument stands for the earlier elements.
        /// `neutral` must change no value that it is combined with: it is used any number of
        /// times, and is the result for no elements.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let flags = Array::from_slice(&device, &[0b0011u8, 0b0110, 0b1000])?;
        /// assert_eq!(flags.reduce(0, |a, b| a ^ b)?.item()?, 0b1101);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "fold")]
        #[track_caller]
        pub fn reduce(
            &self,
            neutral: T,
            combine: impl for<'k> FnOnce(Val<'k, T>, Val<'k, T>) -> Val<'k, T>,
        ) -> Result<Array<T>> {
            reduce("reduce", (&self.graph, Over::ALL), neutral, combine)
        }

        /// [`reduce`](Self::reduce) along one axis or several. See [`IntoAxes`].
        #[track_caller]
        pub fn reduce_axis(
            &self,
            axes: impl IntoAxes,
            neutral: T,
            combine: impl for<'k> FnOnce(Val<'k, T>, Val<'k, T>) -> Val<'k, T>,
        ) -> Result<Array<T>> {
            reduce("reduce_axis", (&self.graph, axes.over()), neutral, combine)
        }
    }
);
