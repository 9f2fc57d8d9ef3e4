//! Kernels that give a list of any length for each element.

use std::marker::PhantomData;
use std::sync::Arc;

use clarray_core::engine::{self, Graph, Kind, Node};
use clarray_core::error::Result;
use clarray_core::layout::Layout;
use clarray_core::shape::checked_size;

use super::Exclusive;
use super::compact::counted;
use crate::closure::{Inputs, IntoVal, Var, gather};
use crate::element::Element;
use crate::types::{Array, Site, Tracer, Val};

/// One element's list, inside the closure of [`flat_map`].
pub struct List<'k, T> {
    tracer: Tracer<'k>,
    table: usize,
    /// Where the next value goes.
    end: Var<'k, u64>,
    element: PhantomData<fn() -> T>,
}

impl<'k, T: Element> List<'k, T> {
    /// Adds a value to the end of the list.
    #[doc(alias = "append")]
    pub fn push(self, value: impl IntoVal<'k, T>) {
        let (value, position) = (value.into_val(self.tracer), self.end.get());
        for (field, &part) in value.parts().iter().enumerate() {
            self.tracer.indexer(self.table).store(position.single(), field, part);
        }
        self.end.set(position + self.tracer.constant(1u64));
    }
}

handle!(List);

/// Runs a closure for each element of `inputs`, and gives the lists that it has built as
/// `(offsets, values)`.
///
/// The list of element `i` in C order is `values[offsets[i]..offsets[i + 1]]`, so there is one
/// more offset than there are elements. The closure may push anywhere, in branches and loops
/// too. Its kernel runs twice, and between the two the call waits for the number of values.
///
/// ```
/// use clarray::{kernel, prelude::*};
///
/// let device = clarray::default_device()?;
/// let numbers = Array::from_slice(&device, &[6, 1, 9])?;
/// let (offsets, divisors) = kernel::flat_map(&numbers, |k, n, list| {
///     k.for_range(2, n + 1, |d| k.if_then((n % d).equal(0), || list.push(d)));
/// })?;
/// assert_eq!(offsets.to_vec()?, [0, 3, 3, 5]);
/// assert_eq!(divisors.to_vec()?, [2, 3, 6, 3, 9]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "ListOfListsBuilder")]
#[track_caller]
pub fn flat_map<I: Inputs, T: Element>(
    inputs: I,
    body: impl for<'k> FnOnce(Tracer<'k>, I::Vals<'k>, List<'k, T>),
) -> Result<(Array<u64>, Array<T>)> {
    let (graphs, device, shape) = gather("flat_map", inputs)?;
    let (len, each) = (checked_size(&shape, 1)?, Layout::contiguous(&shape));
    let counts = Array::<u64>::zeros(&device, len + 1)?;
    let (own_count, no_room) =
        (counts.graph.view(each.clone()), Node::allocate(&device, T::DTYPE, &[0])?);

    let site = Site { operation: "flat_map", device: &device, shape: Some(&shape) };
    let call = site.trace(&[], |k, _| {
        let start = Val::<u64>::new(k, k.operand(own_count.clone()));
        let (table, end) = (k.add_table(no_room.clone(), true), k.var(start));
        let list = List { tracer: k, table, end, element: PhantomData };
        body(k, I::vals(k, &mut graphs.into_iter()), list);
        (end.get() - start).parts()
    });
    call.check()?;
    // One kernel both counts and fills, so the two cannot disagree and leave a value unwritten.
    let run = |starts: &Graph, values: &Graph| {
        let Kind::Apply(func, args) = &call.kind else { unreachable!("a closure is a call") };
        let (starts, table) = (starts.view(each.clone()), values.table(true)?);
        let args = args.iter().map(|arg| match arg.kind {
            Kind::Table { written: true, .. } => table.clone(),
            _ if Arc::ptr_eq(arg, &own_count) => starts.clone(),
            _ => arg.clone(),
        });
        let call = Node::apply("flat_map", func.clone(), call.dtype, args);
        engine::run_once(&device, &shape, &call, &[&own_count])
    };
    run(&counts.graph, &no_room)?;
    let offsets = counts.cumsum(Exclusive(0))?;
    let total = counted(offsets.slice(ndarray::s![-1])?.item()?)?;
    let values = Node::allocate(&device, T::DTYPE, &[total])?;
    if total > 0 {
        run(&offsets.graph, &values)?;
    }
    Ok((offsets, Array::new(values)))
}
