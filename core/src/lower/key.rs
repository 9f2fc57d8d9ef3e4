//! A plan in the form that is quickest to write, hash and compare, which keys the kernel cache.

use super::{Form, Func, Plan, Source, Step};
use crate::dtype::{DType, Prim};
use crate::few::Few;
use crate::geometry::LayoutClass;
use crate::ir::{BinaryOp, IndexMap, UnaryOp};

/// Everything that a compiled program depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    /// Each use of a step, before the uses of its operands. The bytes are a kind, a type and a number.
    words: Few<u32, 64>,
    /// The steps that a word is too short for.
    rare: Few<Step, 3>,
    pub maps: Vec<IndexMap>,
    pub form: Form,
    pub class: LayoutClass,
}

const INPUT: u32 = 0;
const POSITION: u32 = 1;
const UNIFORM: u32 = 2;
const UNARY: u32 = 3;
const BINARY: u32 = 4;
const CAST: u32 = 5;
const SELECT: u32 = 6;
const RARE: u32 = 7;
/// A step that has been added before.
const AGAIN: u32 = 8;
/// Added to the kind of a step that is no root and no operand.
const ASIDE: u32 = 1 << 7;
/// Added to the type.
const COMPLEX: u32 = 1 << 7;

impl Key {
    #[inline(always)]
    pub fn new() -> Key {
        let (form, class) = (Form::Map, LayoutClass::default());
        Key { words: Few::new(), rare: Few::new(), maps: Vec::new(), form, class }
    }

    /// Adds a step with no operands, as the next operand or root.
    #[inline(always)]
    pub fn add_leaf(&mut self, source: Source, dtype: DType) {
        match source {
            _ if dtype.is_struct() => self.add_rare(Step { source, dtype, arity: 0 }),
            Source::Input(twin) => self.add_word(INPUT, dtype, twin),
            Source::Position(twin) => self.add_word(POSITION, dtype, twin),
            Source::Uniform => self.add_word(UNIFORM, dtype, 0),
            _ => self.add_rare(Step { source, dtype, arity: 0 }),
        }
    }

    /// The same for a function, whose operands are to be added next.
    #[inline(always)]
    pub fn add_function(&mut self, func: &Func, dtype: DType, arity: usize) {
        let (kind, number) = match (func, arity, dtype.is_struct()) {
            (&Func::Binary(op), 2, false) => (BINARY, op as u16),
            (&Func::Unary(op), 1, false) => (UNARY, op as u16),
            (Func::Cast, 1, false) => (CAST, 0),
            (Func::Select, 3, false) => (SELECT, 0),
            _ => {
                let source = Source::Apply(func.clone());
                return self.add_rare(Step { source, dtype, arity: arity as u16 });
            }
        };
        self.add_word(kind, dtype, number)
    }

    /// The same for a step that was added after so many others.
    #[inline(always)]
    pub fn add_again(&mut self, step: u16) {
        self.words.push(AGAIN | u32::from(step) << 16);
    }

    /// Makes what was last added no operand or root after all.
    pub fn set_aside(&mut self) {
        self.words.last_mut().into_iter().for_each(|word| *word |= ASIDE);
    }

    #[inline(always)]
    fn add_word(&mut self, kind: u32, dtype: DType, number: u16) {
        let ty = dtype.part() as u32 | if dtype.is_complex() { COMPLEX } else { 0 };
        self.words.push(kind | ty << 8 | u32::from(number) << 16);
    }

    #[inline(never)]
    fn add_rare(&mut self, step: Step) {
        self.words.push(RARE);
        self.rare.push(step);
    }

    pub fn plan(&self) -> Plan {
        let mut plan = Plan { maps: self.maps.clone(), form: self.form, ..Plan::default() };
        // Where each step has gone in the plan, and those that still wait for operands.
        let (mut places, mut path) = (Vec::<u16>::new(), Vec::<(usize, Step, Vec<u16>)>::new());
        let mut rare = self.rare.iter().cloned();
        for &word in &self.words {
            let mut done = None;
            if word & 0xff & !ASIDE == AGAIN {
                done = Some(places[word as usize >> 16]);
            } else {
                let step = decoded(word).or_else(|| rare.next()).expect("it is listed");
                path.push((places.len(), step, Vec::new()));
                places.push(0);
            }
            loop {
                match (done, path.last_mut()) {
                    (None, _) => {}
                    _ if word & ASIDE != 0 => break,
                    (Some(step), Some(user)) => user.2.push(step),
                    (Some(step), None) => plan.roots.push(step),
                }
                let whole = path.pop_if(|(_, step, operands)| operands.len() == step.arity.into());
                let Some((added, step, operands)) = whole else { break };
                places[added] = plan.steps.len() as u16;
                plan.steps.push(step);
                plan.operands.extend(operands);
                done = Some(places[added]);
            }
        }
        plan
    }
}

/// The step of a word, unless it is a rare one.
fn decoded(word: u32) -> Option<Step> {
    let (ty, number) = (word >> 8 & 0xff, word as usize >> 16);
    let (source, arity) = match word & 0xff & !ASIDE {
        INPUT => (Source::Input(number as u16), 0),
        POSITION => (Source::Position(number as u16), 0),
        UNIFORM => (Source::Uniform, 0),
        UNARY => (Source::Apply(Func::Unary(UnaryOp::ALL[number])), 1),
        BINARY => (Source::Apply(Func::Binary(BinaryOp::ALL[number])), 2),
        CAST => (Source::Apply(Func::Cast), 1),
        SELECT => (Source::Apply(Func::Select), 3),
        _ => return None,
    };
    let prim = Prim::ALL[(ty & !COMPLEX) as usize];
    let dtype = if ty & COMPLEX == 0 { DType::Prim(prim) } else { DType::Complex(prim) };
    Some(Step { source, dtype, arity })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_has_each_step_once_and_after_its_operands() {
        let (real, complex) = (DType::Prim(Prim::F32), DType::Complex(Prim::F32));
        let mut key = Key::new();
        key.add_function(&Func::MulAdd, complex, 3);
        key.add_function(&Func::Unary(UnaryOp::Neg), complex, 1);
        key.add_leaf(Source::Input(0), complex);
        key.add_leaf(Source::Uniform, DType::INDEX);
        key.set_aside();
        key.add_again(1);
        key.add_leaf(Source::Uniform, real);
        key.add_again(2);
        let plan = key.plan();
        let steps = [
            (Source::Input(0), complex, 0),
            (Source::Apply(Func::Unary(UnaryOp::Neg)), complex, 1),
            (Source::Uniform, DType::INDEX, 0),
            (Source::Uniform, real, 0),
            (Source::Apply(Func::MulAdd), complex, 3),
        ];
        assert!(plan.steps == steps.map(|(source, dtype, arity)| Step { source, dtype, arity }));
        assert_eq!((plan.operands, plan.roots), (vec![0, 1, 1, 3], vec![4, 0]));
    }
}
