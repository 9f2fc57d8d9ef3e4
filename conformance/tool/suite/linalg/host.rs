//! Matrices on the host, LAPACK's kinds of hard ones, and its scaled residuals.

use clarray::Result;
use clarray::prelude::*;
use clarray_conformance::identical::{is_excused, judge};
use clarray_conformance::subject::{device, reference};
use ndarray::{Array2, ArrayD};

/// A type's values are exact in this one.
pub type Matrix = Array2<Complex64>;

/// LAPACK's limit on a scaled residual.
pub const THRESHOLD: f64 = 30.0;

pub trait Field: Inexact {
    /// The unit roundoff, and a size whose square overflows.
    const EPSILON: f64;
    const HUGE: f64;

    fn narrow(value: Complex64) -> Self;
    fn wide(self) -> Complex64;
    fn wide_part(part: Self::Real) -> f64;
}

macro_rules! fields {
    ($($part:ty, $huge:literal;)*) => {$(
        fields!(@one $part, $part, $huge, |z: Complex64| z.re as $part, |x: $part| Complex64::from(f64::from(x)));
        fields!(@one Complex<$part>, $part, $huge, |z: Complex64| Complex::new(z.re as $part, z.im as $part),
            |z: Complex<$part>| Complex64::new(z.re.into(), z.im.into()));
    )*};
    (@one $type:ty, $part:ty, $huge:literal, $narrow:expr, $wide:expr) => {
        impl Field for $type {
            const EPSILON: f64 = <$part>::EPSILON as f64 / 2.0;
            const HUGE: f64 = $huge;

            fn narrow(value: Complex64) -> Self {
                $narrow(value)
            }

            fn wide(self) -> Complex64 {
                $wide(self)
            }

            fn wide_part(part: $part) -> f64 {
                part.into()
            }
        }
    };
}
fields!(f32, 1e28; f64, 1e280;);

