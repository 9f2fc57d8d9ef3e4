//! What the library is measured against: peers, which a user could choose instead, and yardsticks,
//! which show what the hardware allows.

mod bare_opencl;
mod by_hand;
mod plain_ndarray;
pub mod python;
mod rayon_loop;
mod rust_fft;

use anyhow::Result;
use clarray::{Device, DeviceKind};
use serde::Serialize;

use crate::inputs::Inputs;
use crate::job::Job;
use crate::report::{BARE_OPENCL, OPERATORS, RAYON_LOOP};
use crate::workload::{Case, Group};

/// Makes a rival's job for the workload of this name, if it has one.
type Bind = fn(&str, &Case, &mut Inputs) -> Result<Option<Box<dyn Job>>>;

/// The rivals written in Rust that take part in `group` on `device`, by runner name.
pub fn native(device: &Device, group: Group, peers: bool) -> Vec<(&'static str, Bind)> {
    match (is_host(device), group) {
        (true, Group::Core | Group::Latency) if peers => {
            vec![(RAYON_LOOP, rayon_loop::job), ("ndarray", plain_ndarray::job)]
        }
        (true, Group::Transforms) if peers => vec![(RAYON_LOOP, rust_fft::job)],
        (false, Group::Latency) => vec![(BARE_OPENCL, bare_opencl::job)],
        (true, Group::Kernels) => {
            vec![(OPERATORS, by_hand::operators), (RAYON_LOOP, by_hand::scalar_loop)]
        }
        (false, Group::Kernels) => {
            vec![(OPERATORS, by_hand::operators), (BARE_OPENCL, by_hand::opencl)]
        }
        _ => Vec::new(),
    }
}

fn is_host(device: &Device) -> bool {
    matches!(device.info().kind, DeviceKind::Host)
}

/// How a rival finds the same hardware through its own API.
#[derive(Serialize)]
struct Address {
    host: bool,
    platform: String,
    name: String,
    /// The position among the platform's devices, which on NVIDIA is CUDA's number for it.
    ordinal: usize,
    /// The position among the platform's devices of the same name.
    twin: usize,
}

impl Address {
    fn of(device: &Device) -> Self {
        let info = device.info();
        let all = clarray::devices();
        let earlier = all.iter().take_while(|other| other.id() != device.id());
        let siblings = earlier.filter(|other| other.info().platform == info.platform);
        Self {
            host: is_host(device),
            platform: info.platform.trim().to_owned(),
            name: info.name.trim().to_owned(),
            ordinal: siblings.clone().count(),
            twin: siblings.filter(|other| other.info().name == info.name).count(),
        }
    }
}
