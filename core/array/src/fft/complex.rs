//! The complex transform of any length, as passes of lengths that a kernel takes.

use clarray_core::engine::rearrange::pending;
use clarray_core::error::Result;

use super::split::Split;
use super::{chirp, short};
use crate::tensor::Tensor;

/// The first `count` elements of the unscaled transform of length `n`. The lines have at most that many elements.
pub fn forward(x: &Tensor, back: usize, n: usize, count: usize) -> Result<Tensor> {
    if n == 1 {
        // It is pending, so that no pass of the caller's is taken for this transform's own.
        return pending(&x.cast(x.complex_type()).0, x.shape()).map(Tensor);
    }
    if x.radices(n).is_some() {
        return short::forward(x, back, n, count);
    }
    let Some(split) = Split::of(n, x) else { return chirp::forward(x, back, n, [n, count]) };
    let columns = split.columns(x, back, forward, split.first)?;
    Ok(rows(&columns, back)?.merged(back)?.first(back, count))
}

/// The second step of a [`Split`]. It is transposed, which puts the spectrum in its order.
pub fn rows(columns: &Tensor, back: usize) -> Result<Tensor> {
    forward(&columns.swapped(back), back + 1, columns.len(back), columns.len(back))?.settled()
}
