//! What 0.2 adds to the interface.

mod arrays;
mod images;
mod linalg;
mod sparse;
mod transforms;

use clarray::prelude::*;

fn vector<T: Element>(data: &[T]) -> Array<T> {
    Array::from_slice(&clarray::device("cpu").unwrap(), data).unwrap()
}

#[track_caller]
fn near<T: Real + clarray::CastTo<f64>>(array: impl ArrayLike<Elem = T>, want: &[f64]) {
    let got = array.into_expr().cast::<f64>().to_vec().unwrap();
    let is_near =
        got.len() == want.len() && got.iter().zip(want).all(|(a, b)| (a - b).abs() < 1e-6);
    assert!(is_near, "{got:?} is not {want:?}");
}
