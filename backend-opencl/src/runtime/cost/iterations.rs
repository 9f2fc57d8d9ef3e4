//! Bounds the iterations of each loop that moves a counter by a fixed step towards a limit.

use std::collections::HashMap;

use clarray_core::ir::{BinaryOp, Function, Op, Scope, UnaryOp, Value};

use super::ranges::{Range, Ranges};

struct Survey<'a> {
    function: &'a Function,
    ranges: Ranges<'a>,
    scopes: Vec<Option<usize>>,
    /// For each variable, the instructions that set it.
    sets: HashMap<Value, Vec<usize>>,
}

/// For each instruction that opens a loop, its most iterations, which are infinite if they are not known.
pub fn of_loops<'a>(function: &'a Function, ranges: Ranges<'a>) -> Vec<f64> {
    let mut survey = Survey { function, ranges, scopes: function.scopes(), sets: HashMap::new() };
    for (at, inst) in function.code.iter().enumerate().filter(|(_, inst)| inst.op == Op::Set) {
        survey.sets.entry(inst.args[0]).or_default().push(at);
    }
    let mut iterations = vec![f64::INFINITY; function.code.len()];
    for (at, inst) in function.code.iter().enumerate() {
        survey.ranges.advance();
        match inst.op {
            Op::Variable { .. } if !survey.sets.contains_key(&Value(at)) => {
                survey.ranges.known[at] = survey.ranges.known[inst.args[0].0];
            }
            Op::Exit if let Some(own) = survey.loop_of(at).filter(|&own| inst.args[0].0 <= own) => {
                iterations[own] = iterations[own].min(survey.until(own, inst.args[1], true));
            }
            _ => {}
        }
    }
    iterations
}

impl Survey<'_> {
    /// The loop that an instruction stands in, unless it is in a branch of that loop.
    fn loop_of(&self, at: usize) -> Option<usize> {
        let scope = self.scopes[at]?;
        match self.function.code[scope].op {
            Op::Open(Scope::Loop) => Some(scope),
            Op::Open(Scope::Block) => self.loop_of(scope),
            _ => None,
        }
    }

    /// The most iterations of a loop that ends when a condition has this value.
    fn until(&mut self, own: usize, condition: Value, is: bool) -> f64 {
        let inst = &self.function.code[condition.0];
        match (inst.op, &inst.args[..]) {
            (Op::Unary(UnaryOp::Not), &[inner]) => self.until(own, inner, !is),
            (Op::Binary(op @ (BinaryOp::Or | BinaryOp::And)), &[a, b])
                if (op == BinaryOp::Or) == is =>
            {
                self.until(own, a, is).min(self.until(own, b, is))
            }
            (Op::Binary(BinaryOp::Less | BinaryOp::LessEqual), &[a, b]) => {
                // The loop goes on while `lower` is at most `upper`.
                let (lower, upper) = if is { (b, a) } else { (a, b) };
                let rising = self.towards(own, lower, upper, 1.0);
                rising.or_else(|| self.towards(own, upper, lower, -1.0)).unwrap_or(f64::INFINITY)
            }
            _ => f64::INFINITY,
        }
    }

    /// The iterations until `counter` passes `limit`, if it is one that moves in this direction. It
    /// also notes the counter's range, for the loops inside.
    fn towards(&mut self, own: usize, counter: Value, limit: Value, direction: f64) -> Option<f64> {
        let code = &self.function.code;
        let variable = self.variable_of(counter)?;
        let sets = self.sets.get(&variable)?;
        let (before, after) = sets.split_at(sets.partition_point(|&set| set < own));
        let update = after.iter().find(|&&set| self.loop_of(set) == Some(own))?;
        let step = self.step_of(variable, code[*update].args[1])? * direction;
        if step <= 0.0 || variable.0 > own {
            return None;
        }
        let first = before.last().map_or(code[variable.0].args[0], |&set| code[set].args[1]);
        let (from, to) = if direction > 0.0 { (first, limit) } else { (limit, first) };
        let iterations = self.ranges.difference(to, from) / step + 1.0;
        let known = &mut self.ranges.known;
        let range = Range { low: known[from.0].low, high: known[to.0].high };
        for value in [variable, counter, without_casts(self.function, counter)] {
            known[value.0] = range;
        }
        Some(iterations)
    }

    /// The variable that a value has been read from.
    fn variable_of(&self, value: Value) -> Option<Value> {
        let inst = &self.function.code[without_casts(self.function, value).0];
        (inst.op == Op::Get).then(|| inst.args[0])
    }

    /// By how much a variable's next value exceeds its last, if that is a constant or a scalar.
    fn step_of(&self, variable: Value, next: Value) -> Option<f64> {
        let inst = &self.function.code[without_casts(self.function, next).0];
        let is_counter = |value| self.variable_of(value) == Some(variable);
        let leaf = |value| {
            self.ranges.of_leaf(self.function.code[without_casts(self.function, value).0].op)
        };
        match (inst.op, &inst.args[..]) {
            (Op::Binary(BinaryOp::Add), &[a, b]) if is_counter(a) => leaf(b),
            (Op::Binary(BinaryOp::Add), &[a, b]) if is_counter(b) => leaf(a),
            (Op::Binary(BinaryOp::Sub), &[a, b]) if is_counter(a) => leaf(b).map(|step| -step),
            _ => None,
        }
    }
}

fn without_casts(function: &Function, mut value: Value) -> Value {
    while let Op::Cast(_) = function.code[value.0].op {
        value = function.code[value.0].args[0];
    }
    value
}
