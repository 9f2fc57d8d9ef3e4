//! The table of operations: for each its name, the types it takes, and how exact it is.

use crate::dtype::Prim;

/// The types that an operation takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// Every type.
    Any,
    /// Integers and floats.
    Number,
    /// `bool` and integers.
    Bits,
    /// Integers.
    Integer,
    /// Floats.
    Float,
}

impl Domain {
    /// Whether the type is one of them.
    pub fn contains(self, prim: Prim) -> bool {
        match self {
            Domain::Any => true,
            Domain::Number => prim != Prim::Bool,
            Domain::Bits => !prim.is_float(),
            Domain::Integer => prim.is_integer(),
            Domain::Float => prim.is_float(),
        }
    }
}

macro_rules! operations {
    ($(#[$doc:meta])* $enum:ident { $($op:ident $name:literal $domain:ident $ulp:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $enum {
            $(#[doc = concat!("As the array method or operator `", $name, "`.")] $op,)*
        }

        impl $enum {
            /// Every operation.
            pub const ALL: &[$enum] = &[$($enum::$op),*];

            /// The name of the array method.
            pub const fn name(self) -> &'static str {
                match self { $($enum::$op => $name,)* }
            }

            /// The types that it takes.
            pub const fn domain(self) -> Domain {
                match self { $($enum::$op => Domain::$domain,)* }
            }

            /// The bound in ULP on the error of its formula for floats, or 0 if IEEE 754 defines
            /// the result.
            pub const fn max_ulp(self) -> u32 {
                match self { $($enum::$op => $ulp,)* }
            }
        }
    };
}

operations! {
    /// A function of one value, whose result has the same type.
    UnaryOp {
        Neg           "neg"             Number 0,
        Abs           "abs"             Number 0,
        Not           "not"             Bits   0,
        Sqrt          "sqrt"            Float  0,
        Floor         "floor"           Float  0,
        Ceil          "ceil"            Float  0,
        Trunc         "trunc"           Float  0,
        Round         "round"           Float  0,
        RoundTiesEven "round_ties_even" Float  0,
        Cbrt          "cbrt"            Float  2,
        Exp           "exp"             Float  2,
        Exp2          "exp2"            Float  2,
        Exp10         "exp10"           Float  2,
        ExpM1         "exp_m1"          Float  2,
        Ln            "ln"              Float  2,
        Log2          "log2"            Float  2,
        Log10         "log10"           Float  2,
        Ln1p          "ln_1p"           Float  2,
        Sin           "sin"             Float  2,
        Cos           "cos"             Float  2,
        Tan           "tan"             Float  2,
        Asin          "asin"            Float  2,
        Acos          "acos"            Float  2,
        Atan          "atan"            Float  2,
        Sinh          "sinh"            Float  2,
        Cosh          "cosh"            Float  2,
        Tanh          "tanh"            Float  2,
        Asinh         "asinh"           Float  2,
        Acosh         "acosh"           Float  2,
        Atanh         "atanh"           Float  2,
        SinPi         "sin_pi"          Float  4,
        CosPi         "cos_pi"          Float  4,
        TanPi         "tan_pi"          Float  4,
        AsinPi        "asin_pi"         Float  4,
        AcosPi        "acos_pi"         Float  4,
        AtanPi        "atan_pi"         Float  4,
        Erf           "erf"             Float  2,
        Erfc          "erfc"            Float  4,
        Gamma         "gamma"           Float  16,
        LnGamma       "ln_gamma"        Float  16,
    }
}

operations! {
    /// A function of two values of one type. A comparison gives `bool`, and the rest that type.
    BinaryOp {
        Add       "add"        Number  0,
        Sub       "sub"        Number  0,
        Mul       "mul"        Number  0,
        Div       "div"        Number  0,
        Rem       "rem"        Number  0,
        Min       "minimum"    Any     0,
        Max       "maximum"    Any     0,
        And       "bitand"     Bits    0,
        Or        "bitor"      Bits    0,
        Xor       "bitxor"     Bits    0,
        Shl       "shl"        Integer 0,
        Shr       "shr"        Integer 0,
        Pow       "pow"        Number  4,
        Atan2     "atan2"      Float   2,
        Atan2Pi   "atan2_pi"   Float   4,
        Hypot     "hypot"      Float   2,
        Less      "less"       Any     0,
        LessEqual "less_equal" Any     0,
        Equal     "equal"      Any     0,
        NotEqual  "not_equal"  Any     0,
    }
}

impl BinaryOp {
    /// Whether the result is `bool` whatever the operands are.
    pub const fn is_comparison(self) -> bool {
        matches!(self, Self::Less | Self::LessEqual | Self::Equal | Self::NotEqual)
    }
}
