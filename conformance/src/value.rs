//! Elements and expressions whose type is chosen while a test runs.

use std::any::Any;
use std::fmt;
use std::mem::MaybeUninit;
use std::rc::Rc;

use clarray::prelude::*;
use clarray::{ArrayLike, Primitive, Result};
pub use clarray_core::dtype::{DType, Prim};
use clarray_core::engine::{self, Graph};
use ndarray::ArrayD;

/// Evaluates `$body` with `$t` as the Rust type of a [`DType`] from one of the listed families.
macro_rules! with_type {
    ($dtype:expr, $t:ident in $($family:ident)|+ => $body:expr) => {
        'found: {
            $(with_type!(@$family 'found, $dtype, $t, $body);)+
            unreachable!("{} was not expected here", $dtype)
        }
    };
    (@bool $($rest:tt)*) => { with_type!(@each Prim [Bool bool] $($rest)*) };
    (@integer $($rest:tt)*) => {
        with_type!(@each Prim [I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64] $($rest)*)
    };
    (@float $($rest:tt)*) => { with_type!(@each Prim [F32 f32, F64 f64] $($rest)*) };
    (@complex $($rest:tt)*) => {
        with_type!(@each Complex [F32 num_complex::Complex32, F64 num_complex::Complex64] $($rest)*)
    };
    (@any $($rest:tt)*) => {
        with_type!(@bool $($rest)*);
        with_type!(@integer $($rest)*);
        with_type!(@float $($rest)*);
        with_type!(@complex $($rest)*);
    };
    (@each $kind:ident [$($prim:ident $type:ty),*] $label:lifetime, $dtype:expr, $t:ident, $body:expr) => {$(
        if let $crate::value::DType::$kind($crate::value::Prim::$prim) = $dtype {
            type $t = $type;
            let result = $body;
            break $label result;
        }
    )*};
}
pub(crate) use with_type;

/// The element types that a device has.
pub fn types_of(device: &Device) -> Vec<DType> {
    let all =
        Prim::ALL.map(DType::Prim).into_iter().chain([Prim::F32, Prim::F64].map(DType::Complex));
    all.filter(|dtype| dtype.part() != Prim::F64 || device.supports::<f64>()).collect()
}

/// An element of any type, in a form that holds it exactly.
#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    /// An integer, or `bool` as 0 or 1.
    Int(i128),
    /// A float.
    Float(f64),
    /// A complex number.
    Complex(Complex64),
}

impl Value {
    /// The integer that this must be.
    pub fn int(self) -> i128 {
        let Value::Int(value) = self else { panic!("{self:?} is no integer") };
        value
    }

    /// The value as a complex number.
    pub fn complex(self) -> Complex64 {
        match self {
            Value::Int(value) => Complex64 { re: value as f64, im: 0.0 },
            Value::Float(re) => Complex64 { re, im: 0.0 },
            Value::Complex(value) => value,
        }
    }

    /// The real and the imaginary part.
    pub fn parts(self) -> [f64; 2] {
        let Complex64 { re, im } = self.complex();
        [re, im]
    }

    /// The value as Rust's `as` converts it to `dtype`.
    pub fn cast(self, dtype: DType) -> Value {
        with_type!(dtype, T in any => T::from_value(self).into_value())
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Value {
        Value::Int(value.into())
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Int(value) => write!(f, "{value}"),
            Value::Float(value) => write!(f, "{value:?}"),
            Value::Complex(value) => write!(f, "({:?}, {:?})", value.re, value.im),
        }
    }
}

/// An element type that converts to and from [`Value`].
pub trait Sample: Primitive {
    /// Converts as `as` does.
    fn from_value(value: Value) -> Self;
    /// Converts exactly.
    fn into_value(self) -> Value;
}

impl Sample for bool {
    fn from_value(value: Value) -> bool {
        value.complex().re != 0.0
    }

    fn into_value(self) -> Value {
        self.into()
    }
}

macro_rules! real_samples {
    ($variant:ident: $($type:ty),*) => {$(
        impl Sample for $type {
            fn from_value(value: Value) -> $type {
                match value {
                    Value::Int(value) => value as $type,
                    other => other.complex().re as $type,
                }
            }

            fn into_value(self) -> Value {
                Value::$variant(self.into())
            }
        }
    )*};
}

real_samples!(Int: i8, i16, i32, i64, u8, u16, u32, u64);
real_samples!(Float: f32, f64);

macro_rules! complex_samples {
    ($($type:ty),*) => {$(
        impl Sample for Complex<$type> {
            fn from_value(value: Value) -> Self {
                Complex::new(<$type>::from_value(value), value.complex().im as $type)
            }

            fn into_value(self) -> Value {
                Value::Complex(Complex::new(self.re.into(), self.im.into()))
            }
        }
    )*};
}

complex_samples!(f32, f64);

/// An `Expr<T>` with `T` as data.
#[derive(Clone)]
pub struct Dynamic {
    /// The element type.
    pub dtype: DType,
    expr: Rc<dyn Any>,
    graph: Graph,
}

impl<T: Element> From<Expr<T>> for Dynamic {
    fn from(expr: Expr<T>) -> Dynamic {
        // The method is private to the library, and only a bound brings it into scope.
        fn graph_of(expr: &impl ArrayLike) -> Graph {
            expr.graph().clone()
        }
        Dynamic { dtype: T::DTYPE, graph: graph_of(&expr), expr: Rc::new(expr) }
    }
}

impl<T: Element> From<Array<T>> for Dynamic {
    fn from(array: Array<T>) -> Dynamic {
        Expr::from(array).into()
    }
}

impl Dynamic {
    /// The expression, whose element type must be `T`.
    pub fn typed<T: Element>(&self) -> &Expr<T> {
        self.expr.downcast_ref().expect("the operand has the type that the operation takes")
    }

    /// An array in C order that holds `values`.
    pub fn upload(device: &Device, dtype: DType, values: &ArrayD<Value>) -> Result<Dynamic> {
        with_type!(dtype, T in any => Array::from_ndarray(device, &values.mapv(T::from_value)).map(Dynamic::from))
    }

    /// Evaluates the expression and reads it.
    pub fn read(&self) -> Result<ArrayD<Value>> {
        with_type!(self.dtype, T in any => Ok(self.typed::<T>().eval()?.to_ndarray()?.mapv(T::into_value)))
    }

    /// Evaluates expressions of any types together, so that a driver builds one program for all
    /// those of one shape. The public `eval_all` takes only as many types as a tuple holds.
    pub fn read_all(all: &[Dynamic]) -> Result<Vec<ArrayD<Value>>> {
        let graphs = Vec::from_iter(all.iter().map(|expr| expr.graph.clone()));
        let read = |array: &Graph| with_type!(array.dtype, T in any => download::<T>(array));
        engine::eval_all(&graphs)?.iter().map(read).collect()
    }
}

/// The elements of an array of `T` that is stored in C order.
fn download<T: Sample>(array: &Graph) -> Result<ArrayD<Value>> {
    let mut data = vec![MaybeUninit::<T>::uninit(); array.shape().iter().product()];
    array.storage()?.read(array.layout.offset as usize, &mut data)?;
    // SAFETY: the read has filled each element from an array of `T`.
    let values = data.iter().map(|element| unsafe { element.assume_init() }.into_value());
    Ok(ArrayD::from_shape_vec(array.shape(), values.collect())
        .expect("the elements fill the shape"))
}
