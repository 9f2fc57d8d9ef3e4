//! What the driver says about each object, under the names of the OpenCL specification.
//!
//! ```
//! use clarray::opencl::{Inspect, info};
//!
//! # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
//! let units: u32 = device.query(info::CL_DEVICE_MAX_COMPUTE_UNITS)?;
//! let has_nan = device.query(info::CL_DEVICE_SINGLE_FP_CONFIG)?.contains("CL_FP_INF_NAN");
//! println!("{}", device.report()?);
//! # Ok::<(), clarray::Error>(())
//! ```
//!
//! | Queries | Asked of |
//! | --- | --- |
//! | `CL_PLATFORM_*` | [`Platform`](super::Platform) |
//! | `CL_DEVICE_*`, `CL_DRIVER_VERSION` | [`Device`](crate::Device) |
//! | `CL_CONTEXT_*` | [`Context`](super::Context) |
//! | `CL_QUEUE_*` | [`Queue`](super::Queue) |
//! | `CL_PROGRAM_*`, with those of the build | [`Program`](super::Program), [`Object`](super::Object) |
//! | `CL_KERNEL_*`, with those of work-groups | [`Kernel`](super::Kernel) |
//! | `CL_KERNEL_ARG_*` | [`Parameter`](super::Parameter) |
//! | `CL_MEM_*` | [`Buffer`](super::Buffer), [`Image`](super::Image) |
//! | `CL_IMAGE_*` | [`Image`](super::Image) |
//! | `CL_SAMPLER_*` | [`Sampler`](super::Sampler) |
//! | `CL_EVENT_*`, `CL_PROFILING_*` | [`Event`](super::Event) |

#[macro_use]
mod table;

mod device;
mod names;
mod objects;
mod query;
mod subjects;
mod values;

pub use device::*;
pub use objects::*;
pub use query::{Answer, Answers, Inspect, Query, Report};
pub use values::{Constant, Flags, Handle, NameVersion, Version};
