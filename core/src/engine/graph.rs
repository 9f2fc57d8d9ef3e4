//! The graph of an expression. An array is a graph of one node.

use std::sync::{Arc, OnceLock, Weak};

use super::spare::{Fresh, Spares};
use crate::device::{Device, Passes, Storage, check_dtype};
use crate::dtype::{DType, Described, Literal, literals};
use crate::error::{Error, Result};
use crate::few;
use crate::few::Few;
use crate::fourier::Radices;
use crate::ir::{Line, Rule};
use crate::layout::Layout;
use crate::lower::Func;
use crate::shape::{Dims, checked_size};

/// A node, and through it everything that it is computed from.
pub type Graph = Arc<Node>;

thread_local! {
    static SPARES: Spares<Node> = const { Spares::new() };
}

pub struct Node {
    pub dtype: DType,
    /// Absent on a bare scalar, which fits any device.
    pub device: Option<Device>,
    /// Of the operations only a fold has strides, which lead to its result for each index.
    pub layout: Layout,
    pub kind: Kind,
    /// Roughly the time of an element, with a shared operand counted for each use.
    pub(super) cost: u32,
    /// The same without the operands or a load.
    pub(super) own_cost: u32,
    /// Whether an operation had anything for the planner to decide when it was made.
    is_lazy: bool,
    /// The kinds of pending array that it may read, which the planner has other ways to fuse.
    pub(super) awaits: Passes,
    /// The longest way to a leaf, as far as this can count.
    height: u8,
}

pub(super) type Args = Few<Graph, 4>;

/// The cost from which it is better to load a value than to compute it again.
pub(super) const DEAR: usize = 24;

/// The cheap operations that pay for a launch which saves them.
const LEAST_WASTED: usize = 1 << 22;

pub enum Kind {
    /// Elements in memory.
    View(View),
    /// One value, as its fields, at every index.
    Scalar(Few<Literal, 2>),
    /// The position that the layout gives each index.
    Ramp,
    /// A whole buffer, for a gather or a scatter to index.
    Table {
        storage: Arc<Storage>,
        written: bool,
    },
    Apply(Func, Args),
    /// Elements of its one operand, which the layout counts in C order.
    Viewed(Args),
    /// Elements in memory, at positions that rules move.
    Mapped(Arc<Storage>, Vec<AxisMap>),
    /// What went wrong when the node was built, or when the array was last updated.
    Failed(Box<Error>),
}

/// One [`IndexMap`](crate::ir::IndexMap), with its numbers.
#[derive(Clone)]
pub struct AxisMap {
    pub(super) rule: Rule,
    pub(super) len: usize,
    pub(super) stride: isize,
    /// A ramp.
    pub(super) coordinate: Graph,
    /// The value of [`Rule::Constant`].
    pub(super) fill: Few<Literal, 2>,
    /// The table of [`Rule::Listed`], which is given its number in a trace.
    pub(super) list: Option<Graph>,
}

/// A transform along one axis, in one launch.
#[derive(Clone, Copy)]
pub(super) struct Fourier {
    pub line: Line,
    pub radices: Radices,
    pub axis: usize,
    /// The elements that it takes and gives.
    pub counts: [usize; 2],
    pub is_rolled: bool,
}

pub(super) type Originals = Few<Weak<Node>, 2>;

/// The memory of an array, and the arrays that it is a view of.
pub struct View {
    pub storage: Arc<Storage>,
    pub(super) originals: Originals,
    /// Why a write that was meant for this array has not reached it. The elements are as they were.
    pub(super) missed_write: OnceLock<Box<Error>>,
    /// For a small view, where it lay in the array that it was taken from.
    pub(super) shown: Option<Box<Layout>>,
}

impl View {
    /// An array that is a view of no other.
    #[inline(always)]
    pub fn of(storage: Arc<Storage>) -> View {
        View { storage, originals: Originals::new(), missed_write: OnceLock::new(), shown: None }
    }
}

#[inline(always)]
pub(super) fn shape_only(shape: Dims) -> Layout {
    Layout { shape, strides: Few::new(), offset: 0 }
}

