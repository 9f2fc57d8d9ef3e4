//! The structure of an expression, without its sizes, values or buffers.
//!
//! Lowering sees nothing else, so equal plans can always share a kernel.

use std::sync::Arc;

use super::{Fold, Formula, Fragment, formulas, random};
use super::{distributions, special};
use crate::dtype::{DType, Literal, Prim};
use crate::ir::{BinaryOp, Dense, IndexMap, Line, UnaryOp, WorkGroup};

#[derive(Default)]
pub(crate) struct Plan {
    /// The nodes, each after its operands.
    pub steps: Vec<Step>,
    /// The steps that each step takes, one step's after another's.
    pub operands: Vec<u16>,
    /// The steps that the form takes.
    pub roots: Vec<u16>,
    pub maps: Vec<IndexMap>,
    pub form: Form,
}

/// What is done with the roots.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    #[default]
    Map,
    /// Of a key and of the last element, with the type of positions if those are the result.
    Sort(Option<Prim>),
    /// Each root is a [`Func::Fold`], and has an output.
    Reduce,
    /// A map with a [`Func::Fold`] among its steps. The last so many roots are stored once a row.
    Rows(u16),
    /// The one root is a [`Func::ScatterAdd`].
    ScatterAdd(BinaryOp),
    Scan(Scan),
    /// A map with one [`Func::Product`] among its steps.
    Product,
    /// The roots are the inputs and the uniforms, and then a constant of the matrices' type.
    Dense(Dense),
    /// As for that.
    Sparse,
    /// A map with steps that are [`Func::Fourier`], of which each but the first is computed from the one before.
    Transforms,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scan {
    /// Stores the fold of the elements so far. The roots are the elements, then where segments
    /// start if there are any, and then the functions of [`Fold::Custom`].
    Running { fold: Fold, exclusive: bool, segmented: bool },
    /// Writes the chosen elements to a table, side by side from its start. Each other element
    /// goes to a given position, less the number chosen before it. The roots are the mask, the
    /// elements, those positions and the table. The chosen ones are counted in this type.
    Compact(Prim),
}

impl Scan {
    pub fn has_output(self) -> bool {
        matches!(self, Scan::Running { .. })
    }

