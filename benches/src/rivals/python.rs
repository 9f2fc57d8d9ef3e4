//! Running the Python peers, one process a library, from copies of them inside the binary.
//!
//! A peer reads a [`Plan`] from a file and prints one [`Event`] a line.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use clarray::{Device, DeviceKind};
use serde::{Deserialize, Serialize};

use super::{Address, is_host};
use crate::expected::Probes;
use crate::timing::Method;
use crate::workload::Group::{
    Algorithms, Cliffs, Core, Everyday, Filters, Latency, Linalg, Math, Programs, Transfer,
    Transforms,
};
use crate::workload::{Case, Group, Workload};

pub const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };
/// A peer that is silent for this long has hung. A first `torch.compile` can take a minute.
const PATIENCE: Duration = Duration::from_secs(180);

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../peers/", $name)))),*]
    };
}
const FILES: &[(&str, &str)] = embed![
    "answers.py",
    "everyday.py",
    "filters.py",
    "formulas.py",
    "harness.py",
    "inputs.py",
    "linalg.py",
    "transforms.py",
    "peer.py",
    "peer_cupy.py",
    "peer_jax.py",
    "peer_numexpr.py",
    "peer_numpy.py",
    "peer_pyopencl.py",
    "peer_scipy.py",
    "peer_torch.py",
    "programs.py",
];

/// A Python library, and the groups that it is asked to run.
pub struct Peer {
    pub name: &'static str,
    module: &'static str,
    pub groups: &'static [Group],
}

/// The peers that can use the same hardware as `device`.
pub fn peers(device: &Device) -> Vec<Peer> {
    let peer = |name, module, groups| Peer { name, module, groups };
    let info = device.info();
    if is_host(device) {
        return vec![
            peer(
                "NumPy",
                "peer_numpy",
                &[Core, Latency, Transfer, Cliffs, Algorithms, Everyday, Programs, Linalg, Math],
            ),
            peer("SciPy", "peer_scipy", &[Math, Transforms, Filters]),
            peer("numexpr", "peer_numexpr", &[Core, Latency]),
            peer(
                "PyTorch",
                "peer_torch",
                &[Core, Latency, Algorithms, Everyday, Programs, Linalg, Transforms],
            ),
            peer(
                "JAX",
                "peer_jax",
                &[Core, Latency, Algorithms, Everyday, Programs, Linalg, Transforms],
            ),
        ];
    }
    // On a GPU the cliffs are judged against the copy alone.
    let groups: &[Group] = match info.kind {
        DeviceKind::Cpu => &[Core, Latency, Transfer, Cliffs, Algorithms],
        _ => {
            &[Core, Latency, Transfer, Algorithms, Everyday, Programs, Linalg, Transforms, Filters]
        }
    };
    let mut peers = vec![peer("PyOpenCL", "peer_pyopencl", groups)];
    if matches!(info.kind, DeviceKind::Gpu) && info.platform.contains("NVIDIA") {
        peers.push(peer("CuPy", "peer_cupy", groups));
        peers.push(peer("PyTorch", "peer_torch", groups));
        peers.push(peer("JAX", "peer_jax", groups));
    }
    peers
}

#[derive(Serialize)]
struct Plan<'a> {
    module: &'a str,
    device: Address,
    method: Method,
    tasks: Vec<Task<'a>>,
}

#[derive(Serialize)]
struct Task<'a> {
    operation: &'a str,
    dtype: &'a str,
    shapes: &'a [Vec<usize>],
    steps: Option<usize>,
    expected: Probes,
    /// Runners that an earlier process began, which the next one leaves out.
    attempted: Vec<String>,
}

/// `Timed` and `Failed` are about the form that the last `Began` named.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event {
    Absent { reason: String },
    Began { task: usize, runner: String },
    Timed { median_us: f64 },
    Failed { reason: String },
    Finished,
}

/// How a peer's run ended.
pub enum Ending {
    Finished,
    Absent(String),
}

/// Takes a task's index, the runner, and its time in microseconds.
type Note<'a> = &'a mut dyn FnMut(usize, &str, Result<f64>);

