//! Distributions that have parameters, as functions of a position, a stream, a key and those.

use std::f64::consts::TAU;

use super::random::{Source, above_zero};
use super::{Fields, Formula};
use crate::dtype::{Literal, Prim};
use crate::few;
use crate::ir::{Fault, Op, UnaryOp, Val, Var};

/// The largest mean of a count.
pub const MOST_RATE: f64 = (1u64 << 62) as f64;

/// From this mean on, a count is drawn by rejection, and below it by inversion.
const MANY: f64 = 10.0;

// A count's mean is a `u64` and the `f32` fraction after it, so that it is exact on a device without `f64`.
formulas! {
    EXPONENTIAL "exponential" |at, stream, key, like| few![exponential(Source([at[0], stream[0], key[0]]).long(0), like[0].ty())];
    GAMMA "gamma" |at, stream, key, shape| {
        let [value, wait, shape] = gamma(&Words::new([at, stream, key]), shape[0]);
        few![value * (-wait / shape).exp()]
    };
    BETA "beta" |at, stream, key, a, b| {
        let words = Words::new([at, stream, key]);
        let ([x, x_wait, a], [y, y_wait, b]) = (gamma(&words, a[0]), gamma(&words, b[0]));
        // The logarithm of the ratio of the two factors, each of whose own may overflow.
        let least = a.min(b);
        let gap = (y_wait * (least / b) - x_wait * (least / a)) / least;
        let (x, y) = (x * gap.min(0.0).exp(), y * (-gap).min(0.0).exp());
        few![x * 0.5 / (x * 0.5 + y * 0.5)]
    };
    POISSON "poisson" |at, stream, key, whole, fraction| few![poisson(&Words::new([at, stream, key]), Mean([whole[0], fraction[0]]))];
    POISSON_OF_FLOAT "poisson" |at, stream, key, rate| {
        let rate = checked(rate[0], rate[0].ge(0.0) & rate[0].le(MOST_RATE), false);
        few![poisson(&Words::new([at, stream, key]), Mean([rate.cast(Prim::U64), (rate - rate.floor()).cast(Prim::F32)]))]
    };
    BINOMIAL "binomial" |at, stream, key, n, p, whole, fraction| {
        few![binomial(&Words::new([at, stream, key]), n[0], p[0], Mean([whole[0], fraction[0]]))]
    };
}

pub(super) static ALL: [&Formula; 6] =
    [&EXPONENTIAL, &GAMMA, &BETA, &POISSON, &POISSON_OF_FLOAT, &BINOMIAL];

/// The random words of one position.
struct Words<'b> {
    source: Source<'b>,
    taken: Var<'b>,
}

impl<'b> Words<'b> {
    fn new(args: [&Fields<'b>; 3]) -> Self {
        let (source, at) = (Source(args.map(|arg| arg[0])), args[0][0]);
        // The builder then knows the word that the others start from, in every loop.
        source.long(0);
        Words { source, taken: at.builder().variable(at.constant(0.0)) }
    }

    fn next(&self) -> Val<'b> {
        let number = self.taken.get();
        self.taken.set(number + 1.0);
        self.source.further(number)
    }

    /// Repeats an attempt, which gives whether it succeeded and a value, until it does.
    fn until(&self, like: Val<'b>, attempt: impl FnOnce() -> [Val<'b>; 2]) -> Val<'b> {
        let (builder, found) = (like.builder(), like.builder().variable(like));
        let whole = builder.open_loop();
        let [is_accepted, value] = attempt();
        found.set(value);
        whole.exit_if(is_accepted);
        builder.end();
        found.get()
    }
}

/// The parameter, or else 1 and a fault.
fn checked<'b>(parameter: Val<'b>, is_good: Val<'b>, is_shape: bool) -> Val<'b> {
    let bits = parameter.cast(Prim::F32).bitcast(Prim::U32).cast(Prim::U64);
    bits.builder().emit(
        Op::Fault(Fault::Parameter),
        &[!is_good, bits, bits.with_bits(is_shape.into())],
        Prim::Bool,
    );
    is_good.select(parameter, 1.0)
}