impl Node {
    /// One with no axes and no device.
    #[inline(always)]
    pub(super) fn fresh(dtype: DType, kind: impl FnOnce() -> Kind) -> Fresh<Node> {
        Fresh::new(&SPARES, || {
            let (layout, awaits) = (shape_only(Dims::new()), Passes::NONE);
            let (kind, cost, own_cost, is_lazy, height) = (kind(), 0, 0, false, 0);
            Node { dtype, device: None, layout, kind, cost, own_cost, is_lazy, awaits, height }
        })
    }

    /// A node with no operand.
    #[inline(always)]
    pub(super) fn leaf(dtype: DType, device: Option<Device>, layout: Layout, kind: Kind) -> Graph {
        let mut node = Node::fresh(dtype, || kind);
        (node.device, node.layout) = (device, layout);
        node.cost = matches!(node.kind, Kind::View(_) | Kind::Mapped(..)).into();
        match &node.kind {
            Kind::View(view) => node.awaits = view.storage.pass,
            Kind::Mapped(_, maps) if maps[0].list.is_some() => {
                node.own_cost = Func::Gather.cost(false) as u32;
                node.cost += node.own_cost;
            }
            Kind::Mapped(..) => node.awaits = Passes::SEAM,
            _ => {}
        }
        node.share()
    }

    /// An array that is a view of no other.
    #[inline(always)]
    pub(super) fn array(dtype: DType, storage: Arc<Storage>, layout: Layout) -> Graph {
        Node::leaf(dtype, Some(storage.device.clone()), layout, Kind::View(View::of(storage)))
    }

    /// The same in C order.
    pub(super) fn whole(dtype: DType, storage: Arc<Storage>, shape: &[usize]) -> Graph {
        let (device, awaits) = (Some(storage.device.clone()), storage.pass);
        let mut node = Node::fresh(dtype, || Kind::View(View::of(storage)));
        (node.device, node.cost, node.awaits) = (device, 1, awaits);
        node.layout.add_axes(shape);
        node.share()
    }

    /// An operation whose operands are known to fit.
    pub(super) fn operation(
        dtype: DType,
        device: Option<Device>,
        layout: Layout,
        func: Func,
        args: Args,
    ) -> Graph {
        let mut node = Node::fresh(dtype, || Kind::Apply(func, args));
        (node.device, node.layout) = (device, layout);
        node.sum_up();
        node.share()
    }

    /// Gives an operation what it keeps of its operands.
    #[inline(always)]
    pub(super) fn sum_up(&mut self) {
        let Kind::Apply(func, args) = &self.kind else { unreachable!("it is an operation") };
        let is_complex =
            self.dtype.is_complex() || args.first().is_some_and(|arg| arg.dtype.is_complex());
        self.own_cost = func.cost(is_complex) as u32;
        let (mut cost, mut is_lazy, mut awaits, mut below) =
            (self.own_cost, false, Passes::NONE, 0);
        for arg in args {
            cost = cost.saturating_add(arg.cost);
            is_lazy |= arg.is_lazy() || arg.is_wasted_in(&self.layout);
            (awaits, below) = (awaits.and(arg.awaits), arg.height.max(below));
        }
        (self.cost, self.is_lazy, self.awaits) = (cost, is_lazy, awaits);
        self.height = below.saturating_add(1);
    }

    /// Lets `change` give an operation other operands, of the same shapes and values.
    pub(super) fn change_operands(&mut self, change: fn(&mut Graph)) {
        if let Kind::Apply(_, args) = &mut self.kind {
            args.iter_mut().for_each(change);
            self.sum_up();
        }
    }

    /// Whether a recursion may go through it.
    #[inline(always)]
    pub(super) fn is_shallow(&self) -> bool {
        self.height <= 24
    }

    /// The elements of an expression that `layout` counts in C order.
    pub(super) fn viewed(self: &Graph, layout: Layout) -> Graph {
        let mut node = Node::fresh(self.dtype, || Kind::Viewed(few![self.clone()]));
        (node.device, node.layout, node.is_lazy) = (self.device.clone(), layout, true);
        (node.cost, node.awaits) = (self.cost, self.awaits);
        node.height = self.height.saturating_add(1);
        node.share()
    }

    /// Whether it must be planned before it can run.
    #[inline]
    pub(super) fn is_lazy(&self) -> bool {
        if let Kind::View(view) = &self.kind { view.storage.is_pending() } else { self.is_lazy }
    }

