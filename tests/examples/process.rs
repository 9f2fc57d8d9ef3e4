//! Starting an example, and checking how it ended.

use std::env;
use std::path::Path;
use std::process::Command;

/// The command for an example, which `cargo test` builds in a folder beside this program's.
pub fn example(name: &str) -> Command {
    let this = env::current_exe().unwrap();
    let path = this.ancestors().nth(2).unwrap().join("examples").join(name);
    let path = path.with_extension(env::consts::EXE_EXTENSION);
    assert!(path.is_file(), "{} is missing; run `cargo build --examples`", path.display());
    let mut command = Command::new(path);
    command.env_remove("CLARRAY_LOG").env("CLARRAY_CACHE_DIR", "off");
    command
}

/// The command that runs `stats` on a file.
pub fn stats(file: impl AsRef<Path>) -> Command {
    let mut command = example("stats");
    command.arg(file.as_ref());
    command
}

/// What an example printed.
#[derive(Debug)]
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Printed {
    /// The rest of the line that begins with `label` and a colon.
    #[track_caller]
    pub fn field(&self, label: &str) -> &str {
        let start = format!("{label}: ");
        let found = self.stdout.lines().find_map(|line| line.strip_prefix(&start));
        found.unwrap_or_else(|| panic!("no line begins with {start:?} in {self:?}"))
    }

    /// The number with which that line goes on.
    #[track_caller]
    pub fn number(&self, label: &str) -> f64 {
        self.field(label).split([' ', ',']).next().unwrap().parse().unwrap()
    }

    /// The labels of the lines, in order.
    pub fn labels(&self) -> Vec<&str> {
        self.stdout.lines().map(|line| line.split(':').next().unwrap()).collect()
    }
}

/// Runs `command`, which must end with the exit status `code`.
#[track_caller]
pub fn ends_with(code: i32, command: &mut Command) -> Printed {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
    let printed = Printed { stdout, stderr };
    assert_eq!(output.status.code(), Some(code), "{command:?} printed {printed:?}");
    printed
}

/// Runs `command`, which must succeed, and on a simulator draw no report.
#[track_caller]
pub fn succeeds(command: &mut Command) -> Printed {
    let printed = ends_with(0, command);
    // Oclgrind reports on standard error, and `cargo xtask test` does not see that of a child.
    if clarray::default_device().unwrap().info().kind == clarray::DeviceKind::Simulator {
        let is_quiet = printed.stderr.lines().all(|line| line.starts_with("note: "));
        assert!(is_quiet, "{command:?} reported:\n{}", printed.stderr);
    }
    printed
}

/// Runs `command`, which must fail with one line of error that holds `cause`.
#[track_caller]
pub fn fails(command: &mut Command, cause: &str) -> Printed {
    let printed = ends_with(1, command);
    let error = &printed.stderr;
    let is_plain = error.starts_with("error: ") && error.lines().count() == 1;
    assert!(is_plain && error.contains(cause), "{command:?} should name {cause:?} in {error:?}");
    printed
}

/// Fails unless `got` agrees with `want` to that many significant digits.
#[track_caller]
pub fn assert_digits(got: f64, want: f64, digits: i32) {
    let is_close = (got - want).abs() <= want.abs() * 10f64.powi(-digits);
    assert!(is_close, "{got} is not {want} to {digits} digits");
}

/// Whether the device under test has `f64`.
pub fn has_f64() -> bool {
    clarray::default_device().unwrap().supports::<f64>()
}

pub fn is_simulator() -> bool {
    clarray::default_device().unwrap().info().kind == clarray::DeviceKind::Simulator
}
