//! `cargo xtask`: the commands that test, benchmark, bundle and package clarray.

mod arm;
mod bundle;
mod cargo;
mod first_build;
mod package;
mod test;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::Parser;

/// Tests, benchmarks, bundles and packages clarray.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run the tests on the CPU backend and on each installed OpenCL driver
    Test {
        /// Install Debian's PoCL, rusticl, Oclgrind and Open MPI if missing, and fail unless all
        /// run
        #[arg(long)]
        install: bool,
        /// Run only the unit tests, and a part of the conformance suite on the CPU backend and PoCL
        #[arg(long, conflicts_with = "install")]
        quick: bool,
    },
    /// Check clarray on your own hardware, with clarray-conformance in release mode
    #[command(disable_help_flag = true)]
    Conform {
        /// The arguments of clarray-conformance, such as --device TEXT, --seed N and --minutes M
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Build the conformance suite for aarch64 Linux, and check the CPU backend's hashes under qemu-user
    Arm {
        /// Parts of the names of the checks to run
        #[arg(default_value = "same_bits::")]
        filters: Vec<OsString>,
    },
    /// List the devices, and say which is the default and why
    Devices {
        /// Add all that each OpenCL driver says, as a report to paste into a bug
        #[arg(long)]
        verbose: bool,
    },
    /// Run clarray-bench in release mode
    #[command(disable_help_flag = true)]
    Bench {
        /// The arguments of clarray-bench
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Write the tests of a device, the benchmarks and examples for a machine that has no Rust
    Bundle {
        /// The folder to write them to
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Time a new crate's first build in release mode, with this checkout and with a commit
    FirstBuild {
        /// The commit to compare with; it is an error to take over 0.75 of the default's time
        #[arg(default_value = first_build::RELEASE)]
        commit: String,
    },
    /// Package the crates, and run the quickstart from the packages; needs an OpenCL driver
    Package {
        /// Also build it with each feature alone and from a git URL, and check the conformance tool
        #[arg(long)]
        all: bool,
    },
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Test { install, quick } => test::run(install, quick),
        Task::Conform { arguments } => {
            cargo::run(&["--release", "--package", cargo::CONFORMANCE], &arguments)
        }
        Task::Arm { filters } => arm::run(&filters).map(|()| ExitCode::SUCCESS),
        Task::Devices { verbose } => {
            let arguments = Vec::from_iter(verbose.then(|| "--verbose".into()));
            cargo::run(&["--package", "clarray-examples", "--example", "devices"], &arguments)
        }
        Task::Bench { arguments } => {
            cargo::run(&["--release", "--package", "clarray-benches"], &arguments)
        }
        Task::Bundle { folder } => bundle::run(&folder).map(|()| ExitCode::SUCCESS),
        Task::FirstBuild { commit } => first_build::run(&commit).map(|()| ExitCode::SUCCESS),
        Task::Package { all } => package::run(all).map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

/// Runs `command` on this terminal, and fails if it does.
fn execute(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}
