//! Random numbers, as functions of a seed and a position.

use std::ops::{Bound, RangeBounds};

use clarray_core::device::Device;
use clarray_core::dtype::{DType, Literal, Prim, literals};
use clarray_core::engine::{Graph, Node};
use clarray_core::error::{Result, invalid};
use clarray_core::ir::{BinaryOp, philox};
use clarray_core::layout::Layout;
use clarray_core::lower::random::{self, STREAM_BITS};
use clarray_core::lower::{Formula, Func};
use clarray_core::shape::checked_size;

use crate::axes::IntoShape;
use crate::element::Element;
use crate::number::{Float, Integer};
use crate::types::{Array, Expr};

/// The number of positions in a generator. A position is an offset, so it must fit `isize`.
const POSITIONS: u64 = (isize::MAX / 2) as u64 + 1;

/// A counter-based generator of random numbers, Philox4x32-10. It is not for cryptography.
///
/// A draw of n elements takes the next n positions, in C order, and each value depends on the
/// generator and its position alone. So draws never overlap, two in a row give what one long one
/// does, and a draw is an expression that needs no memory and gives the same values each time it
/// runs.
///
/// ```
/// use clarray::prelude::*;
/// use clarray::random::Philox;
///
/// let device = clarray::default_device()?;
/// let mut rng = Philox::new(7);
/// let (x, y) = (rng.uniform::<f32>(&device, 1000), rng.uniform::<f32>(&device, 1000));
/// let inside = (x.square() + y.square()).less(1.0).sum()?.item()?; // no sample is stored
/// assert!((700..870).contains(&inside));
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "PhiloxGenerator", alias = "default_rng")]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Philox {
    key: u64,
    stream: u64,
    position: u64,
}

impl Philox {
    /// The generator whose key is `seed`, at position 0.
    pub fn new(seed: u64) -> Philox {
        Philox { key: seed, stream: 0, position: 0 }
    }

    /// The position that the next draw starts at.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Moves to a position, forwards or back, at no cost. That is how a program resumes, and how
    /// several draw the parts of one array.
    #[doc(alias = "advance", alias = "skip", alias = "seek")]
    pub fn set_position(&mut self, position: u64) {
        self.position = position;
    }

    /// A new generator that is independent of this one, and of any other that is split from
    /// either. It takes one position, so the next call gives another.
    #[doc(alias = "spawn", alias = "fork")]
    pub fn split(&mut self) -> Philox {
        let [a, b, c, d] = philox::block(self.position, self.stream | 3 << STREAM_BITS, self.key);
        self.position = self.position.wrapping_add(1);
        let join = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
        Philox { key: join(a, b), stream: join(c, d) >> (64 - STREAM_BITS), position: 0 }
    }

    /// Floats spread evenly over [0, 1): the multiples of 2^-24, or for `f64` of 2^-53.
    #[doc(alias = "rand", alias = "random")]
    pub fn uniform<T: Float>(&mut self, device: &Device, shape: impl IntoShape) -> Expr<T> {
        let formula = [&random::UNIFORM_32, &random::UNIFORM_64][is_long::<T>()];
        Expr::or_failed(self.draw(formula, T::DTYPE, device, &shape.dims(), &[]))
    }

    /// Floats from the normal distribution of mean 0 and standard deviation 1.
    #[doc(alias = "randn", alias = "standard_normal")]
    pub fn normal<T: Float>(&mut self, device: &Device, shape: impl IntoShape) -> Expr<T> {
        let formula = [&random::NORMAL_32, &random::NORMAL_64][is_long::<T>()];
        Expr::or_failed(self.draw(formula, T::DTYPE, device, &shape.dims(), &[]))
    }

    /// Integers whose every bit is random. As `u32` they are Philox's own words.
    pub fn bits<T: Integer>(&mut self, device: &Device, shape: impl IntoShape) -> Expr<T> {
        let (formula, word) =
            [(&random::BITS_32, Prim::U32), (&random::BITS_64, Prim::U64)][is_long::<T>()];
        let words = self.draw(formula, DType::Prim(word), device, &shape.dims(), &[]);
        Expr::or_failed(words.map(|words| words.cast(T::DTYPE)))
    }

    /// Integers spread evenly over a range. An empty one is an error.
    ///
    /// Each is made from 128 random bits, so in any range the chances of two values differ by
    /// less than one part in 2^64.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let dice = clarray::random::Philox::new(1).integers(&device, 100, 1..=6u8);
    /// assert_eq!((dice.min()?.item()?, dice.max()?.item()?), (1, 6));
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "randint", alias = "random_range")]
    pub fn integers<T: Integer>(
        &mut self,
        device: &Device,
        shape: impl IntoShape,
        range: impl RangeBounds<T>,
    ) -> Expr<T> {
        let ty = T::DTYPE.part();
        let closed = |bound: Bound<&T>, inward: i128, open: Literal| match bound {
            Bound::Included(&value) => literals(value)[0].to_integer(),
            Bound::Excluded(&value) => literals(value)[0].to_integer() + inward,
            Bound::Unbounded => open.to_integer(),
        };
        let low = closed(range.start_bound(), 1, Literal::lowest(ty));
        let high = closed(range.end_bound(), -1, Literal::highest(ty));
        if high < low {
            let reason = format!("the range {low}..{} is empty", high + 1);
            return Expr::or_failed(Err(invalid("integers", reason)));
        }
        let span = [Node::scalar((high - low + 1) as u64)];
        let steps = self.draw(&random::BELOW, DType::INDEX, device, &shape.dims(), &span);
        Expr::or_failed(steps.map(|steps| {
            Expr::<u64>::binary(BinaryOp::Add, steps, Node::scalar(low as u64)).graph.cast(T::DTYPE)
        }))
    }

    /// The integers from 0 to `n - 1` in a random order.
    ///
    /// It is the order of `n` draws of 64 bits, so it takes the time and memory of that `argsort`.
    #[doc(alias = "randperm")]
    pub fn permutation(&mut self, device: &Device, n: usize) -> Result<Array<u64>> {
        self.bits::<u64>(device, n).argsort()
    }

    /// Takes the next positions, unless there is an error.
    pub(super) fn draw(
        &mut self,
        formula: &'static Formula,
        dtype: DType,
        device: &Device,
        shape: &[usize],
        parameters: &[Graph],
    ) -> Result<Graph> {
        let (count, first) = (checked_size(shape, 1)? as u64, self.position);
        self.position =
            first.checked_add(count).filter(|&end| end <= POSITIONS).ok_or_else(|| {
                let reason =
                    format!("{count} values from position {first} pass the last, {POSITIONS}");
                invalid(formula.name, reason)
            })?;
        let positions = Layout { offset: first as isize, ..Layout::contiguous(shape) };
        let args =
            [Node::ramp(device, positions), Node::scalar(self.stream), Node::scalar(self.key)];
        let args = args.into_iter().chain(parameters.iter().cloned());
        Ok(Node::apply(formula.name, Func::Formula(formula), dtype, args))
    }
}

/// 1 for a type of 64 bits, and otherwise 0.
fn is_long<T: Element>() -> usize {
    (size_of::<T>() == 8).into()
}
