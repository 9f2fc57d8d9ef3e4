//! Deciding which runs this machine can do, and giving each its environment.

use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use super::drivers::{self, FILENAMES, VENDORS};
use super::quick;
use super::runs::{CPU, KNOWN, LARGE, MPI, OPENCL, Run};

/// A run, as it stands on this machine.
pub struct Planned {
    pub name: String,
    pub run: Run,
    /// Why it cannot take place, if so.
    pub absence: Option<String>,
    /// Values to set, or with `None` to clear.
    variables: Vec<(&'static str, Option<OsString>)>,
}

impl Planned {
    fn new(run: Run, device: &str) -> Planned {
        let mut variables =
            vec![("CLARRAY_DEVICE", Some(device.into())), ("CLARRAY_TEST_TUNING", None)];
        // clarray's binary cache is off, since asking PoCL for a binary adds half to the time of a
        // build. The drivers' own caches stay on.
        variables.push(("CLARRAY_CACHE_DIR", Some("off".into())));
        // Tests start in their package's folder, where a relative path would mean another place.
        let data = env::var_os("CLARRAY_TEST_DATA").and_then(|data| path::absolute(data).ok());
        variables.push(("CLARRAY_TEST_DATA", data.map(PathBuf::into_os_string)));
        variables.extend(run.variables.iter().map(|&(name, value)| (name, Some(value.into()))));
        Planned { name: run.name.into(), run, absence: None, variables }
    }

    /// Gives `command` this run's device and settings.
    pub fn configure(&self, command: &mut Command) {
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }
}

/// What it takes to try a driver.
pub struct Planner<'a> {
    /// The conformance tool, which lists the devices.
    pub tool: &'a Path,
    /// A folder that lasts until the runs are over.
    pub scratch: &'a Path,
    /// Whether the system's drivers count even if the environment names others.
    pub all_drivers: bool,
    /// Why the tests of MPI cannot run, if so.
    pub without_mpi: Option<String>,
    /// Whether to plan only the runs of `--quick`.
    pub quick: bool,
}

impl Planner<'_> {
    pub fn plan(&self) -> Result<Vec<Planned>> {
        let (cpu, known) = if self.quick { (quick::CPU, quick::KNOWN) } else { (CPU, KNOWN) };
        let mut plan = vec![Planned::new(cpu, "cpu")];
        plan.extend((!self.quick).then(|| Planned::new(LARGE, "cpu")));
        let mut libraries = drivers::libraries(self.all_drivers);
        let mut taken = Vec::new();
        for &run in known {
            let owned = |library: &&PathBuf| run.driver.is_some_and(|driver| driver.owns(library));
            let Some(library) = libraries.iter().find(owned) else {
                let absence = Some("not installed".into());
                plan.push(Planned { absence, ..Planned::new(run, "opencl") });
                continue;
            };
            plan.push(self.on_driver(run, Some(library))?);
            taken.push(library.clone());
        }
        if self.quick {
            return Ok(plan);
        }
        libraries.retain(|library| !taken.contains(library));
        for library in &libraries {
            // A second copy of a known driver needs the same settings as the first.
            let same = KNOWN.iter().find(|run| run.driver.is_some_and(|known| known.owns(library)));
            let run = Run { driver: None, skips: &[], ..*same.unwrap_or(&OPENCL) };
            let name = drivers::name(library);
            plan.push(Planned { name, ..self.on_driver(run, Some(library))? });
        }
        // These systems keep no `.icd` files, so their drivers cannot be told apart.
        if cfg!(any(target_os = "macos", windows)) {
            plan.push(self.on_driver(OPENCL, None)?);
        }
        plan.push(Planned { absence: self.without_mpi.clone(), ..Planned::new(MPI, "cpu") });
        Ok(plan)
    }

    /// A run on the driver in `library` alone, or else on whatever the loader finds.
    fn on_driver(&self, run: Run, library: Option<&Path>) -> Result<Planned> {
        let mut planned = Planned::new(run, "opencl");
        if let Some(library) = library {
            // A folder, with a separator at its end, is the one form that every loader takes.
            let folder = tempfile::tempdir_in(self.scratch)?.keep();
            fs::write(folder.join("driver.icd"), format!("{}\n", library.display()))?;
            planned.variables.extend([(VENDORS, Some(folder.join("").into())), (FILENAMES, None)]);
        }
        let mut probe = Command::new(self.tool);
        planned.configure(&mut probe);
        let output = probe.arg("devices").output().context("cannot start the conformance tool")?;
        // A driver that crashes the probe gives no reason, so its tests run and fail.
        let listing = String::from_utf8_lossy(&output.stdout);
        let reason = listing.lines().find_map(|line| line.strip_prefix("no OpenCL device: "));
        planned.absence = reason.map(String::from);
        Ok(planned)
    }
}
