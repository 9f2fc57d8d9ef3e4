//! A body's divisions and square roots without branches, for a caller that can compute an element again.
//!
//! A GPU's correctly rounded ones each branch to a routine for rare operands, and so no two overlap.
//! Here an estimate is corrected twice, by a little too much and a little too little. The true value
//! lies between the two sums, so if those round alike, it rounds as they do.

use clarray_core::dtype::Precision;
use clarray_core::ir::{BinaryOp, Builder, Function, GroupOp, Inst, Op, UnaryOp, Val, Var};

use super::code::Code;
use super::draft::{Callee, Draft};
use super::tuning::Tuning;
use crate::quirks::{Target, estimates};

fn is_guessed(inst: &Inst) -> bool {
    matches!(inst.op, Op::Binary(BinaryOp::Div) | Op::Unary(UnaryOp::Sqrt)) && inst.ty.is_float()
}

/// Whether a body has such operations, and does nothing that must happen only once.
pub fn can_guess(body: &Function, tuning: Tuning, target: Target) -> bool {
    tuning.guesses
        && target.has_fma
        && body.code.iter().any(is_guessed)
        && !body.has(|op| !op.is_pure())
}

/// Computes the elements of one round, and keeps track of whether they are all right.
#[derive(Clone, Copy)]
pub struct Guesses<'b> {
    code: Code<'b>,
    /// The function that guesses and the verdict so far, unless the body itself is used.
    doubt: Option<(usize, Var<'b>)>,
}

impl<'b> Guesses<'b> {
    /// Without `guesses`, every element is right.
    pub fn new(code: Code<'b>, guesses: bool) -> Guesses<'b> {
        let (draft, start) = (code.draft, || code.variable("is_sure", code.truth()));
        let function = || draft.find_or_add_function("guess", &|| guessing(draft));
        Guesses { code, doubt: guesses.then(|| (function(), start())) }
    }

    pub fn element(self, inputs: &[Val<'b>]) -> Vec<Val<'b>> {
        let Some((function, is_sure)) = self.doubt else {
            return self.code.call(Callee::Element, "result", inputs);
        };
        let mut results = self.code.call_number(function, "guessed", inputs);
        is_sure.set(is_sure.get() & results.pop().expect("the verdict is the last"));
        results
    }

    pub fn are_sure(self) -> Val<'b> {
        self.doubt.map_or_else(|| self.code.truth(), |(_, is_sure)| is_sure.get())
    }
}

/// The body with one more result, which says whether the others are right.
fn guessing(draft: &Draft<'_>) -> Function {
    let (body, target) = (&draft.kernel.body, draft.target);
    let builder = &Builder::default();
    let args = Vec::from_iter(body.args.iter().map(|&ty| builder.arg(ty)));
    let (mut values, mut tests) = (Vec::<Val<'_>>::new(), Vec::new());
    for inst in &body.code {
        let operands = Vec::from_iter(inst.args.iter().map(|arg| values[arg.0]));
        let guess = match (inst.op, &operands[..]) {
            (Op::Arg(arg), _) => (args[arg], None),
            (_, &[a, b]) if is_guessed(inst) => {
                let varies = !matches!(body.code[inst.args[0].0].op, Op::Const(_) | Op::Uniform(_));
                quotient([a, b], varies, target)
            }
            (_, &[a]) if is_guessed(inst) => root(a, target),
            (op, _) => (builder.emit(op, &operands, inst.ty), None),
        };
        values.push(guess.0);
        tests.extend(guess.1);
    }
    let results = body.results.iter().map(|result| values[result.0]);
    builder.finish(&Vec::from_iter(results.chain(tests.into_iter().reduce(|a, b| a & b))))
}

/// A value, and the test that it is right, if it needs one.
type Guess<'b> = (Val<'b>, Option<Val<'b>>);

fn fma<'b>(a: Val<'b>, b: Val<'b>, c: Val<'b>) -> Val<'b> {
    a.builder().emit(Op::MulAdd, &[a, b, c], a.ty())
}

/// A bound on the relative error of a correction, and the least operand or result for which no
/// underflow in that matters.
fn bounds(precision: Precision) -> [f64; 2] {
    let exponents = match precision {
        Precision::Single => [-20, -96],
        Precision::Double => [-32, -960],
    };
    exponents.map(|exponent| 2f64.powi(exponent))
}

/// `near + correction * scale`, and whether the correction's error cannot change that. A NaN is never sure.
fn corrected<'b>(near: Val<'b>, correction: Val<'b>, scale: f64) -> [Val<'b>; 2] {
    let [error, _] = bounds(near.ty().precision());
    let [less, more] =
        [1.0 - error, 1.0 + error].map(|share| fma(correction, near.constant(scale * share), near));
    [less, less.eq(more)]
}

/// One over a float, or over its root, to 22 bits of `f32` or 38 of `f64`.
fn inverse<'b>(x: Val<'b>, of_root: bool, target: Target) -> Val<'b> {
    let (precision, one) = (x.ty().precision(), x.constant(1.0));
    let Some(instruction) = estimates::inverse(target, precision, of_root) else {
        return one / if of_root { x.sqrt() } else { x };
    };
    let first = x.builder().emit(Op::Group(GroupOp::Intrinsic(instruction)), &[x], x.ty());
    match precision {
        Precision::Single => first,
        Precision::Double if of_root => fma(first * 0.5, fma(-(x * first), first, one), first),
        Precision::Double => fma(first, fma(-x, first, one), first),
    }
}

/// Zeros are common in data, so a numerator that `varies` may be one.
fn quotient<'b>([a, b]: [Val<'b>; 2], varies: bool, target: Target) -> Guess<'b> {
    let ([_, least], inverse) = (bounds(a.ty().precision()), inverse(b, false, target));
    let near = a * inverse;
    let [value, rounds_alike] = corrected(near, fma(-b, near, a) * inverse, 1.0);
    let is_in_range = a.abs().ge(least) & near.abs().ge(least);
    match varies {
        true => (a.eq(0.0).select(near, value), Some(rounds_alike & (is_in_range | a.eq(0.0)))),
        false => (value, Some(rounds_alike & is_in_range)),
    }
}

fn root(a: Val<'_>, target: Target) -> Guess<'_> {
    let ([_, least], inverse) = (bounds(a.ty().precision()), inverse(a, true, target));
    let near = a * inverse;
    let [value, rounds_alike] = corrected(near, fma(-near, near, a) * inverse, 0.5);
    (value, Some(rounds_alike & a.ge(least)))
}
