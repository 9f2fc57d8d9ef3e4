//! The element types of files, and the conversions between them.

use clarray_array::Primitive;
use ndarray_npy::{ReadableElement, WritableElement};
use num_complex::{Complex, Complex64};

/// A value of any of them.
pub enum Value {
    Whole(i128),
    Inexact(Complex64),
}

pub trait Convert: ReadableElement + WritableElement {
    /// NumPy's code for the type, without the byte order.
    const CODE: &str;

    fn to_value(self) -> Value;
    fn from_value(value: Value) -> Self;
}

/// A type that a file can hold: `bool` or any number.
pub trait Stored: Primitive + Convert {}

macro_rules! stored {
    ($($type:ty: $code:literal, |$own:ident| $value:expr, |$whole:ident| $of_whole:expr, |$z:ident| $of_inexact:expr;)*) => {$(
        impl Stored for $type {}
        impl Convert for $type {
            const CODE: &str = $code;

            fn to_value(self) -> Value {
                let $own = self;
                $value
            }

            fn from_value(value: Value) -> Self {
                match value {
                    Value::Whole($whole) => $of_whole,
                    Value::Inexact($z) => $of_inexact,
                }
            }
        }
    )*};
}

macro_rules! integers {
    ($($type:ty: $code:literal),*) => {
        stored!($($type: $code, |n| Value::Whole(n.into()), |n| n as $type, |z| z.re as $type;)*);
    };
}

macro_rules! floats {
    ($($type:ty: $real:literal $complex:literal),*) => {$(stored! {
        $type: $real, |x| Value::Inexact(f64::from(x).into()), |n| n as $type, |z| z.re as $type;
        Complex<$type>: $complex, |z| Value::Inexact(Complex::new(z.re.into(), z.im.into())), |n| (n as $type).into(),
            |z| Complex::new(z.re as $type, z.im as $type);
    })*};
}

stored!(bool: "b1", |flag| Value::Whole(flag.into()), |n| n != 0, |z| z.re != 0.0;);
integers!(i8: "i1", i16: "i2", i32: "i4", i64: "i8", u8: "u1", u16: "u2", u32: "u4", u64: "u8");
floats!(f32: "f4" "c8", f64: "f8" "c16");
