//! The built-in reductions, each as an accumulator with a way to combine two and to finish.

use super::fields::Values;
use super::{Fields, products};
use crate::dtype::{DType, Literal, Precision, Prim};
use crate::ir::{BinaryOp, Statistic, Val};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    Sum,
    Product,
    Min,
    Max,
    All,
    Any,
    /// These two also take each element's position.
    ArgMin,
    ArgMax,
    /// These three also take the divisor.
    Mean,
    Var,
    Std,
    NanMean,
    NanMin,
    NanMax,
    /// The root of the sum of squares.
    Norm,
    /// The largest of values that are not negative, and so 0 of none.
    Peak,
    /// The user's own. It also takes the neutral value and the way to combine two, as functions.
    Custom,
}

impl Fold {
    /// The type of the result for elements of type `input`.
    pub fn output(self, input: DType) -> DType {
        match self {
            Fold::ArgMin | Fold::ArgMax => DType::INDEX,
            Fold::Var | Fold::Std | Fold::Norm => DType::Prim(input.part()),
            _ => input,
        }
    }

    /// Whether there is an answer for no elements.
    pub fn takes_nothing(self) -> bool {
        use Fold::*;
        !matches!(self, Min | Max | ArgMin | ArgMax | NanMin | NanMax)
    }

    /// Whether it is known to give one result for elements of type `input` in any order.
    pub fn is_exact(self, input: Prim) -> bool {
        use Fold::*;
        match self {
            Min | Max | All | Any | ArgMin | ArgMax | NanMin | NanMax | Peak => true,
            Sum | Product => !input.is_float(),
            Mean | Var | Std | NanMean | Norm | Custom => false,
        }
    }

    /// Whether its accumulator is the element itself, and combining two is one operation.
    pub fn is_plain(self) -> bool {
        use Fold::*;
        matches!(self, Sum | Mean | Min | Max | All | Any | Peak)
    }

    /// Whether it can share a kernel with other folds, and be given the neutral accumulator in place
    /// of an element that does not exist.
    pub fn can_share(self) -> bool {
        !matches!(self, Fold::Product | Fold::ArgMin | Fold::ArgMax | Fold::Custom)
    }

