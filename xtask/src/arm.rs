//! Runs checks on an emulated 64-bit Arm processor.

use std::ffi::OsString;

use anyhow::{Context, Result};

use crate::{cargo, execute};

pub fn run(filters: &[OsString]) -> Result<()> {
    let mut command = cargo::command("run");
    command.args([
        "--package",
        cargo::CONFORMANCE,
        "--target",
        "aarch64-unknown-linux-gnu",
        "--",
        "test",
    ]);
    command.args(filters).envs([
        ("CLARRAY_DEVICE", "cpu"),
        ("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc"),
        ("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER", "qemu-aarch64 -L /usr/aarch64-linux-gnu"),
    ]);
    execute(&mut command).context(
        "this needs Rust's target aarch64-unknown-linux-gnu, and Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross",
    )
}
