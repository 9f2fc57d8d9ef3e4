//! The types of answers, and how each is read from the driver's bytes and shown.

use std::ffi::c_void;
use std::fmt;

use clarray_opencl::driver::{number, numbers, text};

use super::names::Names;
use crate::opencl::{Addressing, Filter, ImageFormat};

pub(super) trait Value: Sized {
    fn decode(bytes: &[u8], names: Names) -> Option<Self>;
    fn show(&self) -> String;
}

/// A set of named bits. It prints as `CL_FP_DENORM | CL_FP_FMA`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Flags {
    bits: u64,
    names: Names,
}

impl Flags {
    /// The bitfield as the driver gave it.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// The OpenCL names of the bits that are set, as far as they have one.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        self.names.iter().filter(move |(bit, _)| self.bits & *bit as u64 != 0).map(|named| named.1)
    }

    /// Whether the bit of this OpenCL name is set.
    pub fn contains(self, name: &str) -> bool {
        self.names().any(|set| set == name)
    }
}

impl fmt::Display for Flags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unnamed = self.names.iter().fold(self.bits, |bits, (bit, _)| bits & !(*bit as u64));
        let unnamed = (unnamed != 0).then(|| format!("{unnamed:#x}"));
        f.pad(&Vec::from_iter(self.names().map(String::from).chain(unnamed)).join(" | "))
    }
}

/// One of a list of named values. It prints as its name, such as `CL_READ_WRITE_CACHE`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Constant {
    value: i64,
    name: Option<&'static str>,
}

impl Constant {
    fn new(bits: u64, names: Names) -> Constant {
        let value = (bits as i32).into();
        Constant { value, name: names.iter().find(|named| named.0 == value).map(|named| named.1) }
    }

    /// The number that the driver gave.
    pub fn value(self) -> i64 {
        self.value
    }

    /// Its OpenCL name, unless it is an error code or a vendor's own.
    pub fn name(self) -> Option<&'static str> {
        self.name
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name.map_or_else(|| self.value.to_string(), String::from))
    }
}

/// The address of an OpenCL object or of host memory. It keeps nothing alive.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Handle(usize);

impl Handle {
    /// The address, which is null if there is no such object.
    pub fn as_raw(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.0)
    }
}

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:#x}", self.0))
    }
}

/// A `cl_version`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Version {
    /// The first number.
    pub major: u32,
    /// The second.
    pub minor: u32,
    /// The third.
    pub patch: u32,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}.{}", self.major, self.minor, self.patch))
    }
}

/// An extension, a feature or a language, with its version.
#[derive(Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct NameVersion {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: Version,
}

impl fmt::Display for NameVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}:{}", self.name, self.version))
    }
}

macro_rules! debug_as_display {
    ($($type:ty),*) => {$(
        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    )*};
}

debug_as_display!(Flags, Constant, Handle, Version, NameVersion);

macro_rules! values {
    ($($type:ty: |$bytes:ident, $names:pat_param| $decode:expr;)*) => {$(
        impl Value for $type {
            fn decode($bytes: &[u8], $names: Names) -> Option<Self> {
                $decode
            }

            fn show(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

values! {
    u32: |bytes, _| number(bytes)?.try_into().ok();
    u64: |bytes, _| number(bytes);
    usize: |bytes, _| number(bytes)?.try_into().ok();
    bool: |bytes, _| Some(number(bytes)? != 0);
    String: |bytes, _| Some(text(bytes));
    Flags: |bytes, names| Some(Flags { bits: number(bytes)?, names });
    Constant: |bytes, names| Some(Constant::new(number(bytes)?, names));
    Handle: |bytes, names| usize::decode(bytes, names).map(Handle);
    Addressing: |bytes, names| Addressing::of_code(u32::decode(bytes, names)?);
    Filter: |bytes, names| Filter::of_code(u32::decode(bytes, names)?);
    ImageFormat: |bytes, _| {
        let codes: [u64; 2] = numbers(bytes, 4)?.try_into().ok()?;
        ImageFormat::of_codes(codes.map(|code| code as u32))
    };
    Version: |bytes, names| {
        let bits = u32::decode(bytes, names)?;
        Some(Version { major: bits >> 22, minor: (bits >> 12) & 0x3ff, patch: bits & 0xfff })
    };
    NameVersion: |bytes, names| {
        let (version, name) = bytes.split_at_checked(4)?;
        Some(NameVersion { name: text(name), version: Version::decode(version, names)? })
    };
}

macro_rules! lists {
    ($($item:ty: $bytes:expr),*) => {$(
        impl Value for Vec<$item> {
            fn decode(bytes: &[u8], names: Names) -> Option<Self> {
                let items = bytes.chunks($bytes).map(|item| <$item>::decode(item, names));
                bytes.len().is_multiple_of($bytes).then(|| items.collect())?
            }

            fn show(&self) -> String {
                Vec::from_iter(self.iter().map(Value::show)).join(" ")
            }
        }
    )*};
}

const WORD: usize = size_of::<usize>();

lists!(usize: WORD, Handle: WORD, Constant: WORD, u64: 8, NameVersion: 4 + 64);

impl Value for Vec<u8> {
    fn decode(bytes: &[u8], _: Names) -> Option<Self> {
        Some(bytes.into())
    }

    fn show(&self) -> String {
        format!("{} bytes", self.len())
    }
}
