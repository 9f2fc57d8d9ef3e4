//! `cargo xtask first-build`: the CPU time that a new user's first build takes.
//!
//! Each case is a new crate, built from nothing in release mode with the versions of its
//! `Cargo.lock`. Only the ratios carry over to another machine.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::thread;

use anyhow::{Context, Result, ensure};
use wait4::Wait4;

use crate::cargo::{self, root};
use crate::execute;

/// The commit of version 0.1.0.
pub const RELEASE: &str = "ac24364";

/// The most that the build may take, as a share of the release's.
const LIMIT: f64 = 0.75;

/// What a crate that computes with arrays on the host might depend on.
const YARDSTICK: &str = "ndarray = '*'\nrayon = '*'\nproptest = '*'";

pub fn run(commit: &str) -> Result<()> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let (archive, other) = (folder.path().join("other.tar"), folder.path().join("other"));
    let mut git = Command::new("git");
    git.current_dir(root()).args(["archive", "--prefix=other/", "--output"]).arg(&archive);
    execute(git.args(["--end-of-options", commit]))?;
    execute(Command::new("tar").arg("-xf").arg(&archive).current_dir(folder.path()))?;

    // At the same time, since CPU time depends on what else the machine is doing.
    let (own, theirs) = thread::scope(|scope| {
        let theirs = scope.spawn(|| with_clarray(&other));
        (with_clarray(root()), theirs.join().expect("a build does not panic"))
    });
    let (own, theirs) = (own?, theirs?);
    let yardstick = cpu_seconds(root(), YARDSTICK, "fn main() {}")?;
    println!("{:<28} {:>11} {:>24}", "", "CPU seconds", "this checkout over it");
    let cases =
        [("this checkout", own), (commit, theirs), ("ndarray, rayon and proptest", yardstick)];
    for (name, seconds) in cases {
        println!("{name:<28} {seconds:>11.1} {:>24.2}", own / seconds);
    }
    let is_too_slow = commit == RELEASE && own > LIMIT * theirs;
    ensure!(!is_too_slow, "the first build takes more than {LIMIT} of the release's time");
    Ok(())
}

/// The time for the program in a checkout's README.
fn with_clarray(checkout: &Path) -> Result<f64> {
    let readme = fs::read_to_string(checkout.join("README.md"))?;
    let block = readme.split("```").find_map(|block| block.strip_prefix("rust"));
    let program = block.context("the README has no program")?;
    cpu_seconds(checkout, &format!("clarray = {{ path = {checkout:?} }}"), program)
}

/// The user and system time of cargo and all that it starts, apart from downloads.
fn cpu_seconds(checkout: &Path, dependencies: &str, program: &str) -> Result<f64> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let folder = folder.path();
    let manifest = format!(
        "[package]\nname = 'user'\nedition = '2024'\n[workspace]\n[dependencies]\n{dependencies}"
    );
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::copy(checkout.join("Cargo.lock"), folder.join("Cargo.lock"))?;
    fs::create_dir(folder.join("src"))?;
    fs::write(folder.join("src/main.rs"), program)?;

    let cargo = |arguments: &[&str]| {
        let mut cargo = Command::new(cargo::program());
        cargo.args(arguments).current_dir(folder).env("CARGO_TARGET_DIR", folder.join("target"));
        // A wrapper such as sccache would answer from its cache.
        cargo.env("RUSTC_WRAPPER", "");
        cargo
    };
    execute(&mut cargo(&["fetch", "--quiet"]))?;
    let build = cargo(&["build", "--release"]).spawn().context("cannot start cargo")?.wait4()?;
    ensure!(build.status.success(), "the build ended with {}", build.status);
    Ok((build.rusage.utime + build.rusage.stime).as_secs_f64())
}
