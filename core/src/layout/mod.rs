//! Where an array's elements lie in its buffer.

mod compose;
mod overlap;
mod views;

pub use views::Ellipsis;

use std::ops::Range;

use crate::few::Few;
use crate::shape::{Dims, product};

pub type Strides = Few<isize, 4>;

/// The element at `index` lies at `offset + Σ index[axis] * strides[axis]`, counted in elements.
#[derive(Debug, PartialEq, Eq)]
pub struct Layout {
    pub shape: Dims,
    pub strides: Strides,
    pub offset: isize,
}

impl Clone for Layout {
    #[inline(always)]
    fn clone(&self) -> Layout {
        Layout { shape: self.shape.copy(), strides: self.strides.copy(), offset: self.offset }
    }
}

impl Layout {
    /// C order from the start of the buffer. The size of `shape` must have been checked.
    #[inline(always)]
    pub fn contiguous(shape: &[usize]) -> Layout {
        let mut layout = Layout { shape: Dims::new(), strides: Strides::new(), offset: 0 };
        layout.add_axes(shape);
        layout
    }

    /// Gives one that has no axes those of C order.
    #[inline(always)]
    pub fn add_axes(&mut self, shape: &[usize]) {
        for &len in shape {
            self.shape.push(len);
            self.strides.push(1);
        }
        for axis in (1..shape.len()).rev() {
            self.strides[axis - 1] = self.strides[axis] * shape[axis].max(1) as isize;
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        product(&self.shape)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The length and the stride of each axis.
    pub fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + ExactSizeIterator {
        self.shape.iter().copied().zip(self.strides.iter().copied())
    }

    /// Whether the elements follow one another in C order.
    pub fn is_contiguous(&self) -> bool {
        self.has_c_order_of(&self.shape) || self.is_empty()
    }

    /// Whether it has this shape, and the strides of C order.
    #[inline]
    pub fn has_c_order_of(&self, shape: &[usize]) -> bool {
        if self.shape.len() != shape.len() {
            return false;
        }
        let (mut expected, strides) = (1, &self.strides[..shape.len()]);
        for axis in (0..shape.len()).rev() {
            let len = shape[axis];
            if self.shape[axis] != len || len != 1 && strides[axis] != expected {
                return false;
            }
            expected *= len as isize;
        }
        true
    }

    /// Whether it has elements, and they lie as in a [`contiguous`](Self::contiguous) layout of this shape.
    #[inline]
    pub fn is_all_of(&self, shape: &[usize]) -> bool {
        self.offset == 0 && self.has_c_order_of(shape) && !self.is_empty()
    }

    /// The number of different elements, which broadcasting does not add to.
    pub fn distinct_len(&self) -> usize {
        self.axes().map(|(len, stride)| if stride == 0 { len.min(1) } else { len }).product()
    }

    /// Whether several indices lead to one element.
    pub fn is_broadcast(&self) -> bool {
        self.distinct_len() != self.len()
    }

    /// The smallest range of positions that holds every element.
    pub fn extent(&self) -> Range<isize> {
        if self.is_empty() {
            return 0..0;
        }
        let spans = self.axes().map(|(len, stride)| (len as isize - 1) * stride);
        spans.fold(self.offset..self.offset + 1, |extent, span| {
            extent.start + span.min(0)..extent.end + span.max(0)
        })
    }

    /// Whether it visits each of the first `len` positions once, in any order.
    pub fn covers(&self, len: usize) -> bool {
        self.distinct_len() == len && self.extent() == (0..len as isize)
    }

    /// The stride along `axis` of a shape of `rank` axes that this layout is broadcast to.
    #[inline(always)]
    pub fn stride_in(&self, rank: usize, axis: usize) -> isize {
        match (axis + self.shape.len()).checked_sub(rank) {
            Some(own) if self.shape[own] != 1 => self.strides[own],
            _ => 0,
        }
    }

    /// Stretches to `shape`, which this layout must broadcast to.
    pub fn broadcast(&self, shape: &[usize]) -> Layout {
        let strides = Few::from_fn(shape.len(), |axis| self.stride_in(shape.len(), axis));
        Layout { shape: Dims::from_slice(shape), strides, offset: self.offset }
    }

    /// The given axes in the given order. An axis that is left out is fixed at index 0.
    pub fn select_axes(&self, axes: impl Iterator<Item = usize>) -> Layout {
        let mut chosen =
            Layout { shape: Dims::new(), strides: Strides::new(), offset: self.offset };
        for axis in axes {
            chosen.shape.push(self.shape[axis]);
            chosen.strides.push(self.strides[axis]);
        }
        chosen
    }

    /// With a new axis before `axis`, along which the same elements repeat `len` times.
    pub fn with_axis(&self, axis: usize, len: usize) -> Layout {
        let mut layout = self.clone();
        layout.shape.insert(axis, len);
        layout.strides.insert(axis, 0);
        layout
    }

    /// Only the indices in `range`, which must be in bounds, along `axis`.
    pub fn narrow(&self, axis: usize, range: Range<usize>) -> Layout {
        let mut layout = self.clone();
        layout.shape[axis] = range.len();
        if !range.is_empty() {
            layout.offset += range.start as isize * layout.strides[axis];
        }
        layout
    }

    /// The same bytes, with elements of `to` bytes in place of `from`, if strides can say so.
    /// The last axis must hold a whole number of them.
    pub fn resize_elements(&self, from: usize, to: usize) -> Option<Layout> {
        if from == to {
            return Some(self.clone());
        }
        let (&len, outer) = self.shape.split_last()?;
        let mut layout = Layout::contiguous(&[outer, &[len * from / to]].concat());
        if self.is_empty() {
            return Some(layout);
        }
        let scale = |distance: isize| {
            let bytes = distance * from as isize;
            (bytes % to as isize == 0).then_some(bytes / to as isize)
        };
        layout.offset = scale(self.offset)?;
        for (axis, slot) in layout.strides[..outer.len()].iter_mut().enumerate() {
            *slot = scale(self.stride_in(self.shape.len(), axis))?;
        }
        (len == 1 || self.strides[outer.len()] == 1).then_some(layout)
    }

    /// The same elements in C order under another shape of the same size, if strides can say so.
    pub fn reshape(&self, shape: &[usize]) -> Option<Layout> {
        let mut view = Layout { offset: self.offset, ..Layout::contiguous(shape) };
        if self.is_empty() {
            return Some(view);
        }
        // From the inside out, each new axis takes its length from a run: old axes that follow
        // one another evenly, and so can be cut anywhere.
        let mut old = self.axes().rev().filter(|&(len, _)| len != 1);
        let (mut run, mut stride) = (1, 1);
        for (slot, &len) in view.strides.iter_mut().zip(shape).rev() {
            while run % len != 0 {
                let (next_len, next_stride) = old.next()?;
                if run == 1 {
                    stride = next_stride;
                } else if next_stride != stride * run as isize {
                    return None;
                }
                run *= next_len;
            }
            *slot = stride;
            stride *= len as isize;
            run /= len;
        }
        Some(view)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::s;

    use super::*;

    #[test]
    fn reshape_is_a_view_whenever_strides_allow() {
        let columns = Layout::contiguous(&[4, 6, 10]).slice(s![.., .., ..4].as_ref()).unwrap();
        assert_eq!(columns.reshape(&[24, 2, 2]).unwrap().strides[..], [10, 2, 1]);
        assert_eq!(columns.reshape(&[3, 8, 4]).unwrap().strides[..], [80, 10, 1]);
        assert_eq!(columns.reshape(&[4, 24]), None);
    }
}
