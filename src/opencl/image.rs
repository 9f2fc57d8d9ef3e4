//! Images, and copies between them and arrays.

use std::ffi::c_void;
use std::fmt;

use clarray_array::external::{Access, adopt, uninitialised};
use clarray_core::device::host_buffer;
use clarray_core::dtype::DType;
use clarray_core::error::invalid;
use clarray_opencl::driver::Memory;
use clarray_opencl::driver::codes::*;
use clarray_opencl::runtime::buffer_of;

use super::{Context, ImageFormat, Queue};
use crate::{Array, ArrayLike, Device, IntoShape, Real, Result};

/// Pixels in 1, 2 or 3 dimensions, which kernels read through the texture hardware.
///
/// Its size is in OpenCL's order, `[width, height, depth]`, and so can be a launch's global size.
/// As an array it has the shape `[depth, height, width, channels]`, less the dimensions that it
/// lacks and less the last if a pixel is one element. The [format](super::ChannelType) fixes the
/// element type, and copies convert nothing.
///
/// ```
/// # use clarray::opencl::{ChannelOrder, ChannelType, Image, ImageFormat};
/// # use clarray::prelude::*;
/// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
/// let format = ImageFormat::new(ChannelOrder::Rgba, ChannelType::UnormInt8);
/// let image = Image::from_slice(&device, format, [3, 2], &[255u8; 24])?;
/// assert_eq!(image.to_array::<u8>()?.shape(), [2, 3, 4]);
/// # Ok::<(), clarray::Error>(())
/// ```
pub struct Image {
    pub(super) context: Context,
    pub(super) handle: Memory,
    /// The same memory, so that the engine tracks its status and its uses. It is never shared, so
    /// it is never copied, and only commands that take an image are given it.
    pub(super) pixels: Array<u8>,
    /// Whether kernels may write it.
    pub(super) is_writable: bool,
    format: ImageFormat,
    size: Vec<usize>,
}

pub(super) fn has_images(context: &Context) -> bool {
    context.limit(CL_DEVICE_IMAGE_SUPPORT) != 0
}

fn formats(context: &Context, flags: u64, dimensions: usize) -> Result<Vec<ImageFormat>> {
    if !(1..=3).contains(&dimensions) {
        return Err(invalid("Image", format!("an image has 1 to 3 dimensions, not {dimensions}")));
    }
    if !has_images(context) {
        return Ok(Vec::new());
    }
    let codes = context.named(context.opened.context.image_formats(flags, dimensions))?;
    Ok(codes.into_iter().filter_map(ImageFormat::of_codes).collect())
}

impl Image {
    /// The formats that an image of so many dimensions can have, vendors' own ones aside. There
    /// may be none, even on a device that claims to support images.
    #[doc(alias = "get_supported_image_formats")]
    pub fn supported_formats(device: &Device, dimensions: usize) -> Result<Vec<ImageFormat>> {
        formats(&Context::of(device)?, CL_MEM_READ_ONLY, dimensions)
    }

    /// An image whose bytes are all 0.
    #[doc(alias = "create_image")]
    pub fn zeros(device: &Device, format: ImageFormat, size: impl IntoShape) -> Result<Image> {
        let mut image = Image::unfilled(device, format, &size.dims())?;
        let mut zeros = host_buffer(image.pixels.len())?;
        zeros.resize(image.pixels.len(), 0u8);
        image.fill(Access::read(&Array::from_slice(device, &zeros)?))?;
        Ok(image)
    }

    /// An image of these elements, row after row.
    pub fn from_slice<T: Real>(
        device: &Device,
        format: ImageFormat,
        size: impl IntoShape,
        data: &[T],
    ) -> Result<Image> {
        let mut image = Image::unfilled(device, format, &size.dims())?;
        image.copy_from_slice(data)?;
        Ok(image)
    }

    /// An image of an array or an expression, whose shape gives the size.
    #[doc(alias = "image_from_array")]
    pub fn from_array(format: ImageFormat, array: impl ArrayLike<Elem: Real>) -> Result<Image> {
        let access = Access::read(&array);
        let (device, shape, channels) =
            (access.device()?, access.shape(), format.elements_per_pixel());
        let lengths = if channels == 1 { Some(shape) } else { shape.strip_suffix(&[channels]) };
        let lengths = lengths.ok_or_else(|| {
            let reason = format!("{format} needs a last axis of {channels}, not shape {shape:?}");
            invalid("Image::from_array", reason)
        })?;
        let size: Vec<usize> = lengths.iter().rev().copied().collect();
        let mut image = Image::unfilled(device, format, &size)?;
        image.copy_from_array(&array)?;
        Ok(image)
    }

