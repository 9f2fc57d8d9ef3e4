//! Devices, their memory and their programs: what lies between core and the driver.

mod backend;
pub mod binary_cache;
mod buffer;
mod build;
mod cost;
mod description;
mod digest;
mod discover;
mod handle;
mod includes;
mod opened;
mod program;
mod recipe;
mod staging;
mod traffic;
mod transfer;

pub use backend::OpenCl;
pub use buffer::{buffer_of, memory_of};
pub use build::Built;
pub use description::Description;
pub use digest::hex;
pub use discover::discover;
pub use opened::Opened;
pub use recipe::{Recipe, Source};
