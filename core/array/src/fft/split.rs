//! Cooley and Tukey's split of a length that is too long for one pass. A line is taken as a matrix in C order.
//! Its columns are transformed, then turned by twiddles, and then its rows are transformed.

use clarray_core::engine::transform;
use clarray_core::error::Result;

use super::steps::{Roots, Transform};
use crate::tensor::Tensor;

/// The longest lines of which a work-group holds enough to go across them at the speed of memory.
pub const ACROSS: usize = 2048;
/// The longest passes that are chosen if two cannot do.
const COMFORTABLE: usize = 1024;

/// The most columns that a pass takes together.
const TILE: usize = 32;

/// The lengths of the columns and of the rows.
#[derive(Clone, Copy)]
pub struct Split {
    pub first: usize,
    pub rest: usize,
}

impl Split {
    /// One for a length that no pass takes in the precision of `x`, if it is long and its prime factors are not.
    pub fn of(n: usize, x: &Tensor) -> Option<Split> {
        let most = transform::most_points(x.0.dtype) / 2;
        (n > most).then_some(())?;
        let divisors = Vec::from_iter((2..=most).filter(|&divisor| n.is_multiple_of(divisor)));
        let remove = |rest: usize, &divisor: &usize| {
            std::iter::successors(Some(rest), |rest| {
                rest.is_multiple_of(divisor).then(|| rest / divisor)
            })
            .last()
            .unwrap_or(rest)
        };
        (divisors.iter().fold(n, remove) == 1).then_some(())?;
        let passes = if n <= ACROSS * ACROSS { 2 } else { (n - 1).ilog(COMFORTABLE) + 1 };
        let distance = |&divisor: &usize| {
            let power = (divisor as u128).pow(passes);
            (power.max(n as u128) << 16) / power.min(n as u128)
        };
        let first = divisors.into_iter().min_by_key(distance)?;
        // With even rows, the last pass can shift a line by half of its length.
        let first = match n / first {
            rest if rest % 2 == 0 || first % 2 == 1 => first,
            rest if passes == 2 && rest <= most => rest,
            _ => (first / 2).max(2),
        };
        Some(Split { first, rest: n / first })
    }

    /// The length of the first of two axes that the rows are cut along, so that each twiddle is a product
    /// from two small tables. The second is best some whole tiles wide.
    fn high(self) -> usize {
        let cost = |&high: &usize| {
            let low = self.rest / high;
            high * low.next_multiple_of(TILE) + high + low
        };
        let smaller = (1..=self.rest.isqrt()).filter(|&it| self.rest.is_multiple_of(it));
        smaller.flat_map(|it| [it, self.rest / it]).min_by_key(cost).expect("1 divides it")
    }

    fn twiddles(self, x: &Tensor, back: usize) -> Result<Tensor> {
        let (Split { first, rest }, high) = (self, self.high());
        let table = |shape: &[usize], count: usize, step: usize| {
            let exponent = &|at| at / count * (at % count) * step;
            x.roots(back, Roots { name: "steps", shape, order: first * rest, step, exponent })
        };
        let low = rest / high;
        Ok(table(&[first, high, 1], high, low)?.turned(&table(&[first, 1, low], low, 1)?))
    }

    /// The first `count` rows, after the first step and the twiddles. Lines that are short are padded.
    pub fn columns(
        self,
        x: &Tensor,
        back: usize,
        transform: Transform,
        count: usize,
    ) -> Result<Tensor> {
        let rows = x.len(back).div_ceil(self.rest);
        let matrix = x.padded(back, [0, rows * self.rest - x.len(back)])?.split(back, rows);
        x.check_room(back, count * self.rest)?;
        let columns = transform(&matrix.split(back, self.high()), back + 2, self.first, count)?;
        columns.turned(&self.twiddles(x, back)?.first(back + 2, count)).settled()?.merged(back)
    }

    /// The inverse of [`Self::columns`], unscaled, for the first `count` elements of each line.
    pub fn columns_back(
        self,
        matrix: &Tensor,
        back: usize,
        forward: Transform,
        count: usize,
    ) -> Result<Tensor> {
        let turned = matrix.split(back, self.high()).turned(&self.twiddles(matrix, back)?.conj());
        let rows = turned.inverse(forward, back + 2, self.first, count.div_ceil(self.rest))?;
        Ok(rows.settled()?.merged(back)?.merged(back)?.first(back, count))
    }
}