    /// Whether it is dear, and a large operation would compute each of its elements many times.
    #[inline]
    pub(super) fn is_wasted_in(&self, user: &Layout) -> bool {
        self.cost as usize >= DEAR
            && user.len()
                >= self
                    .layout
                    .len()
                    .saturating_mul(8)
                    .max(LEAST_WASTED / self.cost.min(64) as usize)
            && self.device.is_some()
            && !self.is_call()
    }

    /// An array in C order whose elements are uninitialised, for a kernel or a transfer to fill.
    pub fn allocate(device: &Device, dtype: DType, shape: &[usize]) -> Result<Graph> {
        check_dtype(device, dtype)?;
        Device::finish_updates();
        let storage = Arc::new(Storage::new(device, checked_size(shape, dtype.size())?)?);
        Ok(Node::whole(dtype, storage, shape))
    }

    /// An array in C order that holds `data`, which has the size of `shape`.
    pub fn upload<T: Described>(device: &Device, shape: &[usize], data: &[T]) -> Result<Graph> {
        let array = Node::allocate(device, T::DESCRIPTION, shape)?;
        // SAFETY: nobody else has seen the storage.
        unsafe { array.storage()?.write(0, data) }?;
        Ok(array)
    }

    pub fn scalar<T: Described>(value: T) -> Graph {
        Node::from_literals(T::DESCRIPTION, literals(value))
    }

    /// The scalar that has these fields.
    pub fn from_literals(dtype: DType, fields: Few<Literal, 2>) -> Graph {
        Node::leaf(dtype, None, shape_only(Dims::new()), Kind::Scalar(fields))
    }

    /// A node that is never run, and stands for a value which is known by its address.
    pub fn stand_in(device: &Device, dtype: DType) -> Graph {
        Node::leaf(dtype, Some(device.clone()), shape_only(Dims::new()), Kind::Scalar(Few::new()))
    }

    /// A value that is compiled into the kernel, so that the compiler can make use of it.
    pub fn literal(value: Literal) -> Graph {
        let kind = Kind::Apply(Func::Literal(value), Args::new());
        Node::leaf(DType::Prim(value.prim()), None, shape_only(Dims::new()), kind)
    }

    /// A scalar of a float or complex type's parts.
    pub fn real_scalar(dtype: DType, value: f64) -> Graph {
        Node::primitive(Literal::of(dtype.part(), value))
    }

    /// A scalar of one field.
    pub fn primitive(value: Literal) -> Graph {
        Node::from_literals(DType::Prim(value.prim()), Few::from_slice(&[value]))
    }

    /// `value` at every index of `shape`.
    pub fn constant<T: Described>(device: &Device, shape: Dims, value: T) -> Result<Graph> {
        checked_size(&shape, 1)?;
        let kind = Kind::Scalar(literals(value));
        Ok(Node::leaf(T::DESCRIPTION, Some(device.clone()), shape_only(shape), kind))
    }

    pub fn ramp(device: &Device, layout: Layout) -> Graph {
        Node::leaf(DType::INDEX, Some(device.clone()), layout, Kind::Ramp)
    }

    /// The index along `axis` at every index of `shape`, whose size has been checked.
    pub fn coordinate(device: &Device, shape: &[usize], axis: usize) -> Graph {
        let strides = (0..shape.len()).map(|other| (other == axis).into()).collect();
        Node::ramp(device, Layout { shape: shape.into(), strides, offset: 0 })
    }

    pub fn failed(dtype: DType, error: Error) -> Graph {
        Node::leaf(dtype, None, shape_only(Dims::new()), Kind::Failed(Box::new(error)))
    }

    /// Whether this is a user's code, whose results cannot be stored as they are.
    pub(crate) fn is_call(&self) -> bool {
        matches!(self.kind, Kind::Apply(Func::Call(_), _))
    }

    /// This array's memory seen through another layout, as elements of `dtype`.
    pub fn view_as(&self, dtype: DType, layout: Layout) -> Graph {
        let kind = match self.checked_memory() {
            Ok(storage) => Kind::View(View::of(storage.clone())),
            Err(error) => Kind::Failed(Box::new(error)),
        };
        Node::leaf(dtype, self.device.clone(), layout, kind)
    }

    pub fn view(&self, layout: Layout) -> Graph {
        self.view_as(self.dtype, layout)
    }

    /// This array's whole buffer, as an operand of a gather or a scatter.
    pub fn table(&self, written: bool) -> Result<Graph> {
        let kind = Kind::Table { storage: self.storage()?.clone(), written };
        Ok(Node::leaf(self.dtype, self.device.clone(), shape_only(Dims::new()), kind))
    }

