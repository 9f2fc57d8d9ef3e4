//! Lists the OpenCL devices.

use std::sync::OnceLock;

use super::backend::OpenCl;
use super::description::{Description, describe, text};
use crate::driver::codes::CL_PLATFORM_NAME;
use crate::driver::{self, Failure, PlatformId};
use crate::quirks::Driver;
use crate::schedule::Tuning;

/// A backend for each OpenCL device, none of them opened, or the reason why there is none.
pub fn discover() -> Result<Vec<OpenCl>, String> {
    // PoCL lists no devices to a thread that races its start-up.
    static FOUND: OnceLock<Result<Vec<Description>, String>> = OnceLock::new();
    driver::post_sentry();
    let found = FOUND.get_or_init(enumerate).clone()?;
    let backend = |device: Description| {
        OpenCl::new(Tuning::for_device(&device.info, device.target, device.watchdog_budget), device)
    };
    Ok(found.into_iter().map(backend).collect())
}

fn enumerate() -> Result<Vec<Description>, String> {
    if let Err(error) = driver::library() {
        return Err(format!("the OpenCL library could not be loaded ({error})"));
    }
    let failed = |failure: Failure| format!("{} failed with {}", failure.call, failure.name());
    let (mut devices, mut reasons) = (Vec::new(), Vec::new());
    for platform in PlatformId::platforms().map_err(failed)? {
        let name = text(platform.ask_platform(CL_PLATFORM_NAME));
        match platform.devices() {
            Ok(ids) if ids.is_empty() => {
                let hint = Driver::of(&name, "").enabling_hint();
                reasons.push(format!("the platform {name} lists no device{hint}"))
            }
            Ok(ids) => {
                for id in ids {
                    devices.push(describe(platform, &name, id, &devices));
                }
            }
            Err(failure) => reasons.push(format!("{} on {name}", failed(failure))),
        }
    }
    match (devices.is_empty(), reasons.is_empty()) {
        (false, _) => Ok(devices),
        (true, true) => Err("the OpenCL library found no installed driver".into()),
        (true, false) => Err(reasons.join(", and ")),
    }
}
