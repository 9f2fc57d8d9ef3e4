//! The complex transform of a length that one kernel takes.

use clarray_core::device::DeviceKind;
use clarray_core::engine::transform;
use clarray_core::error::Result;
use clarray_core::fourier::{Radices, Stage, plane_len};
use clarray_core::ir::Line;
use clarray_core::layout::Layout;

use super::split::ACROSS;
use crate::tensor::Tensor;

/// The first `count` elements of the unscaled transform of length `n`. The lines have at most that many elements.
pub fn forward(x: &Tensor, back: usize, n: usize, count: usize) -> Result<Tensor> {
    let (complex, radices) = (x.cast(x.complex_type()), x.radices(n).expect("it is short"));
    let lies_across = x.shape()[x.axis(back) + 1..].iter().product::<usize>() >= 4;
    let is_whole = [x.len(back), count] == [n; 2];
    match n > ACROSS && is_whole && lies_across && x.device().info().kind != DeviceKind::Host {
        true => with_last_stage_apart(&complex, back, radices),
        false => complex.pass(back, (Line::Complex, radices), count),
    }
}

/// Two passes that have the bits of one.
fn with_last_stage_apart(x: &Tensor, back: usize, radices: Radices) -> Result<Tensor> {
    let Stage { radix, span, .. } = radices.stages(false).last().expect("it has some");
    let earlier = forward(&x.split(back, span), back + 1, span, span)?.swapped(back);
    let table = transform::twiddles(x.device(), x.0.dtype, (Line::Complex, radices))?;
    let [re, im] = [0, plane_len(radix * span) as isize].map(|offset| {
        Tensor(table.view(Layout {
            offset,
            ..Layout::contiguous(&[&[radix, span], &vec![1; back - 1][..]].concat())
        }))
    });
    let turned = earlier.turned(&Tensor::from_parts([&re, &im]));
    forward(&turned.unless(&earlier.is_at_either(back + 1, 0), &earlier), back + 1, radix, radix)?
        .merged(back)
}
