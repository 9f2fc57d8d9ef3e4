//! Faults of drivers that the tests cannot install, played by the faulty one in front of each.

use std::process::Command;

use clarray::opencl::{ChannelOrder, ChannelType, Image, ImageFormat};
use clarray::opencl::{Inspect, Program, cache, fingerprint, info};
use clarray::{Device, Result};

use crate::processes::{assert_prints, worker};
use crate::programs::spirv;
use crate::support::{child, fails, get, getter, is_child, launch, on_device, passes};

/// Puts the faulty driver in front of the real one.
fn faulty(mut command: Command, more: &str) -> Command {
    let failing = clarray_opencl::driver::codes::CL_DEVICE_MAX_CLOCK_FREQUENCY;
    let faults = format!(
        "aborts_on_unknown_kernel, no_image_formats, fail_query={failing}, odd_answers, \
         bare_binaries, fake_spirv, {more}"
    );
    command.env("OPENCL_DYLIB_PATH", clarray_faulty_driver::path()).env("CLARRAY_FAULTS", faults);
    command
}

#[test]
fn each_reported_fault_is_survived() {
    on_device(|device| {
        let folder = tempfile::tempdir().unwrap();
        if is_child() {
            cache::set_dir(&folder);
            an_unknown_kernel_name_never_reaches_the_driver(device)?;
            no_image_formats_is_an_empty_list_and_then_an_error(device)?;
            a_query_that_fails_does_so_alone(device)?;
            signatures_outlive_a_binary_that_has_none(device)?;
            // SAFETY: the module is valid.
            let program = unsafe { Program::from_spirv(device, &spirv()) }?;
            assert_eq!(get(&program)?, spirv().len() as i32);
        } else {
            passes(&mut faulty(child("faulty_driver::each_reported_fault_is_survived"), ""));
        }
        Ok(())
    });
}

fn an_unknown_kernel_name_never_reaches_the_driver(device: &Device) -> Result<()> {
    fails(Program::from_source(device, getter("1"))?.kernel("got"), &["nearest is `get`"]);
    Ok(())
}

fn no_image_formats_is_an_empty_list_and_then_an_error(device: &Device) -> Result<()> {
    assert!(device.query(info::CL_DEVICE_IMAGE_SUPPORT)?);
    assert_eq!(Image::supported_formats(device, 2)?, []);
    let format = ImageFormat::new(ChannelOrder::Rgba, ChannelType::Float);
    fails(Image::zeros(device, format, [2, 2]), &[device.name(), "lists no format"]);
    Ok(())
}

fn a_query_that_fails_does_so_alone(device: &Device) -> Result<()> {
    let phrases = ["clGetDeviceInfo", "CL_INVALID_VALUE", device.name()];
    fails(device.query(info::CL_DEVICE_MAX_CLOCK_FREQUENCY), &phrases);
    fails(device.query(info::CL_DEVICE_VENDOR_ID), &["CL_DEVICE_VENDOR_ID", "wrong form"]);
    let answers = device.report()?.answers;
    assert!(answers.iter().filter(|answer| answer.value.is_ok()).count() >= 70, "{answers:#?}");
    Ok(())
}

fn signatures_outlive_a_binary_that_has_none(device: &Device) -> Result<()> {
    let binary = Program::from_source(device, getter("2"))?.binary()?;
    let cached = Program::from_source(device, getter("2"))?;
    assert!(cached.is_cached());
    fails(launch!(cached.kernel("get")?, 1, (1,)), &["global int* out"]);

    // SAFETY: the driver has just made it.
    let bare = unsafe { Program::from_binary(device, &binary) }?;
    let kernel = bare.kernel("get")?;
    assert_eq!(get(&bare)?, 2);
    fails(launch!(kernel, 1, ()), &["takes 1 argument"]);
    fails(kernel.parameters()[0].query(info::CL_KERNEL_ARG_NAME), &["INFO_NOT_AVAILABLE"]);
    Ok(())
}

#[test]
fn another_driver_version_or_a_rejected_binary_costs_a_rebuild() {
    on_device(|device| {
        let folder = tempfile::tempdir().unwrap();
        assert_prints(&mut worker(&folder), "compiles=2");
        let printed = assert_prints(&mut faulty(worker(&folder), ""), "compiles=2");
        assert!(!printed.contains(&fingerprint(device)?.to_string()));
        assert_prints(&mut faulty(worker(&folder), ""), "compiles=0");
        assert_prints(&mut faulty(worker(&folder), "rejects_binaries"), "compiles=2");
        Ok(())
    });
}
