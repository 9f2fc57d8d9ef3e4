//! Running the chosen workloads on a device, by the library and then by each rival in turn.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Result, anyhow, ensure};
use clarray::{Device, DeviceKind};

use crate::expected::Author;
use crate::inputs::Inputs;
use crate::report::{LIBRARY, Record, Report, format_time};
use crate::rivals::{self, python};
use crate::size::Size;
use crate::timing::Method;
use crate::workload::{Case, Group, Workload};
use crate::workloads::limits::scratch_bytes;

/// How to run.
#[derive(Clone, Copy, clap::Args)]
pub struct Options {
    /// Also time the peers that are installed, and compare with the best
    #[arg(long)]
    pub peers: bool,
    /// Use small sizes and few batches: a test that everything runs, not a measurement
    #[arg(long)]
    pub quick: bool,
}

/// The devices that `choices` name, each once, or all but simulators if there is no choice.
pub fn choose_devices(choices: &[String]) -> Result<Vec<Device>> {
    // Before the first call into OpenCL, which may alter the environment.
    std::sync::LazyLock::force(&crate::rivals::python::ENVIRONMENT);
    let mut devices: Vec<Device> = Vec::new();
    for choice in choices {
        let device = clarray::device(choice.as_str())?;
        if devices.iter().all(|known| known.id() != device.id()) {
            devices.push(device);
        }
    }
    if choices.is_empty() {
        devices = clarray::devices();
        devices.retain(|device| device.info().kind != DeviceKind::Simulator);
        devices.retain(|device| device.info().lacks.is_none());
    }
    ensure!(!devices.is_empty(), "there is no device to benchmark");
    Ok(devices)
}

/// Adds to `report` what `workloads` do on `device`. One that fails does not stop the others.
pub fn run_device(device: &Device, workloads: &[Workload], options: Options, report: &mut Report) {
    eprintln!("{}: {}", device.id(), device.name());
    let size = Size::of(device, options.quick);
    let (mut chosen, mut cases) = (Vec::new(), Vec::new());
    for workload in workloads.iter().filter(|workload| workload.applies_to(device)) {
        let case = workload.case(size);
        if case.is_supported_by(device) {
            chosen.push(*workload);
            cases.push(case);
        } else {
            let reason =
                format!("{} {}: the device has no {}", device.id(), workload.name, case.dtype);
            report.skipped.push(reason);
        }
    }

    let mut run = Run { device, method: Method::new(options.quick), report };
    let mut inputs = Inputs::new(device);
    for (index, (workload, case)) in chosen.iter().zip(&cases).enumerate() {
        eprintln!("[{}/{}] {}", index + 1, cases.len(), workload.name);
        inputs.keep_for(&cases[index..]);
        run.library(workload, case, &mut inputs);
        run.native_rivals(workload, case, &mut inputs, options.peers);
    }
    // Peers in other processes need the device's memory.
    inputs.keep_for(&[]);
    if options.peers {
        run.python_peers(&chosen, &cases);
    }
}

struct Run<'a> {
    device: &'a Device,
    method: Method,
    report: &'a mut Report,
}

impl Run<'_> {
    fn library(&mut self, workload: &Workload, case: &Case, inputs: &mut Inputs) {
        let mut scratch = None;
        let time = without_unwinding(|| {
            if workload.group == Group::Limits {
                scratch = Some(scratch_bytes(case, inputs)?);
            }
            self.method.median_us(&mut *case.checked_job(inputs)?)
        });
        self.note(workload, case, LIBRARY, time, scratch);
    }

    fn native_rivals(
        &mut self,
        workload: &Workload,
        case: &Case,
        inputs: &mut Inputs,
        peers: bool,
    ) {
        for (runner, bind) in rivals::native(self.device, workload.group, peers) {
            let time = without_unwinding(|| {
                let Some(mut job) = bind(workload.name, case, inputs)? else {
                    return Ok(None);
                };
                case.verify(&mut *job, Author::Rival)?;
                self.method.median_us(&mut *job).map(Some)
            });
            if let Some(time) = time.transpose() {
                self.note(workload, case, runner, time, None);
            }
        }
    }

    fn python_peers(&mut self, workloads: &[Workload], cases: &[Case]) {
        let device = self.device;
        for peer in python::peers(device) {
            let all = workloads.iter().zip(cases);
            let tasks: Vec<_> =
                all.filter(|(workload, _)| peer.groups.contains(&workload.group)).collect();
            if tasks.is_empty() {
                continue;
            }
            eprintln!("{}", peer.name);
            let ending = peer.run(device, self.method, &tasks, &mut |task, runner, time| {
                self.note(tasks[task].0, tasks[task].1, runner, time, None);
            });
            let (list, reason) = match ending {
                Ok(python::Ending::Finished) => continue,
                Ok(python::Ending::Absent(reason)) => (&mut self.report.absent, reason),
                Err(error) => (&mut self.report.rival_failures, format!("{error:#}")),
            };
            eprintln!("  {reason}");
            list.push(format!("{} {}: {reason}", device.id(), peer.name));
        }
    }

    fn note(
        &mut self,
        workload: &Workload,
        case: &Case,
        runner: &str,
        time: Result<f64>,
        scratch_bytes: Option<u64>,
    ) {
        let subject = format!("{} by {runner}", workload.name);
        match time {
            Ok(median_us) => {
                eprintln!("  {subject}: {}", format_time(median_us));
                self.report.records.push(Record {
                    workload: workload.name.to_owned(),
                    group: workload.group,
                    device: self.device.id().to_owned(),
                    device_name: self.device.name().to_owned(),
                    runner: runner.to_owned(),
                    median_us,
                    bytes: case.bytes,
                    elements: case.elements(),
                    scratch_bytes,
                });
            }
            Err(error) => {
                eprintln!("  {subject} failed: {error:#}");
                let list = match runner {
                    LIBRARY => &mut self.report.failures,
                    _ => &mut self.report.rival_failures,
                };
                list.push(format!("{} {subject}: {error:#}", self.device.id()));
            }
        }
    }
}

/// Turns a panic into an error, so that it costs one row and not the run.
fn without_unwinding<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or(payload.downcast_ref::<&str>().copied());
        Err(anyhow!("panicked: {}", message.unwrap_or("no message")))
    })
}

#[cfg(test)]
mod tests {
    use clarray::prelude::*;

    use super::*;
    use crate::expected::{EXACT, Expected};
    use crate::workloads::bandwidth::axpy;

    #[test]
    fn a_wrong_result_or_a_panic_is_reported_and_the_rest_still_run() {
        fn zeros(call: fn(&[Array<f32>; 1]) -> clarray::Result<Array<f32>>) -> Case {
            Case::new([&[4]], Expected::each(&[4], EXACT, |_| 0.0), call)
        }
        let workloads = [
            Workload::new(Group::Core, "wrong", |_| zeros(|[x]| Ok(x.clone()))),
            Workload::new(Group::Core, "panics", |_| zeros(|_| panic!("on purpose"))),
            Workload::new(Group::Core, "right", |_| axpy(4)),
        ];
        let options = Options { peers: false, quick: true };
        let mut report = Report::default();
        run_device(&clarray::device("cpu").unwrap(), &workloads, options, &mut report);
        assert!(report.failures[0].contains("wrong by clarray: element 0"));
        assert!(report.failures[1].contains("panicked: on purpose"));
        assert_eq!(report.records.len(), 1);
        assert_eq!(report.records[0].workload, "right");
    }
}
