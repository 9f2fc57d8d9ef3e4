//! Reading what a test process printed, and deciding whether it passed.

use std::collections::BTreeSet;
use std::time::Duration;

/// What came of one test process, or of several together.
#[derive(Default)]
pub struct Outcome {
    pub passed: usize,
    pub failed: usize,
    pub time: Duration,
    /// The seconds that each check took, with its name. Only the conformance suite reports them.
    pub checks: Vec<(f64, String)>,
    /// The lines with which tests said that they lacked their data.
    pub not_run: BTreeSet<String>,
}

const NOT_RUN: &str = "not run: ";
/// The start of a line that gives the time of one check.
pub const TIME: &str = "time: ";

impl Outcome {
    /// A crash or a driver's report counts as one failure if no test has failed.
    pub fn judge(succeeded: bool, stdout: &str, stderr: &str, reports_faults: bool) -> Outcome {
        let is_faulty = !succeeded || (reports_faults && stderr.lines().any(is_report));
        let not_run = stderr.lines().filter_map(|line| Some(line[line.find(NOT_RUN)?..].into()));
        Outcome {
            passed: count(stdout, "passed"),
            failed: count(stdout, "failed").max(is_faulty.into()),
            time: Duration::ZERO,
            checks: stdout.lines().filter_map(timed_check).collect(),
            not_run: not_run.collect(),
        }
    }

    pub fn add(&mut self, other: &Outcome) {
        self.passed += other.passed;
        self.failed += other.failed;
        self.time += other.time;
        self.checks.extend(other.checks.iter().cloned());
        self.not_run.extend(other.not_run.iter().cloned());
    }
}

/// Adds up one figure of lines such as `test result: ok. 3 passed; 0 failed; 0 ignored`.
fn count(stdout: &str, figure: &str) -> usize {
    let summaries = stdout.lines().filter_map(|line| line.strip_prefix("test result: "));
    let parts = summaries.flat_map(|summary| summary.split([';', '.']));
    parts.filter_map(|part| part.strip_suffix(figure)?.trim().parse::<usize>().ok()).sum()
}

/// Reads a line such as `time: 0.125 s scans::rules::a_name`.
fn timed_check(line: &str) -> Option<(f64, String)> {
    let (seconds, name) = line.strip_prefix(TIME)?.split_once(" s ")?;
    Some((seconds.parse().ok()?, name.into()))
}

/// Oclgrind's reports share no wording, so a line is one unless it is known to be harmless.
fn is_report(line: &str) -> bool {
    let is_warning_count = line.ends_with(" generated.");
    !(line.trim().is_empty() || line.starts_with(NOT_RUN) || is_warning_count)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PASSED: &str = "test result: ok. 3 passed; 0 failed; 0 ignored; finished in 0.10s\n";
    const FAILED: &str = "test result: FAILED. 10 passed; 2 failed; 0 ignored\n";

    fn counts(succeeded: bool, stdout: &str, stderr: &str, reports: bool) -> (usize, usize) {
        let outcome = Outcome::judge(succeeded, stdout, stderr, reports);
        (outcome.passed, outcome.failed)
    }

    #[test]
    fn every_summary_of_a_process_is_counted() {
        assert_eq!(counts(false, &[PASSED, FAILED].concat(), "", false), (13, 2));
    }

    #[test]
    fn the_time_of_each_check_is_read() {
        let outcome = Outcome::judge(true, &format!("{PASSED}time: 1.250 s a::b\n"), "", false);
        assert_eq!(outcome.checks, [(1.25, "a::b".into())]);
    }

    #[test]
    fn a_crash_is_a_failure() {
        assert_eq!(counts(false, "running 3 tests\n", "", false), (0, 1));
    }

    #[test]
    fn a_report_fails_a_process_that_succeeded() {
        let report = "\nWrite-write data race at global memory address 0x1000000000000\n";
        assert_eq!(counts(true, PASSED, report, true), (3, 1));
        assert_eq!(counts(true, PASSED, report, false), (3, 0));
    }

    #[test]
    fn a_test_without_its_data_is_listed_and_is_no_report() {
        let line = "not run: sines, since CLARRAY_TEST_DATA is not set";
        let outcome =
            Outcome::judge(true, PASSED, &format!("{line}\n1 warning generated.\n"), true);
        assert_eq!((outcome.failed, Vec::from_iter(outcome.not_run)), (0, vec![line.into()]));
    }
}
