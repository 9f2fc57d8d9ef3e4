//! The views that users ask for, each with the checks of its arguments.

use std::panic::Location;

use ndarray::{Slice, SliceInfoElem};

use super::{Layout, Strides};
use crate::error::{Error, Result, invalid_here, shape_mismatch};
use crate::shape::{Dims, broadcasts_to, check_axes, check_axis, check_new_axis, checked_size};

/// Stands in `s![..]` for as many whole axes as the other entries leave, as NumPy's `...` does.
#[allow(non_upper_case_globals, reason = "it is written beside `NewAxis`")]
pub const Ellipsis: Slice = Slice { start: isize::MIN, end: None, step: isize::MIN };

fn is_ellipsis(part: &SliceInfoElem) -> bool {
    matches!(*part, SliceInfoElem::Slice { start, end, step } if Slice { start, end, step } == Ellipsis)
}

impl Layout {
    /// The elements that `s![..]` picks, with ndarray's meaning.
    #[track_caller]
    pub fn slice(&self, slice: &[SliceInfoElem]) -> Result<Layout> {
        let location = Location::caller();
        self.try_slice(slice).map_err(|reason| {
            let parts: Vec<String> = slice
                .iter()
                .map(|part| if is_ellipsis(part) { "Ellipsis".into() } else { part.to_string() })
                .collect();
            let slice = format!("s![{}]", parts.join(", "));
            Error::InvalidSlice { slice, shape: self.shape.to_vec(), reason, location }
        })
    }

    #[inline(always)]
    fn try_slice(&self, slice: &[SliceInfoElem]) -> Result<Layout, String> {
        let (shape, strides) = (&self.shape[..], &self.strides[..]);
        let (mut ellipses, mut named, rank) = (0, 0, shape.len());
        for part in slice.iter().filter(|part| !part.is_new_axis()) {
            *if is_ellipsis(part) { &mut ellipses } else { &mut named } += 1;
        }
        if ellipses > 1 {
            return Err("it has more than one ellipsis".into());
        } else if named > rank {
            return Err(format!("it has entries for {named} axes, and the array has {rank}"));
        }
        let mut view = Layout { shape: Dims::new(), strides: Strides::new(), offset: self.offset };
        let mut axis = 0;
        for part in slice {
            // Indices below `limit` are in bounds, and negative ones count from the end.
            let resolve = |index: isize, limit: usize| {
                let len = shape[axis];
                let from_start = if index < 0 { index + len as isize } else { index };
                (from_start >= 0 && (from_start as usize) < limit).then_some(from_start).ok_or_else(
                    || format!("{index} is out of bounds for axis {axis} of length {len}"),
                )
            };
            match *part {
                _ if is_ellipsis(part) => {
                    let whole = axis..axis + rank - named;
                    view.shape.extend_from_slice(&shape[whole.clone()]);
                    view.strides.extend_from_slice(&strides[whole.clone()]);
                    axis = whole.end;
                    continue;
                }
                SliceInfoElem::NewAxis => {
                    view.shape.push(1);
                    view.strides.push(0);
                    continue;
                }
                SliceInfoElem::Index(index) => {
                    view.offset += resolve(index, shape[axis])? * strides[axis];
                }
                SliceInfoElem::Slice { step: 0, .. } => {
                    return Err(format!("the step on axis {axis} is 0"));
                }
                SliceInfoElem::Slice { start, end, step } => {
                    let (len, stride) = (shape[axis], strides[axis]);
                    let start = resolve(start, len + 1)?;
                    let end = resolve(end.unwrap_or(len as isize), len + 1)?.max(start);
                    let span = (end - start) as usize;
                    let count = if step == 1 { span } else { span.div_ceil(step.unsigned_abs()) };
                    if count > 0 {
                        view.offset += if step > 0 { start } else { end - 1 } * stride;
                    }
                    view.shape.push(count);
                    view.strides.push(if count > 1 { stride * step } else { stride });
                }
            }
            axis += 1;
        }
        view.shape.extend_from_slice(&shape[axis..]);
        view.strides.extend_from_slice(&strides[axis..]);
        Ok(view)
    }

    /// No memory bounds the offset of an empty view, which could grow until it overflows.
    #[inline(always)]
    pub fn anchored(mut self) -> Layout {
        if self.is_empty() {
            self.offset = 0;
        }
        self
    }