/// Numbers between -1 and 1 that the type holds.
pub fn noise<T: Field>([rows, columns]: [usize; 2], seed: usize) -> Matrix {
    let part = |at: usize| {
        let bits = (at as u64 + ((seed as u64) << 40) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((bits ^ bits >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 11) as f64 / 2f64.powi(52) - 1.0
    };
    let at = |(i, j)| 2 * (i * columns + j);
    rounded::<T>(Matrix::from_shape_fn([rows, columns], |cell| {
        Complex64::new(part(at(cell)), part(at(cell) + 1))
    }))
}

pub fn rounded<T: Field>(a: Matrix) -> Matrix {
    a.mapv(|value| T::narrow(value).wide())
}

pub fn adjoint(a: &Matrix) -> Matrix {
    a.t().mapv(|value| value.conj())
}

/// The largest sum of a column's sizes, or NaN if an element is.
pub fn norm(a: &Matrix) -> f64 {
    let sums =
        a.columns().into_iter().map(|column| column.iter().map(|value| value.norm()).sum::<f64>());
    sums.fold(0.0, |most, sum| if sum > most || sum.is_nan() { sum } else { most })
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Random,
    /// Rows and columns that shrink by many orders of magnitude.
    Graded,
    /// A condition number of about the root of a tenth over the roundoff.
    IllConditioned,
    HalfRank,
    NearOverflow,
    NearUnderflow,
}

impl Kind {
    pub const ALL: [Kind; 6] = [
        Kind::Random,
        Kind::Graded,
        Kind::IllConditioned,
        Kind::HalfRank,
        Kind::NearOverflow,
        Kind::NearUnderflow,
    ];

    /// A matrix of this kind, which is Hermitian and not negative if it `is_gram`.
    pub fn matrix<T: Field>(self, [rows, columns]: [usize; 2], is_gram: bool) -> Matrix {
        let (least, mut a) = (rows.min(columns), noise::<T>([rows, columns], rows));
        let fading = |at: usize, len: usize, last: f64| last.powf(at as f64 / len as f64);
        // A reflection keeps the singular values.
        let mixed = |a: Matrix| {
            let v = noise::<T>([a.nrows(), 1], 7);
            &a - &(v.dot(&adjoint(&v).dot(&a))
                * Complex64::from(2.0 / adjoint(&v).dot(&v)[[0, 0]].re))
        };
        match self {
            Kind::IllConditioned => {
                let last = (10.0 * T::EPSILON).powf(if is_gram { 0.25 } else { 0.5 });
                let value =
                    |(i, j)| Complex64::from(if i == j { fading(i, least, last) } else { 0.0 });
                a = mixed(adjoint(&mixed(Matrix::from_shape_fn([columns, rows], value))));
            }
            Kind::HalfRank => {
                a = noise::<T>([rows, least / 2], 1).dot(&noise::<T>([least / 2, columns], 2))
            }
            _ => {}
        }
        if is_gram {
            let shift =
                if matches!(self, Kind::IllConditioned | Kind::HalfRank) { 0.0 } else { 1.0 };
            a = a.dot(&adjoint(&a)) + Matrix::eye(rows) * Complex64::from(shift);
            a = (&a + &adjoint(&a)) * Complex64::from(0.5);
        }
        let scale = |(i, j)| match self {
            Kind::Graded => fading(i, rows, 1e-6) * fading(j, columns, 1e-6),
            Kind::NearOverflow => T::HUGE,
            Kind::NearUnderflow => 1e3 / T::HUGE,
            _ => 1.0,
        };
        rounded::<T>(Matrix::from_shape_fn(a.dim(), |cell| a[cell] * scale(cell)))
    }
}

/// A stack of matrices of one shape.
pub fn stacked<T: Field>(device: &Device, all: &[Matrix]) -> Result<Array<T>> {
    let values = Vec::from_iter(all.iter().flatten().map(|&value| T::narrow(value)));
    Array::from_shape_slice(device, [all.len(), all[0].nrows(), all[0].ncols()], &values)
}

pub fn single<T: Field>(device: &Device, a: &Matrix) -> Result<Array<T>> {
    stacked(device, std::slice::from_ref(a))?.remove_axis(0)
}

pub fn read<T: Field>(a: &Array<T>) -> Result<ArrayD<Complex64>> {
    Ok(a.to_ndarray()?.mapv(T::wide))
}

pub fn read_parts<T: Field>(a: &Array<T::Real>) -> Result<ArrayD<Complex64>> {
    Ok(a.to_ndarray()?.mapv(|part| T::wide_part(part).into()))
}

/// One matrix of a stack. A vector is a row, and so is a number.
pub fn nth(all: &ArrayD<Complex64>, at: usize) -> Matrix {
    let mut own = all.index_axis(Axis(0), at);
    while own.ndim() < 2 {
        own = own.insert_axis(Axis(0));
    }
    own.into_dimensionality().unwrap().to_owned()
}

/// Where two lists first differ in their bits. Any NaN matches another.
pub fn difference<'a>(
    got: impl IntoIterator<Item = &'a Complex64>,
    want: impl IntoIterator<Item = &'a Complex64>,
) -> Option<String> {
    let bits = |z: &Complex64| {
        [z.re, z.im].map(|part| if part.is_nan() { u64::MAX } else { part.to_bits() })
    };
    let found =
        got.into_iter().zip(want).enumerate().find(|(_, (got, want))| bits(got) != bits(want));
    found.map(|(at, (got, want))| format!("element {at} is {got}, not {want}"))
}

/// The results on the device under test, which must have the bits of the CPU backend's.
pub fn everywhere<T: Field, const N: usize>(
    name: &str,
    work: impl Fn(&Device) -> Result<[ArrayD<Complex64>; N]>,
) -> Result<[ArrayD<Complex64>; N], Box<dyn std::error::Error>> {
    let (device, got) = (device(), work(&device())?);
    if device != reference() {
        let difference = difference(got.iter().flatten(), work(&reference())?.iter().flatten());
        judge(
            &format!("{name} of {}", T::DTYPE),
            difference,
            is_excused(&device, T::DTYPE.part()),
        )?;
    }
    Ok(got)
}

/// Checks a difference against the roundoff of so many operations on numbers of some size.
#[track_caller]
pub fn assert_small<T: Field>(what: &str, difference: &Matrix, size: f64, count: usize) {
    let scaled = if norm(difference) == 0.0 {
        0.0
    } else {
        norm(difference) / size / (count as f64 * T::EPSILON)
    };
    assert!(scaled < THRESHOLD, "{what} of {} has a scaled residual of {scaled}", T::DTYPE);
}

#[track_caller]
pub fn assert_orthonormal<T: Field>(what: &str, q: &Matrix) {
    assert_small::<T>(what, &(adjoint(q).dot(q) - Matrix::eye(q.ncols())), 1.0, q.nrows());
}
