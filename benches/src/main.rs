//! The `clarray-bench` command.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{Parser, Subcommand};
use clarray_benches::{
    Group, Options, Record, Report, answers, chart, choose_devices, run_device, select, startup,
    table,
};

/// Times clarray's workloads, each checked first, and compares them with other array libraries.
///
/// A ratio is clarray's time over the other's. The exit status is 1 if one of clarray's own
/// workloads fails.
#[derive(Parser)]
#[command(name = "clarray-bench", args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// A device as CLARRAY_DEVICE names it; may be repeated [default: all but simulators]
    #[arg(long, value_name = "TEXT")]
    device: Vec<String>,
    #[command(flatten)]
    options: Options,
    /// Also write every runner's times to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Comma-separated parts of the names of workloads, or of the groups core, latency, transfer,
    /// cliffs, algorithms, everyday, programs, linalg, transforms, filters, math, kernels and limits
    filter: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Draw clarray's time relative to the best peer
    Chart {
        /// A file written by --peers --json
        json: PathBuf,
        /// The picture to write
        svg: PathBuf,
    },
    /// Time a new process to its first result, with cold caches and with warm ones
    Startup {
        /// An OpenCL device; may be repeated [default: all but simulators]
        #[arg(long, value_name = "TEXT")]
        device: Vec<String>,
        /// The processes to take each median from
        #[arg(long, default_value = "5")]
        rounds: NonZero<usize>,
    },
    /// Compare filters, resamplings and sparse products with SciPy's values
    Scipy {
        /// A device that has f64; may be repeated [default: all but simulators]
        #[arg(long, value_name = "TEXT")]
        device: Vec<String>,
    },
    /// One process of `startup`
    #[command(hide = true)]
    FirstResult { device: String },
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let outcome = match &arguments.command {
        Some(Command::Chart { json, svg }) => draw(json, svg),
        Some(Command::Startup { device, rounds }) => start_up(device, rounds.get()),
        Some(Command::Scipy { device }) => compare_with_scipy(device),
        Some(Command::FirstResult { device }) => {
            startup::first_result(device).map(|sample| println!("{sample:?}"))
        }
        None => benchmark(&arguments),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn benchmark(arguments: &Arguments) -> Result<()> {
    let workloads = select(arguments.filter.as_deref())?;
    let mut devices = choose_devices(&arguments.device)?;
    let asked_for: Vec<_> =
        workloads.iter().filter(|workload| workload.group != Group::Baseline).collect();
    devices.retain(|device| {
        asked_for.is_empty() || asked_for.iter().any(|workload| workload.applies_to(device))
    });
    ensure!(
        !devices.is_empty(),
        "the chosen workloads run only on the CPU backend, which is not among the devices"
    );
    if let Some(path) = &arguments.json {
        // Opened for appending, so that an earlier file survives until there are new results.
        let opened = OpenOptions::new().create(true).append(true).open(path);
        opened.with_context(|| cannot_write(path))?;
    }
    if cfg!(debug_assertions) {
        eprintln!("warning: this is a debug build, so its times mean little");
    }

    let mut report = Report::default();
    let mut saved = Ok(());
    for device in &devices {
        run_device(device, &workloads, arguments.options, &mut report);
        // Saved after each device, in case the next one's driver takes the process down.
        if let Some(path) = &arguments.json {
            saved = write(path, &(serde_json::to_string_pretty(&report.records)? + "\n"));
        }
    }
    io::stdout().write_all(table::render(&report).as_bytes())?;
    saved?;
    let failed = report.failures.len();
    ensure!(failed == 0, "{failed} of clarray's workloads failed");
    Ok(())
}

fn start_up(choices: &[String], rounds: usize) -> Result<()> {
    let mut devices = choose_devices(choices)?;
    devices.retain(|device| device.info().kind != clarray::DeviceKind::Host);
    ensure!(!devices.is_empty(), "only an OpenCL device has a binary cache, and none was chosen");
    for device in &devices {
        io::stdout().write_all(startup::table(device, rounds)?.as_bytes())?;
    }
    Ok(())
}

fn compare_with_scipy(choices: &[String]) -> Result<()> {
    let (answers, mut failed) = (answers::of_scipy()?, 0);
    for device in choose_devices(choices)? {
        let faults =
            Vec::from_iter(answers.iter().filter_map(|answer| answer.check(&device).err()));
        faults.iter().for_each(|fault| eprintln!("{fault:#}"));
        println!("{device}: {} of {} agree", answers.len() - faults.len(), answers.len());
        failed += faults.len();
    }
    ensure!(failed == 0, "{failed} results are not SciPy's");
    Ok(())
}

fn draw(json: &Path, svg: &Path) -> Result<()> {
    let text =
        fs::read_to_string(json).with_context(|| format!("cannot read {}", json.display()))?;
    let records: Vec<Record> = serde_json::from_str(&text)
        .with_context(|| format!("{} is not a file written by --json", json.display()))?;
    write(svg, &chart::render(&records)?)
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| cannot_write(path))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
