//! The link from a Rust type to its [`DType`].

use crate::few::Few;
use num_complex::Complex;

use super::{DType, Literal, Prim};

/// A Rust type whose layout the engine knows. Users know these types by the trait `Element`.
///
/// # Safety
/// The description must match the type's size and fields exactly, and every value of those
/// fields must make a valid value of the type.
#[diagnostic::on_unimplemented(message = "an array cannot hold `{Self}`")]
pub unsafe trait Described: Copy {
    #[doc(hidden)]
    const DESCRIPTION: DType;
}

/// The fields of a value, as the engine passes them to a kernel.
pub fn literals<T: Described>(value: T) -> Few<Literal, 2> {
    let start = (&raw const value).cast::<u8>();
    let fields = T::DESCRIPTION.fields().iter();
    // SAFETY: `Described` promises an initialised value of each field's type at its offset.
    fields.map(|field| unsafe { Literal::read(field.prim, start.add(field.offset)) }).collect()
}

macro_rules! described {
    ($kind:ident: $($type:ty => $prim:ident),*) => {$(
        // SAFETY: the description is that of the Rust type; `Complex` is `repr(C)`. Kernels
        // store only 0 and 1 in a `bool`.
        unsafe impl Described for $type {
            const DESCRIPTION: DType = DType::$kind(Prim::$prim);
        }
    )*};
}

described!(Prim: bool => Bool, f32 => F32, f64 => F64);
described!(Prim: i8 => I8, i16 => I16, i32 => I32, i64 => I64);
described!(Prim: u8 => U8, u16 => U16, u32 => U32, u64 => U64);
described!(Complex: Complex<f32> => F32, Complex<f64> => F64);
