//! The array interface as a user meets it, checked against `ndarray` and plain loops.

mod axes;
mod bad_input;
mod creation;
mod files;
mod generate;
mod indexing;
mod large_graphs;
mod lost_writes;
mod pitfalls;
mod printing;
mod rearranging;
mod standard;
mod transfers;
mod views;
mod writing;

use std::fmt::Debug;

use clarray::prelude::*;
use clarray::{ArrayLike, Result};
use clarray_conformance::subject::device;
use ndarray::{ArrayD, ArrayRef, Dimension, IxDyn};

/// A 1-d array on the device under test.
pub(crate) fn vector<T: Element>(data: &[T]) -> Array<T> {
    Array::from_slice(&device(), data).unwrap()
}

/// An array on the device under test that counts from 0 in C order.
pub(crate) fn counting(shape: &[usize]) -> Array<i32> {
    let data: Vec<i32> = (0..shape.iter().product::<usize>() as i32).collect();
    vector(&data).reshape(shape).unwrap()
}

/// The elements of an array or an expression, in C order.
#[track_caller]
pub(crate) fn values<A: ArrayLike>(array: A) -> Vec<A::Elem> {
    eval_all((array,)).unwrap().0.to_vec().unwrap()
}

/// A host array with `element(index)` at each index.
fn tabulate<T>(shape: &[usize], mut element: impl FnMut(Vec<usize>) -> T) -> ArrayD<T> {
    ArrayD::from_shape_fn(shape, |index| element(index.slice().to_vec()))
}

#[track_caller]
fn assert_holds<T: Element + PartialEq + Debug>(array: &Array<T>, want: &ArrayRef<T, IxDyn>) {
    assert_eq!(array.to_ndarray().unwrap(), want.view());
}

#[track_caller]
pub(crate) fn assert_mentions(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is missing from: {text}");
    }
}

/// Checks that `result` is an error whose text has each of `phrases`.
#[track_caller]
pub(crate) fn assert_fails<T>(result: Result<T>, phrases: &[&str]) {
    let Err(error) = result else { panic!("no error, though one with {phrases:?} was due") };
    assert_mentions(&error.to_string(), phrases);
}
