//! Reading and writing places.

use std::ops::Range;

use clarray_core::dtype::{Field, Literal};
use clarray_core::engine::Indexer;
use clarray_core::ir::Val;

use super::Lowerer;
use super::bits::{Piece, assemble, reinterpret, uncovered};
use super::object::Object;
use super::places::{Place, Root, Store};
use crate::mistake::Result;
use crate::syntax::Span;
use crate::types::word;

impl<'a> Root<'a> {
    /// The numbers of the cells that share a byte with a field.
    pub fn cells_of(&self, field: Field) -> Range<usize> {
        let first =
            self.cells.partition_point(|cell| cell.offset + cell.prim.size() <= field.offset);
        first..self.cells.partition_point(|cell| cell.offset < field.offset + field.prim.size())
    }

    /// For a cell of a table, the array, the position and the field. Unless `when` holds, the
    /// position is past the end.
    pub fn in_table(&self, cell: usize, when: Option<Val<'a>>) -> Option<(usize, Val<'a>, usize)> {
        let Store::Table { array, positions } = &self.store else { return None };
        let width = self.cells.len() / positions.len();
        let position = positions[cell / width];
        let position =
            when.map_or(position, |when| when.select(position, position.with_bits(u64::MAX)));
        Some((*array, position, cell % width))
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn table(&self, array: usize) -> &Indexer<'a> {
        self.arrays[array].table.as_ref().expect("the survey has seen this subscript")
    }

    fn read_cell(&self, root: &Root<'a>, cell: usize) -> Val<'a> {
        let prim = root.cells[cell].prim;
        match (&root.store, root.in_table(cell, None)) {
            (Store::Values(values), _) => values[cell],
            (Store::Variables(variables, _), _) => variables[cell].get(),
            // A loop of swaps starts with a plain read, which must not race with the swaps of others.
            (_, Some((array, position, field))) if self.usage(array).swapped == prim.size() => {
                let zero = self.builder.literal(Literal::of(word(prim), 0.0));
                reinterpret(self.table(array).swap(position, field, [zero; 2]), prim)
            }
            (_, place) => {
                let (array, position, field) = place.expect("the rest are tables");
                self.table(array).load(position, field, prim)
            }
        }
    }

    /// Padding reads as 0.
    fn read(&self, root: &Root<'a>, field: Field) -> Val<'a> {
        let piece = |cell: usize| (root.cells[cell].offset, self.read_cell(root, cell));
        let pieces: Vec<Piece<'a>> = root.cells_of(field).map(piece).collect();
        assemble(&pieces, field)
            .unwrap_or_else(|| self.builder.literal(Literal::of(field.prim, 0.0)))
    }

    pub(super) fn load(&mut self, place: &Place<'a>) -> Object<'a> {
        self.steps += place.ty.width() * place.starts.len();
        let fields = place.fields(0).into_iter().map(|field| {
            let at = |start: usize| {
                self.read(&place.root, Field { offset: field.offset + start, ..field })
            };
            place.starts[1..].iter().fold(at(place.starts[0].0), |other, &(start, when)| {
                when.map_or_else(|| at(start), |when| when.select(at(start), other))
            })
        });
        Object { note: place.note, ..Object::new(place.ty.clone(), fields.collect()) }
    }

    /// Checks that a place may be written, and records that it is.
    pub(super) fn note_write(&mut self, place: &Place<'a>, at: Span<'_>) -> Result<()> {
        self.effects += 1;
        let components = place.components.as_deref().unwrap_or_default();
        if (0..components.len()).any(|at| components[..at].contains(&components[at])) {
            return Err(
                at.error(format!("`{at}` names a component twice, and so cannot be assigned"))
            );
        }
        match place.root.store {
            Store::Table { array, .. } => {
                let parameter = &mut self.survey.parameters[array];
                let name = &parameter.name;
                if !self.may_write {
                    return Err(at.error(format!("this expression cannot write to `{name}`")));
                } else if place.is_const {
                    return Err(at.error(format!("cannot write to `{name}`, which is `const`")));
                }
                parameter.usage.written = true;
            }
            Store::Variables(_, fact) if !place.is_const => {
                fact.into_iter().for_each(|fact| self.survey.facts[fact].holds = true);
            }
            _ => return Err(at.error("cannot assign to a constant")),
        }
        Ok(())
    }

    /// Assigns, and gives the value as it was stored.
    pub(super) fn store(
        &mut self,
        place: &Place<'a>,
        value: Object<'a>,
        at: Span<'_>,
    ) -> Result<Object<'a>> {
        self.note_write(place, at)?;
        let Object { ty, fields: values, .. } = self.convert(value, &place.ty, at)?;
        self.steps += values.len() * place.starts.len();
        for &(start, when) in place.starts.iter() {
            let fields = place.fields(start);
            let pieces: Vec<Piece<'a>> =
                fields.iter().map(|field| field.offset).zip(values.clone()).collect();
            let mut cells: Vec<usize> =
                fields.iter().flat_map(|&field| place.root.cells_of(field)).collect();
            cells.dedup();
            cells
                .into_iter()
                .try_for_each(|cell| self.write_cell(&place.root, cell, &pieces, when, at))?;
        }
        Ok(Object::new(ty, values))
    }

    fn write_cell(
        &self,
        root: &Root<'a>,
        cell: usize,
        pieces: &[Piece<'a>],
        when: Option<Val<'a>>,
        at: Span<'_>,
    ) -> Result<()> {
        let field = root.cells[cell];
        let (mut new, kept) =
            (assemble(pieces, field).expect("they overlap"), uncovered(pieces, field));
        if let Store::Variables(variables, _) = &root.store {
            let old = || variables[cell].get();
            if kept != 0 {
                let [old, bits] = [old(), new].map(|value| reinterpret(value, word(field.prim)));
                new = reinterpret((old & old.with_bits(kept)) | bits, field.prim);
            }
            variables[cell].set(when.map_or(new, |when| when.select(new, old())));
        } else if kept != 0 {
            let what = "writing some bytes of a number in an array";
            return Err(at.unsupported(what, "change them in a variable and write that"));
        } else if let Some((array, position, field)) = root.in_table(cell, when) {
            self.table(array).store(position, field, new);
        }
        Ok(())
    }
}
