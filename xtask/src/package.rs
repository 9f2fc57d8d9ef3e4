//! `cargo xtask package`: makes the packages, and uses them and a git URL as a stranger's crate does.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::cargo::{self, CONFORMANCE, root};
use crate::execute;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const RELEASED: [&str; 8] = [
    "clarray",
    "clarray-core",
    "clarray-array",
    "clarray-text",
    "clarray-derive",
    "clarray-cpu",
    "clarray-opencl",
    CONFORMANCE,
];

/// The files of the quickstart, under `examples/` and under the new crate's `src/`.
const QUICKSTART: [(&str, &str); 3] = [
    ("quickstart.rs", "main.rs"),
    ("common/mod.rs", "common/mod.rs"),
    ("common/picture.rs", "common/picture.rs"),
];

const FEATURES: [&str; 3] = ["default", "cpu", "opencl"];

/// Builds the quickstart once, or with `all` for each feature and from each source.
pub fn run(all: bool) -> Result<()> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let patches = unpack(folder.path())?;
    let user = User { built: if all { &FEATURES } else { &FEATURES[..1] }, folder: folder.path() };
    user.copy_sources()?;
    user.try_each_feature("the packages", &format!("version = '{VERSION}'"), &patches)?;
    if !all {
        return Ok(());
    }

    // No user's crate depends on the conformance tool, so it is checked as `cargo install` would
    // build it.
    let tool = folder.path().join(format!("{CONFORMANCE}-{VERSION}"));
    let configuration = folder.path().join("patches.toml");
    fs::write(&configuration, &patches)?;
    execute(user.cargo("check").current_dir(tool).arg("--config").arg(configuration))?;

    user.try_each_feature("git", &format!("git = {:?}", snapshot()?), "")
}

/// Packages the crates into `folder`, and gives the manifest's table that stands in for a registry.
fn unpack(folder: &Path) -> Result<String> {
    let mut package = cargo::command("package");
    package.args(["--allow-dirty", "--no-verify", "--target-dir"]).arg(folder);
    execute(package.args(RELEASED.iter().flat_map(|name| ["--package", name])))?;
    let mut patches = String::from("[patch.crates-io]\n");
    for name in RELEASED {
        let (archive, unpacked) =
            (format!("package/{name}-{VERSION}.crate"), format!("{name}-{VERSION}"));
        execute(Command::new("tar").args(["-xzf", &archive]).current_dir(folder))?;
        let unpacked = folder.join(unpacked);
        for file in ["LICENSE-APACHE", "LICENSE-MIT", "README.md"] {
            let is_whole = fs::read(unpacked.join(file)).ok() == Some(fs::read(root().join(file))?);
            ensure!(is_whole, "the package {name} lacks {file}");
        }
        if name != CONFORMANCE {
            writeln!(patches, "{name} = {{ path = {unpacked:?} }}")?;
        }
    }
    Ok(patches)
}

/// Commits the working tree to a repository of its own, and gives the URL. Its place is fixed,
/// since cargo keeps a copy for each URL.
fn snapshot() -> Result<String> {
    let repository = root().join("target").join("snapshot.git");
    execute(Command::new("git").args(["init", "--quiet", "--bare"]).arg(&repository))?;
    let git = |arguments: &[&str]| {
        let mut git = Command::new("git");
        git.current_dir(root()).arg("--git-dir").arg(&repository).args(["--work-tree", "."]);
        execute(git.args(["-c", "user.name=xtask", "-c", "user.email="]).args(arguments))
    };
    git(&["add", "--all"])?;
    git(&["commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message", "Snapshot"])?;
    let path = repository.to_string_lossy().replace('\\', "/");
    Ok(format!("file:///{}", path.trim_start_matches('/')))
}

/// A crate outside the checkout, whose program is the quickstart.
struct User<'a> {
    folder: &'a Path,
    /// The features with which it is built and run. With the others, only its dependencies are checked.
    built: &'a [&'a str],
}

impl User<'_> {
    fn copy_sources(&self) -> Result<()> {
        let examples = root().join("examples");
        let sources = self.folder.join("user/src");
        fs::create_dir_all(sources.join("common"))?;
        for (from, to) in QUICKSTART {
            fs::copy(examples.join(from), sources.join(to))
                .with_context(|| format!("cannot copy examples/{from}"))?;
        }
        Ok(())
    }

    fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = Command::new(cargo::program());
        cargo.args([subcommand, "--quiet"]).current_dir(self.folder.join("user"));
        cargo.env("CARGO_TARGET_DIR", self.folder.join("target")).env("CLARRAY_CACHE_DIR", "off");
        cargo.stderr(Stdio::inherit());
        cargo
    }

    fn try_each_feature(&self, origin: &str, source: &str, patches: &str) -> Result<()> {
        // The versions that the project is tested with, whatever has been published since.
        fs::copy(root().join("Cargo.lock"), self.folder.join("user/Cargo.lock"))?;
        for feature in FEATURES {
            let manifest = format!(
                "[package]\nname = 'user'\nedition = '2024'\n[workspace]\n\
                 [profile.dev]\ndebug = false\nincremental = false\n\
                 [dependencies]\nanyhow = '1'\npng = '0.18'\n\
                 clarray = {{ {source}, default-features = false, features = ['{feature}'] }}\n\
                 {patches}"
            );
            fs::write(self.folder.join("user/Cargo.toml"), manifest)?;
            let case = format!("the feature `{feature}`, from {origin}");
            let tree = output(&mut self.cargo("tree"))?;
            let has_opencl = ["opencl", "cl3"].iter().any(|name| tree.contains(name));
            ensure!(has_opencl == (feature != "cpu"), "wrong dependencies with {case}:\n{tree}");
            if self.built.contains(&feature) {
                self.run_quickstart(feature)
                    .with_context(|| format!("no quickstart with {case}"))?;
                println!("ok: {case}");
            }
        }
        Ok(())
    }

    /// Runs it on the device that it chooses, and with the default features also on each backend.
    fn run_quickstart(&self, feature: &str) -> Result<()> {
        let choices: &[&str] = if feature == "default" { &["", "cpu", "opencl"] } else { &[""] };
        for &choice in choices {
            let mut run = self.cargo("run");
            match choice {
                "" => run.env_remove("CLARRAY_DEVICE"),
                _ => run.env("CLARRAY_DEVICE", choice),
            };
            let printed = output(&mut run)?;
            let device = if feature == "default" { choice } else { feature };
            let is_right = printed.starts_with(&format!("device: {device}"))
                && printed.contains("result: 0.1374");
            ensure!(is_right, "{run:?} printed:\n{printed}");
        }
        Ok(())
    }
}

/// What a command prints, which must succeed.
fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} ended with {}", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
