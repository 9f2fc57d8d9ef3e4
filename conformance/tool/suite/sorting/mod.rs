//! Sorts, and what is built on them, against Rust's own stable sort.

mod derived;
mod orders;

use std::cmp::Ordering;

use clarray::prelude::*;
use clarray::{DeviceKind, Ordered};
use clarray_conformance::subject::{device, max_elements, seed};
use ndarray::{ArrayD, IxDyn};

/// An element that can be made from bits, and compared by them.
trait Sample: Ordered {
    /// The values that a sort is most likely to get wrong.
    const SPECIAL: &[Self];
    fn from_bits(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Sample for $type {
            const SPECIAL: &[Self] = &[Self::MIN, Self::MAX, 0, 1, !0, Self::MAX / 2 + 1];
            fn from_bits(bits: u64) -> Self {
                bits as Self
            }
            fn bits(self) -> u64 {
                self as u64
            }
        }
    )*};
}

macro_rules! floats {
    ($($type:ty),*) => {$(
        impl Sample for $type {
            const SPECIAL: &[Self] = &[
                0.0, -0.0, 1.0, -1.0, Self::INFINITY, Self::NEG_INFINITY, Self::MAX, Self::MIN,
                Self::NAN, -Self::NAN, Self::from_bits(!0), Self::from_bits(!0 >> 1),
                Self::from_bits(Self::INFINITY.to_bits() + 1), Self::from_bits(1), -Self::from_bits(1),
            ];
            fn from_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }
            fn bits(self) -> u64 {
                self.to_bits().into()
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, u8, u16, u32, u64);
floats!(f32, f64);

impl Sample for bool {
    const SPECIAL: &[Self] = &[false, true];
    fn from_bits(bits: u64) -> Self {
        bits & 1 == 1
    }
    fn bits(self) -> u64 {
        self.into()
    }
}

/// How the values of an array are spread.
#[derive(Clone, Copy, Debug)]
enum Spread {
    Random,
    Special,
    /// Random and special values, half of each.
    Mixed,
    /// Of every magnitude, so that the small ones share their leading bits.
    Skewed,
    /// Only these bits differ.
    Masked(u64),
    Falling,
}

fn values<T: Sample>(shape: &[usize], spread: Spread) -> ArrayD<T> {
    let len: usize = shape.iter().product();
    let value = |index: usize| {
        let scramble = |x: u64, by: u64| (x ^ (x >> 31)).wrapping_mul(by);
        let start = scramble((index + len) as u64 + (seed() << 40), 0x9e37_79b9_7f4a_7c15);
        let bits = scramble(scramble(start, 0xd6e8_feb8_6659_fd93), 1);
        match spread {
            Spread::Mixed if bits >> 40 & 1 == 0 => T::from_bits(bits),
            Spread::Special | Spread::Mixed => T::SPECIAL[bits as usize % T::SPECIAL.len()],
            Spread::Random => T::from_bits(bits),
            Spread::Skewed => T::from_bits(bits >> (start >> 58)),
            Spread::Masked(mask) => T::from_bits(bits & mask),
            Spread::Falling => T::from_bits((len - index) as u64),
        }
    };
    ArrayD::from_shape_vec(IxDyn(shape), (0..len).map(value).collect()).unwrap()
}

fn is_host() -> bool {
    device().info().kind == DeviceKind::Host
}

/// Whether the device builds and runs sorts fast enough for every type and for long rows.
fn is_fast() -> bool {
    matches!(device().info().kind, DeviceKind::Host | DeviceKind::Gpu)
}

/// A simulator takes seconds over each long row.
fn is_simulated() -> bool {
    device().info().kind == DeviceKind::Simulator
}

/// The most elements to sort, which is more than a tile on any device.
fn max_len() -> usize {
    if is_fast() { max_elements() } else { max_elements().min(9_000) }
}

fn upload<T: Element>(host: &ArrayD<T>) -> Array<T> {
    Array::from_ndarray(&device(), host).unwrap()
}

/// The order of a sort, in which NaN is last whatever the direction.
fn compare<T: PartialOrd>(a: &T, b: &T, descending: bool) -> Ordering {
    let is_nan = |x: &T| x.partial_cmp(x).is_none();
    let order = a.partial_cmp(b).map(|order| if descending { order.reverse() } else { order });
    order.unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)))
}

/// The sorted elements, and where they came from.
fn model<T: Sample>(host: &ArrayD<T>, axis: usize, descending: bool) -> (ArrayD<T>, ArrayD<u64>) {
    let (mut elements, mut positions) = (host.clone(), ArrayD::zeros(host.shape()));
    let rows = elements.lanes_mut(Axis(axis)).into_iter().zip(positions.lanes_mut(Axis(axis)));
    for (mut elements, mut positions) in rows {
        let mut pairs: Vec<(T, u64)> = elements.iter().copied().zip(0..).collect();
        pairs.sort_by(|a, b| compare(&a.0, &b.0, descending));
        for (at, pair) in pairs.into_iter().enumerate() {
            (elements[at], positions[at]) = pair;
        }
    }
    (elements, positions)
}

/// Compares bits, and names the first element that differs.
#[track_caller]
fn assert_same<T: Sample>(got: &Array<T>, want: &ArrayD<T>, case: &str) {
    assert_eq!(got.shape(), want.shape(), "{case}");
    assert!(got.is_contiguous(), "{case}");
    let pairs = got.to_vec().unwrap().into_iter().zip(want.iter().copied());
    if let Some((at, (got, want))) = pairs.enumerate().find(|(_, (a, b))| a.bits() != b.bits()) {
        let (name, bits) = (std::any::type_name::<T>(), (got.bits(), want.bits()));
        panic!("{case}: {name} element {at} is {got} and should be {want}, in bits {bits:x?}");
    }
}
