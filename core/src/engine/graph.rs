//! The graph of an expression. An array is a graph of one node.

use std::panic::Location;
use std::sync::{Arc, OnceLock, Weak};

use smallvec::SmallVec;

use crate::device::{Device, Storage, check_dtype};
use crate::dtype::{DType, Described, Literal, literals};
use crate::error::{Error, Result, shape_mismatch};
use crate::layout::Layout;
use crate::lower::Func;
use crate::shape::{Dims, broadcast, checked_size, dims};

/// A node, and through it everything that it is computed from.
pub type Graph = Arc<Node>;

pub struct Node {
    pub dtype: DType,
    /// Absent on a bare scalar, which fits any device.
    pub device: Option<Device>,
    /// Only views and ramps have strides.
    pub layout: Layout,
    pub kind: Kind,
}

pub enum Kind {
    /// Elements in memory.
    View(View),
    /// One value, as its fields, at every index.
    Scalar(SmallVec<[Literal; 2]>),
    /// The position that the layout gives each index.
    Ramp,
    /// A whole buffer, for a gather or a scatter to index.
    Table {
        storage: Arc<Storage>,
        written: bool,
    },
    Apply(Func, SmallVec<[Graph; 4]>),
    /// What went wrong when the node was built, or when the array was last updated.
    Failed(Box<Error>),
}

pub(super) type Originals = SmallVec<[Weak<Node>; 2]>;

/// The memory of an array, and the arrays that it is a view of.
pub struct View {
    pub storage: Arc<Storage>,
    pub(super) originals: Originals,
    /// Why a write that was meant for this array has not reached it. The elements are as they were.
    pub(super) missed_write: OnceLock<Box<Error>>,
}

impl View {
    /// An array that is a view of no other.
    pub fn of(storage: Arc<Storage>) -> View {
        View { storage, originals: Originals::new(), missed_write: OnceLock::new() }
    }

    #[inline(always)]
    pub fn check(&self) -> Result<()> {
        self.missed_write.get().map_or(Ok(()), |error| Err(Error::clone(error)))
    }
}

fn shape_only(shape: Dims) -> Layout {
    Layout { shape, strides: SmallVec::new(), offset: 0 }
}

