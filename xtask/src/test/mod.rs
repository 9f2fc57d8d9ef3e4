//! `cargo xtask test`: builds the tests once, runs them on each driver, and sums up.

mod drivers;
mod jobs;
mod mpi;
mod outcome;
mod plan;
mod quick;
mod runs;

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::cargo::{self, CONFORMANCE, Kind};
use outcome::Outcome;
use plan::{Planned, Planner};

/// How many of the slowest checks are printed.
const SLOWEST: usize = 20;

pub fn run(install: bool, quick: bool) -> Result<ExitCode> {
    if install && mpi::absence().is_some() {
        drivers::install(mpi::PACKAGES)?;
    }
    // One build for all runs, since a second set of features would build many crates again.
    let without_mpi = if quick { Some("--quick leaves it out".into()) } else { mpi::absence() };
    let features: &[&str] =
        if without_mpi.is_none() { &["--features", "clarray/mpi"] } else { &[] };
    let targets = if quick { quick::targets()? } else { Vec::new() };
    let targets = Vec::from_iter(targets.iter().map(String::as_str));
    let programs = cargo::build("test", &[&["--no-run"], features, &targets].concat())?;
    let tool = programs.iter().find(|tool| tool.kind == Kind::Binary && tool.name == CONFORMANCE);
    let tool = &tool.context("cargo did not build the conformance tool")?.path;
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let planner =
        Planner { tool, scratch: scratch.path(), all_drivers: install, without_mpi, quick };

    // A driver is missing if it gives no device: a removed package leaves its `.icd` file behind.
    let mut plan = planner.plan()?;
    let mut packages: Vec<_> = plan.iter().filter_map(missing_package).collect();
    packages.dedup();
    if install && !packages.is_empty() {
        drivers::install(&packages)?;
        plan = planner.plan()?;
    }

    let mut outcomes = jobs::run_all(&plan, &programs, features);
    for (planned, outcome) in plan.iter().zip(&mut outcomes) {
        let is_due = planned.absence.is_none() || (install && planned.run.is_required());
        if is_due && outcome.passed == 0 {
            outcome.failed = outcome.failed.max(1);
        }
    }
    report_times(&plan, &outcomes, &tool.with_file_name("test-times.txt"))?;
    summarise(&plan, &outcomes);
    let is_clean = outcomes.iter().all(|outcome| outcome.failed == 0);
    Ok(if is_clean { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn missing_package(planned: &Planned) -> Option<&'static str> {
    planned.absence.as_ref().and(planned.run.driver).map(|driver| driver.package)
}

/// Writes the time of each check to `file`, the slowest first, and prints the start of that.
fn report_times(plan: &[Planned], outcomes: &[Outcome], file: &Path) -> Result<()> {
    let runs = plan.iter().zip(outcomes);
    let mut checks: Vec<_> = runs
        .flat_map(|(run, outcome)| outcome.checks.iter().map(move |check| (check, run)))
        .collect();
    checks.sort_by(|(a, _), (b, _)| b.0.total_cmp(&a.0));
    let line = |((seconds, name), run): (&(f64, String), &Planned)| {
        format!("{seconds:7.2} s  {name} on {}\n", run.name)
    };
    let lines = Vec::from_iter(checks.into_iter().map(line));
    fs::write(file, lines.concat()).with_context(|| format!("cannot write {}", file.display()))?;
    print!("\nThe slowest in {}:\n{}", file.display(), lines[..SLOWEST.min(lines.len())].concat());
    Ok(())
}

fn summarise(plan: &[Planned], outcomes: &[Outcome]) {
    let width = plan.iter().map(|planned| planned.name.len()).max().unwrap_or(0);
    let mut total = Outcome::default();
    println!("\n{:width$}  result  passed  failed      time", "run");
    for (Planned { name, absence, .. }, outcome) in plan.iter().zip(outcomes) {
        let Outcome { passed, failed, time, .. } = outcome;
        let result = match (failed, absence) {
            (0, None) => "ok",
            (0, Some(_)) => "absent",
            _ => "FAILED",
        };
        let figures = || format!("{passed:6}  {failed:6}  {:6.1} s", time.as_secs_f64());
        println!("{name:width$}  {result:6}  {}", absence.clone().unwrap_or_else(figures));
        total.add(outcome);
    }
    println!();
    total.not_run.iter().for_each(|line| println!("{line}"));
    println!("{} passed, {} failed", total.passed, total.failed);
}
