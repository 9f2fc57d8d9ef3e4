//! New arrays that hold an array's elements in another order, or more than once.

use clarray_core::engine::Stretch;
use clarray_core::engine::rearrange::stretch;
use clarray_core::error::{Result, invalid_here};
use clarray_core::ir::Rule;
use clarray_core::layout::Layout;
use clarray_core::shape::{Dims, check_axes, check_axis, checked_size};

use crate::axes::{IntoAxes, IntoAxis, IntoShape};
use crate::element::Element;
use crate::number::Number;
use crate::types::{Array, Expr};

/// One expression for the difference of order n has n²/2 subtractions, so a high order is taken in
/// steps, which all share one program.
const MAX_LAZY_ORDER: usize = 16;
const ORDERS_AT_ONCE: usize = 4;

impl<T: Element> Array<T> {
    /// The array shifted by `shift` along `axis`, with what leaves one end entering the other.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let x = Array::from_slice(&device, &[1, 2, 3])?;
    /// assert_eq!(x.roll(0, 1)?.to_vec()?, [3, 1, 2]);
    /// assert_eq!(x.repeat(0, 2)?.to_vec()?, [1, 1, 2, 2, 3, 3]);
    /// assert_eq!(x.tile(2)?.to_vec()?, [1, 2, 3, 1, 2, 3]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[track_caller]
    pub fn roll(&self, axis: impl IntoAxis, shift: isize) -> Result<Array<T>> {
        let axis = check_axis("roll", axis.axis(), self.shape())?;
        let len = self.shape()[axis];
        match shift.checked_rem_euclid(len as isize) {
            None | Some(0) => Ok(self.clone()),
            Some(shift) => {
                let wrap = Stretch::roll(axis, len, shift as usize);
                if let Some(rolled) = stretch(&self.graph, &[wrap], None)? {
                    return Ok(Array::new(rolled));
                }
                let (front, back) = self.split_at(axis, len - shift as usize)?;
                super::concatenate(axis, [back, front])
            }
        }
    }

    /// [`roll`](Self::roll) along several axes, each by its own shift.
    #[track_caller]
    pub fn roll_axes(&self, axes: impl IntoAxes, shifts: impl AsRef<[isize]>) -> Result<Array<T>> {
        let (axes, shifts) =
            (check_axes("roll_axes", &axes.axes(), self.shape())?, shifts.as_ref());
        if axes.len() != shifts.len() {
            return Err(invalid_here(
                "roll_axes",
                format!("the shifts {shifts:?} do not fit the axes {axes:?}"),
            ));
        }
        axes.iter()
            .zip(shifts)
            .try_fold(self.clone(), |array, (&axis, &shift)| array.roll(axis, shift))
    }

    pub(crate) fn repeat_evenly(&self, axis: usize, count: usize) -> Result<Array<T>> {
        let (frame, mut shape) = (self.frame(), Dims::from_slice(self.shape()));
        shape[axis] = shape[axis].saturating_mul(count);
        let repeat = Stretch::new(axis, Rule::Repeat, count, shape[axis], 0);
        self.repeated(
            frame.layout().clone(),
            frame.layout().with_axis(axis + 1, count),
            &shape,
            &[repeat],
        )
    }

    /// The whole array `counts[i]` times along each axis `i`. The shorter of the shape and
    /// `counts` gets ones in front.
    pub fn tile(&self, counts: impl IntoShape) -> Result<Array<T>> {
        let (counts, mut once) = (counts.dims(), self.frame().layout().clone());
        while once.shape.len() < counts.len() {
            once = once.with_axis(0, 1);
        }
        let (mut layout, mut shape, mut axes) = (once.clone(), once.shape.clone(), Vec::new());
        for (axis, &times) in
            (0..shape.len()).rev().zip(counts.iter().rev()).filter(|pair| *pair.1 != 1)
        {
            let (len, count) = (shape[axis], shape[axis].saturating_mul(times));
            (layout, shape[axis]) = (layout.with_axis(axis, times), count);
            axes.push(Stretch::new(axis, Rule::Tile, len, count, 0));
        }
        self.repeated(once, layout, &shape, &axes)
    }

    /// The elements of a layout that repeats them, under the shape that merges its new axes. The
    /// same is said by stretching some axes of the layout that has them `once`.
    fn repeated(
        &self,
        once: Layout,
        layout: Layout,
        shape: &[usize],
        axes: &[Stretch],
    ) -> Result<Array<T>> {
        checked_size(&layout.shape, 1)?;
        let (frame, is_view) = (self.frame(), layout.reshape(shape).is_some());
        let repeated = frame.view(layout);
        if !is_view && let Some(mapped) = stretch(&frame.view(once), axes, Some(repeated.clone()))?
        {
            return Ok(Array::new(mapped));
        }
        // The result stands for a copy, so no write to it is meant for this array.
        let view = repeated.frame()?.reshape(shape, true)?;
        view.check()?;
        Ok(Array::new(view.on_its_own().expect("it has memory")))
    }
}

impl<T: Number> Array<T> {
    /// The differences between neighbours along `axis`, taken `n` times.
    ///
    /// It is lazy up to the 16th difference. For a higher one, the earlier are evaluated at once.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let squares = Array::from_slice(&device, &[1, 4, 9, 16])?;
    /// assert_eq!(squares.diff(0, 2).eval()?.to_vec()?, [2, 2]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[track_caller]
    pub fn diff(&self, axis: impl IntoAxis, n: usize) -> Expr<T> {
        let differences = check_axis("diff", axis.axis(), self.shape()).and_then(|axis| {
            let (mut array, mut left) = (self.clone(), n);
            while left > MAX_LAZY_ORDER && n < self.shape()[axis] && !self.is_empty() {
                array = array.lazy_diff(axis, ORDERS_AT_ONCE).eval()?;
                left -= ORDERS_AT_ONCE;
            }
            Ok(array.lazy_diff(axis, left).graph)
        });
        Expr::or_failed(differences)
    }

    fn lazy_diff(&self, axis: usize, n: usize) -> Expr<T> {
        let len = self.shape()[axis].saturating_sub(n);
        let frame = self.frame();
        let window = |start| Expr::new(frame.view(frame.layout().narrow(axis, start..start + len)));
        let last = if len == 0 || self.is_empty() { 0 } else { n };
        let mut terms: Vec<Expr<T>> = (0..=last).map(window).collect();
        while terms.len() > 1 {
            terms = terms.windows(2).map(|pair| &pair[1] - &pair[0]).collect();
        }
        terms.swap_remove(0)
    }
}

impl<T: Element> Expr<T> {
    /// [`Array::roll`] of the values.
    ///
    /// Like the other calls that move elements, it mostly moves those of the operands, so that the expression is never stored.
    /// A dear one that you roll several times for one stencil is stored once.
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