impl Node {
    /// An array in C order whose elements are uninitialised, for a kernel or a transfer to fill.
    pub fn allocate(device: &Device, dtype: DType, shape: &[usize]) -> Result<Graph> {
        check_dtype(device, dtype)?;
        let storage = Storage::new(device, checked_size(shape, dtype.size())?)?;
        let (device, layout) = (Some(device.clone()), Layout::contiguous(shape));
        Ok(Arc::new(Node { dtype, device, layout, kind: Kind::View(View::of(Arc::new(storage))) }))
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
    pub fn from_literals(dtype: DType, fields: SmallVec<[Literal; 2]>) -> Graph {
        let (layout, kind) = (shape_only(Dims::new()), Kind::Scalar(fields));
        Arc::new(Node { dtype, device: None, layout, kind })
    }

    /// A node that is never run, and stands for a value which is known by its address.
    pub fn stand_in(device: &Device, dtype: DType) -> Graph {
        let (layout, kind) = (shape_only(Dims::new()), Kind::Scalar(SmallVec::new()));
        Arc::new(Node { dtype, device: Some(device.clone()), layout, kind })
    }

    /// A value that is compiled into the kernel, so that the compiler can make use of it.
    pub fn literal(value: Literal) -> Graph {
        let (layout, kind) =
            (shape_only(Dims::new()), Kind::Apply(Func::Literal(value), SmallVec::new()));
        Arc::new(Node { dtype: DType::Prim(value.prim()), device: None, layout, kind })
    }

    /// A scalar of a float or complex type's parts.
    pub fn real_scalar(dtype: DType, value: f64) -> Graph {
        Node::primitive(Literal::of(dtype.part(), value))
    }

    /// A scalar of one field.
    pub fn primitive(value: Literal) -> Graph {
        let kind = Kind::Scalar(SmallVec::from_slice(&[value]));
        let (dtype, layout) = (DType::Prim(value.prim()), shape_only(Dims::new()));
        Arc::new(Node { dtype, device: None, layout, kind })
    }

    /// `value` at every index of `shape`.
    pub fn constant<T: Described>(device: &Device, shape: Dims, value: T) -> Result<Graph> {
        checked_size(&shape, 1)?;
        let (layout, kind) = (shape_only(shape), Kind::Scalar(literals(value)));
        Ok(Arc::new(Node { dtype: T::DESCRIPTION, device: Some(device.clone()), layout, kind }))
    }

    pub fn ramp(device: &Device, layout: Layout) -> Graph {
        let device = Some(device.clone());
        Arc::new(Node { dtype: DType::INDEX, device, layout, kind: Kind::Ramp })
    }

    /// The index along `axis` at every index of `shape`, whose size has been checked.
    pub fn coordinate(device: &Device, shape: &[usize], axis: usize) -> Graph {
        let strides = (0..shape.len()).map(|other| (other == axis).into()).collect();
        Node::ramp(device, Layout { shape: shape.into(), strides, offset: 0 })
    }

    pub fn failed(dtype: DType, error: Error) -> Graph {
        let (layout, kind) = (shape_only(Dims::new()), Kind::Failed(Box::new(error)));
        Arc::new(Node { dtype, device: None, layout, kind })
    }

    /// `func` of `args`, broadcast together. If they do not fit, the node holds the error.
    #[track_caller]
    pub fn apply(
        operation: &'static str,
        func: Func,
        dtype: DType,
        args: impl IntoIterator<Item = Graph>,
    ) -> Graph {
        let (operands, mut args) = (args, SmallVec::<[Graph; 4]>::new());
        operands.into_iter().for_each(|arg| args.push(arg));
        Node::apply_to(operation, func, dtype, args)
    }

    #[track_caller]
    fn apply_to(
        operation: &'static str,
        func: Func,
        dtype: DType,
        args: SmallVec<[Graph; 4]>,
    ) -> Graph {
        match common(operation, &args) {
            Ok((device, shape)) => {
                let (layout, kind) = (shape_only(shape), Kind::Apply(func, args));
                Arc::new(Node { dtype, device, layout, kind })
            }
            Err(error) => Node::failed(dtype, error),
        }
    }

    pub fn cast(self: Graph, dtype: DType) -> Graph {
        if self.dtype == dtype { self } else { Node::apply("cast", Func::Cast, dtype, [self]) }
    }

    /// The element of type `dtype` that is this one's fields from number `first` on.
    pub fn fields(self: Graph, first: usize, dtype: DType) -> Graph {
        Node::apply("field", Func::Fields(first), dtype, [self])
    }

    /// Whether this is a user's code, whose results cannot be stored as they are.
    pub(crate) fn is_call(&self) -> bool {
        matches!(self.kind, Kind::Apply(Func::Call(_), _))
    }

    /// This array's memory seen through another layout, as elements of `dtype`.
    pub fn view_as(&self, dtype: DType, layout: Layout) -> Graph {
        let kind = match self.storage() {
            Ok(storage) => Kind::View(View::of(storage.clone())),
            Err(error) => Kind::Failed(Box::new(error)),
        };
        Arc::new(Node { dtype, device: self.device.clone(), layout, kind })
    }

    pub fn view(&self, layout: Layout) -> Graph {
        self.view_as(self.dtype, layout)
    }

    /// This array's whole buffer, as an operand of a gather or a scatter.
    pub fn table(&self, written: bool) -> Result<Graph> {
        let kind = Kind::Table { storage: self.storage()?.clone(), written };
        let (device, layout) = (self.device.clone(), shape_only(Dims::new()));
        Ok(Arc::new(Node { dtype: self.dtype, device, layout, kind }))
    }

    pub fn shape(&self) -> &[usize] {
        &self.layout.shape
    }

    pub fn args(&self) -> &[Graph] {
        if let Kind::Apply(_, args) = &self.kind { args } else { &[] }
    }

    #[inline(always)]
    pub fn check(&self) -> Result<()> {
        match &self.kind {
            Kind::Failed(error) => Err(Error::clone(error)),
            Kind::View(view) => view.check(),
            _ => Ok(()),
        }
    }

    /// The device of anything but a bare scalar, or the error that the node holds.
    pub fn checked_device(&self) -> Result<&Device> {
        self.check()?;
        Ok(self.device.as_ref().expect("an expression starts from a device"))
    }

    /// The memory that a view or a table refers to.
    pub fn memory(&self) -> Option<&Arc<Storage>> {
        match &self.kind {
            Kind::View(View { storage, .. }) | Kind::Table { storage, .. } => Some(storage),
            _ => None,
        }
    }

    /// The memory of an array, or the error that it holds instead.
    pub fn storage(&self) -> Result<&Arc<Storage>> {
        self.check()?;
        Ok(self.memory().expect("an array is a view"))
    }

    /// Checks that `other` holds no error and can be used on this node's device.
    #[track_caller]
    pub fn check_beside(&self, operation: &'static str, other: &Node) -> Result<()> {
        other.check()?;
        same_device(operation, self.device.as_ref(), other.device.as_ref())
    }
}

#[track_caller]
fn same_device(operation: &'static str, a: Option<&Device>, b: Option<&Device>) -> Result<()> {
    match (a, b) {
        (Some(a), Some(b)) if a != b => Err(Error::DeviceMismatch {
            operation,
            left: a.to_string(),
            right: b.to_string(),
            location: Location::caller(),
        }),
        _ => Ok(()),
    }
}

/// The device and the shape of a function of `args`.
#[inline]
#[track_caller]
pub fn common(operation: &'static str, args: &[Graph]) -> Result<(Option<Device>, Dims)> {
    let (mut device, mut shape) = (None, dims(args[0].shape()));
    for arg in args {
        arg.check()?;
        same_device(operation, device, arg.device.as_ref())?;
        device = device.or(arg.device.as_ref());
        if !shape.iter().eq(arg.shape()) {
            let Some(both) = broadcast(&shape, arg.shape()) else {
                return Err(shape_mismatch(operation, &shape, arg.shape()));
            };
            checked_size(&both, 1)?;
            shape = both;
        }
    }
    Ok((device.cloned(), shape))
}

impl Drop for Node {
    /// Unlinks the graph in a loop, since recursion would overflow the stack on a deep one.
    fn drop(&mut self) {
        let Kind::Apply(_, args) = &mut self.kind else { return };
        while let Some(arg) = args.pop() {
            if matches!(arg.kind, Kind::Apply(..))
                && let Some(Node { kind: Kind::Apply(_, more), .. }) = &mut Arc::into_inner(arg)
            {
                args.append(more);
            }
        }
    }
}
