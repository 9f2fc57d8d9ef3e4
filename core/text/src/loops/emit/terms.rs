//! One assignment for one instance: its terms, its reads and its write.

use clarray_core::dtype::{DType, Literal, Prim};
use clarray_core::engine::Indexer;
use clarray_core::few;
use clarray_core::ir::{BinaryOp, Fault, Val};
use clarray_core::lower::{Fields, Func, apply};

use super::state::{Emitter, Instance, Need, Temporary, both};
use super::types::compute;
use crate::loops::affine::Symbol;
use crate::loops::nest::{Access, Assign, Conditions, Mark, Purpose, Subscript, Term, Update};
use crate::lower::Number;
use crate::mistake::Result;

/// What a reduction starts from.
pub(in crate::loops) fn neutral(op: BinaryOp, dtype: DType) -> impl Iterator<Item = Literal> {
    let ty = dtype.part();
    let first = match op {
        BinaryOp::Min => Literal::highest(ty),
        BinaryOp::Max => Literal::lowest(ty),
        _ => Literal::of(ty, (op == BinaryOp::Mul).into()),
    };
    [first, Literal::of(ty, 0.0)].into_iter().take(dtype.fields().len())
}

impl<'a> Emitter<'a> {
    /// A value that the host gives: a scalar, a size, or the iteration of a loop that it runs.
    pub(super) fn scalar(&mut self, symbol: Symbol) -> Number<'a> {
        let dtype = self.types.scalars[symbol];
        let declare = || {
            self.needs.push(Need::Symbol(symbol));
            Number::new(dtype, dtype.prims().map(|prim| self.builder.arg(prim)).collect())
        };
        self.scalars[symbol].get_or_insert_with(declare).clone()
    }

    pub(super) fn table(&mut self, array: usize) -> &Indexer<'a> {
        if self.tables[array].is_none() {
            let (number, written) =
                (self.tables.iter().flatten().count(), self.written.contains(&array));
            self.needs.push(Need::Table(array, written));
            self.tables[array] =
                Some(Indexer::declare(self.builder, number, self.nest.arrays[array].rank, written));
        }
        self.tables[array].as_ref().expect("it has just been declared")
    }

    pub(super) fn terms(
        &mut self,
        assign: &'a Assign,
        instance: &Instance<'a>,
    ) -> Result<Vec<Number<'a>>> {
        let mut terms: Vec<Number<'a>> = Vec::with_capacity(assign.terms.len());
        for term in &assign.terms {
            terms.push(match (compute(&self.calculator, self.sources, term, &terms), &term.0) {
                (Some(number), _) => number?,
                (None, Term::Index(index)) => {
                    Number::new(DType::Prim(Prim::I64), few![self.long(index, instance)])
                }
                (None, &Term::Scalar(symbol)) => self.scalar(symbol),
                (None, Term::Read(access)) => Number::new(
                    self.types.arrays[access.array],
                    self.read(access, &terms, instance)?,
                ),
                (None, _) => unreachable!("every other term is computed"),
            });
            if let (Term::Power(operands, conditions), mark) = term {
                let is_needed = self.is_needed(conditions, &terms, *mark, instance)?;
                self.check_exponent(operands.map(|operand| &terms[operand]), is_needed);
            }
        }
        Ok(terms)
    }

    /// Reports a power of integers that is a fraction, since its type is an integer's.
    fn check_exponent(&mut self, [base, exponent]: [&Number<'a>; 2], is_needed: Option<Val<'a>>) {
        let (x, n) = (base.fields()[0], exponent.fields()[0]);
        if x.ty().is_float() || !n.ty().is_signed() || n.ty().is_float() || exponent.is_constant() {
            return;
        }
        let (x, n) = (x.cast(Prim::I64), n.cast(Prim::I64));
        let faulty = is_needed.into_iter().fold(n.lt(0.0) & x.abs().ne(1.0), |a, b| a & b);
        self.fault(Fault::Exponent, [faulty, n, self.constant(Prim::U64, 0)]);
    }

    /// Whether some conditions are met, unless there is none.
    pub(super) fn all_met(
        &self,
        conditions: &Conditions,
        terms: &[Number<'a>],
        mark: Mark,
    ) -> Result<Option<Val<'a>>> {
        conditions.iter().try_fold(None, |all, &(test, wanted)| {
            let test = terms[test].truth(mark.of(self.sources))?;
            Ok(both(all, Some(if wanted { test } else { !test })))
        })
    }

    /// Whether an instance uses a value that has these conditions, unless it always does.
    fn is_needed(
        &self,
        conditions: &Conditions,
        terms: &[Number<'a>],
        mark: Mark,
        instance: &Instance<'a>,
    ) -> Result<Option<Val<'a>>> {
        Ok(both(both(instance.exists, instance.is_active), self.all_met(conditions, terms, mark)?))
    }

    pub(super) fn assign(&mut self, assign: &'a Assign, instance: &mut Instance<'a>) -> Result<()> {
        let terms = self.terms(assign, instance)?;
        let (target, builder) = (&assign.target, self.builder);
        let (dtype, at) = (self.types.arrays[target.array], target.mark.of(self.sources));
        let stored = |emitter: &Self, term: usize| {
            emitter.calculator.convert(terms[term].clone(), dtype, at)
        };
        let new: Fields<'a> = match assign.update {
            Update::To(term) => stored(self, term)?.fields().clone(),
            Update::Neutral(op) => neutral(op, dtype).map(|value| builder.literal(value)).collect(),
            Update::Combined(op, term) => {
                let so_far =
                    instance.temporaries[target.array].iter().flat_map(|total| &total.parts);
                let so_far = so_far.map(|part| part.get()).collect();
                let both = [so_far, stored(self, term)?.fields().clone()];
                apply(builder, &Func::Binary(op), dtype, &both, &[])
            }
        };

        let is_met = self.all_met(&target.conditions, &terms, target.mark)?;
        match &instance.temporaries[target.array] {
            _ if self.nest.arrays[target.array].purpose == Purpose::Filter => {
                instance.is_active = both(instance.is_active, Some(new[0].cast(Prim::Bool)));
            }
            _ if assign.declares && !self.launch.root.passes_on(assign, self.nest) => {
                let is_met = is_met.filter(|_| matches!(assign.update, Update::To(_)));
                let first =
                    new.iter().map(|&part| is_met.map_or(part, |is_met| is_met.select(part, 0.0)));
                let parts = first.map(|part| builder.variable(part)).collect();
                instance.temporaries[target.array] =
                    Some(Temporary { parts, earlier: self.earlier(assign, &new) });
            }
            Some(temporary) => {
                let takes = both(instance.is_active, is_met);
                for (variable, &new) in temporary.parts.iter().zip(&new) {
                    variable.set(takes.map_or(new, |takes| takes.select(new, variable.get())));
                }
            }
            None => {
                let position = self.position(target, &terms, instance)?;
                let table = self.table(target.array);
                new.iter().enumerate().for_each(|(field, &new)| table.store(position, field, new));
            }
        }
        Ok(())
    }

    pub(super) fn read(
        &mut self,
        access: &Access,
        terms: &[Number<'a>],
        instance: &Instance<'a>,
    ) -> Result<Fields<'a>> {
        if let Some(temporary) = &instance.temporaries[access.array] {
            return Ok(temporary.value());
        }
        // This also reports a subscript that is out of bounds, wherever the value comes from.
        let position = self.position(access, terms, instance)?;
        let prims = self.types.arrays[access.array].prims().enumerate();
        Ok(self.read_tile(access, instance).unwrap_or_else(|| {
            let (load, table) = (self.load, self.table(access.array));
            prims.map(|(field, prim)| load(table, position, field, prim)).collect()
        }))
    }

    /// Where an element lies. It is past the table's end if it must not be touched.
    fn position(
        &mut self,
        access: &Access,
        terms: &[Number<'a>],
        instance: &Instance<'a>,
    ) -> Result<Val<'a>> {
        let at = access.mark.of(self.sources);
        let is_needed = self.is_needed(&access.conditions, terms, access.mark, instance)?;
        let lens: Vec<Val<'a>> = self.table(access.array).shape().collect();
        let mut may_touch = is_needed.filter(|_| self.written.contains(&access.array));
        let mut indices = Vec::new();
        for (subscript, len) in access.subscripts.iter().zip(lens) {
            let index = match subscript {
                Subscript::Affine(index) => self.long(index, instance),
                &Subscript::Computed(term) => match terms[term].dtype() {
                    DType::Prim(Prim::U64) => terms[term].fields()[0],
                    DType::Prim(prim) if !prim.is_float() => {
                        terms[term].fields()[0].cast(Prim::I64)
                    }
                    other => {
                        return Err(
                            at.error(format!("a subscript of `{at}` is {other}, and no integer"))
                        );
                    }
                },
            };
            if subscript.affine().is_none() || !access.conditions.is_empty() {
                let inside = index.cast(Prim::U64).lt(len);
                let faulty = is_needed.map_or(!inside, |is_needed| is_needed & !inside);
                self.fault(Fault::Index, [faulty, index, len]);
                may_touch = both(may_touch, Some(inside));
            }
            indices.push(index.cast(Prim::U64));
        }
        let position = self.table(access.array).position_inside(&indices);
        Ok(may_touch.map_or(position, |may| may.select(position, position.with_bits(u64::MAX))))
    }
}
