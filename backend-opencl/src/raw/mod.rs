//! What `clarray::opencl` is made of: the rest of the OpenCL API, on owned handles.

mod build;
pub mod codes;
mod commands;
mod includes;
mod objects;
mod query;
mod recipe;
mod signature;
mod traffic;

pub use build::Built;
pub use commands::{Grid, WaitList};
pub(crate) use query::version;
pub use query::{number, numbers, text};
pub use recipe::{Recipe, Source};
pub use signature::{Parameter, Signature};
pub use traffic::Traffic;

pub use crate::api::{Event, Failure, Kernel, Memory, Outcome, Program, Queue, Sampler};
pub use crate::device::{Opened, buffer_of, memory_of};
pub use crate::discover::Description;
pub use crate::quirks::Driver;