impl Peer {
    /// Checks and times each form that the peer has of each task. A form that kills or hangs the
    /// process is noted as failed, and a new process takes the rest.
    pub fn run(
        &self,
        device: &Device,
        method: Method,
        tasks: &[(&Workload, &Case)],
        note: Note,
    ) -> Result<Ending> {
        let folder = tempfile::tempdir().context("cannot make a folder for the peers")?;
        for (name, text) in FILES {
            fs::write(folder.path().join(name), text)?;
        }
        let tasks = tasks.iter().map(|(workload, case)| Task {
            operation: workload.operation,
            dtype: case.dtype,
            shapes: &case.shapes,
            steps: case.steps,
            expected: case.expected.probes(),
            attempted: Vec::new(),
        });
        let mut plan = Plan {
            module: self.module,
            device: Address::of(device),
            method,
            tasks: tasks.collect(),
        };
        loop {
            if let Some(ending) = attempt(folder.path(), &mut plan, note)? {
                return Ok(ending);
            }
        }
    }
}

/// The environment as the process began with it. Khronos's OpenCL loader cuts the list in
/// `OCL_ICD_FILENAMES` short where it lies, which would hide drivers from a child.
pub static ENVIRONMENT: LazyLock<Vec<(OsString, OsString)>> =
    LazyLock::new(|| std::env::vars_os().collect());

/// Runs one process, and gives no ending if it died during a form.
fn attempt(folder: &Path, plan: &mut Plan, note: Note) -> Result<Option<Ending>> {
    let (plan_file, log_file) = (folder.join("plan.json"), folder.join("log.txt"));
    fs::write(&plan_file, serde_json::to_vec(plan)?)?;
    let mut command = Command::new(PYTHON);
    command
        .arg(folder.join("harness.py"))
        .arg(plan_file)
        .envs(ENVIRONMENT.iter().cloned())
        // These would hold NumPy's BLAS to kernels for another processor.
        .env_remove("OPENBLAS_CORETYPE")
        .env_remove("OPENBLAS_L2_SIZE")
        .env("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(File::create(&log_file)?);
    if plan.device.host {
        command.env("JAX_PLATFORMS", "cpu");
    }
    let mut child = match command.spawn() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Ok(Some(Ending::Absent(format!("{PYTHON} is not installed"))));
        }
        spawned => spawned.with_context(|| format!("cannot start {PYTHON}"))?,
    };

    let mut running = None;
    let followed = follow(&mut child, plan, &mut running, note);
    if followed.is_err() {
        // This fails only if the process has gone already.
        let _ = child.kill();
    }
    let status = child.wait()?;
    let cause = match followed {
        Ok(Some(ending)) => return Ok(Some(ending)),
        Ok(None) => anyhow!("{PYTHON} ended with {status}{}", last_words(&log_file)),
        Err(error) => error,
    };
    match running {
        Some((task, runner)) => note(task, &runner, Err(cause)),
        None => return Err(cause),
    }
    Ok(None)
}

/// Passes on events until the process closes its output. `running` is the form in progress.
fn follow(
    child: &mut Child,
    plan: &mut Plan,
    running: &mut Option<(usize, String)>,
    note: Note,
) -> Result<Option<Ending>> {
    let output = child.stdout.take().context("the peer has no output")?;
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || BufReader::new(output).lines().try_for_each(|line| sender.send(line)));
    loop {
        let line = match lines.recv_timeout(PATIENCE) {
            Ok(line) => line?,
            Err(RecvTimeoutError::Disconnected) => return Ok(None),
            Err(RecvTimeoutError::Timeout) => bail!("no answer in {} s", PATIENCE.as_secs()),
        };
        // A wrapper around the interpreter may print lines of its own.
        let Ok(event) = serde_json::from_str(&line) else {
            continue;
        };
        let time = match event {
            Event::Finished => return Ok(Some(Ending::Finished)),
            Event::Absent { reason } => return Ok(Some(Ending::Absent(reason))),
            Event::Began { task, runner } => {
                let begun = plan.tasks.get_mut(task).context("the peer began an unknown task")?;
                begun.attempted.push(runner.clone());
                *running = Some((task, runner));
                continue;
            }
            Event::Timed { median_us } => Ok(median_us),
            Event::Failed { reason } => Err(anyhow!(reason)),
        };
        let (task, runner) = running.take().context("the peer timed what it never began")?;
        note(task, &runner, time);
    }
}

/// The last line of a process's log, which in a Python traceback is the exception.
fn last_words(log_file: &Path) -> String {
    let log = fs::read(log_file).unwrap_or_default();
    let log = String::from_utf8_lossy(&log);
    let last = log.lines().rfind(|line| !line.trim().is_empty());
    last.map(|line| format!(": {line}")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_python_file_is_embedded() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("peers");
        // A test binary that was moved to another machine has no sources to compare with.
        for entry in fs::read_dir(folder).into_iter().flatten() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            let embedded = FILES.iter().any(|(file, _)| *file == name);
            assert_eq!(embedded, name.ends_with(".py"), "{name}");
        }
    }
}