    #[inline(always)]
    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    #[inline(always)]
    pub fn args(&self) -> &[Graph] {
        if let Kind::Apply(_, args) | Kind::Viewed(args) = &self.kind { args } else { &[] }
    }

    pub(super) fn func(&self) -> Option<&Func> {
        if let Kind::Apply(func, _) = &self.kind { Some(func) } else { None }
    }

    /// Whether it is a product or a transform, whose operands have other indices than it has.
    pub(super) fn has_own_indices(&self) -> bool {
        matches!(self.func(), Some(Func::Product | Func::Fourier(_)))
    }

    /// An operand that is a scalar count.
    fn number(&self, operand: usize) -> u64 {
        let Kind::Scalar(count) = &self.args()[operand].kind else { unreachable!("it is one") };
        count[0].bits()
    }

    /// The number of terms of a [`Func::Product`].
    pub(super) fn terms(&self) -> usize {
        self.number(2) as usize
    }

    /// What a [`Func::Fourier`] is.
    pub(super) fn fourier(&self) -> Option<Fourier> {
        let &Func::Fourier(line) = self.func()? else { return None };
        let [taken, given, back] = [3, 4, 5].map(|operand| self.number(operand) as usize);
        let (radices, axis) = (Radices(self.number(2)), self.shape().len() - back);
        Some(Fourier {
            line,
            radices,
            axis,
            counts: [taken, given],
            is_rolled: self.args().len() > 6,
        })
    }

    pub(super) fn maps(&self) -> &[AxisMap] {
        if let Kind::Mapped(_, maps) = &self.kind { maps } else { &[] }
    }

    /// The layout that users see.
    pub fn shown(&self) -> &Layout {
        match &self.kind {
            Kind::View(View { shown: Some(shown), .. }) => shown,
            _ => &self.layout,
        }
    }

    #[inline(always)]
    pub(super) fn error(&self) -> Option<&Error> {
        match &self.kind {
            Kind::Failed(error) => Some(error),
            Kind::View(view) => view.missed_write.get().map(|error| &**error),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn check(&self) -> Result<()> {
        match self.error() {
            Some(error) => again(error),
            None => Ok(()),
        }
    }

    /// The device of anything but a bare scalar, or the error that the node holds.
    pub fn checked_device(&self) -> Result<&Device> {
        self.check()?;
        Ok(self.device.as_ref().expect("an expression starts from a device"))
    }

    /// The memory that it refers to, which may be pending.
    #[inline(always)]
    pub fn memory(&self) -> Option<&Arc<Storage>> {
        match &self.kind {
            Kind::View(View { storage, .. })
            | Kind::Table { storage, .. }
            | Kind::Mapped(storage, _) => Some(storage),
            _ => None,
        }
    }

    pub(super) fn has_memory_of(&self, other: &Node) -> bool {
        self.memory().map(Arc::as_ptr) == other.memory().map(Arc::as_ptr)
    }

    /// Whether it is an array in C order.
    pub(super) fn is_evaluated(&self) -> bool {
        matches!(self.kind, Kind::View(_))
            && self.shown().is_contiguous()
            && self.layout.is_contiguous()
    }

    /// The memory of an array, or the error that it holds instead.
    #[inline]
    pub(super) fn checked_memory(&self) -> Result<&Arc<Storage>> {
        self.check()?;
        Ok(self.memory().expect("an array is a view"))
    }
}

/// Keeps the common case of a check short.
#[cold]
fn again(error: &Error) -> Result<()> {
    Err(error.clone())
}

impl Drop for Node {
    /// Unlinks a deep graph in a loop, since recursion would overflow the stack.
    fn drop(&mut self) {
        let is_shallow = self.is_shallow();
        let args = match &mut self.kind {
            Kind::Apply(_, args) | Kind::Viewed(args) => args,
            _ => return self.memory().into_iter().for_each(Storage::release),
        };
        while let Some(arg) = args.pop() {
            if is_shallow || arg.is_shallow() {
                Spares::recycle(&SPARES, arg);
            } else if let Some(Node { kind: Kind::Apply(_, more) | Kind::Viewed(more), .. }) =
                &mut Arc::into_inner(arg)
            {
                args.extend(std::mem::take(more));
            }
        }
    }
}
