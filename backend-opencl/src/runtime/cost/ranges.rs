//! The least and the greatest value of each instruction in one launch, as far as its scalars and
//! its index space settle them. Arithmetic is taken not to wrap.

use std::collections::BTreeMap;

use clarray_core::backend::Launch;
use clarray_core::ir::{BinaryOp, Function, GroupOp, KernelIr, Op, Stream, UnaryOp, Value};

/// The most minima and maxima that one difference is followed through.
const MAX_FORKS: usize = 6;

#[derive(Clone, Copy)]
pub struct Range {
    pub low: f64,
    pub high: f64,
}

impl Range {
    const ANY: Range = Range { low: f64::NEG_INFINITY, high: f64::INFINITY };

    fn of(value: f64) -> Range {
        Range::around([value])
    }

    /// A NaN among the ends, as from ∞ - ∞, leaves the range open.
    fn around(ends: impl IntoIterator<Item = f64>) -> Range {
        let empty = Range { low: f64::INFINITY, high: f64::NEG_INFINITY };
        ends.into_iter().fold(empty, |range, end| match end.is_nan() {
            true => Range::ANY,
            false => Range { low: range.low.min(end), high: range.high.max(end) },
        })
    }

    /// The range of an operation that is monotonic in each operand.
    fn with(self, other: Range, op: impl Fn(f64, f64) -> f64) -> Range {
        let ends = [self.low, self.high].map(|a| [op(a, other.low), op(a, other.high)]);
        Range::around(ends.into_iter().flatten())
    }

    fn constant(self) -> Option<f64> {
        (self.low == self.high).then_some(self.low)
    }
}

pub struct Ranges<'a> {
    function: &'a Function,
    launch: &'a Launch<'a>,
    args: Vec<Range>,
    items: f64,
    /// One for each instruction so far. A variable has the range that reading it would give now.
    pub known: Vec<Range>,
}