/// A fraction in (0, 1].
fn uniform(bits: Val<'_>, ty: Prim) -> Val<'_> {
    if ty.bits() == 64 { above_zero(bits) } else { (bits.cast(ty) + 0.5) * 0.5f64.powi(64) }
}

/// One bit chooses the half of the unit interval, so that both its ends have all their digits.
fn exponential(bits: Val<'_>, ty: Prim) -> Val<'_> {
    let half = uniform(bits, ty) * 0.5;
    -(bits & 1.0).eq(0.0).select(half.ln(), (-half).ln_1p())
}

/// Marsaglia and Tsang's method. Of its three values, the draw is the first times `exp(-second / third)`.
fn gamma<'b>(words: &Words<'b>, shape: Val<'b>) -> [Val<'b>; 3] {
    let (shape, ty) = (checked(shape, shape.gt(0.0) & shape.is_finite(), true), shape.ty());
    let d = shape.lt(1.0).select(shape + 1.0, shape) - 1.0 / 3.0;
    let scale = 1.0 / (d.sqrt() * 3.0);
    let value = words.until(d, || {
        let radius = (uniform(words.next(), ty).ln() * -2.0).sqrt();
        let t = radius * (uniform(words.next(), ty) * 2.0).unary(UnaryOp::CosPi) * scale;
        // The logarithm of 1 + t without the first three terms of its series.
        let series = t * t * t * t * (((t * (1.0 / 7.0) - 1.0 / 6.0) * t + 0.2) * t - 0.25);
        let rest =
            t.abs().lt(0.02).select(series, t.ln_1p() - t * ((t * (1.0 / 3.0) - 0.5) * t + 1.0));
        let is_accepted = t.gt(-1.0) & uniform(words.next(), ty).ln().le(d * rest * 3.0);
        [
            is_accepted,
            t.abs()
                .lt(0.5)
                .select(d + d * (t * ((t + 3.0) * t + 3.0)), d * (t + 1.0) * (t + 1.0) * (t + 1.0)),
        ]
    });
    let wait = d.builder().variable(d.constant(0.0));
    d.builder().when(shape.lt(1.0), || wait.set(exponential(words.next(), ty)));
    [value, wait.get(), shape]
}

#[derive(Clone, Copy)]
struct Mean<'b>([Val<'b>; 2]);

impl<'b> Mean<'b> {
    fn value(self) -> Val<'b> {
        self.0[0].cast(Prim::F32) + self.0[1]
    }

    /// How far a count lies above it.
    fn excess(self, count: Val<'b>) -> Val<'b> {
        (count - self.0[0]).cast(Prim::I64).cast(Prim::F32) - self.0[1]
    }
}

/// The logarithm of Poisson's chance of a count that lies `excess` above the mean, in Loader's form, in which
/// nothing large cancels.
fn log_chance<'b>(count: Val<'b>, excess: Val<'b>, mean: Val<'b>) -> Val<'b> {
    let k = count.cast(Prim::F32);
    let (v, inverse) = (excess / (k + mean), 1.0 / k);
    let series = [9.0, 7.0, 5.0, 3.0]
        .iter()
        .fold(v.constant(1.0 / 11.0), |sum, odd| sum * (v * v) + 1.0 / odd);
    let deviance = v
        .abs()
        .lt(0.2)
        .select(excess * v + k * 2.0 * v * v * v * series, k * (k / mean).ln() - excess);
    let stirling = inverse
        * ((inverse * inverse * (1.0 / 1260.0) - 1.0 / 360.0) * (inverse * inverse) + 1.0 / 12.0);
    k.eq(0.0).select(
        -mean,
        -(deviance + (k * TAU).ln() * 0.5 + k.eq(1.0).select(0.081_061_466_795_327_26, stirling)),
    )
}

