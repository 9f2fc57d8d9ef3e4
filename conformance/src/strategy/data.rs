//! The values that fill an array, as a function of a seed so that a case stays small to print.

use num_complex::Complex64;

use crate::value::{DType, Prim, Value};

/// What sort of values an array holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flavour {
    /// Small whole numbers, with many ties and both zeros.
    Small,
    /// Floats of magnitude up to 8, or any integer.
    Ordinary,
    /// Ordinary ones, with about three NaN or infinities in the whole array.
    Spotted,
    /// Floats with a large mean and a small spread.
    Offset,
    /// Floats whose magnitude is so near 1 that any number of them has a moderate product.
    NearOne,
    /// Special values, any bits at all, and ordinary values, mixed.
    Wild,
}

/// The values of a real type at which operations go wrong.
pub fn specials(ty: Prim) -> Vec<Value> {
    let dtype = DType::Prim(ty);
    if !ty.is_float() {
        let (bits, top) = (i128::from(ty.bits()), 1 << (ty.bits() - 1));
        let odd = [(1 << 24) + 1, (1 << 53) + 1, (1 << 62) + (1 << 38) + 1, 0x5555_5555_5555_5555];
        let all = [0, 1, -1, 2, -2, 3, 7, -7, bits - 1, bits, bits + 1, top - 1, top, top + 1];
        return all.into_iter().chain(odd).map(|value| Value::Int(value).cast(dtype)).collect();
    }
    let (epsilon, max, least) = match ty {
        Prim::F32 => (f32::EPSILON.into(), f32::MAX.into(), f32::MIN_POSITIVE.into()),
        _ => (f64::EPSILON, f64::MAX, f64::MIN_POSITIVE),
    };
    let small =
        [0.0, least * epsilon, least, 0.1, 0.5 - epsilon / 4.0, 0.5, 1.0, 1.5, 2.0, 2.5, 49.0];
    let powers = [7, 8, 15, 31, 32, 63, 64].map(|power| 2f64.powi(power));
    let sizes = small.into_iter().chain(powers).chain([1.0 / epsilon + 1.0, max, f64::INFINITY]);
    let all = sizes.flat_map(|size| [size, -size]).chain([f64::NAN]);
    all.map(|value| Value::Float(value).cast(dtype)).collect()
}

/// SplitMix64's finaliser.
fn mix(seed: u64) -> u64 {
    let z = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

impl Flavour {
    /// `len` values of a type.
    pub fn values(self, dtype: DType, len: usize, seed: u64) -> Vec<Value> {
        let (ty, specials, key) = (dtype.part(), specials(dtype.part()), mix(seed));
        let is_complex = dtype.is_complex();
        let value = |i: usize| {
            let part = |part: u64| self.real(ty, len, &specials, mix(key ^ (2 * i as u64 + part)));
            if !is_complex {
                return part(0);
            }
            let (re, im) = (part(0).complex().re, part(1).complex().re);
            Value::Complex(match self {
                Flavour::NearOne => Complex64::from_polar(re, 1e3 * len as f64 * im),
                _ => Complex64::new(re, im),
            })
        };
        (0..len).map(|i| value(i).cast(dtype)).collect()
    }

    fn real(self, ty: Prim, len: usize, specials: &[Value], bits: u64) -> Value {
        let (choice, unit) = (mix(bits) as usize, (bits >> 11) as f64 / 2f64.powi(52) - 1.0);
        match (self, ty) {
            (Flavour::Spotted, Prim::Bool) => (choice % len == 0).into(),
            (Flavour::NearOne, Prim::Bool) => (choice % len != 0).into(),
            (_, Prim::Bool) => (unit > 0.0).into(),
            (Flavour::Small, Prim::F32 | Prim::F64) => Value::Float((3.0 * unit).round()),
            (Flavour::Small, _) => Value::Int((3.0 * unit).round() as i128),
            (Flavour::Wild, _) if choice % 3 == 0 => specials[choice / 3 % specials.len()],
            (Flavour::Wild, Prim::F32) if choice % 3 == 1 => {
                Value::Float(f32::from_bits(bits as u32).into())
            }
            (Flavour::Wild, Prim::F64) if choice % 3 == 1 => Value::Float(f64::from_bits(bits)),
            (Flavour::NearOne, _) if !ty.is_float() => Value::Int((bits | 1).into()),
            _ if !ty.is_float() => Value::Int(bits.into()),
            (Flavour::Spotted, _) if choice % len < 3 => Value::Float(
                [f64::NAN, f64::NAN, f64::INFINITY, f64::NEG_INFINITY][bits as usize % 4],
            ),
            (Flavour::Offset, _) => Value::Float(1e4 + unit / 16.0),
            (Flavour::NearOne, _) => {
                Value::Float((1.0 + unit / 1e5).copysign((choice % 2) as f64 - 0.5))
            }
            _ => Value::Float(8.0 * unit),
        }
    }
}
