//! Calling cargo, and finding the programs that it built.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// The name of the conformance suite's test target.
pub const SUITE: &str = "suite";

/// The name of the package that holds the suite, and of its program.
pub const CONFORMANCE: &str = "clarray-conformance";

/// The folder of the workspace, and so of the `clarray` package.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace")
}

/// The cargo that started this program.
pub fn program() -> OsString {
    env::var_os("CARGO").unwrap_or_else(|| "cargo".into())
}

/// A cargo command on the workspace. It stays in the caller's folder, for relative paths' sake.
pub fn command(subcommand: &str) -> Command {
    let mut command = Command::new(program());
    command.arg(subcommand).arg("--manifest-path").arg(root().join("Cargo.toml"));
    command
}

/// Runs the program that `selection` names, and passes on its exit status.
pub fn run(selection: &[&str], arguments: &[OsString]) -> Result<ExitCode> {
    let status = command("run").args(selection).arg("--").args(arguments).status();
    let status = status.context("cannot start cargo")?;
    let code = status.code().with_context(|| format!("the program ended with {status}"))?;
    Ok(u8::try_from(code).map_or(ExitCode::FAILURE, ExitCode::from))
}

/// What a program is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Binary,
    /// A shared library, whose name is that of its file.
    Library,
    Example,
    UnitTests,
    IntegrationTests,
}

/// An executable that cargo built.
#[derive(Debug)]
pub struct Program {
    pub name: String,
    pub kind: Kind,
    pub path: PathBuf,
    /// The folder of its package.
    pub package: PathBuf,
}

impl Program {
    fn from_message(line: &str) -> Option<Program> {
        let message: Value = serde_json::from_str(line).ok()?;
        let kind = match message["target"]["kind"][0].as_str()? {
            "test" => Kind::IntegrationTests,
            _ if message["profile"]["test"] == true => Kind::UnitTests,
            "example" => Kind::Example,
            _ => Kind::Binary,
        };
        Some(Program {
            name: message["target"]["name"].as_str()?.into(),
            kind,
            path: message["executable"].as_str()?.into(),
            package: Path::new(message["manifest_path"].as_str()?).parent()?.into(),
        })
    }

    /// Whether this is the conformance suite.
    pub fn is_suite(&self) -> bool {
        self.kind == Kind::IntegrationTests && self.name == SUITE
    }

    /// Whether it belongs to one of the crates behind `clarray`.
    pub fn is_internal(&self) -> bool {
        is_internal(&self.package)
    }
}

/// Whether a path lies in the core, in a backend, or in xtask, which tests the order of their modules.
fn is_internal(path: &Path) -> bool {
    ["core", "backend-cpu", "backend-opencl", "xtask"]
        .iter()
        .any(|name| path.starts_with(root().join(name)))
}

/// The names of the integration tests of the crates behind `clarray`.
pub fn internal_tests() -> Result<Vec<String>> {
    let output = command("metadata").args(["--no-deps", "--format-version=1"]).output();
    let metadata: Value = serde_json::from_slice(&output.context("cannot start cargo")?.stdout)
        .context("cargo did not describe the workspace")?;
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let targets =
        list(&metadata["packages"]).into_iter().flat_map(|package| list(&package["targets"]));
    let name = |target: Value| {
        let is_wanted =
            target["kind"][0] == "test" && is_internal(Path::new(target["src_path"].as_str()?));
        target["name"].as_str().filter(|_| is_wanted).map(String::from)
    };
    Ok(targets.filter_map(name).collect())
}

/// Runs a subcommand that builds across the whole workspace, and lists its programs by name.
pub fn build(subcommand: &str, arguments: &[&str]) -> Result<Vec<Program>> {
    let output = command(subcommand)
        .args(["--workspace", "--message-format=json-render-diagnostics"])
        .args(arguments)
        .stderr(Stdio::inherit())
        .output()
        .context("cannot start cargo")?;
    ensure!(output.status.success(), "the build failed");
    let messages = String::from_utf8_lossy(&output.stdout);
    let mut programs: Vec<_> = messages.lines().filter_map(Program::from_message).collect();
    programs.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(programs)
}
