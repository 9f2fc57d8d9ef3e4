//! The arrays and values that a command is given, with their Rust types erased.

use clarray_core::backend::Buffer;
use clarray_core::device::Device;
use clarray_core::dtype::DType;
use clarray_core::engine::assign::Target;
use clarray_core::engine::external::{self, Region};
use clarray_core::engine::{Graph, Kind, Node, copy, eval};
use clarray_core::error::{Result, invalid};
use clarray_core::layout::Layout;

use crate::element::Element;
use crate::expr::ArrayLike;
use crate::number::Real;
use crate::types::{Array, ArrayLikeMut, ArrayViewMut, Expr};

/// An array that a command is to read or to write. Nothing is evaluated or copied yet.
pub struct Access<'a>(Mode<'a>);

enum Mode<'a> {
    Read(&'a Graph),
    Write(Target<'a>),
}

impl<'a> Access<'a> {
    /// An array or an expression to read.
    pub fn read(array: &'a impl ArrayLike) -> Access<'a> {
        Access(Mode::Read(array.graph()))
    }

    /// An array to write, and perhaps to read.
    #[track_caller]
    pub fn write(array: &'a mut impl ArrayLikeMut) -> Access<'a> {
        Access(Mode::Write(array.as_target()))
    }

    /// A whole array to write.
    #[track_caller]
    pub fn write_array<T: Element>(array: &'a mut Array<T>) -> Access<'a> {
        Access(Mode::Write(array.target()))
    }

    fn graph(&self) -> &Graph {
        match &self.0 {
            Mode::Read(graph) => graph,
            Mode::Write(target) => target.current(),
        }
    }

    /// Its device, or the error that it holds.
    pub fn device(&self) -> Result<&Device> {
        self.graph().checked_device()
    }

    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        self.graph().dtype
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        self.graph().shape()
    }

    /// The number of elements.
    pub fn count(&self) -> usize {
        self.graph().layout.len()
    }

    /// Whether it is to be written.
    pub fn is_written(&self) -> bool {
        matches!(self.0, Mode::Write(_))
    }

    /// Why it is not one run of memory, and what to do about that. An expression will be one.
    pub fn gaps(&self) -> Option<String> {
        let graph = self.graph();
        let Layout { shape, strides, .. } = &graph.layout;
        let is_strided = matches!(graph.kind, Kind::View(_)) && !graph.layout.is_contiguous();
        let remedy = match &self.0 {
            Mode::Write(target) if is_strided || is_repeated(target) => {
                "write to a contiguous copy from `.eval()`, and `assign` that back"
            }
            Mode::Read(_) if is_strided => "pass a contiguous copy from `.eval()`",
            _ => return None,
        };
        Some(format!(
            "the array is a strided view, of shape {shape:?} and strides {strides:?}; {remedy}"
        ))
    }

    /// Its elements in C order, for reading. A strided view is copied.
    pub fn gather(self) -> Result<Region> {
        Region::of(&*eval(self.graph())?, false)
    }

    /// Evaluates an expression, or takes the sole use of what is to be written.
    pub fn resolve(self, operation: &'static str) -> Result<Region> {
        self.device()?;
        if let Some(reason) = self.gaps() {
            return Err(invalid(operation, reason));
        }
        match self.0 {
            Mode::Read(_) => self.gather(),
            Mode::Write(mut target) => {
                if is_scattered_by_a_copy(&target) {
                    detach_in_the_same_order(&mut target)?;
                }
                target.claim()?;
                Region::of(target.current(), true)
            }
        }
    }
}

/// Whether the part would have gaps in a copy of its array in C order, as a column would.
fn is_scattered_by_a_copy(target: &Target<'_>) -> bool {
    target.windows.last().is_some_and(|window| !window.in_copy.is_contiguous())
}

/// Whether the part is contiguous only because its array is broadcast.
fn is_repeated(target: &Target<'_>) -> bool {
    is_scattered_by_a_copy(target) && target.array.layout.is_broadcast()
}

/// Moves an array to memory of its own, and keeps its strides.
fn detach_in_the_same_order(target: &mut Target<'_>) -> Result<()> {
    let extent = target.array.layout.extent();
    let span = Layout { offset: extent.start, ..Layout::contiguous(&[extent.len()]) };
    let fresh = copy(target.array.checked_device()?, &[extent.len()], &target.array.view(span))?;
    let views = target.windows.iter_mut().map(|window| &mut *window.view);
    for view in views.chain([&mut *target.array]) {
        let offset = view.layout.offset - extent.start;
        *view = fresh.view(Layout { offset, ..view.layout.clone() });
    }
    Ok(())
}

/// An argument of a kernel.
pub enum Argument<'a> {
    /// Memory on the device.
    Array(Access<'a>),
    /// A scalar, a struct or a vector.
    Value {
        /// The type of each component.
        dtype: DType,
        /// The number of components, which is 1 unless it is a vector.
        lanes: usize,
        /// Its bytes, with zeros for padding. Three components take the room of four.
        bytes: Vec<u8>,
    },
}

impl Argument<'_> {
    fn value<T: Element>(components: &[T]) -> Self {
        let mut bytes = vec![0; size_of::<T>() * components.len().next_power_of_two()];
        for (component, to) in components.iter().zip(bytes.chunks_mut(size_of::<T>())) {
            for field in T::DTYPE.fields() {
                let to = &mut to[field.offset..][..field.prim.size()];
                let from = std::ptr::from_ref(component).cast::<u8>().wrapping_add(field.offset);
                // SAFETY: `Element` promises an initialised value of the field's type there.
                to.copy_from_slice(unsafe { std::slice::from_raw_parts(from, to.len()) });
            }
        }
        Argument::Value { dtype: T::DTYPE, lanes: components.len(), bytes }
    }
}

/// The arguments whose types this crate defines. No other crate could tell the compiler that an
/// array is never an [`Element`].
pub trait AsArgument {
    /// Borrows it for a command.
    #[track_caller]
    fn as_argument(&mut self) -> Argument<'_>;
}

macro_rules! arguments {
    ($(<T: $bound:path> $($form:ty),+ => |$this:ident| $argument:expr;)*) => {$($(
        impl<T: $bound> AsArgument for $form {
            fn as_argument(&mut self) -> Argument<'_> {
                let $this = self;
                $argument
            }
        }
    )+)*};
}

arguments! {
    <T: Element> T => |value| Argument::value(&[*value]);
    <T: Real> [T; 2], [T; 3], [T; 4], [T; 8], [T; 16] => |components| Argument::value(components);
    <T: Element> Array<T>, &Array<T>, Expr<T>, &Expr<T>, &ArrayViewMut<'_, T>
        => |array| Argument::Array(Access::read(array));
    <T: Element> &mut Array<T>, ArrayViewMut<'_, T>, &mut ArrayViewMut<'_, T>
        => |array| Argument::Array(Access::write(array));
}

/// A new array in C order.
///
/// # Safety
/// A command must fill it before anything reads it.
pub unsafe fn uninitialised<T: Element>(device: &Device, shape: &[usize]) -> Result<Array<T>> {
    Node::allocate(device, T::DTYPE, shape).map(Array::new)
}

/// An array in C order at the start of a buffer that did not come from the pool.
///
/// # Safety
/// As for [`external::adopt`].
pub unsafe fn adopt<T: Element>(
    operation: &'static str,
    device: &Device,
    buffer: Box<dyn Buffer>,
    shape: &[usize],
) -> Result<Array<T>> {
    // SAFETY: the caller vouches for the buffer.
    unsafe { external::adopt(operation, device, buffer, T::DTYPE, shape) }.map(Array::new)
}

/// The array that the engine has made for another crate. `view` is a view of elements of `T`.
pub fn array<T: Element>(view: Graph) -> Array<T> {
    Array::new(view)
}
