//! Finding the devices, and choosing one by name or by default.

use std::cmp::Reverse;
use std::fmt::Write;
use std::sync::{LazyLock, Mutex};

use cfg_if::cfg_if;
use clarray_core::device::{lock, selected};
use clarray_core::error::{no_device, unsupported};
use clarray_core::order::sort_by;

use crate::{Device, DeviceKind, Error, Result};

const VARIABLE: &str = "CLARRAY_DEVICE";

cfg_if! {
    if #[cfg(feature = "cpu")] {
        static CPU: LazyLock<Option<Device>> = LazyLock::new(|| {
            Some(clarray_core::device::open(std::sync::Arc::new(clarray_cpu::Cpu::default())))
        });
    } else {
        static CPU: LazyLock<Option<Device>> = LazyLock::new(|| None);
    }
}

/// The OpenCL devices, or why there are none. It is apart from `CPU`, so that a program that
/// asks for the CPU backend never loads a driver.
static OPENCL: LazyLock<Result<Vec<Device>, String>> = LazyLock::new(|| {
    cfg_if! {
        if #[cfg(feature = "opencl")] {
            let backends = clarray_opencl::discover()?.into_iter();
            Ok(backends.map(|backend| clarray_core::device::open(std::sync::Arc::new(backend))).collect())
        } else {
            Err("clarray was built without its `opencl` feature".into())
        }
    }
});

/// The devices that have been tried out, each with its failure. A device is tried once, so that a
/// choice stays the same throughout the process.
static TRIED: Mutex<Vec<(&Device, Option<Error>)>> = Mutex::new(Vec::new());

fn opencl_devices() -> &'static [Device] {
    OPENCL.as_deref().unwrap_or_default()
}

/// Every device: the CPU backend, and then those of OpenCL. None of them is opened.
///
/// ```
/// for device in clarray::devices() {
///     println!("{}: {}", device.id(), device.name());
/// }
/// ```
pub fn devices() -> Vec<Device> {
    CPU.iter().chain(opencl_devices()).cloned().collect()
}

/// The devices as text for people, one to a line, with what each lacks, why one was passed over
/// when a device was chosen, and the reason if OpenCL has none.
///
/// ```
/// assert!(clarray::describe_devices().starts_with("cpu"));
/// ```
pub fn describe_devices() -> String {
    let mut text = String::new();
    for device in devices() {
        let info = device.info();
        let _ = write!(text, "{device}: {:?}, {} {}", info.kind, info.platform, info.driver);
        text += if info.f64 { "" } else { ", no f64" };
        text += if info.compiler { "" } else { ", no compiler" };
        if let Some(lack) = &info.lacks {
            let _ = write!(text, ", lacks {lack}");
        }
        if let Some((_, Some(failure))) = lock(&TRIED).iter().find(|tried| *tried.0 == device) {
            let failure = failure.to_string();
            let _ = write!(text, ", does not work: {}", failure.lines().next().unwrap_or_default());
        }
        text += "\n";
    }
    if let Err(reason) = &*OPENCL {
        let _ = writeln!(text, "no OpenCL device: {reason}");
    }
    text
}

/// The device that `choice` names, in any letter case.
///
/// | Choice | Device |
/// | --- | --- |
/// | `cpu` | The CPU backend. |
/// | `opencl` | The best OpenCL device. |
/// | `opencl:1` | The OpenCL device with that index. |
/// | `opencl:nvidia` | The best one with that text in its name or its platform's name. |
///
/// A number of three digits or more is part of a name, so `opencl:4090` works. A choice that
/// matches nothing is an error that lists the devices. Of several that match, it takes the best
/// that works. A device that [lacks](crate::DeviceInfo::lacks) what arrays need is an error that
/// says what.
///
/// ```
/// assert_eq!(clarray::device("cpu")?.id(), "cpu");
/// assert!(clarray::device("opencl:no such card").is_err());
/// # Ok::<(), clarray::Error>(())
/// ```
pub fn device(choice: &str) -> Result<Device> {
    Ok(selected(find(choice, None)?.ok_or_else(|| no_match(choice))?, &"it was asked for by name"))
}

/// The device that the environment variable `CLARRAY_DEVICE` names, as for [`device`].
///
/// If that is unset or empty, it is the best OpenCL GPU or accelerator that works, else the CPU
/// backend, else any OpenCL device that works. To find that out, it opens the device.
///
/// ```
/// let device = clarray::default_device()?;
/// println!("{device}, because {}", device.selection_reason());
/// # Ok::<(), clarray::Error>(())
/// ```
pub fn default_device() -> Result<Device> {
    default_for(None)
}

/// The default device, or another that is as good, by the number of an MPI rank on its node.
#[cfg(feature = "mpi")]
pub(crate) fn default_for_rank(rank: usize) -> Result<Device> {
    let found = default_for(Some(rank))?;
    let choice = std::env::var(VARIABLE).ok().filter(|choice| !choice.trim().is_empty());
    let is_shared = found.id() != "cpu"
        && matching(choice.as_deref().unwrap_or("opencl"))
            .into_iter()
            .any(|other| *other != found && are_alike(other, &found));
    Ok(if is_shared { selected(&found, &"it is this rank's turn on its node") } else { found })
}

