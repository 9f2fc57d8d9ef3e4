//! Turns the instructions of a chain into links.

use clarray_core::dtype::Prim;
use clarray_core::ir::{BinaryOp, Inst, Op, UnaryOp};

use super::step::{Chain, Operand};
use crate::ops::Operation;

/// How often a value is read, and whether anything but its own chain needs it.
#[derive(Clone, Copy, Default)]
pub struct Uses {
    pub count: usize,
    pub is_outside: bool,
}

/// What an instruction does to a strip that holds its first operand, and to one that holds its second.
pub fn operations(inst: &Inst) -> Option<(Operation, Option<Operation>)> {
    use Operation::*;
    let either = |operation| (operation, Some(operation));
    Some(match inst.op {
        Op::Binary(BinaryOp::Add) => either(Add),
        Op::Binary(BinaryOp::Sub) => (Sub, Some(SubFrom)),
        Op::Binary(BinaryOp::Mul) if inst.args[0] == inst.args[1] => (Square, None),
        Op::Binary(BinaryOp::Mul) => either(Mul),
        Op::Binary(BinaryOp::Div) => (Div, Some(DivInto)),
        Op::Binary(BinaryOp::Min) => either(Min),
        Op::Binary(BinaryOp::Max) => either(Max),
        Op::Binary(BinaryOp::Less) => (Less, Some(Greater)),
        Op::Binary(BinaryOp::LessEqual) => (LessEqual, Some(GreaterEqual)),
        Op::Binary(BinaryOp::Equal) => either(Equal),
        Op::Binary(BinaryOp::NotEqual) => either(NotEqual),
        Op::Binary(BinaryOp::And) => either(And),
        Op::Binary(BinaryOp::Or) => either(Or),
        Op::Unary(UnaryOp::Sqrt) => (Sqrt, None),
        Op::Unary(UnaryOp::Neg) => (Neg, None),
        Op::Unary(UnaryOp::Abs) => (Abs, None),
        Op::Select => (Select, None),
        Op::Cast(_) => (Count, None),
        _ => return None,
    })
}

/// The instructions of a chain, in their order, and the uses of all the function's values.
pub struct Members<'a> {
    pub code: &'a [Inst],
    pub members: &'a [usize],
    pub uses: &'a [Uses],
}

impl Members<'_> {
    fn number(&self, value: usize) -> Option<usize> {
        self.members.binary_search(&value).ok()
    }

    /// An operation that also computes one of a member's operands, and which that is. This saves
    /// setting the other aside.
    fn double(&self, at: usize) -> Option<(Operation, usize)> {
        use BinaryOp::{Add, Mul, Sub};
        let Inst { op: Op::Binary(outer), args, .. } = &self.code[at] else { return None };
        let at_side = |side: usize| {
            let (inner, Uses { count, is_outside }) =
                (&self.code[args[side].0], self.uses[args[side].0]);
            let before = self.members[..self.number(args[side].0)?].last();
            self.number(args[1 - side].0)?;
            (count == 1 && !is_outside && inner.args.iter().all(|arg| Some(&arg.0) != before))
                .then_some(())?;
            match (outer, inner.op, side) {
                (Add, Op::Binary(Mul), _) => Some((Operation::AddProduct, side)),
                (Sub, Op::Binary(Mul), 1) => Some((Operation::SubProduct, side)),
                (Mul, Op::Binary(Sub), _) => Some((Operation::MulDifference, side)),
                _ => None,
            }
        };
        at_side(1).or_else(|| at_side(0))
    }

    /// The links, each with the value that is its operand. Every result is stored.
    fn links(&self) -> Vec<(Operation, Option<usize>)> {
        // From the end, since what a later link computes has none of its own.
        let mut doubles = vec![Some(None); self.members.len()];
        for (number, &at) in self.members.iter().enumerate().rev() {
            if doubles[number].is_some()
                && let Some((operation, side)) = self.double(at)
            {
                doubles[number] = Some(Some((operation, side)));
                doubles[self.number(self.code[at].args[side].0).expect("it is a member")] = None;
            }
        }
        let (mut links, mut held) = (Vec::new(), None);
        for (&at, double) in self.members.iter().zip(doubles) {
            let (Some(double), args) = (double, &self.code[at].args) else { continue };
            let (first, operation, others) =
                match (double, operations(&self.code[at]).expect("it is a member")) {
                    (Some((operation, side)), _) => {
                        (args[1 - side], operation, &self.code[args[side].0].args[..])
                    }
                    (None, (_, Some(swapped))) if held == Some(args[1].0) => {
                        (args[1], swapped, &args[..1])
                    }
                    (None, (Operation::Square, _)) => (args[0], Operation::Square, &[][..]),
                    (None, (operation, _)) => (args[0], operation, &args[1..]),
                };
            links.extend((held != Some(first.0)).then_some((Operation::Load, Some(first.0))));
            links.push((operation, others.first().map(|arg| arg.0)));
            links.extend(others.get(1).map(|arg| (operation, Some(arg.0))));
            links.push((Operation::Store, Some(at)));
            held = Some(at);
        }
        links.push((Operation::End, None));
        links
    }

    /// Drops the stores that nothing needs, and finds room for the others.
    pub fn compile(&self, ty: Prim, invariant: &[bool]) -> Chain {
        let (links, len) = (self.links(), self.members.len());
        let mut last_links = vec![0; len];
        for (at, (_, value)) in links.iter().enumerate() {
            value.and_then(|value| self.number(value)).inspect(|&number| last_links[number] = at);
        }
        let mut chain = Chain {
            ty,
            len,
            alone: None,
            links: Vec::new(),
            outputs: Vec::new(),
            inputs: Vec::new(),
        };
        // The value in each strip, with the last link that needs it.
        let mut strips = [(usize::MAX, 0); Chain::MOST_STRIPS];
        for (at, (operation, value)) in links.into_iter().enumerate() {
            let Some(value) = value else {
                chain.links.push((operation, Operand::Strip(0)));
                continue;
            };
            match (operation, self.number(value)) {
                (Operation::Store, _) if self.uses[value].is_outside => chain.outputs.push(value),
                (Operation::Store, Some(number)) if last_links[number] == at => continue,
                (Operation::Store, Some(number)) => {
                    match strips.iter_mut().find(|strip| strip.1 < at) {
                        Some(strip) => *strip = (value, last_links[number]),
                        None => chain.outputs.push(value),
                    }
                }
                (_, None) if !chain.inputs.contains(&value) => chain.inputs.push(value),
                _ => {}
            }
            let slot =
                if invariant[value] { Operand::Invariant(value) } else { Operand::Slot(value) };
            let strip = strips.iter().position(|strip| strip.0 == value);
            chain.links.push((operation, strip.map_or(slot, Operand::Strip)));
        }
        chain
    }
}