/// Hörmann's transformed rejection, under the hat with his constants `a`, `b` and `alpha` about `centre` past the
/// whole part of the mean. `log_chance` is given a count, which has wrapped if it is negative.
fn rejection<'b>(
    words: &Words<'b>,
    mean: Mean<'b>,
    [a, b, alpha, centre]: [Val<'b>; 4],
    most: Val<'b>,
    log_chance: impl FnOnce(Val<'b>) -> Val<'b>,
) -> Val<'b> {
    words.until(most, || {
        let u = uniform(words.next(), Prim::F32) - 0.5;
        let gap = 0.5 - u.abs();
        let count =
            mean.0[0] + ((a * 2.0 / gap + b) * u + centre).floor().cast(Prim::I64).cast(Prim::U64);
        let height = (uniform(words.next(), Prim::F32) * alpha / (a / (gap * gap) + b)).ln();
        [gap.gt(0.0) & count.le(most) & height.le(log_chance(count)), count]
    })
}

/// Takes the chance of each count in turn from a random word, until that runs out. The chance of the next count is that
/// of this one, times its `factor`, over the next.
///
/// The word is whole, so the tail is as accurate as the rest. The chances fall short of 1 by more than their
/// rounding errors, so it is never cut off. A word that outlasts them is drawn again.
fn inversion<'b>(
    words: &Words<'b>,
    of_none: Val<'b>,
    factor: impl FnOnce(Val<'b>) -> Val<'b>,
) -> Val<'b> {
    let (builder, none) = (of_none.builder(), of_none.constant(0.0));
    let found = words.until(none, || {
        let (left, count) = (builder.variable(words.next()), builder.variable(none));
        let chance = builder.variable(of_none * (2f64.powi(64) - 2f64.powi(49)));
        let search = builder.open_loop();
        let share = chance.get().cast(Prim::U64);
        search.exit_if(left.get().lt(share) | share.eq(0.0));
        left.set(left.get() - share);
        chance.set(chance.get() * (factor(count.get()) / (count.get() + 1.0)));
        count.set(count.get() + 1.0);
        builder.end();
        [chance.get().ge(1.0), count.get()]
    });
    found.cast(Prim::U64)
}

fn by_mean<'b>(
    mean: Mean<'b>,
    few: impl FnOnce() -> Val<'b>,
    many: impl FnOnce() -> Val<'b>,
) -> Val<'b> {
    let (builder, count) = (mean.0[0].builder(), mean.0[0].builder().variable(mean.0[0]));
    builder.when(mean.value().lt(MANY), || {
        count.set(few());
        builder.open_else();
        count.set(many());
    });
    count.get()
}

fn poisson<'b>(words: &Words<'b>, mean: Mean<'b>) -> Val<'b> {
    let (rate, most) =
        (mean.value(), mean.0[0].builder().literal(Literal::from_bits(Prim::U64, i64::MAX as u64)));
    let many = || {
        let b = rate.sqrt() * 2.53 + 0.931;
        let hat = [b * 0.02483 - 0.059, b, 1.1328 / (b - 3.4) + 1.1239, mean.0[1] + 0.43];
        rejection(words, mean, hat, most, |count| log_chance(count, mean.excess(count), rate))
    };
    by_mean(mean, || inversion(words, (-rate).exp(), |_| rate), many)
}

/// `p` is at most a half.
fn binomial<'b>(words: &Words<'b>, n: Val<'b>, p: Val<'b>, mean: Mean<'b>) -> Val<'b> {
    let many = || {
        let (spread, others) = ((mean.value() * (1.0 - p)).sqrt(), mean.excess(n));
        let b = spread * 2.53 + 1.15;
        let hat = [b * 0.0248 + p * 0.01 - 0.0873, b, (5.1 / b + 2.83) * spread, mean.0[1] + 0.5];
        // But for a constant, the chance is that of two Poisson counts: the successes and the failures.
        let both = |count| {
            log_chance(count, mean.excess(count), mean.value())
                + log_chance(n - count, -mean.excess(count), others)
        };
        let at_mode = both(mean.0[0] + (mean.0[1] + p).cast(Prim::U64));
        rejection(words, mean, hat, n, |count| both(count) - at_mode)
    };
    let few = || {
        let (n, odds) = (n.cast(Prim::F32), p / (1.0 - p));
        inversion(words, ((-p).ln_1p() * n).exp(), |count| (n - count) * odds)
    };
    by_mean(mean, few, many)
}
