//! Runs the checks on a user's device, each in a child process, for one round or for some minutes.

use std::hash::{BuildHasher, RandomState};
use std::num::NonZero;
use std::process::{Command, ExitCode};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clarray_conformance::journal::Entry;
use clarray_core::device::lock;
use indicatif::{ProgressBar, ProgressStyle};

use crate::child;
use crate::registry;
use crate::report::Report;

#[derive(clap::Args)]
pub struct Options {
    /// The device, as in CLARRAY_DEVICE [default: that variable, or else the default device]
    #[arg(long, value_name = "TEXT")]
    device: Option<String>,
    /// The seed of the generated cases, which goes up by 1 with each round [default: a fresh one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Go on with new seeds, and start no check after this time [default: one round]
    #[arg(long, value_name = "M", value_parser = minutes)]
    minutes: Option<Duration>,
    /// The checks that run at once [default: the number of cores, up to 4]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// The minutes after which a check counts as hung
    #[arg(long, value_name = "M", value_parser = minutes, default_value = "10")]
    timeout: Duration,
    /// List the worst error of every function
    #[arg(long)]
    verbose: bool,
    /// Run only the checks with one of these in their name, such as a feature of the report
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
}

fn minutes(text: &str) -> Result<Duration> {
    let time = Duration::try_from_secs_f64(text.parse::<f64>()? * 60.0)?;
    ensure!(!time.is_zero(), "it must be more than 0");
    Ok(time)
}

/// The child's side of finding the device, since even listing devices can crash a driver.
pub fn describe() -> Result<()> {
    let device = clarray::default_device()?;
    let info = device.info();
    ensure!(info.compiler, "{device} has no compiler, so it cannot run array operations");
    println!(
        "\n{device}, {} {}, because {}",
        info.platform,
        info.driver,
        device.selection_reason()
    );
    Ok(())
}

fn find(variables: &[(&str, String)]) -> Result<String> {
    let mut command = Command::new(std::env::current_exe()?);
    let output = command.arg("describe").envs(variables.iter().cloned()).output()?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|b| String::from_utf8_lossy(b));
    if !output.status.success() {
        let reason = stderr.lines().find_map(|line| line.strip_prefix("error: "));
        let crash = || format!("listing the devices ended with {}\n{stderr}", output.status);
        bail!(reason.map_or_else(crash, String::from));
    }
    Ok(stdout.lines().last().context("no device was named")?.into())
}

pub fn run(options: Options) -> Result<ExitCode> {
    let Options { device, seed, minutes, jobs, timeout, verbose, filters } = options;
    registry::ensure_match(filters.iter())?;
    let mut checks = registry::matching(&filters);
    let device = Vec::from_iter(device.map(|device| ("CLARRAY_DEVICE", device)));
    let first = seed.unwrap_or_else(|| RandomState::new().hash_one(()) % 1_000_000_000);
    println!("Checking {}.\nThe seed is {first}.", find(&device)?);

    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let (report, start) = (Mutex::new(Report::new(&checks)), Instant::now());
    let is_over = || minutes.is_some_and(|minutes| start.elapsed() >= minutes);
    let template = "{prefix} {bar:30} {pos}/{len} {elapsed} {wide_msg}";
    let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template(template)?);
    bar.enable_steady_tick(Duration::from_millis(500));
    for round in 0.. {
        let seed = first.wrapping_add(round);
        let variables = [&device[..], &[("CLARRAY_TEST_SEED", seed.to_string())]].concat();
        let (waiting, again) = (Mutex::new(checks.iter()), Mutex::new(Vec::new()));
        bar.set_prefix(format!("round {}", round + 1));
        bar.set_length(checks.len() as u64);
        bar.set_position(0);
        let work = || -> Result<()> {
            for &check in std::iter::from_fn(|| lock(&waiting).next()).take_while(|_| !is_over()) {
                bar.set_message(check.name());
                let finding = child::run(check, &variables, timeout)?;
                if finding.fault.is_some() {
                    bar.suspend(|| eprintln!("failed: {}", check.name()));
                } else if finding.journal.contains(&Entry::Seeded) {
                    lock(&again).push(check);
                }
                lock(&report).add(check, seed, finding);
                bar.inc(1);
            }
            Ok(())
        };
        thread::scope(|scope| {
            let workers = 0..jobs.map_or(cores.min(4), NonZero::get);
            let workers = Vec::from_iter(workers.map(|_| scope.spawn(work)));
            workers.into_iter().try_for_each(|worker| worker.join().expect("it does not panic"))
        })?;
        checks = lock(&again).clone();
        if minutes.is_none() || is_over() || checks.is_empty() {
            break;
        }
    }
    bar.finish_and_clear();
    let report = lock(&report);
    report.write(&mut std::io::stdout(), start.elapsed(), verbose)?;
    Ok(if report.is_clean() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
