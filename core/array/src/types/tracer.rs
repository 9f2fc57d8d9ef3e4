//! The record of one closure: its code so far, the operands that it has asked for, and its values.

use std::cell::{Ref, RefCell};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use bumpalo::Bump;
use clarray_core::device::Device;
use clarray_core::dtype::{DType, Literal, Prim, literals};
use clarray_core::engine::{self, Graph, Indexer, Node};
use clarray_core::error::{Error, invalid};
use clarray_core::ir::{self, Builder, Label, WorkGroup};
use clarray_core::layout::Layout;
use clarray_core::lower::fuel::{DEFAULT_ITERATION_LIMIT, Fuel};
use clarray_core::lower::{Fragment, Func, MAX_INSTRUCTIONS};
use clarray_core::shape::check_axis;

use crate::axes::IntoAxis;
use crate::element::Element;

/// The most scalars that one closure passes as arguments. Any more are compiled in, as are those
/// that the device has no room for.
const MAX_SCALARS: usize = 48;

/// The fields of a value.
pub(crate) type Parts<'k> = &'k [ir::Val<'k>];

/// The kernel that a closure is describing. Its methods are the statements that Rust's own
/// cannot be for traced values: variables, branches and loops.
///
/// Closures get it as their first argument, and [`Val::tracer`] gives it to helper functions.
#[derive(Clone, Copy)]
pub struct Tracer<'k>(pub(crate) &'k State<'k>);

pub(crate) struct State<'k> {
    pub builder: &'k Builder,
    pub arena: &'k Bump,
    pub fuel: Fuel<'k>,
    /// The open loops, each with the block that is one iteration of it.
    pub loops: RefCell<Vec<[Label<'k>; 2]>>,
    /// Whether the code is that of a work-group.
    pub is_group: bool,
    site: Site<'k>,
    /// The first is the iteration limit.
    operands: RefCell<Vec<Graph>>,
    /// Each scalar's place among the operands, and its value.
    scalars: RefCell<Vec<(usize, Literal)>>,
    /// The ramps so far, by their axis if they have one.
    ramps: RefCell<Vec<(Option<usize>, Parts<'k>)>>,
    tables: RefCell<Vec<(Graph, Indexer<'k>)>>,
    error: RefCell<Option<Error>>,
}

/// Where a closure is used.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub operation: &'static str,
    pub device: &'a Device,
    /// The index space, unless the closure is called on values that have no place in one.
    pub shape: Option<&'a [usize]>,
}

impl Site<'_> {
    /// Records `body` as a node that calls it. Where there is no index space it is a function
    /// for a fold to call, on `args`.
    #[track_caller]
    pub fn trace(
        self,
        args: &[DType],
        body: impl for<'k> FnOnce(Tracer<'k>, &[Parts<'k>]) -> Parts<'k>,
    ) -> Graph {
        self.trace_as("closure", None, args, body)
    }

    /// The same under another name, and perhaps for each work-item of a work-group.
    #[track_caller]
    pub fn trace_as(
        self,
        name: &'static str,
        group: Option<WorkGroup>,
        args: &[DType],
        body: impl for<'k> FnOnce(Tracer<'k>, &[Parts<'k>]) -> Parts<'k>,
    ) -> Graph {
        let (builder, arena) = (&Builder::default(), &Bump::new());
        let declare = |dtype: &DType| &*arena.alloc_slice_fill_iter(arguments(builder, *dtype));
        let args: Vec<Parts<'_>> = args.iter().map(declare).collect();
        let state = State {
            builder,
            arena,
            fuel: Fuel::new(builder.arg(Prim::U64)),
            loops: RefCell::default(),
            is_group: group.is_some(),
            site: self,
            operands: RefCell::new(vec![Node::scalar(DEFAULT_ITERATION_LIMIT)]),
            scalars: RefCell::default(),
            ramps: RefCell::default(),
            tables: RefCell::default(),
            error: RefCell::default(),
        };
        let results = body(Tracer(&state), &args);
        if builder.size() > MAX_INSTRUCTIONS {
            Tracer(&state).refuse(&format!(
                "the closure has over {MAX_INSTRUCTIONS} operations; a loop of Rust's is written \
                 out, so use `for_range`"
            ));
        }
        if builder.has_leaked(results) {
            Tracer(&state).refuse(
                "a value or variable from inside a branch or loop is used after it has ended; \
                 make a variable with `var` before it, and `set` that",
            );
        }
        if let Some(error) = state.error.take() {
            return Node::failed(DType::BOOL, error);
        }
        let func = if self.shape.is_some() { Func::Call } else { Func::Deferred };
        let fragment = Fragment::in_group(name, builder.finish(results), group);
        let mut operands = state.operands.take();
        let excess = engine::excess_words(self.device, self.shape, &operands, results.len());
        for &(at, value) in state.scalars.borrow().iter().rev().take(excess) {
            operands[at] = Node::literal(value);
        }
        Node::apply(self.operation, func(fragment), DType::BOOL, operands)
    }
}

fn arguments(builder: &Builder, dtype: DType) -> impl ExactSizeIterator<Item = ir::Val<'_>> {
    dtype.fields().iter().map(|field| builder.arg(field.prim))
}

impl<'k> Tracer<'k> {
    /// A scalar as a traced value. Like any scalar that a closure uses, it is passed to the
    /// kernel, so another value needs no new kernel.
    pub fn value<T: Element>(self, scalar: T) -> Val<'k, T> {
        Val::new(self, self.scalar(&literals(scalar)))
    }

    /// A scalar that is compiled into the kernel. A division by it is faster than by
    /// [`value`](Self::value), but each other value builds another kernel.
    pub fn constant<T: Element>(self, scalar: T) -> Val<'k, T> {
        Val::new(self, self.literals(&literals(scalar)))
    }

    /// The number of this element, counted in C order over the inputs' common shape.
    pub fn index(self) -> Val<'k, u64> {
        self.ramp(None)
    }

    /// This element's coordinate along an axis of the inputs' common shape.
    #[track_caller]
    pub fn coordinate(self, axis: impl IntoAxis) -> Val<'k, u64> {
        self.ramp(Some(axis.axis()))
    }

    /// Sets how many iterations the closure's loops may make for one element, all together, in
    /// place of [`DEFAULT_ITERATION_LIMIT`]. One more makes the result an error.
    pub fn set_iteration_limit(self, limit: u64) {
        self.0.operands.borrow_mut()[0] = Node::scalar(limit);
    }

    #[track_caller]
    fn ramp(self, axis: Option<usize>) -> Val<'k, u64> {
        if let Some(&(_, parts)) = self.0.ramps.borrow().iter().find(|ramp| ramp.0 == axis) {
            return Val::new(self, parts);
        }
        let Site { operation, device, shape } = self.0.site;
        let ramp = match (shape, axis) {
            (None, _) => {
                Err(invalid(operation, "the values that are combined have no index".into()))
            }
            (Some(shape), None) => Ok(Node::ramp(device, Layout::contiguous(shape))),
            (Some(shape), Some(axis)) => check_axis("coordinate", axis, shape)
                .map(|axis| Node::coordinate(device, shape, axis)),
        };
        let parts = self.operand(ramp.unwrap_or_else(|error| Node::failed(DType::INDEX, error)));
        self.0.ramps.borrow_mut().push((axis, parts));
        Val::new(self, parts)
    }

    pub(crate) fn device(self) -> &'k Device {
        self.0.site.device
    }

    /// This element of an array or expression.
    pub(crate) fn operand(self, graph: Graph) -> Parts<'k> {
        let parts = self.keep(arguments(self.0.builder, graph.dtype));
        self.0.operands.borrow_mut().push(graph);
        parts
    }

    /// The value of a scalar with these fields.
    pub(crate) fn scalar(self, fields: &[Literal]) -> Parts<'k> {
        if self.0.scalars.borrow().len() + fields.len() > MAX_SCALARS {
            return self.literals(fields);
        }
        self.keep(fields.iter().map(|&field| {
            let operands = &mut *self.0.operands.borrow_mut();
            self.0.scalars.borrow_mut().push((operands.len(), field));
            operands.push(Node::primitive(field));
            self.0.builder.arg(field.prim())
        }))
    }

    /// Makes an array or an expression a table of the kernel, once, and gives its number.
    pub(crate) fn add_table(self, array: Graph, written: bool) -> usize {
        let tables = &mut *self.0.tables.borrow_mut();
        if let Some(number) = tables.iter().position(|table| Arc::ptr_eq(&table.0, &array)) {
            return number;
        }
        match array.in_memory().and_then(|view| Indexer::operands(&view, written)) {
            Ok(operands) => self.0.operands.borrow_mut().extend(operands),
            Err(error) => self.fail(error),
        }
        let indexer = Indexer::declare(self.0.builder, tables.len(), array.shape().len(), written);
        tables.push((array, indexer));
        tables.len() - 1
    }

    pub(crate) fn tables(self) -> Vec<Graph> {
        self.0.tables.borrow().iter().map(|table| table.0.clone()).collect()
    }

    pub(crate) fn indexer(self, table: usize) -> Ref<'k, Indexer<'k>> {
        Ref::map(self.0.tables.borrow(), |tables| &tables[table].1)
    }

    /// The value whose fields are those of several others.
    pub(crate) fn join<T>(self, values: &[Parts<'k>]) -> Val<'k, T> {
        Val::new(self, self.keep(values.concat().into_iter()))
    }

    pub(crate) fn literals(self, fields: &[Literal]) -> Parts<'k> {
        self.keep(fields.iter().map(|&field| self.0.builder.literal(field)))
    }

    /// Makes fields last as long as the closure.
    pub(crate) fn keep(self, parts: impl ExactSizeIterator<Item = ir::Val<'k>>) -> Parts<'k> {
        self.0.arena.alloc_slice_fill_iter(parts)
    }

    /// Makes the kernel an error. The closure goes on, and what else it does is not used.
    pub(crate) fn fail(self, error: Error) {
        self.0.error.borrow_mut().get_or_insert(error);
    }

    pub(crate) fn refuse(self, reason: &str) {
        self.fail(invalid(self.0.site.operation, reason.into()));
    }
}

impl fmt::Debug for Tracer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tracer of {} on {}", self.0.site.operation, self.device())
    }
}

