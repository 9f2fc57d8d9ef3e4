//! Moving, casting and following pointers. The bounds are checked where one is followed.

use std::rc::Rc;

use clarray_core::dtype::{Literal, Prim};
use clarray_core::ir::{Fault, Op, Val};

use super::Lowerer;
use super::object::{Note, Object, whole};
use super::places::{Choice, Place, Pointer, Recast, Root, Store, Target, combined};
use crate::mistake::Result;
use crate::syntax::Span;
use crate::syntax::ast::Operator;
use crate::types::{Type, moved};

/// No array has this many bytes. An offset is cut to it before it is scaled, so that it cannot wrap
/// back into the array.
const FARTHEST: i128 = 1 << 48;

fn common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

impl<'a> Lowerer<'a> {
    /// `pointer + distance`, or `pointer - distance`.
    pub(super) fn advance(
        &self,
        pointer: Pointer<'a>,
        operator: Operator,
        distance: Object<'a>,
        at: Span<'_>,
    ) -> Result<Pointer<'a>> {
        let distance = self.index(distance, at)?;
        let offset = match pointer.offset {
            offset if distance.note == Note::Integer(0) => offset,
            None if operator == Operator::Add => Some(distance),
            offset => Some(self.binary(operator, [self.or_zero(offset), distance], at)?),
        };
        Ok(Pointer { offset, ..pointer })
    }

    /// An integer as a `long`.
    pub(super) fn index(&self, index: Object<'a>, at: Span<'_>) -> Result<Object<'a>> {
        if !matches!(index.ty, Type::Prim(prim) if !prim.is_float()) {
            return Err(at.error(format!("an index is an integer, and this is `{}`", index.ty)));
        }
        self.convert(index, &Type::LONG, at)
    }

    pub(super) fn long(&self, value: i128) -> Object<'a> {
        self.literal(whole(Prim::I64, value))
    }

    fn or_zero(&self, offset: Option<Object<'a>>) -> Object<'a> {
        offset.unwrap_or_else(|| self.literal(Literal::of(Prim::I64, 0.0)))
    }

    /// A `long` times a size.
    pub(super) fn scaled(&self, count: &Object<'a>, size: usize) -> Object<'a> {
        match count.note {
            Note::Integer(known) => self.long(known.clamp(-FARTHEST, FARTHEST) * size as i128),
            _ => (count.fields[0].max(-FARTHEST as f64).min(FARTHEST as f64) * size as f64).into(),
        }
    }

    /// Where a pointer stands now, in the target's elements and bytes.
    fn standing(&self, pointer: &Pointer<'a>, at: Span<'_>) -> Result<Recast<'a>> {
        let (offset, size) = (self.or_zero(pointer.offset.clone()), pointer.ty.size());
        let Some(earlier) = pointer.recast.as_deref().cloned() else {
            return Ok(Recast { size, element: offset, bytes: self.long(0), grain: size });
        };
        let bytes = self.binary(Operator::Add, [earlier.bytes, self.scaled(&offset, size)], at)?;
        let grain = match bytes.note {
            Note::Integer(known) => common_divisor(known.unsigned_abs() as usize, earlier.size),
            _ => common_divisor(earlier.grain, size),
        };
        Ok(Recast { bytes, grain, ..earlier })
    }

    /// `(ty *)pointer`.
    pub(super) fn recast(
        &self,
        pointer: Pointer<'a>,
        ty: Type,
        at: Span<'_>,
    ) -> Result<Pointer<'a>> {
        if ty.size() == pointer.ty.size() {
            return Ok(Pointer { ty, ..pointer });
        }
        Ok(Pointer {
            recast: Some(self.standing(&pointer, at)?.into()),
            offset: None,
            ty,
            ..pointer
        })
    }

    /// `*pointer`.
    pub(super) fn contents(&mut self, pointer: Pointer<'a>, at: Span<'_>) -> Result<Place<'a>> {
        let (standing, size) = (self.standing(&pointer, at)?, pointer.ty.size());
        let (smaller, own) = (size.min(standing.size), standing.size);
        if size.max(own) % smaller != 0 || standing.grain % smaller != 0 {
            let what = format!(
                "a `{}` that may lie across the end of an element of {own} bytes",
                pointer.ty
            );
            return Err(at.unsupported(what, "take each part by itself"));
        }
        let (first, within) = self.divide(standing, smaller, at)?;
        let count = size.div_ceil(own);
        let mut place = match pointer.target {
            Target::Array(array) => {
                Place::new(self.elements(array, &first, count), pointer.ty, false)
            }
            Target::Local(whole) => {
                let choices = self.local_elements(whole.ty.size() / own, &first, count, at)?;
                let choices: Vec<_> =
                    choices.into_iter().map(|(k, when)| (k * own, when)).collect();
                Place { ty: pointer.ty, starts: combined(&whole.starts, &choices), ..whole }
            }
        };
        self.steps += place.starts.len() * within.len();
        if self.steps > super::MAX_STEPS {
            return Err(at.error(super::TOO_LARGE));
        }
        place.starts = combined(&place.starts, &within);
        place.note =
            if place.root.cells[0].prim == place.ty.prims()[0] { place.note } else { Note::None };
        Ok(Place { is_const: pointer.is_const, ..place })
    }

    /// The element that a pointer stands in, and the bytes into it, which are a multiple of `step`.
    fn divide(
        &self,
        standing: Recast<'a>,
        step: usize,
        at: Span<'_>,
    ) -> Result<(Object<'a>, Vec<Choice<'a>>)> {
        let Recast { size, element, bytes, .. } = standing;
        let (further, within) = match bytes.note {
            Note::Integer(known @ 0..) if known < size as i128 => {
                return Ok((element, vec![(known as usize, None)]));
            }
            Note::Integer(known) => {
                let size = size as i128;
                (self.long(known.div_euclid(size)), vec![(known.rem_euclid(size) as usize, None)])
            }
            _ => {
                let (bytes, size_as_float) = (bytes.fields[0], size as f64);
                let further =
                    bytes.lt(0.0).select(bytes - (size_as_float - 1.0), bytes) / size_as_float;
                let rest = (bytes - further * size_as_float).cast(Prim::U32);
                let choice = |byte: usize| (byte, (step < size).then(|| rest.eq(byte as f64)));
                (further.into(), (0..size).step_by(step).map(choice).collect())
            }
        };
        Ok((self.binary(Operator::Add, [element, further], at)?, within))
    }

    /// Neighbouring elements of one of the kernel's arrays.
    fn elements(&mut self, array: usize, first: &Object<'a>, count: usize) -> Root<'a> {
        let (is_plain, index) = (first.note == Note::Index && count == 1, first.fields[0]);
        let parameter = &mut self.survey.parameters[array];
        *(if is_plain { &mut parameter.usage.plain } else { &mut parameter.usage.computed }) = true;
        let (fields, size) = (parameter.ty.fields(), parameter.ty.size());
        self.effects += usize::from(!is_plain);
        self.steps += count;
        let positions: Rc<[Val<'a>]> = match self.arrays[array].stream.clone() {
            Some(stream) if is_plain => return stream,
            _ if is_plain => [self.table(array).position_inside(&[index.cast(Prim::U64)])].into(),
            _ => {
                let indices = (0..count).map(|k| if k == 0 { index } else { index + k as f64 });
                indices.map(|index| self.table(array).position(&[index])).collect()
            }
        };
        let cells = (0..count).flat_map(|k| moved(fields.clone(), k * size)).collect();
        Root { cells, store: Store::Table { array, positions } }
    }

    /// The elements of a local array of length `len` that can be the first of `count`.
    fn local_elements(
        &mut self,
        len: usize,
        first: &Object<'a>,
        count: usize,
        at: Span<'_>,
    ) -> Result<Vec<Choice<'a>>> {
        let room = (len + 1).saturating_sub(count);
        let outside =
            |index: i128| at.error(format!("index {index} is out of bounds for length {len}"));
        match first.note {
            Note::Integer(known) if (0..room as i128).contains(&known) => {
                Ok(vec![(known as usize, None)])
            }
            Note::Integer(known) => {
                Err(outside(if known < 0 { known } else { known.max(len as i128) }))
            }
            _ if room == 0 => Err(outside(len as i128)),
            _ => {
                let (index, word) = (first.fields[0], first.fields[0].cast(Prim::U64));
                let limit = word.constant(room as f64);
                self.builder.emit(
                    Op::Fault(Fault::Index),
                    &[limit.le(word), index, limit],
                    Prim::Bool,
                );
                self.effects += 1;
                Ok((0..room).map(|k| (k, Some(index.cast(Prim::U32).eq(k as f64)))).collect())
            }
        }
    }
}
