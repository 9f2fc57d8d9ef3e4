//! Running test processes side by side.

use std::num::NonZero;
use std::process::Command;
use std::sync::Mutex;
use std::thread;
use std::time::Instant;

use super::outcome::{Outcome, TIME};
use super::plan::Planned;
use super::runs::Tests;
use crate::cargo::{self, Program};

/// The lines shown at each end of a failure's output. Oclgrind repeats itself for each work-item.
const SHOWN_LINES: usize = 500;

/// One process.
struct Job<'a> {
    /// The position of its run in the plan.
    row: usize,
    planned: &'a Planned,
    /// `None` stands for the doc tests, which only cargo can run.
    program: Option<&'a Program>,
    /// Which share of the conformance suite it runs, out of how many.
    shard: (usize, usize),
}

impl Job<'_> {
    fn run(&self, features: &[&str]) -> Outcome {
        let (index, count) = self.shard;
        let mut command;
        if let Some(program) = self.program {
            command = Command::new(&program.path);
            command.current_dir(&program.package).env("CARGO_MANIFEST_DIR", &program.package);
            if program.is_suite() {
                command.args([
                    "--report-time",
                    "--must-match",
                    &format!("--shard={index}/{count}"),
                ]);
                command.args(self.planned.run.filters);
                command.args(self.planned.run.skips.iter().flat_map(|tests| ["--skip", tests]));
            }
        } else {
            command = cargo::command("test");
            command.args(["--workspace", "--doc", "--no-fail-fast"]).args(features);
        }
        self.planned.configure(&mut command);
        let tests = self.program.map_or("doc tests", |program| &program.name);
        let share = if count > 1 { format!(" ({} of {count})", index + 1) } else { String::new() };
        let label = format!("{tests}{share} on {}", self.planned.name);

        println!("started {label}");
        let start = Instant::now();
        let output = match command.output() {
            Ok(output) => output,
            Err(error) => {
                println!("FAILED  {label}: {error}");
                return Outcome { failed: 1, ..Outcome::default() };
            }
        };
        let [stdout, stderr] = [&output.stdout, &output.stderr].map(|b| String::from_utf8_lossy(b));
        let reports_faults = self.planned.run.reports_faults;
        let mut outcome = Outcome::judge(output.status.success(), &stdout, &stderr, reports_faults);
        outcome.time = start.elapsed();
        if outcome.checks.is_empty() {
            outcome.checks.push((outcome.time.as_secs_f64(), format!("all of {tests}")));
        }
        if outcome.failed == 0 {
            println!("passed  {label} in {:.1} s", outcome.time.as_secs_f64());
        } else {
            let cause = match output.status.success() {
                true => "the driver reported a fault".into(),
                false => output.status.to_string(),
            };
            let (stdout, stderr) = (excerpt(&stdout), excerpt(&stderr));
            println!("FAILED  {label} ({cause})\n{command:?}\n{stdout}\n{stderr}");
        }
        outcome
    }
}

/// Both ends of `text`, less the tests that passed. A shrunken case and the summary come last.
fn excerpt(text: &str) -> String {
    let is_shown = |line: &&str| !line.ends_with(" ... ok") && !line.starts_with(TIME);
    let lines: Vec<_> = text.lines().filter(is_shown).collect();
    match lines.len().saturating_sub(2 * SHOWN_LINES) {
        0 => lines.join("\n"),
        cut => {
            let (start, end) = (&lines[..SHOWN_LINES], &lines[SHOWN_LINES + cut..]);
            format!("{}\n({cut} lines left out)\n{}", start.join("\n"), end.join("\n"))
        }
    }
}

/// Does the runs that are not absent, one process to a core, and gives an outcome for each run.
pub fn run_all(plan: &[Planned], programs: &[Program], features: &[&str]) -> Vec<Outcome> {
    let mut jobs = Vec::new();
    for (row, planned) in plan.iter().enumerate().filter(|(_, run)| run.absence.is_none()) {
        let tests = planned.run.tests;
        let chosen = programs.iter().filter(|program| tests.include(program)).map(Some);
        for program in chosen.chain((tests == Tests::All).then_some(None)) {
            let count = if program.is_some_and(Program::is_suite) { planned.run.shards } else { 1 };
            jobs.extend((0..count).map(|index| Job {
                row,
                planned,
                program,
                shard: (index, count),
            }));
        }
    }
    // The long ones go first, so that no core is left to finish one alone.
    jobs.sort_by_key(|job| {
        !job.program.is_none_or(Program::is_suite) && job.planned.run.tests != Tests::Faults
    });

    let queue = Mutex::new(jobs.iter());
    let next = || queue.lock().unwrap().next();
    let outcomes = Mutex::new(plan.iter().map(|_| Outcome::default()).collect::<Vec<_>>());
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get) {
            scope.spawn(|| {
                while let Some(job) = next() {
                    let outcome = job.run(features);
                    outcomes.lock().unwrap()[job.row].add(&outcome);
                }
            });
        }
    });
    outcomes.into_inner().unwrap()
}
