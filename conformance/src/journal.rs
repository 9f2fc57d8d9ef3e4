//! What a check in a child process tells its parent, in a file that outlasts a crash.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

static OWN: OnceLock<PathBuf> = OnceLock::new();

/// One entry of a journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Entry {
    /// A generated case is about to run.
    Began,
    /// That case has ended, or the parent has seen it end the process.
    Ended(Ending),
    /// The check depends on the seed.
    Seeded,
    /// The worst error of a function, in ULP.
    Measured(String, f64),
    /// An operation has been compared bit for bit, and whether it was the same.
    Compared(String, bool),
    /// Some of the check could not be made.
    NotRun(String),
    /// The check has returned, with what was wrong.
    Finished(Option<String>),
}

/// What came of a generated case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Passed,
    Rejected,
    Failed(String),
    Crashed(String),
    Hung(String),
}

pub fn append(journal: &Path, entry: &Entry) -> io::Result<()> {
    let bytes = postcard::to_allocvec(entry).expect("plain data can be encoded");
    File::options().append(true).open(journal)?.write_all(&bytes)
}

pub fn read(journal: &Path) -> io::Result<Vec<Entry>> {
    let (bytes, mut entries) = (fs::read(journal)?, Vec::new());
    let mut rest = &bytes[..];
    while let Ok((entry, after)) = postcard::take_from_bytes(rest) {
        entries.push(entry);
        rest = after;
    }
    Ok(entries)
}

/// Makes this the process's journal.
pub fn keep(journal: PathBuf) {
    OWN.get_or_init(|| journal);
}

/// What earlier processes wrote to this one's journal.
pub(crate) fn so_far() -> Vec<Entry> {
    OWN.get().map(|own| read(own).expect("the journal can be read")).unwrap_or_default()
}

/// Writes to the process's journal, if it has one.
pub fn note(entry: Entry) {
    OWN.get().inspect(|own| append(own, &entry).expect("the journal can be written"));
}

/// Notes an error that a check has measured.
pub fn measured(function: String, ulps: f64) {
    note(Entry::Measured(function, ulps));
}

/// Says what was left out and why, where no test harness captures it.
pub fn not_run(what: String) {
    if OWN.get().is_none() {
        let _ = writeln!(io::stderr(), "not run: {what}");
    }
    note(Entry::NotRun(what));
}
