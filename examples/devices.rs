//! Lists the devices, and says which one is the default and why.
//!
//! With `--verbose`, it adds all that each OpenCL driver says, as a report to paste into a bug.

mod common;

use std::process::ExitCode;

fn main() -> ExitCode {
    common::exit(devices())
}

fn devices() -> anyhow::Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    anyhow::ensure!(
        arguments.is_empty() || arguments == ["--verbose"],
        "usage: devices [--verbose]"
    );
    // Chosen first, so that the list says why a device was passed over.
    let device = clarray::default_device();
    common::print(&clarray::describe_devices())?;
    #[cfg(feature = "opencl")]
    if !arguments.is_empty() {
        details()?;
    }
    let device = device?;
    common::print(&format!("default: {device}, because {}\n", device.selection_reason()))
}

#[cfg(feature = "opencl")]
fn details() -> anyhow::Result<()> {
    use std::env::consts::{ARCH, OS};

    use clarray::opencl::{Image, Inspect, Platform, cache, fingerprint};

    common::print(&format!("\nclarray: {} on {ARCH} {OS}\n", env!("CARGO_PKG_VERSION")))?;
    let usage = |folder| format!("{} of {} bytes in {folder:?}", cache::size(), cache::limit());
    common::print(&format!("binary cache: {}\n", cache::dir().map_or("off".into(), usage)))?;
    for device in clarray::devices() {
        let Ok(platform) = Platform::of(&device) else { continue };
        common::print(&format!("\n== {device}\nfingerprint: {}\n\n", fingerprint(&device)?))?;
        common::print(&format!("{}\n{}\n", platform.report()?, device.report()?))?;
        for dimensions in 1..=3 {
            let formats = match Image::supported_formats(&device, dimensions) {
                Ok(all) => Vec::from_iter(all.iter().map(|format| format.to_string())).join(", "),
                Err(error) => format!("<{error}>"),
            };
            common::print(&format!("{dimensions}-d image formats: {formats}\n"))?;
        }
    }
    common::print("\n")
}
