//! What can be read and assigned: variables, elements, their members, and pointers to them.
//!
//! Calls are inlined and pointers are never reassigned, so what a pointer points into is always
//! known here. Only its offset is computed on the device.

use std::rc::Rc;

use clarray_core::ir::{Val, Var};

use super::object::{Note, Object};
use crate::mistake::Result;
use crate::syntax::Span;
use crate::types::Type;

/// The primitive values of a whole variable or element.
#[derive(Clone)]
pub(super) enum Root<'a> {
    Values(Rc<[Val<'a>]>),
    /// With the fact of whether the text assigns to them.
    Variables(Rc<[Var<'a>]>, Option<usize>),
    Table {
        array: usize,
        position: Val<'a>,
    },
}

/// A part of a root.
#[derive(Clone)]
pub(super) struct Place<'a> {
    pub ty: Type,
    pub is_const: bool,
    pub note: Note,
    pub root: Root<'a>,
    /// The number of its first value in the root. A computed subscript of a local array gives
    /// several, each with the condition on which it is the one.
    pub starts: Rc<[(usize, Option<Val<'a>>)]>,
}

#[derive(Clone)]
pub(super) struct Pointer<'a> {
    /// The type that it points to.
    pub ty: Type,
    pub is_const: bool,
    pub target: Target<'a>,
    /// A `long`, unless it is zero.
    pub offset: Option<Object<'a>>,
}

#[derive(Clone)]
pub(super) enum Target<'a> {
    Array(usize),
    Local(Place<'a>),
}

impl<'a> Root<'a> {
    pub fn new(fields: &[Val<'a>], is_assigned: bool, fact: Option<usize>) -> Root<'a> {
        if !is_assigned {
            return Root::Values(fields.into());
        }
        Root::Variables(fields.iter().map(|&first| first.builder().variable(first)).collect(), fact)
    }
}

impl<'a> Place<'a> {
    pub fn new(root: Root<'a>, ty: Type, is_const: bool) -> Place<'a> {
        Place { ty, is_const, note: Note::None, root, starts: [(0, None)].into() }
    }

    pub fn constant(value: Object<'a>) -> Place<'a> {
        Place {
            note: value.note,
            ..Place::new(Root::Values(value.fields[..].into()), value.ty, true)
        }
    }

    pub fn member(self, name: Span<'_>) -> Result<Place<'a>> {
        let missing = || name.error(format!("{} has no member `{name}`", self.ty.describe()));
        let (ty, first) = self.ty.member(name.text()).ok_or_else(missing)?;
        let starts = self.starts.iter().map(|&(start, when)| (start + first, when)).collect();
        Ok(Place { ty, starts, ..self })
    }

    /// The pointer to the first `ty` in it, which is one or an array of them.
    pub fn pointer(self, ty: Type) -> Pointer<'a> {
        Pointer { ty, is_const: self.is_const, target: Target::Local(self), offset: None }
    }
}

impl<'a> Pointer<'a> {
    pub fn to_array(array: usize, ty: Type, is_const: bool) -> Pointer<'a> {
        Pointer { ty, is_const, target: Target::Array(array), offset: None }
    }
}
