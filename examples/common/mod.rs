//! How the examples end: with their report, or with one line that names what went wrong.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};

/// Writes to standard output. Unlike `print!`, it does not panic if the reader has gone.
pub fn print(text: &str) -> Result<()> {
    io::stdout().write_all(text.as_bytes()).context("cannot write to standard output")
}

/// The exit status for `outcome`, whose error goes to standard error.
pub fn exit(outcome: Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    let _ = writeln!(io::stderr(), "error: {error:#}");
    ExitCode::FAILURE
}
