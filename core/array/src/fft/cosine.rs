//! The cosine and sine transforms, each as the transform of a line that is padded to about twice its length.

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
    Ok(match kind.computed() {
        1 => {
            let spectrum = real::forward(&x.weighted(back, n - 1, [ends, 2.0]), back, period, n)?;
            spectrum.re().weighted(back, n - 1, [factor / ends, factor])
        }
        2 => {
            let spectrum =
                real::forward(x, back, period, n)?.turned(&x.powers(back, n, [0, 1, 4 * n])?);
            spectrum.re().weighted(back, 0, [2.0 * factor / ends, 2.0 * factor])
        }
        3 => {
            let spectrum =
                x.weighted(back, 0, [ends, 1.0]).turned(&x.powers(back, n, [0, 1, 4 * n])?.conj());
            real::inverse(&spectrum, back, period, n)?.scaled(factor)
        }
        _ => {
            let spectrum =
                complex::forward(&x.turned(&x.powers(back, n, [0, 1, 4 * n])?), back, period, n)?;
            spectrum.turned(&x.powers(back, n, [1, 2, 8 * n])?).re().scaled(2.0 * factor)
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
