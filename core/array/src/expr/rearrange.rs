//! The methods of arrays that move elements, for expressions.

use clarray_core::engine::rearrange::pending;
use clarray_core::error::Result;

use crate::algorithms::IntoRepeats;
use crate::array::Pad;
use crate::axes::{IntoAxes, IntoAxis, IntoShape};
use crate::element::Element;
use crate::number::Number;
use crate::types::{Array, Expr};

impl<T: Element> Expr<T> {
    /// The values as an array that is computed only if something needs its memory.
    pub(crate) fn pending(&self) -> Result<Array<T>> {
        pending(&self.graph, self.shape()?).map(Array::new)
    }

    /// [`Array::roll`] of the values.
    ///
    /// Like the other calls that move elements, it mostly moves those of the operands, so that the expression is never stored.
    /// Each call then computes it anew: [`eval`](Self::eval) a dear one that you roll several times.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let x = Array::from_slice(&device, &[1, 2, 3])?;
    /// assert_eq!((&x * &x).roll(0, 1)?.to_vec()?, [9, 1, 4]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[track_caller]
    pub fn roll(&self, axis: impl IntoAxis, shift: isize) -> Result<Array<T>> {
        self.pending()?.roll(axis, shift)
    }

    /// [`Array::roll_axes`] of the values.
    #[track_caller]
    pub fn roll_axes(&self, axes: impl IntoAxes, shifts: impl AsRef<[isize]>) -> Result<Array<T>> {
        self.pending()?.roll_axes(axes, shifts)
    }

    /// [`Array::pad`] of the values.
    pub fn pad(&self, widths: &[(usize, usize)], mode: Pad<T>) -> Result<Array<T>> {
        self.pending()?.pad(widths, mode)
    }

    /// [`Array::repeat`] of the values.
    #[track_caller]
    pub fn repeat(&self, axis: impl IntoAxis, count: impl IntoRepeats) -> Result<Array<T>> {
        self.pending()?.repeat(axis, count)
    }

    /// [`Array::tile`] of the values.
    pub fn tile(&self, counts: impl IntoShape) -> Result<Array<T>> {
        self.pending()?.tile(counts)
    }
}

impl<T: Number> Expr<T> {
    /// [`Array::diff`] of the values.
    #[track_caller]
    pub fn diff(&self, axis: impl IntoAxis, n: usize) -> Expr<T> {
        match self.pending() {
            Ok(values) => values.diff(axis, n),
            Err(error) => Expr::or_failed(Err(error)),
        }
    }
}
