//! `cargo xtask bundle`: stripped release programs and a script, for a machine without Rust.

#[cfg(all(test, unix))]
mod tests;

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX};
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cargo::{self, CONFORMANCE, Kind, Program};

const MIB: f64 = (1 << 20) as f64;
const LIMIT: u64 = 60 << 20;
/// Lists the files of the last bundle in a folder, which are the only ones that may be replaced.
const RECORD: &str = "bundle-files.txt";
const EXAMPLES: &str = "examples.tar.xz";

pub fn run(folder: &Path) -> Result<()> {
    let cannot_write = || format!("cannot write a bundle to {}", folder.display());
    fs::create_dir_all(folder).with_context(cannot_write)?;
    let targets = [
        "--release",
        "--bin",
        "clarray-bench",
        "--examples",
        "--bin",
        CONFORMANCE,
        "--test",
        "opencl",
    ];
    let mut programs = cargo::build("build", &targets)?;
    programs.push(faulty_driver(&programs)?);
    let bytes = write(folder, &programs, LIMIT).with_context(cannot_write)?;
    println!("wrote {:.1} MiB; start it with {}", bytes as f64 / MIB, folder.join("run").display());
    Ok(())
}

/// The library that the tests of `clarray::opencl` look for beside themselves.
fn faulty_driver(programs: &[Program]) -> Result<Program> {
    let tests = programs.iter().find(|program| program.kind == Kind::IntegrationTests);
    let Program { path, package, .. } = tests.context("cargo built no tests")?;
    let name = format!("{DLL_PREFIX}clarray_faulty_driver{DLL_SUFFIX}");
    Ok(Program {
        path: path.with_file_name(&name),
        name,
        kind: Kind::Library,
        package: package.clone(),
    })
}

/// Returns the bundle's size. One that is too large or would overwrite a stranger changes nothing.
fn write(folder: &Path, programs: &[Program], limit: u64) -> Result<u64> {
    // Inside the folder, since a rename cannot cross file systems.
    let stage = tempfile::tempdir_in(folder)?;
    let names = assemble(stage.path(), programs)?;
    let sizes = names.iter().map(|name| Ok(fs::metadata(stage.path().join(name))?.len()));
    let bytes = sizes.sum::<Result<u64>>()?;
    ensure!(
        bytes <= limit,
        "it would take {:.1} MiB, over the limit of {} MiB",
        bytes as f64 / MIB,
        limit as f64 / MIB
    );

    let record = fs::read_to_string(folder.join(RECORD)).unwrap_or_default();
    let is_ours = |name: &str| record.lines().any(|line| line == name);
    for name in &names {
        let is_free = fs::symlink_metadata(folder.join(name)).is_err();
        ensure!(is_free || is_ours(name), "it holds a `{name}` that no earlier bundle wrote");
    }
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name().to_str().is_some_and(is_ours) {
            fs::remove_file(entry.path())?;
        }
    }
    for name in &names {
        fs::rename(stage.path().join(name), folder.join(name))?;
    }
    Ok(bytes)
}

/// Fills an empty folder, and returns the names of its files, the record first.
fn assemble(stage: &Path, programs: &[Program]) -> Result<Vec<String>> {
    let mut names = vec![RECORD.to_string(), "run".to_string()];
    for program in programs {
        let suffix = if program.kind == Kind::Library { "" } else { EXE_SUFFIX };
        let name = format!("{}{suffix}", program.name);
        let copy = stage.join(&name);
        fs::copy(&program.path, &copy)?;
        // Cargo's own `strip` setting would rebuild every crate. Windows keeps symbols apart.
        if cfg!(unix) {
            crate::execute(Command::new("strip").arg(&copy))?;
        }
        names.push(name);
    }

    let examples = programs.iter().filter(|program| program.kind == Kind::Example);
    let examples: Vec<_> = examples.map(|program| program.name.as_str()).collect();
    // Each example holds the whole library, which xz stores once.
    if cfg!(unix) && !examples.is_empty() {
        crate::execute(
            Command::new("tar").current_dir(stage).args(["-cJf", EXAMPLES]).args(&examples),
        )?;
        names.retain(|name| !examples.contains(&name.as_str()));
        names.push(EXAMPLES.into());
    }
    let script = stage.join("run");
    fs::write(&script, include_str!("run.sh").replace("@EXAMPLES@", &examples.join(" ")))?;
    #[cfg(unix)]
    fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    fs::write(stage.join(RECORD), names.join("\n") + "\n")?;
    Ok(names)
}
