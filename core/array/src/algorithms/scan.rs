//! Running sums, products and extremes, and scans with a user's operator.

use clarray_core::dtype::Literal;
use clarray_core::engine::{self, Graph, Node};
use clarray_core::error::{Result, shape_mismatch};
use clarray_core::lower::{Fold, Scan};
use clarray_core::shape::{Dims, broadcasts_to, check_axis};

use crate::axes::IntoAxis;
use crate::closure::monoid;
use crate::element::Element;
use crate::expr::ArrayLike;
use crate::number::{Integer, Ordered, Primitive};
use crate::tensor::Tensor;
use crate::types::{Array, Expr, Val};

mod private {
    use clarray_core::engine::Graph;

    pub struct Course {
        pub axis: usize,
        pub exclusive: bool,
        pub has_initial: bool,
        /// Masks of where segments start.
        pub starts: Vec<Graph>,
    }

    pub trait Courses {
        fn course(self) -> Course;
    }
}
use private::{Course, Courses};

/// The axis of a scan: `1` or `Axis(1)`, alone or in [`Exclusive`], in [`Segmented`] or in both, or in [`WithInitial`].
pub trait IntoScanAxis: Courses {}
impl<A: Courses> IntoScanAxis for A {}

/// Makes a scan leave each element out of its own result, so that the first is the neutral
/// value: 0 for a sum, 1 for a product, and the far end of the type's range for an extreme.
///
/// ```
/// # use clarray::prelude::*;
/// # let device = clarray::default_device()?;
/// let lengths = Array::from_slice(&device, &[3u32, 1, 4])?;
/// assert_eq!(lengths.cumsum(Exclusive(0))?.to_vec()?, [0, 3, 4]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "ExclusiveScanKernel")]
#[derive(Clone, Copy, Debug)]
pub struct Exclusive<A>(pub A);

/// Makes a scan give the neutral value first and then all its results, so that the axis grows by one.
///
/// ```
/// # use clarray::{WithInitial, prelude::*};
/// # let device = clarray::default_device()?;
/// let lengths = Array::from_slice(&device, &[3u32, 1, 4])?;
/// assert_eq!(lengths.cumsum(WithInitial(0))?.to_vec()?, [0, 3, 4, 8]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "include_initial")]
#[derive(Clone, Copy, Debug)]
pub struct WithInitial<A>(pub A);

/// Makes a scan start afresh at each element where a mask is true. The mask broadcasts to the
/// shape of what is scanned.
///
/// ```
/// # use clarray::prelude::*;
/// # let device = clarray::default_device()?;
/// let x = Array::from_slice(&device, &[1i32, 2, 3, 4, 5])?;
/// let starts = Array::from_slice(&device, &[true, false, false, true, false])?;
/// assert_eq!(x.cumsum(Segmented(0, &starts))?.to_vec()?, [1, 3, 6, 4, 9]);
/// assert_eq!(x.cumsum(Exclusive(Segmented(0, &starts)))?.to_vec()?, [0, 1, 3, 0, 4]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "is_segment_start_expr")]
#[derive(Clone, Copy, Debug)]
pub struct Segmented<A, M>(pub A, pub M);

impl<A: IntoAxis> Courses for A {
    fn course(self) -> Course {
        Course { axis: self.axis(), exclusive: false, has_initial: false, starts: Vec::new() }
    }
}

impl<A: IntoAxis> Courses for WithInitial<A> {
    fn course(self) -> Course {
        Course { exclusive: true, has_initial: true, ..self.0.course() }
    }
}

impl<A: Courses> Courses for Exclusive<A> {
    fn course(self) -> Course {
        Course { exclusive: true, ..self.0.course() }
    }
}

impl<A: Courses, M: ArrayLike<Elem = bool>> Courses for Segmented<A, M> {
    fn course(self) -> Course {
        let mut course = self.0.course();
        course.starts.push(self.1.into_graph());
        course
    }
}

