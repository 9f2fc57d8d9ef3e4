//! Which values a condition proves not to be NaN.

use super::function::{Inst, Op, Value};
use super::ops::{BinaryOp, UnaryOp};

/// How many values are looked at for one condition.
const BUDGET: usize = 32;

/// Some of the values that are not NaN wherever `condition` is `outcome`.
pub(super) fn implied_by(code: &[Inst], condition: Value, outcome: bool) -> Vec<Value> {
    use BinaryOp::{Add, And, Less, LessEqual, Mul, Or, Sub};
    // A condition with what it is, or a number with `None`.
    let mut pending = vec![(condition, Some(outcome))];
    let mut numbers = Vec::new();
    for _ in 0..BUDGET {
        let Some((value, outcome)) = pending.pop() else { break };
        numbers.extend(outcome.is_none().then_some(value));
        let of_operands = match (code[value.0].op, outcome) {
            (Op::Unary(UnaryOp::Not), Some(outcome)) => Some(!outcome),
            (Op::Binary(And), Some(true)) | (Op::Binary(Or), Some(false)) => outcome,
            (Op::Binary(Less | LessEqual), Some(true)) | (Op::Binary(Add | Sub | Mul), None) => {
                None
            }
            _ => continue,
        };
        pending.extend(code[value.0].args.iter().map(|&arg| (arg, of_operands)));
    }
    numbers
}
