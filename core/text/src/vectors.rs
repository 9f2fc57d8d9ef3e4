//! Arrays of numbers whose last axis holds the components of a vector.

use std::sync::Mutex;

use clarray_core::device::lock;
use clarray_core::dtype::{DType, Member, Prim, Record};
use clarray_core::engine::{Graph, Kind};
use clarray_core::error::Result;
use clarray_core::layout::Layout;

use crate::types::Type;

/// The element that is a vector of `len` components, and takes the room of `room`.
pub(super) fn dtype(prim: Prim, len: usize, room: usize) -> DType {
    /// A record lives as long as the program, and there are only sixty of these.
    static RECORDS: Mutex<Vec<&Record>> = Mutex::new(Vec::new());
    if len == 2 && prim.is_float() {
        return DType::Complex(prim);
    }
    let (mut records, size) = (lock(&RECORDS), room * prim.size());
    let is_it = |record: &&&Record| {
        (record.fields()[0].prim, record.members.len(), record.size) == (prim, len, size)
    };
    let known = records.iter().find(is_it).copied();
    DType::Struct(known.unwrap_or_else(|| {
        let member = |at: usize| Member {
            name: &"0123456789abcdef"[at..=at],
            dtype: DType::Prim(prim),
            offset: at * prim.size(),
        };
        let (name, members) =
            (Type::Vector(prim, len).to_string(), Vec::from_iter((0..len).map(member)));
        let record = &*Box::leak(Box::new(Record::new(name.leak(), size, members.leak())));
        records.push(record);
        record
    }))
}

/// The element of type `ty` that the last axis of an array makes, if it makes one.
pub(super) fn along_last_axis(array: &Graph, ty: &Type) -> Option<DType> {
    let (&Type::Vector(prim, len), &room) = (ty, array.shape().last()?) else { return None };
    let fits = array.dtype == DType::Prim(prim) && [len, len.next_power_of_two()].contains(&room);
    fits.then(|| dtype(prim, len, room))
}

/// The shape of an array whose elements count as `ty`.
pub(super) fn shape<'g>(array: &'g Graph, ty: &Type) -> &'g [usize] {
    &array.shape()[..array.shape().len() - usize::from(along_last_axis(array, ty).is_some())]
}

/// An array with elements that count as `ty`, unless that needs a copy in C order.
pub(super) fn grouped(array: &Graph, ty: &Type) -> Result<Option<Graph>> {
    let Some(dtype) = along_last_axis(array, ty) else { return Ok(Some(array.clone())) };
    if !matches!(array.kind, Kind::View(_)) {
        return Ok(None);
    }
    let (array, outer) = (array.in_memory()?, shape(array, ty));
    let layout = match array.layout.is_empty() {
        true => Some(Layout::contiguous(outer)),
        false => array
            .layout
            .resize_elements(array.dtype.size(), dtype.size())
            .and_then(|wide| wide.reshape(outer)),
    };
    Ok(layout.map(|layout| array.view_as(dtype, layout)))
}

/// A new array of vectors, as one of numbers with a further axis.
pub(super) fn ungrouped(array: Graph, number: DType) -> Graph {
    if array.dtype == number {
        return array;
    }
    let shape = [array.shape(), &[array.dtype.fields().len()]].concat();
    array.view_as(number, Layout::contiguous(&shape))
}
