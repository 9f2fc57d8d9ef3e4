//! The choice of a device, seen through the `devices` example.
//!
//! The test runner shows each driver alone in turn, so these hold for each of them.

use std::process::Command;

use clarray::{Device, DeviceKind};

use crate::process::{example, fails, succeeds};

fn devices(choice: &str) -> Command {
    let mut command = example("devices");
    command.env("CLARRAY_DEVICE", choice);
    command
}

/// The device that `command` takes as its default.
#[track_caller]
fn chosen(command: &mut Command) -> Device {
    let printed = succeeds(command);
    let is_chosen = |device: &Device| printed.field("default").starts_with(&device.to_string());
    clarray::devices().into_iter().find(is_chosen).unwrap()
}

fn opencl_devices() -> impl Iterator<Item = Device> {
    clarray::devices().into_iter().filter(|device| device.id() != "cpu")
}

#[test]
fn every_device_is_chosen_by_its_id_in_any_letter_case() {
    for device in clarray::devices() {
        for choice in [device.id().to_lowercase(), device.id().to_uppercase()] {
            match &device.info().lacks {
                Some(lack) => drop(fails(&mut devices(&choice), lack)),
                None => assert_eq!(chosen(&mut devices(&choice)).id(), device.id()),
            }
        }
    }
}

#[test]
fn opencl_is_chosen_by_part_of_a_name_and_never_stands_for_the_cpu_backend() {
    if opencl_devices().next().is_none() {
        fails(&mut devices("OpenCL"), "no OpenCL device: ");
    }
    for device in opencl_devices().filter(|device| device.info().lacks.is_none()) {
        assert!(chosen(&mut devices("OpenCL")).id().starts_with("opencl:"));
        for name in [device.name(), &device.info().platform] {
            let part: String = name.chars().skip(1).collect();
            for part in [part.to_lowercase(), part.to_uppercase()] {
                let found = chosen(&mut devices(&format!("openCL:{part}")));
                assert!([found.name(), &found.info().platform].contains(&name), "{part}: {found}");
            }
        }
    }
}

#[test]
fn a_choice_that_matches_nothing_is_an_error_that_lists_the_devices() {
    let past_the_end = format!("opencl:{}", opencl_devices().count());
    for choice in ["gpu", "cpu:1", "opencl:no such card", &past_the_end] {
        let error = fails(&mut devices(choice), choice).stderr;
        for device in clarray::devices() {
            assert!(error.contains(&device.to_string()), "{error}");
        }
    }
}

#[test]
fn only_a_gpu_or_accelerator_is_preferred_to_the_cpu_backend() {
    let is_worthy = |device: &Device| {
        let info = device.info();
        // Oclgrind claims to be a GPU, so the kind alone would not show a mistake about it.
        let is_hardware = matches!(info.kind, DeviceKind::Gpu | DeviceKind::Accelerator);
        is_hardware && info.compiler && info.lacks.is_none() && info.platform != "Oclgrind"
    };
    for found in [chosen(&mut devices("")), chosen(devices("").env_remove("CLARRAY_DEVICE"))] {
        if opencl_devices().any(|device| is_worthy(&device)) {
            assert!(is_worthy(&found), "{found}");
        } else {
            assert_eq!(found.id(), "cpu");
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_driver_or_a_loader_the_cpu_backend_is_chosen_and_the_reason_given() {
    // The folder registers no driver. On the library path, its invalid library also hides the real
    // loader.
    let folder = tempfile::tempdir().unwrap();
    for name in ["libOpenCL.so.1", "libOpenCL.so"] {
        std::fs::write(folder.path().join(name), "").unwrap();
    }
    let no_loader = "could not be loaded";
    let has_loader = !clarray::describe_devices().contains(no_loader);
    let no_driver = if has_loader { "no installed driver" } else { no_loader };

    for (variable, reason) in [("OCL_ICD_VENDORS", no_driver), ("LD_LIBRARY_PATH", no_loader)] {
        let mut command = devices("");
        let printed =
            succeeds(command.env(variable, folder.path()).env_remove("OCL_ICD_FILENAMES"));
        assert!(printed.field("no OpenCL device").contains(reason), "{printed:?}");
        assert!(printed.field("default").starts_with("cpu (CPU backend), because OpenCL has no"));
        fails(command.env("CLARRAY_DEVICE", "opencl"), reason);
    }
}
