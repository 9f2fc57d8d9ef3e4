//! Fourier transforms of any length, with the same bits on every device.
//!
//! The transforms are methods: [`fft`](crate::Array::fft), [`rfft`](crate::Array::rfft),
//! [`dct`](crate::Array::dct) and their kin. There are no plans to make. The expression before a transform
//! runs in its first pass, and the one after it in its last.
//!
//! ```
//! use clarray::{fft, prelude::*};
//!
//! let device = clarray::default_device()?;
//! let x = Array::from_slice(&device, &[1.0f32, 3.0, 1.0, 3.0])?;
//! let is_slow = fft::rfftfreq(&device, 4, 1.0f32).less(0.4).cast::<f32>();
//! let smooth = (x.rfft(0)? * is_slow).irfft(0, 4)?; // one launch
//! assert_eq!(smooth.to_vec()?, [2.0; 4]);
//! # Ok::<(), clarray::Error>(())
//! ```

mod axes;
mod chirp;
mod complex;
mod convolution;
mod cosine;
mod frequencies;
mod methods;
mod options;
mod real;
mod short;
mod split;
mod steps;

pub use convolution::{Mode, convolve, correlate};
pub use frequencies::{fftfreq, next_fast_len, rfftfreq};
pub use options::{Norm, Options};