fn default_for(rank: Option<usize>) -> Result<Device> {
    let choice = std::env::var_os(VARIABLE).unwrap_or_default();
    let choice = choice.to_string_lossy();
    if !choice.trim().is_empty() {
        let found =
            find(&choice, rank)?.ok_or_else(|| no_match(&format!("{VARIABLE}={choice}")))?;
        return Ok(selected(found, &"CLARRAY_DEVICE names it"));
    }
    let (cards, others): (Vec<_>, Vec<_>) = opencl_devices().iter().partition(|device| {
        matches!(device.info().kind, DeviceKind::Gpu | DeviceKind::Accelerator)
    });
    if let Some(found) = ranked(cards, rank).into_iter().find(|device| works(device)) {
        Ok(selected(found, &"it is the best OpenCL GPU or accelerator"))
    } else if let Some(cpu) = &*CPU {
        Ok(selected(cpu, &"OpenCL has no GPU or accelerator that works"))
    } else if let Some(found) = ranked(others, rank).into_iter().find(|device| works(device)) {
        Ok(selected(found, &"there is no GPU, accelerator or CPU backend"))
    } else {
        Err(no_match("any device that works"))
    }
}

fn find(choice: &str, rank: Option<usize>) -> Result<Option<&'static Device>> {
    let devices = ranked(matching(choice), rank);
    // With no other to take, a trial would only report early what the first use reports.
    let working = devices.iter().find(|device| devices.len() == 1 || works(device));
    let Some(&found) = working.or(devices.first()) else { return Ok(None) };
    match &found.info().lacks {
        Some(lack) => Err(unsupported(found.to_string(), lack.clone())),
        None => Ok(Some(found)),
    }
}

/// Whether a device says that it can run array operations.
fn is_fit(device: &Device) -> bool {
    device.info().compiler && device.info().lacks.is_none()
}

/// Whether a device says so, and then passes a trial.
fn works(device: &'static Device) -> bool {
    if !is_fit(device) {
        return false;
    }
    let mut tried = lock(&TRIED);
    let at = tried.iter().position(|tried| tried.0 == device).unwrap_or_else(|| {
        cfg_if! {
            if #[cfg(feature = "opencl")] {
                let failure = crate::opencl::try_out(device).err();
            } else {
                let failure = None;
            }
        }
        tried.push((device, failure));
        tried.len() - 1
    });
    tried[at].1.is_none()
}

fn matching(choice: &str) -> Vec<&'static Device> {
    let choice = choice.to_lowercase();
    let (backend, part) = choice.split_once(':').unwrap_or((&choice, ""));
    let is_named = |device: &&Device| {
        let info = device.info();
        [&info.name, &info.platform].iter().any(|name| name.to_lowercase().contains(part.trim()))
    };
    match (backend.trim(), part.trim()) {
        ("cpu", "") => CPU.iter().collect(),
        // An index that is out of range must not match some digit of a name by accident.
        ("opencl", part)
            if part.len() < 3
                && let Ok(index) = part.parse::<usize>() =>
        {
            opencl_devices().get(index).into_iter().collect()
        }
        ("opencl", _) => opencl_devices().iter().filter(is_named).collect(),
        _ => Vec::new(),
    }
}

/// The devices from the one that promises most to the one that promises least. With a `rank`, the
/// first is instead that one among those that are like the best.
fn ranked(mut devices: Vec<&'static Device>, rank: Option<usize>) -> Vec<&'static Device> {
    let promise = |device: &&Device| {
        let info = device.info();
        let kinds = [DeviceKind::Cpu, DeviceKind::Accelerator, DeviceKind::Gpu];
        let kind = kinds.iter().position(|&kind| kind == info.kind);
        // Vendors count compute units differently, so a card with its own memory comes first.
        Reverse((is_fit(device), kind, !info.shares_host_memory, info.f64, info.compute_units))
    };
    let mut first = Vec::new();
    if let (Some(rank), Some(best)) = (rank, devices.iter().copied().min_by_key(promise)) {
        first.extend(devices.extract_if(.., |device| are_alike(device, best)));
        let start = rank % first.len();
        first.rotate_left(start);
    }
    sort_by(&mut devices, |a, b| promise(a).cmp(&promise(b)));
    [first, devices].concat()
}

/// Whether ranks may take these two in turn. Two platforms may show the same card.
fn are_alike(one: &Device, other: &Device) -> bool {
    let class = |device: &Device| {
        let info = device.info();
        (info.platform.clone(), info.kind, is_fit(device), info.shares_host_memory)
    };
    class(one) == class(other)
}

fn no_match(choice: &str) -> Error {
    let list: Vec<String> = describe_devices().lines().map(String::from).collect();
    let forms = "a choice is cpu, opencl, opencl:<index> or opencl:<part of a name>";
    no_device(choice.into(), format!("{forms}, and the devices are: {}", list.join("; ")))
}