    fn name(self) -> String {
        match self {
            Scan::Running { fold, .. } => format!("running_{}", fold.name()),
            Scan::Compact(_) => "compact".into(),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    pub source: Source,
    pub dtype: DType,
    pub arity: u16,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Source {
    /// These two have the number of the first stream with the same buffer and strides.
    Input(u16),
    Position(u16),
    Uniform,
    Table {
        written: bool,
    },
    Apply(Func),
}

/// An elementwise function. Its operands have been cast to one type, except that a real
/// operand of complex arithmetic stays real.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Func {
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
    /// Of a table, a position and the values to combine there. It gives all but the table.
    ScatterAdd(BinaryOp),
    Formula(&'static Formula),
    /// A constant that is compiled into the kernel, where a scalar would be passed to it.
    Literal(Literal),
    /// The fields of its operand from this one on, as many as its own type has.
    Fields(usize),
    /// A user's code. Its results are no element, so only `Fields` can take them.
    Call(Arc<Fragment>),
    /// A user's code that a fold calls. Its operands are scalars and tables, which follow the
    /// arguments that the fold gives it.
    Deferred(Arc<Fragment>),
    /// The fold of its first operand along the kernel's reduced axes, at each index of the row. The
    /// other operands are what that fold also takes.
    Fold(Fold),
    /// The fold of so many operands, which are the elements of a short row. A divisor may follow.
    Unrolled(Fold, u16),
    /// The sum of the products of two operands, along an axis that they have before all of its own. The
    /// third operand is a scalar, which is the length of that.
    Product,
    /// The transform of the first operand, which is such a line. The second is the table of twiddles. The
    /// others are scalars: the radices, the elements that it takes and gives, and its axis from the end.
    /// A kernel's last transform may have one more, by which its result is rolled.
    Fourier(Line),
}

/// What a math function costs, in cheap operations.
pub(super) const MATH_COST: usize = 16;

impl Func {
    pub fn name(&self) -> &'static str {
        match self {
            Func::Unary(op) => op.name(),
            Func::Binary(op) => op.name(),
            Func::MulAdd => "mul_add",
            Func::Powi => "powi",
            Func::Select => "select",
            Func::Cast => "cast",
            Func::Product => "matmul",
            Func::Fourier(Line::Complex) => "fft",
            Func::Fourier(Line::Real | Line::OddReal) => "rfft",
            Func::Fourier(Line::Spectrum | Line::OddSpectrum) => "irfft",
            Func::Gather => "take",
            Func::Scatter => "put",
            Func::ScatterAdd(_) => "scatter_add",
            Func::Formula(formula) => formula.name,
            Func::Literal(_) => "constant",
            Func::Fields(_) => "field",
            Func::Call(fragment) | Func::Deferred(fragment) => fragment.name,
            Func::Fold(fold) | Func::Unrolled(fold, _) => fold.name(),
        }
    }

    /// A rough measure of the code that the function becomes.
    #[inline]
    pub fn work(&self, is_complex: bool) -> usize {
        match self {
            Func::Unary(UnaryOp::Neg) | Func::Binary(BinaryOp::Add | BinaryOp::Sub) => 1,
            Func::Binary(BinaryOp::Mul) if is_complex => 4,
            Func::Unary(_) | Func::Binary(_) if is_complex => 24,
            Func::Formula(_) => 4,
            Func::Call(fragment) => fragment.work(),
            Func::Literal(_) | Func::Fields(_) | Func::Deferred(_) | Func::Fold(_) => 0,
            &Func::Unrolled(fold, count) => {
                usize::from(count) * if fold.is_plain() { 1 } else { 8 }
            }
            _ => 1,
        }
    }

    /// A rough measure of its time for one element, in cheap operations.
    #[inline]
    pub fn cost(&self, is_complex: bool) -> usize {
        let least = match self {
            Func::Unary(UnaryOp::Sqrt) | Func::Binary(BinaryOp::Div | BinaryOp::Rem) => 4,
            Func::Unary(op) if op.max_ulp() > 0 => MATH_COST,
            Func::Binary(op) if op.max_ulp() > 0 => 2 * MATH_COST,
            Func::Gather => 2 * MATH_COST,
            Func::Formula(formula) if random::ALL.contains(formula) => 2 * MATH_COST,
            Func::Formula(formula)
                if special::ALL.contains(formula) || distributions::ALL.contains(formula) =>
            {
                16 * MATH_COST
            }
            Func::Call(fragment) => fragment.cost,
            _ => 0,
        };
        self.work(is_complex).max(least)
    }

    /// Whether it can report a late error.
    #[inline]
    pub fn can_fault(&self) -> bool {
        match self {
            Func::Formula(formula) => [&formulas::POSITION, &formulas::BIN].contains(formula),
            Func::Call(fragment) | Func::Deferred(fragment) => fragment.can_fault,
            _ => false,
        }
    }
}

impl Plan {
    /// The type of an output's elements.
    pub fn output(&self, output: usize) -> DType {
        let root = |root: usize| self.steps[self.roots[root] as usize].dtype;
        match self.form {
            Form::Sort(Some(_)) => DType::INDEX,
            Form::Dense(_) | Form::Sparse => root(self.roots.len() - 1),
            _ => root(output),
        }
    }

    /// The work-group of the last root, if that is code which lays out its own work.
    pub(super) fn work_group(&self) -> Option<WorkGroup> {
        let last = &self.steps[usize::from(*self.roots.last()?)];
        let Source::Apply(Func::Call(fragment)) = &last.source else { return None };
        fragment.group.clone()
    }

    /// The first few functions in the order that they are applied, and the form.
    pub fn name(&self) -> String {
        let mut words = Vec::new();
        for step in &self.steps {
            if let Source::Apply(func) = &step.source
                && (matches!(func, Func::Fold(_) | Func::Product | Func::Fourier(_))
                    || func.work(false) > 0 && words.len() < 5)
                && !words.contains(&func.name())
            {
                words.push(func.name());
            }
        }
        let form = match self.form {
            Form::Map
            | Form::ScatterAdd(_)
            | Form::Reduce
            | Form::Rows(_)
            | Form::Product
            | Form::Transforms => None,
            Form::Sparse => return "sparse_product".into(),
            Form::Dense(dense) => return dense.step.name().into(),
            Form::Scan(scan) => Some(scan.name()),
            Form::Sort(positions) => Some(positions.map_or("sort", |_| "argsort").into()),
        };
        words.extend(form.as_deref());
        if words.is_empty() { "copy".into() } else { words.join("_") }
    }
}