    /// It must be filled before it is handed out.
    fn unfilled(device: &Device, format: ImageFormat, size: &[usize]) -> Result<Image> {
        let (context, rank) = (Context::of(device)?, size.len());
        let is_writable = formats(&context, CL_MEM_READ_WRITE, rank)?.contains(&format);
        let readable = Image::supported_formats(device, rank)?;
        if !is_writable && !readable.contains(&format) {
            let others = match readable.len() {
                0 => "it lists no format for them".into(),
                count => format!("`Image::supported_formats` lists the {count} that it has"),
            };
            return Err(context.opened.lacks(format!("{rank}-d images of {format}; {others}")));
        }
        let limits = match rank {
            3 => &[
                CL_DEVICE_IMAGE3D_MAX_WIDTH,
                CL_DEVICE_IMAGE3D_MAX_HEIGHT,
                CL_DEVICE_IMAGE3D_MAX_DEPTH,
            ],
            _ => &[CL_DEVICE_IMAGE2D_MAX_WIDTH, CL_DEVICE_IMAGE2D_MAX_HEIGHT][..rank],
        };
        let limits: Vec<usize> = limits.iter().map(|&query| context.limit(query)).collect();
        let pixel = format.elements_per_pixel() * format.element().size();
        let bytes = size.iter().fold(pixel, |bytes, &len| bytes.saturating_mul(len));
        let most = device.info().max_allocation;
        if bytes == 0 || bytes as u64 > most || size.iter().zip(&limits).any(|(len, max)| len > max)
        {
            let limits = format!("from 1 to {limits:?} pixels, in at most {most} bytes");
            return Err(invalid(
                "Image",
                format!("the size is {size:?}, and {device} takes {limits}"),
            ));
        }
        let flags = if is_writable { CL_MEM_READ_WRITE } else { CL_MEM_READ_ONLY };
        let handle = context.named(context.opened.context.image(flags, format.codes(), size))?;
        // Copies move as much as the driver thinks, which must be what the arrays hold.
        if super::context::limit(Ok(context.named(handle.ask(CL_IMAGE_ELEMENT_SIZE))?)) != pixel {
            return Err(context.opened.lacks(format!("{format} in pixels of {pixel} bytes")));
        }
        let buffer = buffer_of(context.named(handle.share())?, bytes);
        // SAFETY: the memory is new and in the device's context, and is filled before it is read.
        let pixels = unsafe { adopt("Image", device, buffer, &[bytes]) }?;
        Ok(Image { context, handle, pixels, is_writable, format, size: size.into() })
    }

    /// Sets every pixel from `data`, row after row.
    pub fn copy_from_slice<T: Real>(&mut self, data: &[T]) -> Result<()> {
        const NAME: &str = "Image::copy_from_slice";
        let shape = self.shape_of(NAME, T::DTYPE)?;
        if data.len() != shape.iter().product() {
            return Err(invalid(NAME, format!("{} elements do not fill {shape:?}", data.len())));
        }
        self.fill(Access::read(&Array::from_slice(self.device(), data)?))
    }

    /// Sets every pixel from an array or an expression of the image's shape.
    #[doc(alias = "enqueue_copy")]
    pub fn copy_from_array(&mut self, array: impl ArrayLike<Elem: Real>) -> Result<()> {
        const NAME: &str = "Image::copy_from_array";
        let access = Access::read(&array);
        self.context.check(NAME, "the array", access.device()?)?;
        let (shape, given) = (self.shape_of(NAME, access.dtype())?, access.shape());
        if given != shape {
            return Err(invalid(NAME, format!("the image has shape {shape:?}, not {given:?}")));
        }
        self.fill(access)
    }

    fn fill(&mut self, from: Access<'_>) -> Result<()> {
        let regions = vec![from.gather()?, Access::write_array(&mut self.pixels).resolve("Image")?];
        let copy = Queue::own(&self.context).submit_placed(regions, &[], |queue, memory, after| {
            self.context.named(queue.copy_to_image(memory[0], memory[1], &self.size, after))
        });
        copy.map(drop)
    }

    /// The pixels as a new array. The copy is queued, and the call returns at once.
    pub fn to_array<T: Real>(&self) -> Result<Array<T>> {
        const NAME: &str = "Image::to_array";
        // SAFETY: the copy fills it, or else it is dropped.
        let mut array = unsafe { uninitialised(self.device(), &self.shape_of(NAME, T::DTYPE)?) }?;
        let (from, to) = (Access::read(&self.pixels), Access::write_array(&mut array));
        let regions = vec![from.resolve(NAME)?, to.resolve(NAME)?];
        Queue::own(&self.context).submit_placed(regions, &[], |queue, memory, after| {
            self.context.named(queue.copy_from_image(memory[0], &self.size, memory[1], after))
        })?;
        Ok(array)
    }

    /// The elements, row after row.
    pub fn to_vec<T: Real>(&self) -> Result<Vec<T>> {
        self.to_array()?.to_vec()
    }

    /// Its shape as an array, if that has the right element type.
    fn shape_of(&self, operation: &'static str, dtype: DType) -> Result<Vec<usize>> {
        let (format, element) = (self.format, self.format.element());
        if dtype != DType::Prim(element) {
            return Err(invalid(operation, format!("{format} holds {element}, not {dtype}")));
        }
        let channels = Some(format.elements_per_pixel()).filter(|&channels| channels > 1);
        Ok(self.size.iter().rev().copied().chain(channels).collect())
    }

    /// Its width, and its height and depth if it has them.
    pub fn size(&self) -> &[usize] {
        &self.size
    }

    /// How its pixels are stored.
    pub fn format(&self) -> ImageFormat {
        self.format
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.context.device
    }

    /// The `cl_mem`, which lasts as long as this value. Commands that are given it are not
    /// ordered with those of further queues.
    #[doc(alias = "int_ptr")]
    pub fn as_raw(&self) -> *mut c_void {
        self.handle.as_raw()
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Image").field("format", &self.format).field("size", &self.size).finish()
    }
}
