//! `clarray-conformance`: checks clarray on a device, against its CPU backend and plain models.

#![allow(unexpected_cfgs, reason = "`inventory` names systems that this compiler does not know")]

#[macro_use]
extern crate macro_rules_attribute;

#[macro_use]
mod registry;

mod child;
mod conform;
mod harness;
mod report;
mod suite;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use suite::accuracy::exhaustive;

/// Checks clarray on one device, and prints a report by feature.
///
/// Each check runs in a process of its own, so a driver that crashes or hangs is a finding. The
/// exit status is 0 if every check passed, 1 if one failed, and 2 if none could be run.
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true, disable_help_subcommand = true)]
struct Arguments {
    #[command(flatten)]
    options: conform::Options,
    #[command(subcommand)]
    role: Option<Role>,
}

/// The hidden ones are how clarray's own tests, and this program, start it.
#[derive(Subcommand)]
enum Role {
    /// Try each function of one argument on every f32, on the CPU backend and on CLARRAY_DEVICE
    #[command(name = "every-f32")]
    EveryF32(exhaustive::Options),
    #[command(hide = true, disable_help_flag = true)]
    Test {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    #[command(hide = true)]
    Check { name: String, journal: PathBuf },
    #[command(hide = true)]
    Describe,
    #[command(hide = true)]
    Devices,
}

fn main() -> ExitCode {
    let Arguments { options, role } = Arguments::parse();
    let outcome = match role {
        None => conform::run(options),
        Some(Role::EveryF32(options)) => exhaustive::run(options),
        Some(Role::Test { arguments }) => harness::run(arguments),
        Some(Role::Check { name, journal }) => {
            child::serve(&name, journal).map(|()| ExitCode::SUCCESS)
        }
        Some(Role::Describe) => conform::describe().map(|()| ExitCode::SUCCESS),
        Some(Role::Devices) => {
            print!("{}", clarray::describe_devices());
            Ok(ExitCode::SUCCESS)
        }
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}