    pub fn name(self) -> &'static str {
        const NAMES: [&str; 17] = [
            "sum", "product", "min", "max", "all", "any", "argmin", "argmax", "mean", "var", "std",
            "nanmean", "nanmin", "nanmax", "norm", "peak", "custom",
        ];
        NAMES[self as usize]
    }

    /// What its accumulator is for real elements of a type, if a backend may know that.
    pub(super) fn statistic(self, ty: Prim) -> Option<Statistic> {
        match self {
            Fold::Var | Fold::Std => Some(Statistic::Moments),
            Fold::Product if ty.is_float() => Some(Statistic::Product),
            Fold::Norm => {
                Some(norm_scales(ty)).map(|(limit, scale)| Statistic::Squares { limit, scale })
            }
            _ => None,
        }
    }

    /// The result for the first `count` operands, by the same tree as any other reduction.
    pub(super) fn unrolled<'b>(self, operands: &[Fields<'b>], count: usize) -> Values<'b> {
        let builder = operands[0][0].builder();
        let item = |(at, element): (usize, &Fields<'b>)| {
            let position = builder.literal(Literal::from_bits(Prim::U64, at as u64));
            self.item(&[element.clone(), [position][..].into()])
        };
        let mut nodes = Vec::from_iter(operands[..count].iter().enumerate().map(item));
        while nodes.len() > 1 {
            let join = |pair: &[Values<'b>]| match pair {
                [left, right] => self.combine(left, right),
                _ => pair[0].clone(),
            };
            nodes = nodes.chunks(2).map(join).collect();
        }
        let types = Vec::from_iter(nodes[0].iter().map(|field| field.ty()));
        let neutral =
            Vec::from_iter(self.neutral(&types).into_iter().map(|it| builder.literal(it)));
        self.finish(&self.combine(&neutral, &nodes[0]), operands[operands.len() - 1][0])
    }

    /// The accumulator of one element, from the operands of a [`Func::Fold`](super::Func::Fold).
    pub(super) fn item<'b>(self, roots: &[Fields<'b>]) -> Values<'b> {
        let parts = &roots[0];
        let x = parts[0];
        match self {
            Fold::Product if x.ty().is_float() => products::item(parts, Prim::I64),
            Fold::ArgMin | Fold::ArgMax => vec![x, roots[1][0]],
            Fold::Var | Fold::Std => {
                // Zero, or NaN for an element that leaves the variance undefined.
                let spread = total(parts.iter().map(|&part| part.binary(BinaryOp::Sub, part)));
                let moments = parts.iter().flat_map(|&part| [part, x.constant(0.0)]);
                [x.constant(1.0), spread].into_iter().chain(moments).collect()
            }
            Fold::NanMean => {
                let skip = super::formulas::any_nan(parts);
                let kept = parts.iter().map(|&part| skip.select(0.0, part));
                kept.chain([(!skip).cast(Prim::U64)]).collect()
            }
            Fold::Norm => {
                // Squares are summed in three ranges, scaled so that none overflows or vanishes.
                let (limit, scale) = norm_scales(x.ty());
                let squares = |range: usize| {
                    total(parts.iter().map(|&part| {
                        let (small, large) = (part.abs().lt(1.0 / limit), part.abs().gt(limit));
                        let scaled = match range {
                            0 => small.select(part * (1.0 / scale), 0.0),
                            1 => (small | large).select(0.0, part),
                            _ => large.select(part * scale, 0.0),
                        };
                        scaled * scaled
                    }))
                };
                (0..3).map(squares).collect()
            }
            _ => parts.to_vec(),
        }
    }

    pub(super) fn neutral(self, types: &[Prim]) -> Vec<Literal> {
        let mut neutral: Vec<Literal> = types.iter().map(|&ty| Literal::of(ty, 0.0)).collect();
        neutral[0] = match self {
            Fold::Product if types[0].is_float() => return products::neutral(types),
            Fold::Product => Literal::of(types[0], 1.0),
            Fold::Min | Fold::All | Fold::ArgMin => Literal::highest(types[0]),
            Fold::Max | Fold::Any | Fold::ArgMax => Literal::lowest(types[0]),
            Fold::NanMin | Fold::NanMax => Literal::of(types[0], f64::NAN),
            _ => neutral[0],
        };
        if matches!(self, Fold::ArgMin | Fold::ArgMax) {
            neutral[1] = Literal::highest(Prim::U64);
        }
        neutral
    }

    pub(super) fn combine<'b>(self, a: &[Val<'b>], b: &[Val<'b>]) -> Values<'b> {
        let fieldwise = |op| a.iter().zip(b).map(|(&a, &b)| a.binary(op, b)).collect();
        let (x, y) = (a[0], b[0]);
        match self {
            Fold::Sum | Fold::Mean | Fold::NanMean | Fold::Norm => fieldwise(BinaryOp::Add),
            Fold::Product if x.ty().is_float() => products::combine(a, b),
            Fold::Product => fieldwise(BinaryOp::Mul),
            Fold::Min | Fold::All => fieldwise(BinaryOp::Min),
            Fold::Max | Fold::Any | Fold::Peak => fieldwise(BinaryOp::Max),
            Fold::NanMin | Fold::NanMax => {
                let extreme = if self == Fold::NanMin { x.min(y) } else { x.max(y) };
                vec![x.is_nan().select(y, y.is_nan().select(x, extreme))]
            }
            Fold::ArgMin | Fold::ArgMax => {
                let better = if self == Fold::ArgMin { y.lt(x) } else { y.gt(x) };
                let earlier = b[1].lt(a[1]);
                let mut take = better | (y.eq(x) & earlier);
                if x.ty().is_float() {
                    take = take | (y.is_nan() & (x.eq(x) | earlier));
                }
                vec![take.select(y, x), take.select(b[1], a[1])]
            }
            Fold::Var | Fold::Std => combine_moments(a, b),
            Fold::Custom => unreachable!("it comes with its own functions"),
        }
    }

    pub(super) fn finish<'b>(self, last: &[Val<'b>], divisor: Val<'b>) -> Values<'b> {
        match self {
            Fold::Product if last[0].ty().is_float() => products::finish(last),
            Fold::ArgMin | Fold::ArgMax => vec![last[1]],
            Fold::Mean => last.iter().map(|&sum| sum / divisor).collect(),
            Fold::Var => vec![last[1] / divisor],
            Fold::Std => vec![(last[1] / divisor).sqrt()],
            Fold::NanMean => {
                let (sums, count) = last.split_at(last.len() - 1);
                sums.iter().map(|&sum| sum / count[0].cast(sum.ty())).collect()
            }
            Fold::Norm => {
                let (small, middle, large) = (last[0], last[1], last[2]);
                let (_, scale) = norm_scales(middle.ty());
                let is_large = large.gt(0.0);
                let is_small = !is_large & middle.eq(0.0);
                let lower = is_large.select(middle, small) * scale * scale;
                let sum = is_small.select(small, is_large.select(large, middle) + lower);
                let factor = is_small.select(scale, middle.constant(1.0));
                vec![sum.sqrt() * is_large.select(1.0 / scale, factor)]
            }
            _ => last.to_vec(),
        }
    }
}

fn total<'b>(terms: impl Iterator<Item = Val<'b>>) -> Val<'b> {
    terms.reduce(|sum, term| sum + term).expect("an element has a part")
}

/// The magnitude above which a norm scales an element down, and the power of two it uses.
fn norm_scales(ty: Prim) -> (f64, f64) {
    let (limit, scale) = match ty.precision() {
        Precision::Single => (40, -88),
        Precision::Double => (400, -600),
    };
    (2f64.powi(limit), 2f64.powi(scale))
}

/// Chan's update of a count, a sum of squared deviations and, for each part, a mean.
///
/// The mean is held as a pivot, which is one of the elements, and an offset from it. A mean
/// that is large beside the spread then loses no digits to rounding.
fn combine_moments<'b>(a: &[Val<'b>], b: &[Val<'b>]) -> Values<'b> {
    let count = a[0] + b[0];
    let share = b[0] / count.eq(0.0).select(1.0, count);
    let (weight, a_is_empty) = (a[0] * share, a[0].eq(0.0));
    let mut moments = vec![count, a[1] + b[1]];
    for (a, b) in a[2..].chunks(2).zip(b[2..].chunks(2)) {
        let pivot = a_is_empty.select(b[0], a[0]);
        let gap = (b[0] - pivot) + (b[1] - a[1]);
        moments[1] = moments[1] + gap * weight * gap;
        // If the gap overflows so does the variance, which an infinite mean would turn to NaN.
        moments.extend([pivot, gap.is_finite().select(a[1] + gap * share, a[1])]);
    }
    moments
}
