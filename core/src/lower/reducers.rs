//! The functions of a reduction, for one fold or for several side by side.

use super::fields::Values;
use super::{Fields, Fold};
use crate::dtype::Prim;
use crate::ir::{BinaryOp, Builder, Function, Op, Reducer, Shortcut, Statistic, Val};

/// Built-in folds of the same rows, whose accumulators follow one another.
#[derive(Default)]
pub(super) struct Folds<'b> {
    /// Each with the types of its fields, and the number of the uniform that is its divisor.
    parts: Vec<(Fold, Vec<Prim>, usize)>,
    /// The accumulator of one element.
    item: Values<'b>,
    statistics: Vec<(usize, Val<'b>, Statistic)>,
}

impl<'b> Folds<'b> {
    pub fn add(&mut self, fold: Fold, operands: &[Fields<'b>], divisor: usize) {
        if let [element] = operands[0][..]
            && let Some(statistic) = fold.statistic(element.ty())
        {
            self.statistics.push((self.item.len(), element, statistic));
        }
        let item = fold.item(operands);
        self.parts.push((fold, item.iter().map(|field| field.ty()).collect(), divisor));
        self.item.extend(item);
    }

    /// Adds an accumulator to a function's arguments, and gives the fields of each fold.
    fn take<'c>(&self, builder: &'c Builder) -> Vec<Values<'c>> {
        self.parts.iter().map(|(_, types, _)| accumulator(builder, types)).collect()
    }

    /// Adds the last accumulator to a function's arguments, and gives the result of each fold.
    pub fn results<'c>(&self, builder: &'c Builder) -> Vec<Values<'c>> {
        let finish = |((fold, types, divisor), last): (&(Fold, Vec<Prim>, usize), Values<'c>)| {
            fold.finish(&last, builder.emit(Op::Uniform(*divisor), &[], types[0]))
        };
        self.parts.iter().zip(self.take(builder)).map(finish).collect()
    }

    /// Ends the function of an element, whose results are its accumulator and then `kept`.
    pub fn finish(
        self,
        element: &'b Builder,
        kept: &[Val<'b>],
        finish: Function,
    ) -> (Function, Reducer) {
        let builder = Builder::default();
        let neutral = self.parts.iter().flat_map(|(fold, types, _)| fold.neutral(types));
        let neutral = builder.finish(&Vec::from_iter(neutral.map(|field| builder.literal(field))));
        let (earlier, later) = (self.take(&builder), self.take(&builder));
        let both =
            (0..self.parts.len()).flat_map(|at| self.parts[at].0.combine(&earlier[at], &later[at]));
        let combine = builder.finish(&Vec::from_iter(both));
        let is_exact = self.parts.iter().all(|(fold, types, _)| fold.is_exact(types[0]));
        let locates = match self.parts[..] {
            [(Fold::ArgMin, ..)] => Some(BinaryOp::Min),
            [(Fold::ArgMax, ..)] => Some(BinaryOp::Max),
            _ => None,
        };

        // Finishing a function renumbers its values, so those of the shortcuts go through as results.
        let marked = Vec::from_iter(self.statistics.iter().map(|shortcut| shortcut.1));
        let mut function = element.finish(&[&self.item, kept, &marked].concat());
        let marked = function.results.split_off(self.item.len() + kept.len());
        let shortcut = |(&(field, _, statistic), element)| Shortcut { field, element, statistic };
        let shortcuts = self.statistics.iter().zip(marked).map(shortcut).collect();
        (function, Reducer { neutral, combine, finish, is_exact, locates, shortcuts })
    }
}

/// The reducer whose accumulator is the element itself.
pub(super) fn custom(neutral: Function, combine: Function) -> Reducer {
    let (builder, is_exact) = (Builder::default(), is_exact(&combine));
    let finish = builder.finish(&accumulator(&builder, &neutral.result_types()));
    Reducer::new([neutral, combine, finish], is_exact)
}

/// Whether a user's way to combine two is seen to give one result in any order.
pub(super) fn is_exact(combine: &Function) -> bool {
    use BinaryOp::*;
    let is_exact = |&(op, ty): &(BinaryOp, Prim)| {
        matches!(op, Min | Max | And | Or | Xor) || matches!(op, Add | Mul) && !ty.is_float()
    };
    Reducer::fieldwise(combine).is_some_and(|fields| fields.iter().all(is_exact))
}

pub(super) fn accumulator<'b>(builder: &'b Builder, types: &[Prim]) -> Values<'b> {
    types.iter().map(|&ty| builder.arg(ty)).collect()
}
