//! A view of a view.

use super::{Layout, Strides};
use crate::shape::Dims;

impl Layout {
    /// Where the elements of `view` lie, if strides can say so. The positions of `view`, which is not
    /// empty, count the indices of `shape` in C order, and this layout broadcasts to that shape.
    pub fn through(&self, shape: &[usize], view: &Layout) -> Option<Layout> {
        // The axes from the inside out, with those that follow one another evenly as one.
        let (mut lens, mut strides) = (Dims::new(), Strides::new());
        for axis in (0..shape.len()).rev().filter(|&axis| shape[axis] != 1) {
            let stride = self.stride_in(shape.len(), axis);
            match (lens.last_mut(), strides.last()) {
                (Some(len), Some(inner)) if inner.checked_mul(*len as isize) == Some(stride) => {
                    *len *= shape[axis]
                }
                _ => {
                    lens.push(shape[axis]);
                    strides.push(stride);
                }
            }
        }
        // Along each of those, the coordinate must move evenly and stay within the axis.
        let mut both = Layout { offset: self.offset, ..view.clone() };
        both.strides.fill(0);
        let mut inner = 1;
        for (len, stride) in lens.into_iter().zip(strides) {
            let coordinate = |position: isize| position / inner % len as isize;
            let first = coordinate(view.offset);
            let (mut least, mut most) = (first, first);
            for (axis, (count, step)) in view.axes().enumerate().filter(|axis| axis.1.0 > 1) {
                let step = coordinate(view.offset + step) - first;
                let span = step.checked_mul(count as isize - 1)?;
                (least, most) = (least.checked_add(span.min(0))?, most.checked_add(span.max(0))?);
                both.strides[axis] += step * stride;
            }
            if least < 0 || most >= len as isize {
                return None;
            }
            both.offset += first * stride;
            inner *= len as isize;
        }
        Some(both)
    }

    /// With length 1 on the axes along which it does not move.
    pub fn unbroadcast(mut self) -> Layout {
        for (len, &stride) in self.shape.iter_mut().zip(&self.strides) {
            *len = if stride == 0 { (*len).min(1) } else { *len };
        }
        self
    }

    /// Whether the two move alike through any shape that both broadcast to.
    #[inline]
    pub fn has_strides_of(&self, other: &Layout) -> bool {
        let rank = self.shape.len().max(other.shape.len());
        (0..rank).all(|axis| self.stride_in(rank, axis) == other.stride_in(rank, axis))
    }
}

#[cfg(test)]
mod tests {
    use ndarray::s;

    use super::*;

    #[test]
    fn a_view_of_a_view_is_the_two_in_turn() {
        let inner = Layout::contiguous(&[9, 8]).slice(s![1..7, ..;-2].as_ref()).unwrap();
        let views: [fn(&Layout) -> Layout; 4] = [
            Layout::transposed,
            |layout| layout.diagonal(-1).unwrap(),
            |layout| layout.slice(s![..;-2, 1..].as_ref()).unwrap(),
            |layout| layout.reshape(&[2, 3, 2, 2]).unwrap(),
        ];
        for view in views {
            let outer = view(&Layout::contiguous(&inner.shape));
            assert_eq!(inner.through(&inner.shape, &outer), Some(view(&inner)));
        }
        assert_eq!(inner.through(&inner.shape, &Layout::contiguous(&[24])), None);
    }
}
