//! What compiles, with which types, and what the compiler says about the rest.
//!
//! Types do not depend on the device, so these run on the CPU backend.
#![cfg(feature = "cpu")]

mod calls;
mod generic;
mod promotion;
mod rejected;
mod scalars;

use std::any::type_name;
use std::fmt::Debug;

use clarray::ArrayLike;
use clarray::prelude::*;

fn vector<T: Element>(data: &[T]) -> Array<T> {
    Array::from_slice(&clarray::device("cpu").unwrap(), data).unwrap()
}

/// Checks the element type and the values of a result. Nothing ties `A` to `T`, so the expected
/// type cannot help the compiler to infer the actual one.
#[track_caller]
fn assert_is<A: ArrayLike<Elem: Debug>, T: Debug>(result: A, want: &[T]) {
    assert_eq!(type_name::<A::Elem>(), type_name::<T>());
    let (array,) = eval_all((result,)).unwrap();
    assert_eq!(format!("{:?}", array.to_vec().unwrap()), format!("{want:?}"));
}
