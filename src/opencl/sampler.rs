//! How a kernel reads an image at any coordinate.

use std::fmt;
use std::sync::Arc;

use clarray_core::error::invalid;
use clarray_opencl::driver;

use super::image::has_images;
use super::{Addressing, Context, Filter};
use crate::{Device, Result};

/// The argument for a `sampler_t`. Clones are cheap.
///
/// ```
/// # use clarray::{opencl::*, prelude::*};
/// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
/// let sampler = Sampler::new(&device, Addressing::ClampToEdge, Filter::Linear)?;
/// assert_eq!(sampler.query(info::CL_SAMPLER_FILTER_MODE)?, Filter::Linear);
/// # Ok::<(), clarray::Error>(())
/// ```
#[derive(Clone)]
pub struct Sampler {
    pub(super) context: Context,
    pub(super) handle: Arc<driver::Sampler>,
}

impl Sampler {
    /// A sampler whose coordinates count pixels.
    pub fn new(device: &Device, addressing: Addressing, filter: Filter) -> Result<Sampler> {
        if matches!(addressing, Addressing::Repeat | Addressing::MirroredRepeat) {
            let reason = format!("{addressing} needs the coordinates of `Sampler::normalized`");
            return Err(invalid("Sampler::new", reason));
        }
        Sampler::create(device, false, addressing, filter)
    }

    /// A sampler whose coordinates go from 0 to 1 across the image.
    pub fn normalized(device: &Device, addressing: Addressing, filter: Filter) -> Result<Sampler> {
        Sampler::create(device, true, addressing, filter)
    }

    fn create(device: &Device, normalized: bool, mode: Addressing, filter: Filter) -> Result<Self> {
        let context = Context::of(device)?;
        if !has_images(&context) {
            return Err(context.opened.lacks("images"));
        }
        let handle = context.opened.context.sampler(normalized, mode.code(), filter.code());
        Ok(Sampler { handle: context.named(handle)?.into(), context })
    }
}

impl fmt::Debug for Sampler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Sampler").field(&self.handle.as_raw()).finish()
    }
}
