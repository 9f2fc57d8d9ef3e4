//! Shapes and sets of axes, and the checks on both.

use crate::error::{Result, invalid_axis, invalid_here, too_large};
use crate::few::Few;

/// A length, or some other number, for each axis.
pub type Dims = Few<usize, 4>;

/// The axes that a reduction runs over.
pub struct Over {
    /// `None` stands for every axis.
    pub axes: Option<Dims>,
    pub keep: bool,
}

impl Over {
    pub const ALL: Over = Over { axes: None, keep: false };

    /// The axes of `shape` that it means.
    #[track_caller]
    pub fn checked(&self, operation: &'static str, shape: &[usize]) -> Result<Dims> {
        match &self.axes {
            Some(axes) => check_axes(operation, axes, shape),
            None => Ok(Few::from_fn(shape.len(), |axis| axis)),
        }
    }
}

/// The elements of a shape whose size has been checked. A few axes need no loop, which a small step notices.
#[inline(always)]
pub fn product(shape: &[usize]) -> usize {
    match *shape {
        [] => 1,
        [len] => len,
        [rows, columns] => rows * columns,
        _ => shape.iter().product(),
    }
}

/// The axis of `shape` that a user means. A negative one has wrapped, and counts from the end.
#[track_caller]
pub fn check_axis(operation: &'static str, axis: usize, shape: &[usize]) -> Result<usize> {
    among(operation, axis, shape, shape.len())
}

/// The same for where a new axis goes, which may be after the last.
#[track_caller]
pub fn check_new_axis(operation: &'static str, axis: usize, shape: &[usize]) -> Result<usize> {
    among(operation, axis, shape, shape.len() + 1)
}

#[track_caller]
fn among(operation: &'static str, axis: usize, shape: &[usize], count: usize) -> Result<usize> {
    let from_start = axis.min(axis.wrapping_add(count));
    if from_start < count { Ok(from_start) } else { Err(invalid_axis(operation, axis, shape)) }
}

/// The same for several axes, of which none may be named twice.
#[track_caller]
pub fn check_axes(operation: &'static str, axes: &[usize], shape: &[usize]) -> Result<Dims> {
    let mut found = Dims::new();
    for &given in axes {
        let axis = check_axis(operation, given, shape)?;
        if found.contains(&axis) {
            let axes = Vec::from_iter(axes.iter().map(|&axis| axis as isize));
            return Err(invalid_here(
                operation,
                format!("axis {axis} appears twice in {axes:?}, of shape {shape:?}"),
            ));
        }
        found.push(axis);
    }
    Ok(found)
}

/// The size of `shape` in units of which an element takes `unit`.
///
/// The axes that are not empty must fit in an `isize` even if another is empty, so that no
/// stride can overflow.
#[inline]
pub fn checked_size(shape: &[usize], unit: usize) -> Result<usize> {
    let full = shape.iter().try_fold(unit, |size, &len| size.checked_mul(len.max(1)));
    match full {
        Some(size) if size <= isize::MAX as usize => Ok(product(shape) * unit),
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
#[inline]
pub fn broadcasts_to(from: &[usize], to: &[usize]) -> bool {
    from.len() <= to.len()
        && from.iter().rev().zip(to.iter().rev()).all(|(&f, &t)| f == t || f == 1)
}
