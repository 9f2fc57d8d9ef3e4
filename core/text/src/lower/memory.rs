//! Following pointers, and reading and writing the places that they lead to.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::engine::Indexer;
use clarray_core::ir::{BinaryOp, Fault, Op, Val};

use super::Lowerer;
use super::object::{Note, Object};
use super::places::{Place, Pointer, Root, Target};
use crate::mistake::Result;
use crate::syntax::Span;
use crate::syntax::ast::Operator;
use crate::types::Type;

impl<'a> Lowerer<'a> {
    /// `pointer + distance`, or `pointer - distance`.
    pub(super) fn advance(
        &self,
        pointer: Pointer<'a>,
        operator: Operator,
        distance: Object<'a>,
        at: Span<'_>,
    ) -> Result<Pointer<'a>> {
        if !matches!(distance.ty, Type::Prim(prim) if !prim.is_float()) {
            return Err(at.error(format!("an index is an integer, and this is `{}`", distance.ty)));
        }
        let distance = self.convert(distance, &Type::LONG, at)?;
        let offset = match pointer.offset {
            offset if distance.note == Note::Integer(0) => offset,
            None if operator == Operator::Add => Some(distance),
            offset => Some(self.binary(operator, [self.or_zero(offset), distance], at)?),
        };
        Ok(Pointer { offset, ..pointer })
    }

    fn or_zero(&self, offset: Option<Object<'a>>) -> Object<'a> {
        offset.unwrap_or_else(|| self.literal(Literal::of(Prim::I64, 0.0)))
    }

    /// `*pointer`. The bounds are checked here.
    pub(super) fn contents(&mut self, pointer: Pointer<'a>, at: Span<'_>) -> Result<Place<'a>> {
        let (offset, ty) = (self.or_zero(pointer.offset), pointer.ty);
        let array = match pointer.target {
            Target::Array(array) => array,
            Target::Local(whole) => {
                let whole = Place { is_const: pointer.is_const, ..whole };
                return self.local_element(whole, ty, &offset, at);
            }
        };
        let (is_plain, index) = (offset.note == Note::Index, offset.fields[0]);
        let usage = &mut self.survey.parameters[array].usage;
        *(if is_plain { &mut usage.plain } else { &mut usage.computed }) = true;
        self.effects += usize::from(!is_plain);
        let root = match self.arrays[array].stream.clone() {
            Some(stream) if is_plain => stream,
            _ if is_plain => {
                let position = self.table(array).position_inside(&[index.cast(Prim::U64)]);
                Root::Table { array, position }
            }
            _ => Root::Table { array, position: self.table(array).position(&[index]) },
        };
        Ok(Place::new(root, ty, pointer.is_const))
    }

    fn local_element(
        &mut self,
        whole: Place<'a>,
        ty: Type,
        index: &Object<'a>,
        at: Span<'_>,
    ) -> Result<Place<'a>> {
        let (width, len) = (ty.width(), whole.ty.width() / ty.width());
        let choices: Vec<(usize, Option<Val<'a>>)> = match index.note {
            Note::Integer(known) if (0..len as i128).contains(&known) => {
                vec![(known as usize, None)]
            }
            Note::Integer(known) => {
                return Err(at.error(format!("index {known} is out of bounds for length {len}")));
            }
            _ => {
                let (index, word) = (index.fields[0], index.fields[0].cast(Prim::U64));
                let limit = word.constant(len as f64);
                self.builder.emit(
                    Op::Fault(Fault::Index),
                    &[limit.le(word), index, limit],
                    Prim::Bool,
                );
                self.effects += 1;
                (0..len).map(|k| (k, Some(index.cast(Prim::U32).eq(k as f64)))).collect()
            }
        };
        let mut starts = Vec::new();
        for &(start, outer) in whole.starts.iter() {
            starts.extend(choices.iter().map(|&(k, inner)| {
                (start + k * width, outer.into_iter().chain(inner).reduce(|a, b| a & b))
            }));
        }
        self.steps += starts.len();
        Ok(Place { ty, starts: starts.into(), ..whole })
    }

    fn table(&self, array: usize) -> &Indexer<'a> {
        self.arrays[array].table.as_ref().expect("the survey has seen this subscript")
    }

    fn read(&self, root: &Root<'a>, field: usize, prim: Prim) -> Val<'a> {
        match *root {
            Root::Values(ref values) => values[field],
            Root::Variables(ref variables, _) => variables[field].get(),
            Root::Table { array, position } => self.table(array).load(position, field, prim),
        }
    }

    pub(super) fn load(&mut self, place: &Place<'a>) -> Object<'a> {
        self.steps += place.ty.width() * place.starts.len();
        let fields = place.ty.prims().into_iter().enumerate().map(|(field, prim)| {
            let first = self.read(&place.root, place.starts[0].0 + field, prim);
            place.starts[1..].iter().fold(first, |other, &(start, when)| {
                let value = self.read(&place.root, start + field, prim);
                when.map_or(value, |when| when.select(value, other))
            })
        });
        Object { note: place.note, ..Object::new(place.ty.clone(), fields.collect()) }
    }

    /// Checks that a place may be written, and records that it is.
    fn note_write(&mut self, place: &Place<'a>, at: Span<'_>) -> Result<()> {
        self.effects += 1;
        match place.root {
            Root::Table { array, .. } => {
                let parameter = &mut self.survey.parameters[array];
                let name = &parameter.name;
                if !self.may_write {
                    return Err(at.error(format!("a reduction cannot write to `{name}`")));
                } else if place.is_const {
                    return Err(at.error(format!("cannot write to `{name}`, which is `const`")));
                }
                parameter.usage.written = true;
            }
            _ if place.is_const => return Err(at.error("cannot assign to a constant")),
            Root::Variables(_, Some(fact)) => self.survey.facts[fact].holds = true,
            _ => {}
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
        let Object { ty, fields, .. } = self.convert(value, &place.ty, at)?;
        for &(start, when) in place.starts.iter() {
            for (field, &new) in (start..).zip(&fields) {
                let old = || self.read(&place.root, field, new.ty());
                let new = when.map_or(new, |when| when.select(new, old()));
                match place.root {
                    Root::Values(_) => unreachable!("the survey has seen this assignment"),
                    Root::Variables(ref variables, _) => variables[field].set(new),
                    Root::Table { array, position } => {
                        self.table(array).store(position, field, new)
                    }
                }
            }
        }
        Ok(Object::new(ty, fields))
    }

    /// An atomic update by a value of the place's own type, which gives what was there.
    pub(super) fn update(
        &mut self,
        place: &Place<'a>,
        op: BinaryOp,
        value: Val<'a>,
        at: Span<'_>,
    ) -> Result<Object<'a>> {
        let (&Root::Table { array, position }, &[(field, None)]) = (&place.root, &*place.starts)
        else {
            return Err(at.error(format!("`{at}` needs an element of one of the kernel's arrays")));
        };
        self.note_write(place, at)?;
        self.survey.parameters[array].usage.computed = true;
        Ok(self.table(array).update(op, position, field, value).into())
    }
}
