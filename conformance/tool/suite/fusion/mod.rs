//! Whole programs: what is fused, and that fusing it changes no value.

mod feeder;
mod index_maps;
mod pairs;
mod pending;
mod programs;
mod reductions;
mod rows;
mod small;
mod updates;
mod views;

use clarray::Result;
use clarray::prelude::*;

/// Numbers between -1 and 1 whose sums round.
fn noise(device: &Device, shape: &[usize], seed: usize) -> Array<f32> {
    let value = |i: usize| ((i + 31 * seed).pow(2) % 1009) as f32 / 504.3 - 1.0;
    let data = Vec::from_iter((0..shape.iter().product::<usize>()).map(|i| value(i % 50_021)));
    Array::from_shape_slice(device, shape, &data).unwrap()
}

/// The bits of each element, with every NaN alike.
fn bits(values: impl ArrayLike<Elem = f32>) -> Vec<u32> {
    let values = values.into_expr().to_vec().unwrap();
    values.into_iter().map(|x| if x.is_nan() { u32::MAX } else { x.to_bits() }).collect()
}

/// What a program does with each result on its way: nothing, or store it so that nothing is fused.
type Keep = fn(Array<f32>) -> Result<Array<f32>>;

/// The launches of a program, and the bytes that it takes besides its result. It must give the same
/// bits as when nothing is fused.
fn fused(device: &Device, program: impl Fn(Keep) -> Result<Expr<f32>>) -> (u64, u64) {
    let launches = device.stats().launches;
    device.reset_peak();
    let result = program(Ok).unwrap().eval().unwrap();
    let after = device.stats();
    let apart = program(|array| array.eval()?.to_owned()).unwrap();
    assert_eq!(result.shape(), apart.shape().unwrap());
    assert!(bits(&result) == bits(apart), "fusing changes a result of shape {:?}", result.shape());
    (after.launches - launches, after.peak_bytes_in_use - after.bytes_in_use)
}
