//! The structure of an expression, without its sizes, values or buffers.
//!
//! Lowering sees nothing else, so equal plans can always share a kernel.

use std::sync::Arc;

use smallvec::SmallVec;

use super::{Fold, Formula, Fragment};
use crate::dtype::{DType, Literal, Prim};
use crate::geometry::LayoutClass;
use crate::ir::{BinaryOp, UnaryOp, WorkGroup};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Plan {
    /// The nodes, each after its operands.
    pub steps: SmallVec<[Step; 8]>,
    /// The steps that each step takes, one step's after another's.
    pub operands: SmallVec<[u16; 16]>,
    /// The steps that are stored, or that the fold takes.
    pub roots: SmallVec<[u16; 8]>,
    pub form: Form,
}

/// What is done with the roots.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    #[default]
    Map,
    /// Of a key and of the last element, with the type of positions if those are the result.
    Sort(Option<Prim>),
    Fold(Fold),
    /// The one root is a [`Func::ScatterAdd`].
    ScatterAdd(BinaryOp),
    Scan(Scan),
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
            Scan::Running { fold, .. } => format!("running_{fold:?}").to_lowercase(),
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
    Input,
    Position,
    Uniform,
    Table { written: bool },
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
}

impl Func {
    pub fn name(&self) -> &'static str {
        match self {
            Func::Unary(op) => op.name(),
            Func::Binary(op) => op.name(),
            Func::MulAdd => "mul_add",
            Func::Powi => "powi",
            Func::Select => "select",
            Func::Cast => "cast",
            Func::Gather => "take",
            Func::Scatter => "put",
            Func::ScatterAdd(_) => "scatter_add",
            Func::Formula(formula) => formula.name,
            Func::Literal(_) => "constant",
            Func::Fields(_) => "field",
            Func::Call(fragment) | Func::Deferred(fragment) => fragment.name,
        }
    }

    /// A rough measure of the code that the function becomes.
    pub fn work(&self, is_complex: bool) -> usize {
        match self {
            Func::Unary(UnaryOp::Neg) | Func::Binary(BinaryOp::Add | BinaryOp::Sub) => 1,
            Func::Binary(BinaryOp::Mul) if is_complex => 4,
            Func::Unary(_) | Func::Binary(_) if is_complex => 24,
            Func::Formula(_) => 4,
            Func::Call(fragment) => fragment.work(),
            Func::Literal(_) | Func::Fields(_) | Func::Deferred(_) => 0,
            _ => 1,
        }
    }
}

impl Plan {
    /// The type of an output's elements.
    pub fn output(&self, output: usize) -> DType {
        let root = self.steps[self.roots[output] as usize].dtype;
        match self.form {
            Form::Map | Form::ScatterAdd(_) | Form::Scan(_) => root,
            Form::Fold(fold) => fold.output(root),
            Form::Sort(positions) => positions.map_or(root, |_| DType::INDEX),
        }
    }

    /// The work-group of the last step, if that is code which lays out its own work.
    pub(super) fn work_group(&self) -> Option<WorkGroup> {
        let Source::Apply(Func::Call(fragment)) = &self.steps.last()?.source else { return None };
        fragment.group.clone()
    }

    /// The first few functions in the order that they are applied, and the form.
    pub(super) fn name(&self) -> String {
        let mut words = Vec::new();
        for step in &self.steps {
            if let Source::Apply(func) = &step.source
                && func.work(false) > 0
                && !words.contains(&func.name())
                && words.len() < 5
            {
                words.push(func.name());
            }
        }
        let form = match self.form {
            Form::Map | Form::ScatterAdd(_) => None,
            Form::Scan(scan) => Some(scan.name()),
            Form::Fold(fold) => Some(format!("{fold:?}").to_lowercase()),
            Form::Sort(positions) => Some(positions.map_or("sort", |_| "argsort").into()),
        };
        words.extend(form.as_deref());
        if words.is_empty() { "copy".into() } else { words.join("_") }
    }
}

/// Everything that a compiled program depends on.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub plan: Plan,
    pub class: LayoutClass,
}
