//! Checks a call, and takes its axes one after another.
//!
//! A forward transform starts with the last axis and an inverse with the first, so that the two passes on
//! either side of a multiplier are of one axis, and can share a launch.

use clarray_core::dtype::DType;
use clarray_core::engine::Graph;
use clarray_core::error::{Result, invalid_here};
use clarray_core::order::sort_by;
use clarray_core::shape::{Dims, check_axes, checked_size};

use super::cosine::{Kind, cosine, sine};
use super::options::Options;
use super::{complex, real};
use crate::operands::operand;
use crate::tensor::Tensor;

/// What becomes of the axis that is named last. In a Fourier transform the others are complex.
#[derive(Clone, Copy)]
pub enum Family {
    Complex,
    /// From reals to half of their spectrum.
    FromReals,
    /// From half of a spectrum to so many reals.
    ToReals(usize),
    /// With the number of the type.
    Cosine(u8),
    Sine(u8),
}

#[derive(Clone, Copy)]
pub struct Call {
    pub name: &'static str,
    pub family: Family,
    pub is_inverse: bool,
}

impl Call {
    /// The length that each axis is cut or padded to, and the shape of the result.
    #[track_caller]
    fn check(self, shape: &[usize], axes: &[usize], options: &Options) -> Result<[Dims; 2]> {
        let lengths = options
            .lengths
            .clone()
            .unwrap_or_else(|| axes.iter().map(|&axis| shape[axis]).collect());
        let mut result = Dims::from_slice(shape);
        axes.iter().zip(&lengths).for_each(|(&axis, &len)| result[axis] = len);
        let reason = match (self.family, axes.last()) {
            (_, None) => format!("no axis of shape {shape:?} is named"),
            _ if lengths.len() != axes.len() => {
                format!("the lengths {lengths:?} do not fit axes {axes:?} of shape {shape:?}")
            }
            _ if lengths.contains(&0) => format!(
                "shape {shape:?} with lengths {lengths:?} along axes {axes:?} has no points"
            ),
            (Family::Cosine(kind) | Family::Sine(kind), _) if !(1..=4).contains(&kind) => {
                format!("the type is {kind}, and not 1, 2, 3 or 4")
            }
            (Family::Cosine(1), _) if lengths.contains(&1) => {
                format!("type 1 needs two points along each of axes {axes:?} of shape {result:?}")
            }
            (Family::ToReals(n), Some(&last)) if n == 0 || n / 2 + 1 != result[last] => {
                format!("axis {last} of shape {result:?} is not the spectrum of {n} points")
            }
            (family, Some(&last)) => {
                // No step is longer than this.
                checked_size(&result, 16 * 16)?;
                result[last] = match family {
                    Family::FromReals => result[last] / 2 + 1,
                    Family::ToReals(n) => n,
                    _ => result[last],
                };
                return Ok([lengths, result]);
            }
        };
        Err(invalid_here(self.name, reason))
    }

    /// The result, which has elements of `dtype`.
    #[track_caller]
    pub fn run(
        self,
        graph: &Graph,
        axes: &[usize],
        options: &Options,
        dtype: DType,
    ) -> Result<Graph> {
        let mut x = operand(graph)?;
        let axes = &check_axes(self.name, axes, x.shape())?;
        let [lengths, shape] = self.check(x.shape(), axes, options)?;
        if x.0.layout.is_empty() {
            return Ok(x.cast(dtype).filled(&shape, 0.0)?.0);
        }
        let mut steps =
            Vec::from_iter(axes.iter().zip(lengths).map(|(axis, len)| (shape.len() - axis, len)));
        steps.iter().for_each(|&(back, len)| x = x.first(back, len));
        let has_reals = matches!(self.family, Family::FromReals | Family::ToReals(_));
        let of_reals = has_reals.then(|| steps.remove(steps.len() - 1));
        sort_by(&mut steps, |a, b| if self.is_inverse { b.0.cmp(&a.0) } else { a.0.cmp(&b.0) });
        let (norm, is_inverse) = (options.norm, self.is_inverse);
        let scaled = |it: Tensor, n| it.scaled(norm.factor(n, is_inverse));
        if let (Family::FromReals, Some((back, n))) = (self.family, of_reals) {
            let spectrum = real::forward(&x, back, n, n / 2 + 1)?;
            x = scaled(if is_inverse { spectrum.conj() } else { spectrum }, n).settled()?;
        }
        for (back, n) in steps {
            let padded = || x.padded(back, [0, n - x.len(back)]);
            let lines = match self.family {
                Family::Cosine(number) => {
                    cosine(&padded()?, back, Kind { number, norm, is_inverse })?
                }
                Family::Sine(number) => sine(&padded()?, back, Kind { number, norm, is_inverse })?,
                _ if is_inverse => scaled(x.inverse(complex::forward, back, n, n)?, n),
                _ => scaled(complex::forward(&x, back, n, n)?, n),
            };
            x = lines.settled()?;
        }
        if let (Family::ToReals(n), Some((back, _))) = (self.family, of_reals) {
            x = scaled(real::inverse(&if is_inverse { x } else { x.conj() }, back, n, n)?, n)
                .settled()?;
        }
        Ok(x.0)
    }
}
