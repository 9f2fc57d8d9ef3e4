//! Shapes and sets of axes, and the checks on both.

use smallvec::SmallVec;

use crate::error::{Result, invalid, invalid_axis, too_large};

/// A length, or some other number, for each axis.
pub type Dims = SmallVec<[usize; 4]>;

/// The axes that a reduction runs over.
pub struct Over {
    /// `None` stands for every axis.
    pub axes: Option<Dims>,
    pub keep: bool,
}

impl Over {
    pub const ALL: Over = Over { axes: None, keep: false };
}

/// A copy of a shape, without the call to `memcpy` that would cost more than a few pushes.
#[inline]
pub fn dims(shape: &[usize]) -> Dims {
    let mut dims = Dims::new();
    shape.iter().for_each(|&len| dims.push(len));
    dims
}

/// Checks that `shape` has this axis.
pub fn check_axis(operation: &'static str, axis: usize, shape: &[usize]) -> Result<usize> {
    if axis < shape.len() { Ok(axis) } else { Err(invalid_axis(operation, axis, shape)) }
}

/// Checks that `shape` has these axes, and that none is named twice.
pub fn check_axes(operation: &'static str, axes: &[usize], shape: &[usize]) -> Result<()> {
    for (i, &axis) in axes.iter().enumerate() {
        check_axis(operation, axis, shape)?;
        if axes[..i].contains(&axis) {
            return Err(invalid(operation, format!("axis {axis} appears twice in {axes:?}")));
        }
    }
    Ok(())
}

/// The size of `shape` in units of which an element takes `unit`.
///
/// The axes that are not empty must fit in an `isize` even if another is empty, so that no
/// stride can overflow.
pub fn checked_size(shape: &[usize], unit: usize) -> Result<usize> {
    let full = shape.iter().try_fold(unit, |size, &len| size.checked_mul(len.max(1)));
    match full {
        Some(size) if size <= isize::MAX as usize => Ok(if shape.contains(&0) { 0 } else { size }),
        _ => Err(too_large(shape)),
    }
}

/// The shape that both broadcast to, by NumPy's rule.
pub fn broadcast(a: &[usize], b: &[usize]) -> Option<Dims> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = Dims::from_slice(long);
    for (len, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        if *len == 1 {
            *len = other;
        } else if other != 1 && other != *len {
            return None;
        }
    }
    Some(shape)
}

/// Whether `from` can be stretched to exactly `to`.
pub fn broadcasts_to(from: &[usize], to: &[usize]) -> bool {
    from.len() <= to.len()
        && from.iter().rev().zip(to.iter().rev()).all(|(&f, &t)| f == t || f == 1)
}
