//! The structure of an expression, without its sizes, values or buffers.
//!
//! Lowering sees nothing else, so equal plans can always share a kernel.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::{Fields, Fold};
use crate::dtype::DType;
use crate::ir::{BinaryOp, UnaryOp};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Plan {
    /// The nodes, each after its operands.
    pub steps: SmallVec<[Step; 8]>,
    /// The steps that are stored, or that the fold takes.
    pub roots: SmallVec<[u16; 8]>,
    pub fold: Option<Fold>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    pub source: Source,
    pub dtype: DType,
    pub operands: Operands,
}

/// Up to four earlier steps, 16 bits each and numbered from 1, so that they hash at once.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Operands(u64);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    Input,
    Position,
    Uniform,
    Table { written: bool },
    Apply(Func),
}

/// An elementwise function. Its operands have been cast to one type, except that a real
/// operand of complex arithmetic stays real.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Func {
    Unary(UnaryOp),
    Binary(BinaryOp),
    MulAdd,
    Powi,
    Select,
    Cast,
    /// Of a table and a position.
    Gather,
    /// Of a table, a position and a value. It has no result.
    Scatter,
    Formula(&'static Formula),
}

/// A function that is written in terms of the IR's operations, and so needs no backend's help.
pub(crate) struct Formula {
    pub name: &'static str,
    pub lower: for<'b> fn(&[Fields<'b>]) -> Fields<'b>,
}

// Each formula is a `static`, so its address names it.
impl PartialEq for Formula {
    fn eq(&self, other: &Formula) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Formula {}

impl Hash for Formula {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        std::ptr::hash(self, hasher);
    }
}

impl Func {
    pub fn name(self) -> &'static str {
        match self {
            Func::Unary(op) => op.name(),
            Func::Binary(op) => op.name(),
            Func::MulAdd => "mul_add",
            Func::Powi => "powi",
            Func::Select => "select",
            Func::Cast => "cast",
            Func::Gather => "take",
            Func::Scatter => "put",
            Func::Formula(formula) => formula.name,
        }
    }

    /// A rough measure of the code that the function becomes.
    pub fn work(self, is_complex: bool) -> usize {
        match self {
            Func::Unary(UnaryOp::Neg) | Func::Binary(BinaryOp::Add | BinaryOp::Sub) => 1,
            Func::Binary(BinaryOp::Mul) if is_complex => 4,
            Func::Unary(_) | Func::Binary(_) if is_complex => 24,
            Func::Formula(_) => 4,
            _ => 1,
        }
    }
}

impl Operands {
    pub fn len(self) -> usize {
        (u64::BITS - self.0.leading_zeros()).div_ceil(16) as usize
    }

    pub fn and(self, step: u16) -> Operands {
        Operands(self.0 | u64::from(step + 1) << (16 * self.len()))
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..self.len()).map(move |i| usize::from((self.0 >> (16 * i)) as u16 - 1))
    }
}

impl Plan {
    /// The type of an output's elements.
    pub fn output(&self, output: usize) -> DType {
        let root = self.steps[self.roots[output] as usize].dtype;
        self.fold.map_or(root, |fold| fold.output(root))
    }

    /// The first few functions in the order that they are applied, and the fold.
    pub(super) fn name(&self) -> String {
        let mut words = Vec::new();
        for step in &self.steps {
            if let Source::Apply(func) = step.source
                && !words.contains(&func.name())
                && words.len() < 5
            {
                words.push(func.name());
            }
        }
        let fold = self.fold.map(|fold| format!("{fold:?}").to_lowercase());
        words.extend(fold.as_deref());
        if words.is_empty() { "copy".into() } else { words.join("_") }
    }
}