impl<'a> Ranges<'a> {
    pub fn new(ir: &KernelIr, function: &'a Function, launch: &'a Launch<'a>) -> Ranges<'a> {
        let geometry = launch.geometry;
        let mut args = Vec::new();
        // The arguments of any other function are accumulators.
        for (number, &stream) in
            ir.streams.iter().enumerate().filter(|_| std::ptr::eq(function, &ir.body))
        {
            let mut range = Range::of(geometry.offset(number) as f64);
            for (axis, &len) in geometry.dims().iter().enumerate() {
                let reach = geometry.stride(number, axis) as f64 * (len as f64 - 1.0);
                range = range.with(Range::around([0.0, reach]), |a, b| a + b);
            }
            let range = if stream == Stream::Position { range } else { Range::ANY };
            args.extend(stream.dtype().fields().iter().map(|_| range));
        }
        let items = ir.work_group().map_or(1, |group| group.size) as f64;
        Ranges { function, launch, args, items, known: Vec::with_capacity(function.code.len()) }
    }

    /// The value of a constant or a scalar.
    pub fn of_leaf(&self, op: Op) -> Option<f64> {
        match op {
            Op::Const(value) => Some(value.to_f64()),
            Op::Uniform(number) => Some(self.launch.uniforms[number].to_f64()),
            _ => None,
        }
    }

    /// Works out the range of the next instruction.
    pub fn advance(&mut self) {
        use BinaryOp::*;
        let inst = &self.function.code[self.known.len()];
        let operand = |at: usize| inst.args.get(at).map_or(Range::ANY, |arg| self.known[arg.0]);
        let (a, b) = (operand(0), operand(1));
        let below = |count: f64| Range { low: 0.0, high: count - 1.0 };
        let whole = |x: f64| if inst.ty.is_float() { x } else { x.trunc() };
        let range = match inst.op {
            op if let Some(value) = self.of_leaf(op) => Range::of(value),
            Op::Arg(number) => self.args.get(number).copied().unwrap_or(Range::ANY),
            Op::Group(GroupOp::Number) => below(self.launch.geometry.dims()[0] as f64),
            Op::Group(GroupOp::Item) => below(self.items),
            Op::Cast(_) | Op::Get => a,
            Op::Select => Range::around([b.low, b.high, operand(2).low, operand(2).high]),
            Op::Unary(UnaryOp::Neg) => Range::around([-a.low, -a.high]),
            Op::Binary(Sub) if let Some(divisor) = self.divisor_of(inst.args[0], inst.args[1]) => {
                below(divisor.high)
            }
            Op::Binary(Add) => a.with(b, |a, b| a + b),
            Op::Binary(Sub) => a.with(b, |a, b| a - b),
            Op::Binary(Mul) => a.with(b, |a, b| a * b),
            Op::Binary(Min) => a.with(b, f64::min),
            Op::Binary(Max) => a.with(b, f64::max),
            Op::Binary(Div) if b.low > 0.0 => a.with(b, |a, b| whole(a / b)),
            Op::Binary(Shr) if b.low >= 0.0 => a.with(b, |a, b| (a / b.exp2()).floor()),
            Op::Binary(Rem) if b.low > 0.0 => {
                Range { low: a.low.clamp(-b.high, 0.0), high: b.high }
            }
            _ => Range::ANY,
        };
        let is_unsigned = inst.ty.is_integer() && !inst.ty.is_signed();
        self.known.push(match is_unsigned && range.low < 0.0 {
            true => {
                Range { low: 0.0, high: if range.high < 0.0 { f64::INFINITY } else { range.high } }
            }
            false => range,
        });
    }

    /// The range of `c`, if `multiple` is `whole / c * c`, so that the difference is a remainder.
    fn divisor_of(&self, whole: Value, multiple: Value) -> Option<Range> {
        let operands = |value: Value, op| {
            let inst = &self.function.code[value.0];
            (inst.op == Op::Binary(op)).then(|| (inst.args[0], inst.args[1]))
        };
        let (quotient, factor) = operands(multiple, BinaryOp::Mul)?;
        (operands(quotient, BinaryOp::Div)? == (whole, factor)).then(|| self.known[factor.0])
    }

    /// The most that `a - b` can be. What the two have in common cancels, so that a window from
    /// `i` to `i + 3` is short wherever it lies.
    pub fn difference(&self, a: Value, b: Value) -> f64 {
        let mut terms = BTreeMap::from([(a.0, 1.0)]);
        *terms.entry(b.0).or_default() -= 1.0;
        let apart = self.known[a.0].with(self.known[b.0], |a, b| a - b).high;
        apart.min(self.greatest(terms, MAX_FORKS))
    }

    /// The most that a sum of multiples of instructions can be.
    fn greatest(&self, mut terms: BTreeMap<usize, f64>, forks: usize) -> f64 {
        use BinaryOp::*;
        let mut rest = 0.0;
        // Operands come earlier, so the last instruction has all its factors by now.
        while let Some((at, factor)) = terms.pop_last() {
            let (inst, range) = (&self.function.code[at], self.known[at]);
            let constant = |operand: usize| self.known[inst.args[operand].0].constant();
            let mut add = |operand: usize, times: f64| {
                *terms.entry(inst.args[operand].0).or_default() += factor * times;
            };
            match inst.op {
                _ if factor == 0.0 => {}
                Op::Cast(_) => add(0, 1.0),
                Op::Unary(UnaryOp::Neg) => add(0, -1.0),
                Op::Binary(op @ (Add | Sub)) => {
                    add(0, 1.0);
                    add(1, if op == Add { 1.0 } else { -1.0 });
                }
                Op::Binary(Mul) if let Some(times) = constant(1) => add(0, times),
                Op::Binary(Mul) if let Some(times) = constant(0) => add(1, times),
                Op::Binary(Shr) if let Some(bits) = constant(1) => {
                    add(0, (-bits).exp2());
                    rest += (-factor).max(0.0);
                }
                // Either operand bounds the sum from above.
                Op::Binary(op @ (Min | Max)) if forks > 0 && (op == Min) == (factor > 0.0) => {
                    let through = |operand: &Value| {
                        let mut terms = terms.clone();
                        *terms.entry(operand.0).or_default() += factor;
                        self.greatest(terms, forks - 1)
                    };
                    return rest + inst.args.iter().map(through).fold(f64::INFINITY, f64::min);
                }
                _ => rest += factor * if factor > 0.0 { range.high } else { range.low },
            }
        }
        rest
    }
}
