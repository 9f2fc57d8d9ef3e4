//! What can be read and assigned: variables, elements, their members, and pointers to them.
//!
//! Calls are inlined and pointers are never reassigned, so what a pointer points into is always
//! known here. Only its offset is computed on the device.

use std::rc::Rc;

use clarray_core::dtype::Field;
use clarray_core::ir::{Val, Var};

use super::object::{Note, Object};
use crate::mistake::Result;
use crate::syntax::Span;
use crate::types::{Type, moved};

/// A whole variable, or some neighbouring elements of an array.
#[derive(Clone)]
pub(super) struct Root<'a> {
    /// The primitive values that it is kept as, in order.
    pub cells: Rc<[Field]>,
    pub store: Store<'a>,
}

/// Where the cells of a root are.
#[derive(Clone)]
pub(super) enum Store<'a> {
    Values(Rc<[Val<'a>]>),
    /// With the fact of whether the text assigns to them.
    Variables(Rc<[Var<'a>]>, Option<usize>),
    /// With the position of each element.
    Table {
        array: usize,
        positions: Rc<[Val<'a>]>,
    },
}

/// A distance in bytes, and the condition on which it is the one of several that holds.
pub(super) type Choice<'a> = (usize, Option<Val<'a>>);

/// A part of a root. Its fields need not be the root's cells.
#[derive(Clone)]
pub(super) struct Place<'a> {
    pub ty: Type,
    pub is_const: bool,
    pub note: Note,
    pub root: Root<'a>,
    /// Where it starts in the root. A computed subscript of a local array gives several choices.
    pub starts: Rc<[Choice<'a>]>,
    /// For a swizzle, the components that it picks of the vector that starts there.
    pub components: Option<Rc<[usize]>>,
}

#[derive(Clone)]
pub(super) struct Pointer<'a> {
    /// The type that it points to.
    pub ty: Type,
    pub is_const: bool,
    pub target: Target<'a>,
    /// A `long` that counts values of `ty`, unless it is zero.
    pub offset: Option<Object<'a>>,
    /// Present if it has been cast to a type of another size.
    pub recast: Option<Box<Recast<'a>>>,
}

/// Where a pointer stood when the size of its type changed.
#[derive(Clone)]
pub(super) struct Recast<'a> {
    /// The size of the target's own elements, and the one that it stood at.
    pub size: usize,
    pub element: Object<'a>,
    /// The bytes that it had moved from there, as a `long`, and a number that divides them.
    pub bytes: Object<'a>,
    pub grain: usize,
}

#[derive(Clone)]
pub(super) enum Target<'a> {
    Array(usize),
    Local(Place<'a>),
}

impl<'a> Root<'a> {
    pub fn new(value: &Object<'a>, is_assigned: bool, fact: Option<usize>) -> Root<'a> {
        let variables = value.fields.iter().map(|&first| first.builder().variable(first));
        let store = match is_assigned {
            true => Store::Variables(variables.collect(), fact),
            false => Store::Values(value.fields[..].into()),
        };
        Root { cells: value.ty.fields().into(), store }
    }
}

/// Each of `outer`, moved on by each of `inner`.
pub(super) fn combined<'a>(outer: &[Choice<'a>], inner: &[Choice<'a>]) -> Rc<[Choice<'a>]> {
    let pairs = outer.iter().flat_map(|&a| inner.iter().map(move |&b| (a, b)));
    pairs.map(|(a, b)| (a.0 + b.0, a.1.into_iter().chain(b.1).reduce(|a, b| a & b))).collect()
}

/// The components that a name such as `xy`, `s01` or `lo` picks of a vector.
fn swizzle(name: &str, len: usize) -> Option<Vec<usize>> {
    let whole = len.next_power_of_two();
    let picked: Vec<usize> = match name {
        "lo" => return Some((0..whole / 2).collect()),
        "hi" => return Some((whole / 2..whole).collect()),
        "even" | "odd" => return Some((usize::from(name == "odd")..whole).step_by(2).collect()),
        _ if let Some(digits) = name.strip_prefix(['s', 'S']) => {
            digits.chars().map(|digit| Some(digit.to_digit(16)? as usize)).collect::<Option<_>>()?
        }
        _ => ["xyzw", "rgba"].iter().find_map(|all| name.chars().map(|c| all.find(c)).collect())?,
    };
    let is_length = matches!(picked.len(), 1..=4 | 8 | 16);
    (is_length && picked.iter().all(|&at| at < len)).then_some(picked)
}

impl<'a> Place<'a> {
    pub fn new(root: Root<'a>, ty: Type, is_const: bool) -> Place<'a> {
        Place { ty, is_const, note: Note::None, root, starts: [(0, None)].into(), components: None }
    }

    pub fn constant(value: Object<'a>) -> Place<'a> {
        Place { note: value.note, ..Place::new(Root::new(&value, false, None), value.ty, true) }
    }

    /// A new variable that the text cannot name.
    pub fn variable(first: Object<'a>) -> Place<'a> {
        Place::new(Root::new(&first, true, None), first.ty, false)
    }

    /// Where each of its values lies in the root, for one of its starts.
    pub fn fields(&self, start: usize) -> Vec<Field> {
        let mut fields = self.ty.fields();
        for (field, at) in fields.iter_mut().zip(self.components.iter().flat_map(|all| &**all)) {
            field.offset = at * field.prim.size();
        }
        moved(fields, start).collect()
    }

    /// The `ty` that lies some bytes into it.
    pub fn part(self, ty: Type, offset: usize) -> Place<'a> {
        Place { ty, starts: combined(&self.starts, &[(offset, None)]), components: None, ..self }
    }

    pub fn member(self, name: Span<'_>) -> Result<Place<'a>> {
        let Type::Vector(prim, len) = self.ty else {
            let missing = || name.error(format!("{} has no member `{name}`", self.ty.describe()));
            let (ty, offset) = self.ty.member(name.text()).ok_or_else(missing)?;
            return Ok(self.part(ty, offset));
        };
        let missing =
            || name.error(format!("`{name}` picks no components that a `{}` has", self.ty));
        let mut picked = swizzle(name.text(), len).ok_or_else(missing)?;
        if let Some(earlier) = &self.components {
            let past_the_end =
                || name.error(format!("`{name}` of three picked components has no end"));
            let composed = picked.iter().map(|&at| earlier.get(at).copied());
            picked = composed.collect::<Option<_>>().ok_or_else(past_the_end)?;
        }
        Ok(match picked[..] {
            [only] => self.part(Type::Prim(prim), only * prim.size()),
            _ => Place {
                ty: Type::Vector(prim, picked.len()),
                components: Some(picked.into()),
                ..self
            },
        })
    }

    /// The pointer to the first `ty` in it, which is one or an array of them.
    pub fn pointer(self, ty: Type) -> Pointer<'a> {
        let is_const = self.is_const;
        Pointer { ty, is_const, target: Target::Local(self), offset: None, recast: None }
    }
}

impl<'a> Pointer<'a> {
    pub fn to_array(array: usize, ty: Type, is_const: bool) -> Pointer<'a> {
        Pointer { ty, is_const, target: Target::Array(array), offset: None, recast: None }
    }
}
