//! Kernels as text.

mod arguments;
pub mod atomics;
mod bits;
pub mod differential;
mod generator;
mod language;
mod mistakes;
mod scans;
mod structs;
mod vector_generator;
mod vectors;
mod walks;

use clarray::DeviceKind;
use clarray::kernel::ElementwiseKernel;
use clarray::prelude::*;
use clarray_conformance::subject::device;

fn array<T: Element>(data: &[T]) -> Array<T> {
    Array::from_slice(&device(), data).unwrap()
}

fn kernel(parameters: &str, body: &str) -> ElementwiseKernel {
    ElementwiseKernel::parse(parameters, body).unwrap()
}

/// What only reads text does not depend on the device, and so is done in this run alone.
fn is_host() -> bool {
    device().info().kind == DeviceKind::Host
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(result: clarray::Result<T>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{words:?} are not in: {message}");
}
