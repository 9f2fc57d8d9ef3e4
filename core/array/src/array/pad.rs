//! Adding margins to an array.

use clarray_core::dtype::{Literal, literals};
use clarray_core::engine::rearrange::stretch;
use clarray_core::engine::{self, Graph, Node, Stretch};
use clarray_core::error::{Result, invalid};
use clarray_core::few::Few;
use clarray_core::ir::Rule;
use clarray_core::shape::{Dims, checked_size};

use crate::element::Element;
use crate::types::{Array, Expr};

/// What [`Array::pad`] fills the margins with, shown for `1 2 3` with two on each side.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Pad<T> {
    /// One value: `0 0 1 2 3 0 0`.
    Constant(T),
    /// The nearest element: `1 1 1 2 3 3 3`.
    Edge,
    /// The other end: `2 3 1 2 3 1 2`.
    Wrap,
    /// The mirror image about the last element: `3 2 1 2 3 2 1`.
    Reflect,
    /// The mirror image about the edge: `2 1 1 2 3 3 2`.
    Symmetric,
}

impl<T: Element> Pad<T> {
    /// Its rule, and the fields of its constant.
    pub(crate) fn rule(self) -> (Rule, Few<Literal, 2>) {
        match self {
            Pad::Constant(value) => (Rule::Constant, literals(value)),
            Pad::Edge => (Rule::Edge, Few::new()),
            Pad::Wrap => (Rule::Wrap, Few::new()),
            Pad::Reflect => (Rule::Reflect, Few::new()),
            Pad::Symmetric => (Rule::Symmetric, Few::new()),
        }
    }
}

impl<T: Element> Array<T> {
    /// The array with margins of `(before, after)` elements along each axis.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let x = Array::from_slice(&device, &[1, 2, 3])?;
    /// assert_eq!(x.pad(&[(1, 2)], Pad::Constant(0))?.to_vec()?, [0, 1, 2, 3, 0, 0]);
    /// assert_eq!(x.pad(&[(1, 2)], Pad::Wrap)?.to_vec()?, [3, 1, 2, 3, 1, 2]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    pub fn pad(&self, widths: &[(usize, usize)], mode: Pad<T>) -> Result<Array<T>> {
        if widths.len() != self.ndim() {
            let reason = format!("widths {widths:?} do not fit shape {:?}", self.shape());
            return Err(invalid("pad", reason));
        }
        let padded = |(&len, &(before, after)): (&usize, &(usize, usize))| {
            len.saturating_add(before).saturating_add(after)
        };
        let shape: Dims = self.shape().iter().zip(widths).map(padded).collect();
        checked_size(&shape, 2)?;
        if let Some(padded) = self.padded_by_rule(widths, mode)? {
            return Ok(Array::new(padded));
        }
        let start: Dims = widths.iter().map(|width| width.0).collect();
        if let Pad::Constant(value) = mode {
            return self.framed(&shape, &start, value);
        }
        let mut array = self.clone();
        for axis in (0..self.ndim()).filter(|&axis| shape[axis] != self.shape()[axis]) {
            let len = self.shape()[axis] as i64;
            if len == 0 {
                let reason =
                    format!("axis {axis} of shape {:?} has nothing to repeat", self.shape());
                return Err(invalid("pad", reason));
            }
            let i = Expr::indices(self.device(), shape[axis], 0).cast::<i64>() - start[axis] as i64;
            let mirrored = |period: i64, last: i64| {
                let phase = i.remainder(period);
                phase.minimum(last - &phase)
            };
            let source = match mode {
                Pad::Wrap => i.remainder(len),
                Pad::Reflect => mirrored(2 * len - 2, 2 * len - 2),
                Pad::Symmetric => mirrored(2 * len, 2 * len - 1),
                Pad::Edge | Pad::Constant(_) => i.clamp(0, len - 1),
            };
            array = array.take_axis(axis, source)?;
        }
        Ok(array)
    }

    /// The padded array as index maps, unless a margin is too wide for a rule.
    fn padded_by_rule(&self, widths: &[(usize, usize)], mode: Pad<T>) -> Result<Option<Graph>> {
        let (rule, fill) = mode.rule();
        let mut axes = Vec::new();
        for (axis, (&len, &(before, after))) in self.shape().iter().zip(widths).enumerate() {
            if before.max(after) >= len && !matches!(rule, Rule::Constant | Rule::Edge) {
                return Ok(None);
            } else if before + after > 0 {
                let (count, first) = (before + len + after, -(before as isize));
                axes.push(Stretch { axis, rule, len, count, first, fill: fill.clone() });
            }
        }
        stretch(&self.graph, &axes, None)
    }

    /// A new array of `shape` that is `value`, except for this array from index `start` on.
    fn framed(&self, shape: &[usize], start: &[usize], value: T) -> Result<Array<T>> {
        let framed = Node::allocate(self.device(), T::DTYPE, shape)?;
        let (value, mut inner) = (Node::scalar(value), framed.layout.clone());
        for (axis, (&start, &len)) in start.iter().zip(self.shape()).enumerate() {
            for margin in [0..start, start + len..shape[axis]] {
                engine::store(&framed, &inner.narrow(axis, margin), &value)?;
            }
            inner = inner.narrow(axis, start..start + len);
        }
        engine::store(&framed, &inner, &self.graph)?;
        Ok(Array::new(framed))
    }
}

impl<T: Element> Expr<T> {
    /// [`Array::pad`] of the values.
    pub fn pad(&self, widths: &[(usize, usize)], mode: Pad<T>) -> Result<Array<T>> {
        self.pending()?.pad(widths, mode)
    }
}
