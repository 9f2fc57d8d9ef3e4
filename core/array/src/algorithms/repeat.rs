//! Repeats each element a number of times that is its own.

use clarray_core::error::{Result, invalid, shape_mismatch};
use clarray_core::shape::{broadcasts_to, check_axis};

use super::compact::counted;
use crate::axes::IntoAxis;
use crate::closure::for_each;
use crate::element::Element;
use crate::expr::ArrayLike;
use crate::number::Integer;
use crate::types::{Array, Expr};

/// More elements than any array has.
const LIMIT: u64 = i64::MAX as u64;

mod private {
    use super::{Array, Element, Result};

    pub trait Counts {
        /// The array has that axis.
        #[track_caller]
        fn repeat<T: Element>(self, array: &Array<T>, axis: usize) -> Result<Array<T>>;
    }
}
use private::Counts;

/// How often [`repeat`](Array::repeat) gives each element: a `usize` for all of them, or an
/// [`ArrayLike`] of integers with a count for each.
pub trait IntoRepeats: Counts {}
impl<C: Counts> IntoRepeats for C {}

impl<T: Element> Array<T> {
    /// Each element `count` times in a row along `axis`.
    ///
    /// `count` is a number, or a 1-d array of integers with one for each index along `axis`. With
    /// an array the call waits for the device, to learn the length of the result.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let x = Array::from_slice(&device, &[10, 20, 30])?;
    /// let counts = Array::from_slice(&device, &[2, 0, 1])?;
    /// assert_eq!(x.repeat(0, &counts)?.to_vec()?, [10, 10, 30]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "repeat_interleave")]
    #[track_caller]
    pub fn repeat(&self, axis: impl IntoAxis, count: impl IntoRepeats) -> Result<Array<T>> {
        count.repeat(self, check_axis("repeat", axis.axis(), self.shape())?)
    }
}

impl<T: Element> Expr<T> {
    /// [`Array::repeat`] of the values.
    #[track_caller]
    pub fn repeat(&self, axis: impl IntoAxis, count: impl IntoRepeats) -> Result<Array<T>> {
        self.pending()?.repeat(axis, count)
    }
}

impl Counts for usize {
    fn repeat<T: Element>(self, array: &Array<T>, axis: usize) -> Result<Array<T>> {
        array.repeat_evenly(axis, self)
    }
}

impl<A: ArrayLike<Elem: Integer>> Counts for A {
    fn repeat<T: Element>(self, array: &Array<T>, axis: usize) -> Result<Array<T>> {
        let (counts, len) = (self.into_graph(), array.shape()[axis]);
        array.graph.check_beside("repeat", &counts)?;
        if !broadcasts_to(counts.shape(), &[len]) {
            return Err(shape_mismatch("repeat", &[len], counts.shape()));
        }
        let counts = Expr::<A::Elem>::new(counts).eval()?.broadcast_to(len)?;
        // A negative count becomes a huge one. Sums stop at the limit, so that none wraps.
        let counted_up = Expr::<u64>::new(counts.graph.clone().cast(u64::DTYPE)).minimum(LIMIT);
        let ends = counted_up.scan(0, 0, |a, b| (a + b).minimum(LIMIT))?;
        let total = if len == 0 { 0 } else { ends.slice(ndarray::s![-1])?.item()? };
        if total == LIMIT {
            let least = counts.min()?.item()?;
            let reason = match least < A::Elem::default() {
                true => format!("the count {least} is negative"),
                false => "the sum of the counts overflows".into(),
            };
            return Err(invalid("repeat", reason));
        }
        array.take_axis(axis, sources(&ends, counted(total)?)?)
    }
}

/// For each of `total` places, the number of the run that holds it, given where the runs end.
fn sources(ends: &Array<u64>, total: usize) -> Result<Array<u64>> {
    // Each run marks where it starts, so that a long one is no more work for its element.
    let mut marks = Array::<u64>::zeros(ends.device(), total)?;
    for_each(ends, &mut marks, |k, end, marks| {
        let run = k.index();
        let start = k.if_else(run.greater(0), || k.table(ends).at(run - 1), || run);
        k.if_then(start.less(end), || marks.set(start, run));
    })?;
    marks.cummax(0)
}
