//! The conformance suite. It runs on the device that `CLARRAY_DEVICE` names.

pub mod accuracy;
mod api;
mod arithmetic;
mod closures;
mod devices;
mod distributions;
mod elementwise;
mod exit;
mod fourier;
mod fusion;
mod generators;
mod histograms;
mod huge;
mod images;
mod late_failures;
mod launches;
mod limits;
mod linalg;
mod loops;
mod memory;
mod products;
mod random;
mod reductions;
mod same_bits;
mod scans;
mod schedules;
mod sorting;
mod sparse;
mod special;
mod text;
mod threads;
mod watched;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

/// An endless series of a generator's values, which is the same whatever the seed.
fn samples<S: Strategy>(strategy: S) -> impl Iterator<Item = S::Value> {
    let mut runner = TestRunner::deterministic();
    std::iter::repeat_with(move || strategy.new_tree(&mut runner).unwrap().current())
}

/// Checks that a call is an error whose text has these words.
#[track_caller]
fn assert_names<T>(result: clarray::Result<T>, words: &[&str]) {
    let error = result.err().expect("it is an error").to_string();
    assert!(words.iter().all(|part| error.contains(part)), "{error}");
}
