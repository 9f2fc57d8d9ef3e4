//! Sums up what the checks have found, by feature.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::time::Duration;

use clarray_conformance::journal::Entry;

use crate::child::Finding;
use crate::registry::Check;

pub struct Report {
    features: BTreeMap<&'static str, Feature>,
    /// Each check that failed, with its seed and its fault.
    failures: Vec<(&'static str, u64, String)>,
    not_run: BTreeSet<String>,
    unreached: BTreeSet<&'static str>,
    seeds: BTreeSet<u64>,
    /// The comparisons of bits, and the first operation in the order of the checks that failed one.
    comparisons: usize,
    difference: Option<(&'static str, String)>,
}

#[derive(Default)]
struct Feature {
    passed: usize,
    failed: usize,
    not_run: usize,
    /// The worst error of each function, in ULP.
    errors: BTreeMap<String, f64>,
}

fn ulps(error: f64) -> String {
    if error < 1e6 { format!("{error:.1}") } else { format!("{error:.1e}") }
}

impl Report {
    pub fn new(checks: &[&'static Check]) -> Report {
        Report {
            features: checks.iter().map(|check| (check.feature(), Feature::default())).collect(),
            failures: Vec::new(),
            not_run: BTreeSet::new(),
            unreached: checks.iter().map(|check| check.name()).collect(),
            seeds: BTreeSet::new(),
            comparisons: 0,
            difference: None,
        }
    }

    pub fn add(&mut self, check: &Check, seed: u64, finding: Finding) {
        let (feature, mut was_run) = (self.features.entry(check.feature()).or_default(), true);
        for entry in finding.journal {
            match entry {
                Entry::Measured(function, error) => {
                    let worst = feature.errors.entry(function).or_default();
                    *worst = worst.max(error);
                }
                Entry::Compared(operation, is_same) => {
                    self.comparisons += 1;
                    let is_first =
                        self.difference.as_ref().is_none_or(|first| check.name() < first.0);
                    if !is_same && is_first {
                        self.difference = Some((check.name(), operation));
                    }
                }
                Entry::NotRun(what) => {
                    self.not_run.insert(what);
                    was_run = false;
                }
                _ => {}
            }
        }
        *match (&finding.fault, was_run) {
            (Some(_), _) => &mut feature.failed,
            (None, true) => &mut feature.passed,
            (None, false) => &mut feature.not_run,
        } += 1;
        self.failures.extend(finding.fault.map(|fault| (check.name(), seed, fault)));
        self.unreached.remove(check.name());
        self.seeds.insert(seed);
    }

    pub fn is_clean(&self) -> bool {
        self.failures.is_empty()
    }

    pub fn write(&self, out: &mut impl Write, time: Duration, verbose: bool) -> io::Result<()> {
        for (name, seed, fault) in &self.failures {
            writeln!(out, "\nFAILED {name}\nTo repeat it, add: --seed {seed} {name}\n{fault}")?;
        }
        let errors = self.features.values().flat_map(|feature| &feature.errors);
        for (function, &error) in errors.filter(|_| verbose) {
            writeln!(out, "{function:32} {:>8} ULP", ulps(error))?;
        }
        writeln!(out, "\n{:14} passed  failed  not run  worst error", "feature")?;
        for (name, Feature { passed, failed, not_run, errors }) in &self.features {
            write!(out, "{name:14} {passed:6}  {failed:6}  {not_run:7}")?;
            match errors.iter().max_by(|a, b| a.1.total_cmp(b.1)) {
                Some((function, &error)) => writeln!(out, "  {} ULP, {function}", ulps(error))?,
                None => writeln!(out)?,
            }
        }
        writeln!(out)?;
        self.not_run.iter().try_for_each(|what| writeln!(out, "not run: {what}"))?;
        if !self.unreached.is_empty() {
            writeln!(out, "not run: {} checks, since the time was up", self.unreached.len())?;
        }
        match (&self.difference, self.is_clean()) {
            (Some((_, operation)), is_clean) => {
                let excuse = if is_clean { ", as the device's info allows" } else { "" };
                writeln!(out, "not bit-identical{excuse}: the first to differ is {operation}")?;
            }
            (None, true) if self.comparisons > 0 => writeln!(out, "bit-identical")?,
            (None, _) => {}
        }
        let passed: usize = self.features.values().map(|feature| feature.passed).sum();
        let (failed, seeds) = (self.failures.len(), self.seeds.len());
        let plural = if seeds == 1 { "" } else { "s" };
        writeln!(out, "{passed} passed, {failed} failed, with {seeds} seed{plural}, in {time:.0?}")
    }
}
