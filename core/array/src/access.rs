//! An array that a kernel or a command is given, with its Rust type erased.

use clarray_core::device::Device;
use clarray_core::dtype::DType;
use clarray_core::engine::assign::Target;
use clarray_core::engine::external::Region;
use clarray_core::engine::{Graph, Kind, copy, for_reading};
use clarray_core::error::{Result, invalid};
use clarray_core::layout::Layout;

use crate::element::Element;
use crate::expr::ArrayLike;
use crate::types::{Array, ArrayLikeMut};

/// An array that a command is to read or to write. Nothing is evaluated or copied yet.
pub enum Access<'a> {
    /// An array or an expression.
    Read(Graph),
    /// An array that may be written.
    Write(Target<'a>),
}

impl<'a> Access<'a> {
    /// An array or an expression to read.
    pub fn read(array: &impl ArrayLike) -> Access<'a> {
        Access::Read(array.graph().clone())
    }

    /// An array to write, and perhaps to read.
    #[track_caller]
    pub fn write(array: &'a mut impl ArrayLikeMut) -> Access<'a> {
        Access::Write(array.as_target())
    }

    /// A whole array to write.
    #[track_caller]
    pub fn write_array<T: Element>(array: &'a mut Array<T>) -> Access<'a> {
        Access::Write(array.target())
    }

    /// The elements as they are now.
    pub fn graph(&self) -> &Graph {
        match self {
            Access::Read(graph) => graph,
            Access::Write(target) => target.current(),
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
        matches!(self, Access::Write(_))
    }

    /// Why it is not one run of memory, and what to do about that. An expression will be one.
    pub fn gaps(&self) -> Option<String> {
        let graph = self.graph();
        let Layout { shape, strides, .. } = graph.shown();
        let is_strided = matches!(graph.kind, Kind::View(_)) && !graph.shown().is_contiguous();
        let remedy = match self {
            Access::Write(target) if is_strided || is_repeated(target) => {
                "write to a contiguous copy from `.eval()`, and `assign` that back"
            }
            Access::Read(_) if is_strided => "pass a contiguous copy from `.eval()`",
            _ => return None,
        };
        Some(format!(
            "the array is a strided view, of shape {shape:?} and strides {strides:?}; {remedy}"
        ))
    }

    /// Its elements in C order, for reading. A strided view is copied.
    pub fn gather(self) -> Result<Region> {
        Region::of(&*for_reading(self.graph())?, false)
    }

    /// Evaluates an expression, or takes the sole use of what is to be written.
    pub fn resolve(self, operation: &'static str) -> Result<Region> {
        self.device()?;
        if let Some(reason) = self.gaps() {
            return Err(invalid(operation, reason));
        }
        match self {
            Access::Read(_) => self.gather(),
            Access::Write(mut target) => {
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
