//! The device under test, and how much testing it can afford.
//!
//! | Variable | Meaning |
//! | --- | --- |
//! | `CLARRAY_DEVICE` | The device, as for any program. |
//! | `CLARRAY_TEST_TUNING=miniature` | Give an OpenCL device a GPU's schedules, scaled down. |
//! | `CLARRAY_TEST_SEED` | The seed of the generated cases. |
//! | `CLARRAY_TEST_EFFORT` | A factor on the number of generated cases, and on the length of long runs. |
//! | `CLARRAY_TEST_ELEMENTS` | The size of the larger arrays. |
//! | `CLARRAY_TEST_DATA` | The folder of reference data from outside the project. |

use std::any::Any;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use clarray::{Device, DeviceKind};
use clarray_core::device::{backend, open};
use clarray_opencl::{OpenCl, Tuning};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::cases::Cases;
use crate::journal::{self, Entry};

fn variable<T: std::str::FromStr>(name: &str) -> Option<T> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name}={text} is not understood")))
}

/// The device under test. The first call turns the binary cache off.
pub fn device() -> Device {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| {
        // Tests count builds, and must not depend on what an earlier run left behind.
        clarray::opencl::cache::disable();
        let device = clarray::default_device().expect("there is a device to test");
        let Some(tuning) = variable::<String>("CLARRAY_TEST_TUNING") else { return device };
        assert_eq!(tuning, "miniature", "CLARRAY_TEST_TUNING is not understood");
        let opencl = (&**backend(&device) as &dyn Any).downcast_ref::<OpenCl>();
        open(Arc::new(opencl.expect("only OpenCL has tunings").retuned(Tuning::MINIATURE_GPU)))
    });
    DEVICE.clone()
}

/// The same hardware as `device`, as another device whose counters, pool and cache are empty.
pub fn isolated(device: &Device) -> Device {
    open(backend(device).clone())
}

/// The CPU backend, which the device under test must agree with.
pub fn reference() -> Device {
    clarray::device("cpu").expect("the tests are built with the CPU backend")
}

/// `device`, and then the CPU backend unless that is the same.
pub fn and_reference(device: &Device) -> impl Iterator<Item = Device> {
    std::iter::once(device.clone()).chain((device.info().kind != DeviceKind::Host).then(reference))
}

/// The most elements that a test should give to one kernel on the device under test.
pub fn max_elements() -> usize {
    let usual = if device().info().kind == DeviceKind::Simulator { 2_200 } else { 300_000 };
    variable("CLARRAY_TEST_ELEMENTS").unwrap_or(usual)
}

/// The seed of the generated cases.
pub fn seed() -> u64 {
    static SEED: LazyLock<u64> = LazyLock::new(|| {
        journal::note(Entry::Seeded);
        variable("CLARRAY_TEST_SEED").unwrap_or(1)
    });
    *SEED
}

/// The factor on the amount of testing.
pub fn effort() -> f64 {
    variable("CLARRAY_TEST_EFFORT").unwrap_or(1.0)
}

/// A seeded runner, of `on_host` cases on the CPU backend and of `on_driver` cases on a device
/// where each new kernel takes a good part of a second to build.
pub fn runner(on_host: u32, on_driver: u32) -> Cases {
    let is_host = device().info().kind == DeviceKind::Host;
    Cases(TestRunner::new(Config {
        cases: (f64::from(if is_host { on_host } else { on_driver }) * effort()).ceil() as u32,
        rng_seed: RngSeed::Fixed(seed()),
        failure_persistence: None,
        max_shrink_iters: 20_000,
        max_shrink_time: 30_000,
        ..Config::default()
    }))
}

/// A file of the reference data, or `None` if no folder of it has been named. In that case it
/// says that `test` was not run.
pub fn test_data(test: &str, file: &str) -> Option<PathBuf> {
    let Some(folder) = std::env::var_os("CLARRAY_TEST_DATA") else {
        journal::not_run(format!("{test}, since CLARRAY_TEST_DATA is not set"));
        return None;
    };
    let path = PathBuf::from(folder).join(file);
    assert!(path.is_file(), "{} is missing", path.display());
    Some(path)
}
