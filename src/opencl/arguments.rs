//! What a kernel can be given.

use clarray_array::argument::{Passed, RawArgument};
use clarray_array::external::Access;
use clarray_core::dtype::{DType, Literal};

use super::{Image, Sampler};
use crate::Element;

/// Local memory, for a `local` pointer. Each work-group gets its own, uninitialised.
///
/// ```
/// # use clarray::{opencl::*, prelude::*};
/// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
/// let source = "kernel void pass(global int *x, local int *tile) { *tile = 7; *x = *tile; }";
/// let pass = Program::from_source(&device, source)?.kernel("pass")?;
/// let mut x = Array::from_slice(&device, &[0])?;
/// // SAFETY: one work-item touches one element of each.
/// unsafe { pass.launch(1, (&mut x, Local::new::<i32>(1))) }?;
/// assert_eq!(x.item()?, 7);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "LocalMemory")]
#[derive(Clone, Copy, Debug)]
pub struct Local {
    pub(super) dtype: DType,
    pub(super) bytes: usize,
}

impl Local {
    /// Room for `len` values of `T`.
    pub fn new<T: Element>(len: usize) -> Local {
        Local { dtype: T::DTYPE, bytes: len.saturating_mul(size_of::<T>()) }
    }
}

pub(super) mod private {
    use super::*;

    pub enum Given<'a> {
        Array(Access<'a>),
        /// A scalar, a struct or a vector, with the type and the number of its components.
        Value {
            dtype: DType,
            components: usize,
            bytes: Vec<u8>,
        },
        Local(Local),
        Image {
            pixels: Access<'a>,
            dimensions: usize,
            is_writable: bool,
        },
        Sampler(&'a Sampler),
    }

    pub trait One {
        #[track_caller]
        fn given(&mut self) -> Given<'_>;
    }

    pub trait List {
        #[track_caller]
        fn list(&mut self) -> Vec<Given<'_>>;
    }
}
use private::{Given, List, One};

/// One argument of a [`Kernel`](super::Kernel).
///
/// | Parameter | Argument |
/// | --- | --- |
/// | `global float *`, only read, or `constant float *` | `Array<f32>` or `Expr<f32>`, owned or borrowed |
/// | `global float *`, written | `&mut Array<f32>`, or a view from `slice_mut` |
/// | `global float4 *` | The same, with four elements to a vector |
/// | `local float *` | [`Local`] |
/// | `float`, `uint`, `long` and so on | `f32`, `u32`, `i64` |
/// | `float2` or `cfloat_t` | `[f32; 2]` or `Complex<f32>` |
/// | `int3`, `uchar16` and so on | `[i32; 3]`, `[u8; 16]` |
/// | A struct | An [`Element`] with the same layout |
/// | `read_only image2d_t` | `&Image` |
/// | `write_only image2d_t` | `&mut Image` |
/// | `sampler_t` | `&Sampler` |
///
/// `bool` goes as a `uchar`, and `half` as the bits in a `u16`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to an OpenCL kernel",
    note = "a kernel has no `usize`: convert a length with `as u32` or `as u64`"
)]
pub trait KernelArg: One {}

impl<A: RawArgument> KernelArg for A {}
impl<A: RawArgument> One for A {
    fn given(&mut self) -> Given<'_> {
        match self.pass() {
            Passed::Array(access) => Given::Array(access),
            Passed::Scalar(dtype, fields) => value(dtype, &fields),
        }
    }
}

/// Lays a value out as OpenCL C does, with zeros for padding. Three components take the room of four.
fn value<'a>(dtype: DType, values: &[Literal]) -> Given<'a> {
    let (fields, components) = (dtype.fields(), values.len() / dtype.fields().len());
    let mut bytes = vec![0; dtype.size() * components.next_power_of_two()];
    for (values, to) in values.chunks(fields.len()).zip(bytes.chunks_mut(dtype.size())) {
        for (value, field) in values.iter().zip(fields) {
            to[field.offset..][..field.prim.size()].copy_from_slice(&value.to_ne_bytes());
        }
    }
    Given::Value { dtype, components, bytes }
}

impl KernelArg for Local {}
impl One for Local {
    fn given(&mut self) -> Given<'_> {
        Given::Local(*self)
    }
}

impl KernelArg for &Sampler {}
impl One for &Sampler {
    fn given(&mut self) -> Given<'_> {
        Given::Sampler(self)
    }
}

impl KernelArg for &Image {}
impl One for &Image {
    fn given(&mut self) -> Given<'_> {
        let (dimensions, is_writable) = (self.size().len(), self.is_writable);
        Given::Image { pixels: Access::read(&self.pixels), dimensions, is_writable }
    }
}

impl KernelArg for &mut Image {}
impl One for &mut Image {
    fn given(&mut self) -> Given<'_> {
        let (dimensions, is_writable) = (self.size().len(), self.is_writable);
        Given::Image { pixels: Access::write_array(&mut self.pixels), dimensions, is_writable }
    }
}

/// All the arguments of a launch: a tuple of up to 32 [`KernelArg`]s, or a
/// `Vec<Box<dyn KernelArg>>` of any number.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of a kernel's arguments",
    note = "pass a tuple, which for one argument is `(a,)`"
)]
pub trait KernelArgs: List {}

impl KernelArgs for Vec<Box<dyn KernelArg + '_>> {}
impl List for Vec<Box<dyn KernelArg + '_>> {
    fn list(&mut self) -> Vec<Given<'_>> {
        // A closure would hide the caller's line.
        let mut all = Vec::with_capacity(self.len());
        for argument in self {
            all.push((**argument).given());
        }
        all
    }
}

macro_rules! tuples {
    (@one $($type:ident)*) => {
        impl<$($type: KernelArg),*> KernelArgs for ($($type,)*) {}
        impl<$($type: KernelArg),*> List for ($($type,)*) {
            #[allow(non_snake_case, reason = "each value is named after its type")]
            fn list(&mut self) -> Vec<Given<'_>> {
                let ($($type,)*) = self;
                vec![$($type.given()),*]
            }
        }
    };
    () => { tuples!(@one); };
    ($first:ident $($rest:ident)*) => {
        tuples!(@one $first $($rest)*);
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X Y Z A2 B2 C2 D2 E2 F2);
