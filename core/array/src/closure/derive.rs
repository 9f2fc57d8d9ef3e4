//! Struct elements in closures, and what `#[derive(Element)]` calls to take them apart.

use std::ops::Deref;

use clarray_core::dtype::{DType, Member};

use crate::element::Element;
use crate::types::{Parts, Tracer, Val};

/// An [`Element`] that is a struct. `#[derive(Element)]` implements it.
///
/// A [`Val`] of such a type has the struct's fields, each a `Val` itself.
pub trait Struct: Element {
    /// The struct of the same fields as traced values, which the derive names with `Val` added.
    type Fields<'k>: Copy + Into<Val<'k, Self>>;

    #[doc(hidden)]
    fn split(whole: Val<'_, Self>) -> Self::Fields<'_>;
}

impl<'k, T: Struct> Deref for Val<'k, T> {
    type Target = T::Fields<'k>;

    fn deref(&self) -> &T::Fields<'k> {
        self.tracer().0.arena.alloc(T::split(*self))
    }
}

fn members<T: Element>() -> &'static [Member] {
    if let DType::Struct(record) = T::DTYPE { record.members } else { &[] }
}

/// A member of a struct, by its number.
pub fn member<T: Element, M: Element>(whole: Val<'_, T>, number: usize) -> Val<'_, M> {
    let (before, from) = members::<T>().split_at(number);
    assert_eq!(from[0].dtype, M::DTYPE);
    let first = before.iter().map(|member| member.dtype.fields().len()).sum();
    Val::new(whole.tracer(), &whole.parts()[first..][..M::DTYPE.fields().len()])
}

/// A member on its way into a struct.
pub struct Piece<'k>(Tracer<'k>, DType, Parts<'k>);

impl<'k, M: Element> From<Val<'k, M>> for Piece<'k> {
    fn from(value: Val<'k, M>) -> Piece<'k> {
        Piece(value.tracer(), M::DTYPE, value.parts())
    }
}

/// A struct from its members.
pub fn join<'k, T: Element>(pieces: &[Piece<'k>]) -> Val<'k, T> {
    assert!(pieces.iter().map(|piece| piece.1).eq(members::<T>().iter().map(|m| m.dtype)));
    pieces[0].0.join(&pieces.iter().map(|piece| piece.2).collect::<Vec<_>>())
}
