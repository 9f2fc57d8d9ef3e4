//! The formats of images, and the modes of samplers.

use std::fmt;

use clarray_core::dtype::Prim;
use clarray_opencl::driver::codes::*;

macro_rules! coded {
    ($(#[$meta:meta])* $name:ident { $($variant:ident = $code:ident: $about:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", stringify!($code), "`: ", $about, ".")] $variant,)*
        }

        impl $name {
            pub(super) fn code(self) -> u32 {
                match self { $($name::$variant => $code,)* }
            }

            pub(super) fn of_code(code: u32) -> Option<$name> {
                [$($name::$variant),*].into_iter().find(|known| known.code() == code)
            }
        }

        impl fmt::Display for $name {
            /// The name of the OpenCL constant.
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $($name::$variant => stringify!($code),)* })
            }
        }
    };
}

coded! {
    /// The channels of a pixel, in the order that they are stored.
    ChannelOrder {
        R = CL_R: "red",
        A = CL_A: "alpha",
        Intensity = CL_INTENSITY: "one value for all four channels",
        Luminance = CL_LUMINANCE: "one value for the three colours",
        Depth = CL_DEPTH: "one depth",
        Rg = CL_RG: "red and green",
        Ra = CL_RA: "red and alpha",
        Rx = CL_Rx: "red and padding",
        Rgb = CL_RGB: "three colours",
        Rgx = CL_RGx: "two colours and padding",
        Srgb = CL_sRGB: "three colours in sRGB",
        Rgba = CL_RGBA: "three colours and alpha",
        Bgra = CL_BGRA: "the same, with blue first",
        Argb = CL_ARGB: "the same, with alpha first",
        Abgr = CL_ABGR: "the same, backwards",
        Rgbx = CL_RGBx: "three colours and padding",
        Srgba = CL_sRGBA: "three colours in sRGB, and alpha",
        Sbgra = CL_sBGRA: "the same, with blue first",
        Srgbx = CL_sRGBx: "three colours in sRGB, and padding",
    }
}

coded! {
    /// How a channel is stored, and the element type of an array that holds it.
    ChannelType {
        SnormInt8 = CL_SNORM_INT8: "`i8`, read as -1 to 1",
        SnormInt16 = CL_SNORM_INT16: "`i16`, read as -1 to 1",
        UnormInt8 = CL_UNORM_INT8: "`u8`, read as 0 to 1",
        UnormInt16 = CL_UNORM_INT16: "`u16`, read as 0 to 1",
        UnormShort565 = CL_UNORM_SHORT_565: "a whole pixel in a `u16`",
        UnormShort555 = CL_UNORM_SHORT_555: "a whole pixel in a `u16`",
        UnormInt101010 = CL_UNORM_INT_101010: "a whole pixel in a `u32`",
        UnormInt1010102 = CL_UNORM_INT_101010_2: "a whole pixel, with alpha, in a `u32`",
        SignedInt8 = CL_SIGNED_INT8: "`i8`",
        SignedInt16 = CL_SIGNED_INT16: "`i16`",
        SignedInt32 = CL_SIGNED_INT32: "`i32`",
        UnsignedInt8 = CL_UNSIGNED_INT8: "`u8`",
        UnsignedInt16 = CL_UNSIGNED_INT16: "`u16`",
        UnsignedInt32 = CL_UNSIGNED_INT32: "`u32`",
        HalfFloat = CL_HALF_FLOAT: "the bits of a `half`, in a `u16`",
        Float = CL_FLOAT: "`f32`",
    }
}

coded! {
    /// What a [`Sampler`](super::Sampler) reads outside an image.
    #[doc(alias = "addressing_mode")]
    Addressing {
        None = CL_ADDRESS_NONE: "the kernel promises to stay inside",
        ClampToEdge = CL_ADDRESS_CLAMP_TO_EDGE: "the nearest pixel",
        Clamp = CL_ADDRESS_CLAMP: "a border of zeros",
        Repeat = CL_ADDRESS_REPEAT: "the image again, for normalized coordinates only",
        MirroredRepeat = CL_ADDRESS_MIRRORED_REPEAT: "its mirror image, likewise",
    }
}

coded! {
    /// What a [`Sampler`](super::Sampler) reads between pixels.
    #[doc(alias = "filter_mode")]
    Filter {
        Nearest = CL_FILTER_NEAREST: "the nearest one",
        Linear = CL_FILTER_LINEAR: "a weighted mean of those around",
    }
}

/// How the pixels of an [`Image`](super::Image) are stored.
///
/// ```
/// use clarray::opencl::{ChannelOrder, ChannelType, ImageFormat};
///
/// assert_eq!(ImageFormat::new(ChannelOrder::Rgba, ChannelType::UnormInt8).elements_per_pixel(), 4);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ImageFormat {
    /// The channels.
    pub order: ChannelOrder,
    /// The type of each.
    pub channel_type: ChannelType,
}

impl ImageFormat {
    /// A format, which a device may or may not [support](super::Image::supported_formats).
    pub const fn new(order: ChannelOrder, channel_type: ChannelType) -> ImageFormat {
        ImageFormat { order, channel_type }
    }

    /// The elements of an array that make one pixel: its channels, or 1 if they are packed.
    #[doc(alias = "channel_count")]
    pub fn elements_per_pixel(self) -> usize {
        use {ChannelOrder::*, ChannelType::*};
        match (self.order, self.channel_type) {
            (_, UnormShort565 | UnormShort555 | UnormInt101010 | UnormInt1010102) => 1,
            (R | A | Intensity | Luminance | Depth, _) => 1,
            (Rg | Ra | Rx, _) => 2,
            (Rgb | Rgx | Srgb, _) => 3,
            (Rgba | Bgra | Argb | Abgr | Rgbx | Srgba | Sbgra | Srgbx, _) => 4,
        }
    }

    pub(super) fn element(self) -> Prim {
        use ChannelType::*;
        match self.channel_type {
            SnormInt8 | SignedInt8 => Prim::I8,
            SnormInt16 | SignedInt16 => Prim::I16,
            SignedInt32 => Prim::I32,
            UnormInt8 | UnsignedInt8 => Prim::U8,
            UnormInt16 | UnsignedInt16 | UnormShort565 | UnormShort555 | HalfFloat => Prim::U16,
            UnsignedInt32 | UnormInt101010 | UnormInt1010102 => Prim::U32,
            Float => Prim::F32,
        }
    }

    pub(super) fn codes(self) -> [u32; 2] {
        [self.order.code(), self.channel_type.code()]
    }

    pub(super) fn of_codes([order, channel_type]: [u32; 2]) -> Option<ImageFormat> {
        Some(ImageFormat::new(ChannelOrder::of_code(order)?, ChannelType::of_code(channel_type)?))
    }
}

impl fmt::Display for ImageFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.order, self.channel_type)
    }
}
