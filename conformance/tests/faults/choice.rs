//! Which device is chosen when a driver lists one that is not what it seems.

use std::path::Path;
use std::process::Command;

use clarray::prelude::*;
use clarray::{DeviceKind, Error, Result};
use clarray_conformance::journal::not_run;

use crate::support::{again_with, assert_mentions, role, with_faults};

/// Runs a test once for each of some faults, in a process that has chosen no device yet.
fn choosing(
    cases: &[(&str, &str)],
    change: impl Fn(&mut Command),
    test: impl Fn(&str) -> Result<()>,
) {
    let Some(role) = role() else {
        for (faults, role) in cases {
            let text =
                again_with(faults, role, |command| change(command.env_remove("CLARRAY_DEVICE")));
            text.into_iter().for_each(|text| print!("{text}"));
        }
        return;
    };
    test(&role).unwrap();
}

fn assert_computes(device: &Device) -> Result<()> {
    assert_eq!((Array::from_slice(device, &[20])? + 22).eval()?.item()?, 42);
    Ok(())
}

#[test]
fn a_device_that_lacks_what_arrays_need_is_passed_over_and_by_name_says_what() {
    let cases = [
        ("gpu,old_language", "OpenCL C 1.2, which arrays need (it has 1.1)"),
        ("gpu,embedded", "64-bit integers"),
        ("gpu,big_endian", "byte order"),
    ];
    choosing(
        &cases,
        |_| (),
        |lack| {
            assert_eq!(clarray::default_device()?.id(), "cpu");
            assert_mentions(clarray::describe_devices(), &[lack]);
            let listed = clarray::devices().remove(1);
            for choice in ["opencl", listed.id()] {
                let error = clarray::device(choice).unwrap_err();
                assert!(matches!(error, Error::Unsupported { .. }));
                assert_mentions(error, &[lack]);
            }
            assert_mentions(assert_computes(&listed).unwrap_err(), &[lack]);
            Ok(())
        },
    );
}

#[test]
fn a_gpu_that_does_not_open_or_builds_nothing_is_not_the_default() {
    let cases =
        [("gpu,refuses_contexts=99", "clCreateContext"), ("gpu,broken_compiler", "clBuildProgram")];
    choosing(
        &cases,
        |_| (),
        |call| {
            assert_eq!(clarray::default_device()?.id(), "cpu");
            assert_mentions(clarray::describe_devices(), &[&format!("does not work: {call}")]);
            assert_mentions(assert_computes(&clarray::device("opencl")?).unwrap_err(), &[call]);
            Ok(())
        },
    );
}

#[test]
fn the_next_gpu_is_taken_and_stays_the_choice() {
    let two = |command: &mut Command| _ = command.env("POCL_DEVICES", "pthread pthread");
    choosing(&[("gpu,refuses_contexts=1", "")], two, |_| {
        let default = clarray::default_device()?;
        assert!(default.info().kind == DeviceKind::Gpu && default.id() != "opencl:0", "{default}");
        assert_eq!([&clarray::default_device()?, &clarray::device("opencl")?], [&default; 2]);
        assert_computes(&default)
    });
}

#[test]
fn intels_fpga_emulator_is_a_simulator_and_not_the_default() {
    choosing(
        &[("fpga_emulator", "")],
        |_| (),
        |_| {
            assert_eq!(clarray::default_device()?.id(), "cpu");
            let emulator = clarray::device("opencl:fpga")?;
            assert_eq!(emulator.info().kind, DeviceKind::Simulator);
            assert_computes(&emulator)
        },
    );
}

#[test]
fn the_real_clover_is_not_chosen_ahead_of_pocl() {
    let beside_clover = |command: &mut Command| {
        command.env("LP_CL", "1").env_remove("OCL_ICD_VENDORS").env_remove("RUSTICL_ENABLE");
    };
    choosing(&[("", "")], beside_clover, |_| {
        if !clarray::devices().iter().any(|device| device.info().platform == "Clover") {
            not_run("the choice beside Clover, since it lists no device".into());
            return Ok(());
        }
        assert_mentions(clarray::device("opencl:clover").unwrap_err(), &["OpenCL C 1.2", "1.1"]);
        assert_computes(&clarray::device("opencl")?)
    });
}

#[test]
fn a_library_without_a_version_in_its_name_is_loaded() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("libOpenCL.so.1"), "").unwrap();
    let maps = || {
        clarray::devices();
        std::fs::read_to_string("/proc/self/maps").unwrap()
    };
    let as_on_android = |command: &mut Command| {
        let maps = maps();
        let loader = maps.split_whitespace().find(|word| word.contains("/libOpenCL.so")).unwrap();
        std::os::unix::fs::symlink(Path::new(loader), folder.path().join("libOpenCL.so")).unwrap();
        command.env_remove("OPENCL_DYLIB_PATH").env("LD_LIBRARY_PATH", folder.path());
    };
    choosing(&[("", "")], as_on_android, |_| assert_computes(&clarray::device("opencl:portable")?));
}

#[test]
fn f64_needs_the_khronos_extension() {
    with_faults("partial_f64", |device| {
        assert!(!device.supports::<f64>());
        assert_mentions(
            Array::from_slice(device, &[1.0f64]).unwrap_err(),
            &["does not support f64"],
        );
        Ok(())
    });
}

#[test]
fn rusticl_on_a_real_gpu_is_not_held_to_llvmpipes_limits() {
    fn nested<'k>(
        k: clarray::kernel::Tracer<'k>,
        x: clarray::kernel::Val<'k, i32>,
        left: i32,
    ) -> clarray::kernel::Val<'k, i32> {
        match left {
            0 => x,
            _ => k.if_else(x.greater(left), || nested(k, x, left - 1), || -x),
        }
    }
    with_faults("gpu,rusticl_radeon", |device| {
        let x = Array::from_slice(device, &[100, 50])?;
        device.set_profiling(true);
        let deep = clarray::kernel::map(&x, |k, x| {
            let sum = k.var(nested(k, x, 70));
            k.for_range(0, x, |at| sum.update(|sum| sum + at));
            sum.get()
        });
        assert_eq!(deep.eval()?.to_vec()?, [5050, 1175]);
        assert!(!device.take_profile().kernels[0].source.contains("65535"));
        Ok(())
    });
}
