//! Lists the devices, and says which one is the default and why.

mod common;

use std::process::ExitCode;

fn main() -> ExitCode {
    common::exit(devices())
}

fn devices() -> anyhow::Result<()> {
    common::print(&clarray::describe_devices())?;
    let device = clarray::default_device()?;
    common::print(&format!("default: {device}, because {}\n", device.selection_reason()))
}
