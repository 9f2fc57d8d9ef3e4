//! Runs the checks as `cargo test` would: in one process, on `CLARRAY_DEVICE`, with a fixed seed.

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use clarray_conformance::journal::{Entry, not_run};
use clarray_core::device::lock;
use libtest_mimic::{Arguments, Failed, Trial};

use crate::child;
use crate::registry::{self, Check};

const TIMEOUT: Duration = Duration::from_secs(1800);

/// Runs the checks in one process.
#[derive(Parser)]
struct Line {
    #[command(flatten)]
    arguments: Arguments,
    /// Further filters, of which a check must match one
    #[arg(value_name = "FILTER", conflicts_with = "exact")]
    more: Vec<String>,
    /// Fail if a filter, or a name to skip, matches no check
    #[arg(long)]
    must_match: bool,
    /// Of the checks that match, run every Nth, starting with number I (from 0)
    #[arg(long, value_name = "I/N", value_parser = shard, default_value = "0/1")]
    shard: (usize, usize),
    /// After the summary, print how long each check took
    #[arg(long)]
    report_time: bool,
}

fn shard(text: &str) -> Result<(usize, usize)> {
    let (index, count) = text.split_once('/').context("it has no `/`")?;
    let (index, count) = (index.parse()?, count.parse()?);
    ensure!(index < count, "I must be less than N");
    Ok((index, count))
}

pub fn run(arguments: Vec<OsString>) -> Result<ExitCode> {
    static TIMES: Mutex<Vec<(Duration, &str)>> = Mutex::new(Vec::new());

    let Line { mut arguments, more: mut filters, must_match, shard: (index, count), report_time } =
        Line::parse_from([OsString::from("test")].into_iter().chain(arguments));
    if !arguments.exact {
        filters.extend(arguments.filter.take());
    }
    if must_match {
        registry::ensure_match(filters.iter().chain(&arguments.skip))?;
    }
    let checks = registry::matching(&filters).into_iter().skip(index).step_by(count);
    let threads = || std::env::var("RUST_TEST_THREADS").ok()?.parse().ok();
    arguments.test_threads = arguments.test_threads.or_else(threads);
    // The list of drivers is read before any is loaded, since Khronos's loader truncates the
    // variable.
    let drivers = std::env::var("OCL_ICD_FILENAMES").map(|list| ("OCL_ICD_FILENAMES", list));
    let trial = |check: &'static Check| {
        let variables = Vec::from_iter(drivers.clone());
        Trial::test(check.name(), move || {
            let start = Instant::now();
            let outcome = if check.is_alone {
                alone(check, &variables)
            } else {
                check.run().map_err(Failed::from)
            };
            lock(&TIMES).push((start.elapsed(), check.name()));
            outcome
        })
    };
    let conclusion = libtest_mimic::run(&arguments, checks.map(trial).collect());
    for (time, name) in lock(&TIMES).iter().filter(|_| report_time) {
        println!("time: {:.3} s {name}", time.as_secs_f64());
    }
    Ok(conclusion.exit_code())
}

fn alone(check: &Check, variables: &[(&str, String)]) -> Result<(), Failed> {
    let finding = child::run(check, variables, TIMEOUT)?;
    // The child's output is passed on, since it may hold a simulator's reports.
    eprint!("{}", finding.output);
    for entry in finding.journal {
        if let Entry::NotRun(what) = entry {
            not_run(what);
        }
    }
    finding.fault.map_or(Ok(()), |fault| Err(fault.into()))
}
