//! The cosine and sine transforms. Where one pass takes a line that is padded to twice its length, they are the
//! transform of that. Otherwise Makhoul's orders of the elements, which cost a pass, save half of the work.

use std::f64::consts::SQRT_2;

use clarray_core::engine::Node;
use clarray_core::error::Result;
use clarray_core::ir::{BinaryOp, UnaryOp};

use super::options::Norm;
use super::{complex, real};
use crate::tensor::Tensor;

/// One of SciPy's four types, and how it is scaled.
#[derive(Clone, Copy)]
pub struct Kind {
    pub number: u8,
    pub norm: Norm,
    pub is_inverse: bool,
}

impl Kind {
    /// The type that is computed. The second and the third undo each other.
    fn computed(self) -> u8 {
        if self.is_inverse && matches!(self.number, 2 | 3) { 5 - self.number } else { self.number }
    }

    /// What makes the elements at the ends count as much as the others, where the transform is to be orthogonal.
    fn at_ends(self) -> f64 {
        if self.norm == Norm::Ortho { SQRT_2 } else { 1.0 }
    }
}

/// The transform of length `n` of lines that have that length.
pub fn cosine(x: &Tensor, back: usize, kind: Kind) -> Result<Tensor> {
    let (n, ends) = (x.len(back), kind.at_ends());
    let period = if kind.number == 1 { 2 * n - 2 } else { 2 * n };
    let factor = kind.norm.factor(period, kind.is_inverse);
    let (is_short, half) = (n == 1 || x.radices(n).is_some(), n / 2 + 1);
    let turns = |count| x.powers(back, count, [0, 1, 4 * n]);
    Ok(match kind.computed() {
        1 => {
            let spectrum = real::forward(&x.weighted(back, n - 1, [ends, 2.0]), back, period, n)?;
            spectrum.re().weighted(back, n - 1, [factor / ends, factor])
        }
        2 => {
            let scaled = |it: Tensor| it.weighted(back, 0, [2.0 * factor / ends, 2.0 * factor]);
            if is_short {
                return Ok(scaled(real::forward(x, back, period, n)?.turned(&turns(n)?).re()));
            }
            let reordered =
                x.alternate(back, 0).with_reversed(back, &x.alternate(back, 1), 0..n / 2)?;
            let spectrum = real::forward(&reordered, back, n, half)?.turned(&turns(half)?);
            scaled(spectrum.re()).with_reversed(
                back,
                &spectrum.im().scaled(-2.0 * factor),
                1..n.div_ceil(2),
            )?
        }
        3 => {
            let weighted = x.weighted(back, 0, [ends, 1.0]);
            if is_short {
                return Ok(real::inverse(&weighted.turned(&turns(n)?.conj()), back, period, n)?
                    .scaled(factor));
            }
            let mirrored = x.flip(back).first(back, half - 1).padded(back, [1, 0])?;
            let spectrum = Tensor::from_parts([&weighted.first(back, half), &mirrored])
                .turned(&turns(half)?)
                .conj();
            let all = real::inverse(&spectrum, back, n, n)?.scaled(factor).settled()?;
            let [even, odd] = [all.clone(), all.flip(back)].map(|it| it.first(back, n.div_ceil(2)));
            Tensor::interleaved(back, [&even, &odd])?.first(back, n)
        }
        _ if n % 2 == 1 || x.radices(period).is_some() => {
            let spectrum = complex::forward(&x.turned(&turns(n)?), back, period, n)?;
            spectrum.turned(&x.powers(back, n, [1, 2, 8 * n])?).re().scaled(2.0 * factor)
        }
        _ => {
            let pairs =
                Tensor::from_parts([&x.alternate(back, 0), &x.flip(back).alternate(back, 0)]);
            let pairs = pairs.turned(&x.powers(back, n / 2, [1, 4, 8 * n])?);
            let spectrum = complex::forward(&pairs, back, n / 2, n / 2)?.turned(&x.powers(
                back,
                n / 2,
                [0, 1, 2 * n],
            )?);
            let all = spectrum.scaled(2.0 * factor).conj().settled()?;
            Tensor::interleaved(back, [&all.re(), &all.im().flip(back)])?
        }
    })
}

pub fn sine(x: &Tensor, back: usize, kind: Kind) -> Result<Tensor> {
    let alternating = |it: &Tensor| {
        let is_even = it
            .index(back)
            .binary(BinaryOp::And, &Tensor(Node::scalar(1u64)))
            .compare(BinaryOp::Equal, &Tensor(Node::scalar(0u64)));
        it.unary(UnaryOp::Neg).unless(&is_even, it)
    };
    let n = x.len(back);
    Ok(match kind.computed() {
        1 => {
            let spectrum = real::forward(&x.padded(back, [1, 0])?, back, 2 * n + 2, n + 1)?;
            spectrum
                .im()
                .scaled(-2.0 * kind.norm.factor(2 * n + 2, kind.is_inverse))
                .settled()?
                .narrow(back, 1..n + 1)
        }
        2 => cosine(&alternating(x), back, kind)?.settled()?.flip(back),
        _ => alternating(&cosine(&x.flip(back), back, kind)?),
    })
}