/// One element's value inside a kernel closure.
///
/// It has the operators and the elementwise methods of an [`Expr`](super::Expr), with the same
/// rules for types and the same results. Nothing is computed while the closure runs, so Rust's `if`
/// and `while` cannot depend on it: a [`Tracer`] has the forms that can.
///
/// It cannot leave its closure.
///
/// ```compile_fail,E0521
/// # use clarray::prelude::*;
/// fn leak(a: &Array<f32>) {
///     let mut kept = None;
///     let _ = a.map(|x| {
///         kept = Some(x);
///         x
///     });
/// }
/// ```
pub struct Val<'k, T> {
    tracer: Tracer<'k>,
    parts: Parts<'k>,
    element: PhantomData<fn() -> T>,
}

impl<'k, T> Val<'k, T> {
    pub(crate) fn new(tracer: Tracer<'k>, parts: Parts<'k>) -> Self {
        Val { tracer, parts, element: PhantomData }
    }

    /// The kernel that the value belongs to.
    pub fn tracer(self) -> Tracer<'k> {
        self.tracer
    }

    pub(crate) fn parts(self) -> Parts<'k> {
        self.parts
    }

    /// The value of a type that has one field.
    pub(crate) fn single(self) -> ir::Val<'k> {
        self.parts()[0]
    }
}

handle!(Val);
