//! Every elementwise operation that the generators can apply, through the public API.

use std::sync::LazyLock;

use clarray::prelude::*;

use crate::value::{DType, Dynamic, Prim, with_type};

/// The type of an operand, given the type `T` that the operation is applied for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slot {
    /// `T`.
    Same,
    /// The type of the parts of `T`.
    Part,
    /// A type of its own.
    Fixed(Prim),
}

impl Slot {
    /// The type itself.
    pub fn dtype(self, of: DType) -> DType {
        match self {
            Slot::Same => of,
            Slot::Part => DType::Prim(of.part()),
            Slot::Fixed(prim) => DType::Prim(prim),
        }
    }
}

/// One operation.
pub struct Operation {
    /// The name by which the model and the tolerances know it.
    pub name: &'static str,
    /// The families of types that it can be applied for.
    families: &'static [&'static str],
    /// Its operands.
    pub slots: &'static [Slot],
    /// Applies it for a type.
    pub apply: fn(DType, &[Dynamic]) -> Dynamic,
}

impl Operation {
    /// Whether it can be applied for this type.
    pub fn takes(&self, dtype: DType) -> bool {
        let family = match dtype {
            DType::Complex(_) => "complex",
            DType::BOOL => "bool",
            DType::Prim(prim) if prim.is_float() => "float",
            DType::Prim(_) => "integer",
            DType::Struct(_) => "struct",
        };
        self.families.contains(&family) || self.families.contains(&"any")
    }

    /// The operation of this name.
    pub fn named(name: &str) -> &'static Operation {
        let found = CATALOG.iter().find(|operation| operation.name == name);
        found.unwrap_or_else(|| panic!("the catalog has no {name}"))
    }
}

macro_rules! slot {
    (T) => {
        Slot::Same
    };
    (Part) => {
        Slot::Part
    };
    ($type:ident) => {
        Slot::Fixed(<$type>::DTYPE.part())
    };
}

macro_rules! operand {
    (Part, $t:ident) => {
        <$t as Number>::Real
    };
    (T, $t:ident) => {
        $t
    };
    ($type:ident, $t:ident) => {
        $type
    };
}

macro_rules! entry {
    ($name:expr, [$($family:ident)|+], |$($arg:ident: $slot:ident),*| $body:expr) => {
        Operation {
            name: $name,
            families: &[$(stringify!($family)),+],
            slots: const { &[$(slot!($slot)),*] },
            apply: |dtype, args| {
                let [$($arg),*] = args else { panic!("{} has other operands", $name) };
                with_type!(dtype, Chosen in $($family)|+ => {
                    $(let $arg = $arg.typed::<operand!($slot, Chosen)>();)*
                    Dynamic::from($body)
                })
            },
        }
    };
}

/// Entries for methods of no argument, methods of one of the same type, and anything else.
macro_rules! entries {
    ($families:tt unary: $($method:ident)*) => {
        vec![$(entry!(stringify!($method), $families, |a: T| a.$method())),*]
    };
    ($families:tt binary: $($method:ident)*) => {
        vec![$(entry!(stringify!($method), $families, |a: T, b: T| a.$method(b))),*]
    };
    ($families:tt casts: $($type:ident)*) => {
        vec![$(entry!(concat!("cast ", stringify!($type)), $families, |a: T| a.cast::<$type>())),*]
    };
    ($families:tt $($name:literal |$($arg:ident: $slot:ident),*| $body:expr;)*) => {
        vec![$(entry!($name, $families, |$($arg: $slot),*| $body)),*]
    };
}

/// All the operations.
pub static CATALOG: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};
    let groups = [
        entries!([integer | float | complex] binary: add sub mul div pow),
        entries!([integer | float | complex] unary:
            neg abs sign positive square round round_ties_even is_nan is_infinite is_finite
            re im conj),
        entries!([integer | float | complex]
            "powi 0" |a: T| a.powi(0);
            "powi 2" |a: T| a.powi(2);
            "powi 5" |a: T| a.powi(5);
            "powi -3" |a: T| a.powi(-3);),
        entries!([integer | float] binary: rem fmod floor_divide remainder),
        entries!([integer | float] unary: floor ceil trunc),
        entries!([any] binary: equal not_equal),
        entries!([any] "select" |a: T, b: T, mask: bool| mask.select(a, b);),
        entries!([any] casts: Complex32 Complex64),
        entries!([bool | integer | float] binary: less less_equal greater greater_equal minimum maximum),
        entries!([bool | integer | float] "clamp" |a: T, b: T, c: T| a.clamp(b, c);),
        entries!([bool | integer | float] casts: bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64),
        entries!([bool | integer] binary: bitand bitor bitxor),
        entries!([bool | integer] unary: not),
        entries!([bool] binary: logical_and logical_or logical_xor),
        entries!([bool] unary: logical_not),
        entries!([integer] binary: shl shr),
        entries!([integer] "nan" |a: T| a.cast::<u32>().nan();),
        entries!([float | complex] unary:
            recip arg sqrt exp exp_m1 ln ln_1p log2 log10 sin cos tan asin acos atan
            sinh cosh tanh asinh acosh atanh),
        entries!([float] unary:
            cbrt exp2 exp10 sin_pi cos_pi tan_pi asin_pi acos_pi atan_pi erf erfc gamma ln_gamma
            logb ilogb),
        entries!([float] binary: atan2 atan2_pi hypot logaddexp nextafter with_im),
        // The sign of a computed NaN differs between devices, so the first two never read it.
        entries!([float]
            "copysign" |a: T, b: T| a.copysign(b.is_nan().select(1.0, b));
            "is_sign_negative" |a: T| a.is_sign_negative() & !a.is_nan();
            "mul_add" |a: T, b: T, c: T| a.mul_add(b, c);
            "ldexp" |a: T, n: i32| a.ldexp(n);
            "fract" |a: T| a.modf().0;
            "mantissa" |a: T| a.frexp().0;
            "exponent" |a: T| a.frexp().1;),
        entries!([complex]
            "add real" |a: T, b: Part| a + b;
            "sub real" |a: T, b: Part| a - b;
            "mul real" |a: T, b: Part| a * b;
            "div real" |a: T, b: Part| a / b;
            "pow real" |a: T, b: Part| a.pow(b);
            "add to-real" |a: T, b: Part| b + a;
            "sub to-real" |a: T, b: Part| b - a;
            "mul to-real" |a: T, b: Part| b * a;
            "div to-real" |a: T, b: Part| b / a;
            "pow to-real" |a: T, b: Part| b.pow(a);),
    ];
    groups.into_iter().flatten().collect()
});
