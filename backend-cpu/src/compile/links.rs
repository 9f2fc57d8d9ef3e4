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
        Op::Binary(BinaryOp::Add) if inst.args[0] == inst.args[1] => (Double, None),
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
        Op::Unary(UnaryOp::Trunc) => (Trunc, None),
        Op::Unary(UnaryOp::Floor) => (Floor, None),
        Op::Unary(UnaryOp::Neg) => (Neg, None),
        Op::Unary(UnaryOp::Abs) => (Abs, None),
        Op::MulAdd => (FusedFactor, None),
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

/// Orders the links so that each result is used while the strip holds it, where that can be done.
struct Writer<'a> {
    all: &'a Members<'a>,
    is_done: Vec<bool>,
    held: Option<usize>,
    /// Each with the value that is its operand. Every result is stored.
    links: Vec<(Operation, Option<usize>)>,
}

impl Writer<'_> {
    fn is_to_do(&self, value: usize) -> bool {
        self.all.number(value).is_some_and(|number| !self.is_done[number])
    }

    /// An operation that also computes one of an instruction's operands, and which that is. This saves
    /// setting the other aside.
    fn double(&self, inst: &Inst) -> Option<(Operation, usize)> {
        use BinaryOp::{Add, Mul, Sub};
        let Op::Binary(outer) = inst.op else { return None };
        let at_side = |side: usize| {
            let [own, other] = [side, 1 - side].map(|side| inst.args[side].0);
            let (inner, Uses { count, is_outside }) = (&self.all.code[own], self.all.uses[own]);
            let is_private = self.is_to_do(own) && count == 1 && !is_outside;
            let is_ready = inner.args.iter().all(|arg| !self.is_to_do(arg.0));
            (is_private && is_ready && (self.is_to_do(other) || self.held == Some(other)))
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

    /// Computes a value, unless that has been done or is another step's job.
    fn compute(&mut self, value: usize) {
        let Some(number) = self.all.number(value).filter(|&number| !self.is_done[number]) else {
            return;
        };
        let inst @ Inst { args, .. } = &self.all.code[value];
        let (first, operation, others) = if let Some((operation, side)) = self.double(inst) {
            self.compute(args[1 - side].0);
            (args[1 - side], operation, &self.all.code[args[side].0].args[..])
        } else {
            let (operation, swapped) = operations(inst).expect("it is a member");
            // A choice takes its condition last, in the strip.
            args.iter()
                .cycle()
                .skip(usize::from(swapped.is_none()))
                .take(args.len())
                .for_each(|arg| self.compute(arg.0));
            match swapped {
                None if inst.op == Op::MulAdd && self.held == Some(args[2].0) => {
                    (args[2], Operation::FusedTerm, &args[..2])
                }
                Some(swapped) if self.held == Some(args[1].0) => (args[1], swapped, &args[..1]),
                _ if matches!(operation, Operation::Square | Operation::Double) => {
                    (args[0], operation, &[][..])
                }
                _ => (args[0], operation, &args[1..]),
            }
        };
        let (operation, others) = match operation {
            _ if self.held == Some(first.0) => (operation, others),
            Operation::Add | Operation::Double => (Operation::Sum, &args[..]),
            Operation::Sub => (Operation::Difference, &args[..]),
            Operation::Mul => (Operation::Product, &args[..]),
            Operation::Square => (Operation::SquareOf, &args[..1]),
            _ => {
                self.links.push((Operation::Load, Some(first.0)));
                (operation, others)
            }
        };
        self.links.push((operation, others.first().map(|arg| arg.0)));
        self.links.extend(others.get(1).map(|arg| (operation, Some(arg.0))));
        self.links.push((Operation::Store, Some(value)));
        (self.held, self.is_done[number]) = (Some(value), true);
    }
}

impl Members<'_> {
    fn number(&self, value: usize) -> Option<usize> {
        self.members.binary_search(&value).ok()
    }

    /// Writes the links, drops the stores that nothing needs, and finds room for the others.
    pub fn compile(&self, ty: Prim, invariant: &[bool]) -> Chain {
        let len = self.members.len();
        let mut writer =
            Writer { all: self, is_done: vec![false; len], held: None, links: Vec::new() };
        self.members
            .iter()
            .filter(|&&at| self.uses[at].is_outside)
            .for_each(|&at| writer.compute(at));
        let mut links = writer.links;
        links.push((Operation::End, None));
        let mut last_links = vec![0; len];
        for (at, (_, value)) in links.iter().enumerate() {
            value.and_then(|value| self.number(value)).inspect(|&number| last_links[number] = at);
        }
        let mut chain = Chain {
            ty,
            len,
            alone: None,
            strips: 0,
            links: Vec::new(),
            outputs: Vec::new(),
            inputs: Vec::new(),
        };
        // The value in each strip, with the last link that needs it.
        let mut strips = vec![(usize::MAX, 0); len];
        for (at, (operation, value)) in links.into_iter().enumerate() {
            let Some(value) = value else {
                chain.links.push((operation, Operand::Strip(0)));
                continue;
            };
            // Only a strip has a `bool` that is as wide as a float.
            let (operand, is_bool) = (
                match invariant[value] {
                    true => Operand::Invariant(value),
                    false => Operand::Slot(value),
                },
                self.code[value].ty == Prim::Bool,
            );
            let link = match (operation, self.number(value)) {
                (Operation::Store, Some(number)) => {
                    if self.uses[value].is_outside {
                        chain.outputs.push(value);
                        chain.links.push((
                            if is_bool { Operation::StoreTruths } else { operation },
                            operand,
                        ));
                    }
                    if last_links[number] == at || self.uses[value].is_outside && !is_bool {
                        continue;
                    }
                    let strip = strips
                        .iter()
                        .position(|strip| strip.1 < at)
                        .expect("there is one for each");
                    strips[strip] = (value, last_links[number]);
                    chain.strips = chain.strips.max(strip + 1);
                    (operation, Operand::Strip(strip))
                }
                (_, Some(_)) => (
                    operation,
                    strips.iter().position(|it| it.0 == value).map_or(operand, Operand::Strip),
                ),
                (_, None) => {
                    chain.inputs.extend((!chain.inputs.contains(&value)).then_some(value));
                    (if is_bool { Operation::LoadTruths } else { operation }, operand)
                }
            };
            chain.links.push(link);
        }
        chain
    }
}
