//! Finding the OpenCL drivers of this machine, and installing Debian's.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::runs::{Driver, KNOWN};
use crate::execute;

/// The loader's variable for a folder of `.icd` files, one such file, or a library.
pub const VENDORS: &str = "OCL_ICD_VENDORS";
/// The loader's variable for a list of further libraries.
pub const FILENAMES: &str = "OCL_ICD_FILENAMES";

/// The drivers' libraries. As with the loader, [`VENDORS`] hides the system's, unless `all`.
pub fn libraries(all: bool) -> Vec<PathBuf> {
    let named = |variable| env::var_os(variable).filter(|value| !value.is_empty());
    let mut found: Vec<_> = named(FILENAMES).iter().flat_map(env::split_paths).collect();
    found.extend(named(VENDORS).iter().flat_map(|path| registered(Path::new(path))));
    if all || named(VENDORS).is_none() {
        let system = Path::new("/etc/OpenCL/vendors");
        if system.is_dir() {
            found.extend(registered(system));
        }
        let unregistered = KNOWN.iter().filter_map(|run| run.driver?.unregistered);
        found.extend(unregistered.map(PathBuf::from).filter(|path| path.exists()));
    }
    found.sort();
    found.dedup();
    found
}

/// The libraries that a value of [`VENDORS`] stands for.
fn registered(path: &Path) -> Vec<PathBuf> {
    let is_icd = |path: &Path| path.extension().is_some_and(|extension| extension == "icd");
    let files = match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(_) if is_icd(path) => vec![path.into()],
        Err(_) => return vec![path.into()],
    };
    let texts = files.iter().filter(|file| is_icd(file)).flat_map(fs::read_to_string);
    texts.filter_map(|text| Some(text.lines().next()?.trim().into())).collect()
}

/// The file name of a driver's library.
pub fn name(library: &Path) -> String {
    library.file_name().unwrap_or_default().to_string_lossy().into()
}

impl Driver {
    pub fn owns(&self, library: &Path) -> bool {
        name(library).to_lowercase().contains(self.library)
    }
}

/// Installs Debian packages, and the loader that every driver needs.
pub fn install(packages: &[&str]) -> Result<()> {
    let is_root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n");
    let apt_get = || {
        // Through `env`, since sudo drops the caller's variables.
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args((!is_root).then_some("env"));
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet", "--yes"]);
        command
    };
    // One unreachable source fails the update, though the others may hold what is needed.
    if let Err(error) = execute(apt_get().arg("update")) {
        eprintln!("warning: {error:#}");
    }
    let install = ["install", "--no-install-recommends", "ocl-icd-libopencl1"];
    execute(apt_get().args(install).args(packages)).with_context(|| {
        format!("cannot install {}; without --install the other tests run", packages.join(", "))
    })
}
