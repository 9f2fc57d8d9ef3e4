//! What `cargo xtask test --quick` builds and runs.
//!
//! The CPU backend takes nearly the whole suite, which covers the front ends, the lowering and the
//! engine. PoCL takes the checks that reach the most of each OpenCL schedule for the fewest builds.

use anyhow::Result;

use super::runs::{BRIEF, MINIATURE, OPENCL, POCL, Run, Tests};
use crate::cargo::{self, SUITE};

/// The arguments that make cargo build only the programs of [`Tests::Quick`].
pub fn targets() -> Result<Vec<String>> {
    // The whole workspace stays selected, so that each crate has the features that it has under
    // `cargo test`, and is not built again. The derive macro is left out, because cargo builds
    // `clarray` a second time for its tests.
    let fixed = ["--exclude=clarray-derive", "--lib"].map(String::from);
    let tests = cargo::internal_tests()?.into_iter().chain([SUITE.into()]);
    Ok(fixed.into_iter().chain(tests.map(|name| format!("--test={name}"))).collect())
}

/// The run on the CPU backend.
pub const CPU: Run = Run {
    name: "CPU backend",
    tests: Tests::Quick,
    variables: &[BRIEF],
    skips: &["exit::"],
    shards: 2,
    ..OPENCL
};

const ON_POCL: Run = Run { driver: Some(&POCL), tests: Tests::Suite, shards: 2, ..OPENCL };

/// The runs on drivers.
pub const KNOWN: &[Run] = &[
    Run {
        name: "PoCL, miniature",
        variables: &[MINIATURE, BRIEF],
        filters: &[
            "api::indexing::take_and_put",
            "api::writing::writes_read_old_values",
            "closures::reducing::a_struct",
            "fourier::lengths::each_schedule::in_f32",
            "fusion::pairs",
            "fusion::reductions::a_reduction_that_is_assigned",
            "histograms::counts_and_weighted_sums",
            "histograms::scatter_add_adds_every_value",
            "histograms::sums_of_floats",
            "linalg::factors::cholesky_factors_and_solves::in_f32",
            "linalg::products::each_schedule_has_the_models_bits::in_f32",
            "random::a_value_depends",
            "reductions::a_long_float_sum",
            "reductions::a_middle_axis",
            "reductions::every_schedule_finds",
            "reductions::every_schedule_sums",
            "reductions::random",
            "same_bits::reductions",
            "scans::compaction::a_row",
            "scans::generated",
            "schedules::",
            "sorting::orders::floats",
            "sorting::orders::rows",
        ],
        ..ON_POCL
    },
    Run {
        name: "PoCL",
        variables: &[BRIEF],
        filters: &[
            "api::indexing::take_and_put",
            "api::writing::writes_read_old_values",
            "closures::atomics::atomics_lose_no_update",
            "closures::bad_input::a_write_out_of_bounds",
            "closures::bad_input::the_iteration_limit",
            "closures::generated",
            "elementwise::every_operation_on_bool",
            "elementwise::every_operation_on_floats",
            "histograms::counts_and_weighted_sums",
            "histograms::sums_of_floats",
            "images::filters::each_schedule",
            "late_failures::",
            "launches::",
            "loops::transformed::every_accepted_schedule",
            "loops::transformed::tiles",
            "random::a_value_depends",
            "reductions::a_middle_axis",
            "reductions::every_schedule_finds",
            "reductions::every_schedule_sums",
            "scans::compaction::a_row",
            "scans::generated",
            "schedules::",
            "sorting::orders::floats",
            "sorting::orders::rows",
        ],
        ..ON_POCL
    },
];