/// `functions` are those that [`Fold::Custom`] takes.
#[track_caller]
fn running(
    operation: &'static str,
    fold: Fold,
    input: &Graph,
    Course { axis, exclusive, has_initial, starts }: Course,
    functions: &[Graph],
) -> Result<Graph> {
    let (device, shape) = (input.checked_device()?, input.shape());
    let axis = check_axis(operation, axis, shape)?;
    if has_initial {
        // An exclusive scan never looks at its last element.
        let mut slab = Dims::from_slice(shape);
        slab[axis] = 1;
        let zeros = input.dtype.prims().map(|prim| Literal::of(prim, 0.0)).collect();
        let last = engine::copy(device, &slab, &Node::from_literals(input.dtype, zeros))?;
        let longer = Tensor::join(shape.len() - axis, &[&Tensor(input.clone()), &Tensor(last)])?;
        return running(
            operation,
            fold,
            &longer.0,
            Course { axis, exclusive, has_initial: false, starts },
            functions,
        );
    }
    for operand in starts.iter().chain(functions) {
        input.check_beside(operation, operand)?;
        if !broadcasts_to(operand.shape(), shape) {
            return Err(shape_mismatch(operation, shape, operand.shape()));
        }
    }
    let starts = starts.into_iter().map(Expr::<bool>::new).reduce(|a, b| a | b);
    let scan = Scan::Running { fold, exclusive, segmented: starts.is_some() };
    let mut roots = vec![input];
    roots.extend(starts.iter().map(|starts| &starts.graph).chain(functions));
    let result = Node::allocate(device, input.dtype, shape)?;
    engine::scan::run(scan, &roots, &[axis], &result)?;
    Ok(result)
}

/// Defines scans, each from its fold and from the type that it works in.
macro_rules! scans {
    ($($(#[$doc:meta])* $name:ident where $bound:ident -> $output:ty, $fold:ident;)*) => {
        on_both!(impl<T: Element> Both<T> {$(
            $(#[$doc])*
            #[track_caller]
            pub fn $name(&self, axis: impl IntoScanAxis) -> Result<Array<$output>>
            where
                T: $bound,
            {
                let input = self.graph.clone().cast(<$output>::DTYPE);
                running(stringify!($name), Fold::$fold, &input, axis.course(), &[]).map(Array::new)
            }
        )*});
    };
}

scans! {
    /// The sum of each element and those before it along an axis. See [`IntoScanAxis`].
    ///
    /// Integers are summed in 64 bits, and `bool` counts. Floats are summed in nested blocks,
    /// which loses far less than a plain loop does, and the same input gives the same bits on the
    /// same device. An expression is computed as it is summed, and never stored.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let a = Array::from_slice(&device, &[100i8, 100, 100, 1])?.reshape([2, 2])?;
    /// assert_eq!(a.cumsum(0)?.to_vec()?, [100, 100, 200, 101]);
    /// assert_eq!(a.cumsum(1)?.to_vec()?, [100, 200, 100, 101]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "cumulative_sum", alias = "prefix_sum", alias = "InclusiveScanKernel")]
    cumsum where Primitive -> T::Sum, Sum;
    /// As [`cumsum`](Self::cumsum), in the integers' own type, where it wraps.
    wrapping_cumsum where Integer -> T, Sum;
    /// As [`cumsum`](Self::cumsum), for products. Integers are multiplied in 64 bits, and wrap.
    #[doc(alias = "cumulative_prod")]
    cumprod where Primitive -> T::Sum, Product;
    /// The smallest element so far along an axis, which is NaN from the first NaN on.
    cummin where Ordered -> T, Min;
    /// The largest element so far along an axis, which is NaN from the first NaN on.
    cummax where Ordered -> T, Max;
}

on_both!(
    impl<T: Element> Both<T> {
        /// Combines each element with those before it along an axis, in the way of
        /// [`cumsum`](Self::cumsum).
        ///
        /// `combine` must be associative. It need not commute: its first argument always stands
        /// for earlier elements than its second. `neutral` must change no value that it is
        /// combined with, on either side, since it is used any number of times.
        ///
        /// ```
        /// # use clarray::prelude::*;
        /// # let device = clarray::default_device()?;
        /// let readings = Array::from_slice(&device, &[7, 0, 0, 3, 0])?;
        /// let filled = readings.scan(0, 0, |earlier, later| later.equal(0).select(earlier, later))?;
        /// assert_eq!(filled.to_vec()?, [7, 7, 7, 3, 3]);
        /// # Ok::<(), clarray::Error>(())
        /// ```
        #[doc(alias = "accumulate", alias = "associative_scan", alias = "GenericScanKernel")]
        #[track_caller]
        pub fn scan(
            &self,
            axis: impl IntoScanAxis,
            neutral: T,
            combine: impl for<'k> FnOnce(Val<'k, T>, Val<'k, T>) -> Val<'k, T>,
        ) -> Result<Array<T>> {
            let functions = monoid("scan", self.graph.checked_device()?, neutral, combine);
            running("scan", Fold::Custom, &self.graph, axis.course(), &functions).map(Array::new)
        }
    }
);
