//! NumPy's `.npy` files, in either order and either byte order.
//!
//! ```
//! use clarray::{npy, prelude::*};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("counts.npy");
//! let device = clarray::default_device()?;
//! npy::save(&path, Array::from_slice(&device, &[1u16, 2, 3])?)?;
//! assert_eq!(npy::load::<u16>(&device, &path)?.to_vec()?, [1, 2, 3]);
//! assert_eq!(npy::load_as::<f32>(&device, &path)?.to_vec()?, [1.0, 2.0, 3.0]);
//! # Ok::<(), clarray::Error>(())
//! ```

mod reader;
mod stored;
mod write;

pub use reader::{Reader, load, load_as};
pub use stored::Stored;
pub use write::save;
