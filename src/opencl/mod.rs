//! OpenCL itself: your own programs, events, images and queries, on the same arrays and the same
//! queue as everything else.
//!
//! ```
//! use clarray::opencl::Program;
//! use clarray::prelude::*;
//!
//! # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
//! let source = "kernel void scale(global float *a, float by) { a[get_global_id(0)] *= by; }";
//! let scale = Program::from_source(&device, source)?.kernel("scale")?;
//! let mut a = Array::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
//! // SAFETY: there is one work-item for each element, and it touches no other.
//! unsafe { scale.launch(a.len(), (&mut a, 2.0f32)) }?;
//! assert_eq!(a.to_vec()?, [2.0, 4.0, 6.0]);
//! # Ok::<(), clarray::Error>(())
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | Build and launch | [`Program`], [`ProgramBuilder`], [`Kernel`], [`KernelArg`], [`Launch`] |
//! | Order, overlap and time commands | [`Queue`], [`Event`], [`UserEvent`] |
//! | Reach an array's memory | [`Mapped`], [`MappedMut`], [`Buffer`], [`adopt_buffer`] |
//! | Use images | [`Image`], [`Sampler`] |
//! | Ask the driver | [`Inspect`], [`info`] |
//! | Control the binary cache | [`cache`] |
//!
//! All of it needs an OpenCL device. On the CPU backend, each entry point is an
//! [`Error::Unsupported`](crate::Error::Unsupported).

mod arguments;
mod buffer;
mod builder;
pub mod cache;
mod check;
mod context;
mod event;
mod format;
mod image;
pub mod info;
mod kernel;
mod launch;
mod mapping;
mod placement;
mod program;
mod queue;
mod sampler;
mod transfer;

pub use arguments::{KernelArg, KernelArgs, Local};
pub use buffer::{Buffer, adopt_buffer};
pub use builder::ProgramBuilder;
pub(crate) use context::try_out;
pub use context::{Context, Fingerprint, Platform, fingerprint, unload_compiler};
pub use event::{Event, EventStatus, EventTimes, UserEvent};
pub use format::{Addressing, ChannelOrder, ChannelType, Filter, ImageFormat};
pub use image::Image;
#[doc(inline)]
pub use info::Inspect;
pub use kernel::{Kernel, Parameter};
pub use launch::Launch;
pub use mapping::{Mapped, MappedMut};
pub use program::{Object, Program};
pub use queue::Queue;
pub use sampler::Sampler;
pub use transfer::Download;