    pub fn transposed(&self) -> Layout {
        self.select_axes((0..self.shape.len()).rev())
    }

    pub fn squeezed(&self) -> Layout {
        self.select_axes((0..self.shape.len()).filter(|&axis| self.shape[axis] != 1))
    }

    /// A shape that has as many elements. The length of axis `open` is given as 1, and is found here.
    #[track_caller]
    pub fn check_reshape(&self, (mut shape, open): (Dims, Option<usize>)) -> Result<Dims> {
        let (from, own, len) = (&self.shape, self.len(), checked_size(&shape, 1)?);
        let reason = match open {
            None if len == own => return Ok(shape),
            None => format!("shape {from:?} has {own} elements, and {shape:?} has {len}"),
            Some(axis) if own.checked_rem(len) == Some(0) => {
                shape[axis] = own / len;
                return Ok(shape);
            }
            Some(_) => format!(
                "shape {from:?} has {own} elements, and no one length times {len} makes that"
            ),
        };
        Err(invalid_here("reshape", reason))
    }

    #[track_caller]
    pub fn permuted_axes(&self, axes: &[usize]) -> Result<Layout> {
        let axes = check_axes("permuted_axes", axes, &self.shape)?;
        if axes.len() != self.shape.len() {
            let reason = format!("{axes:?} does not name each axis of shape {:?}", self.shape);
            return Err(invalid_here("permuted_axes", reason));
        }
        Ok(self.select_axes(axes.iter().copied()))
    }

    #[track_caller]
    pub fn swapped_axes(&self, a: usize, b: usize) -> Result<Layout> {
        let a = check_axis("swapped_axes", a, &self.shape)?;
        let b = check_axis("swapped_axes", b, &self.shape)?;
        let mut layout = self.clone();
        layout.shape.swap(a, b);
        layout.strides.swap(a, b);
        Ok(layout)
    }

    #[track_caller]
    pub fn insert_axis(&self, axis: usize) -> Result<Layout> {
        Ok(self.with_axis(check_new_axis("insert_axis", axis, &self.shape)?, 1))
    }

    #[track_caller]
    pub fn remove_axis(&self, axis: usize) -> Result<Layout> {
        let axis = check_axis("remove_axis", axis, &self.shape)?;
        if self.shape[axis] != 1 {
            let reason = format!("axis {axis} of shape {:?} is not of length 1", self.shape);
            return Err(invalid_here("remove_axis", reason));
        }
        Ok(self.select_axes((0..self.shape.len()).filter(|&other| other != axis)))
    }

    #[track_caller]
    pub fn flip(&self, axes: &[usize]) -> Result<Layout> {
        let mut layout = self.clone();
        for axis in check_axes("flip", axes, &self.shape)? {
            layout.offset += layout.shape[axis].saturating_sub(1) as isize * layout.strides[axis];
            layout.strides[axis] *= -1;
        }
        Ok(layout)
    }

    #[track_caller]
    pub fn broadcast_to(&self, shape: &[usize]) -> Result<Layout> {
        if !broadcasts_to(&self.shape, shape) {
            return Err(shape_mismatch("broadcast_to", &self.shape, shape));
        }
        checked_size(shape, 1)?;
        Ok(self.broadcast(shape))
    }

    /// Diagonal `k` of the last two axes.
    #[track_caller]
    pub fn diagonal(&self, k: isize) -> Result<Layout> {
        let Some(row) = self.shape.len().checked_sub(2) else {
            let reason = format!("shape {:?} has fewer than 2 axes", self.shape);
            return Err(invalid_here("diagonal", reason));
        };
        let shifted = row + usize::from(k > 0);
        let len = self.shape[shifted];
        let square = self.narrow(shifted, k.unsigned_abs().min(len)..len);
        let mut layout = square.select_axes(0..=row);
        layout.shape[row] = square.shape[row].min(square.shape[row + 1]);
        layout.strides[row] += square.strides[row + 1];
        Ok(layout)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::s;

    use super::*;

    #[test]
    fn a_negative_step_starts_from_the_end_of_the_range() {
        let view = Layout::contiguous(&[6]).slice(s![1..5;-2].as_ref()).unwrap();
        assert_eq!((view.offset, view.strides[0], view.len()), (4, -2, 2));
        assert_eq!(view.extent(), 2..5);
    }
}
