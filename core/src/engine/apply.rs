//! Makes an operation of operands that must fit together.

use std::panic::Location;

use super::graph::{Args, Graph, Kind, Node};
use super::spare::Fresh;
use crate::device::Device;
use crate::dtype::DType;
use crate::error::{Error, Result, shape_mismatch, too_large};
use crate::lower::Func;
use crate::shape::{Dims, broadcast, broadcasts_to, checked_size};

impl Node {
    /// `func` of `args`, broadcast together. If they do not fit, the node holds the error.
    #[inline]
    #[track_caller]
    pub fn apply(
        operation: &'static str,
        func: Func,
        dtype: DType,
        args: impl IntoIterator<Item = Graph>,
    ) -> Graph {
        let mut node = Node::fresh(dtype, || Kind::Apply(func, Args::new()));
        if let Kind::Apply(_, own) = &mut node.kind {
            own.extend(args);
        }
        Node::checked(operation, node)
    }

    #[track_caller]
    fn checked(operation: &'static str, mut node: Fresh<Node>) -> Graph {
        let Some((device, shape)) = fit(node.args()) else {
            return Node::failed(node.dtype, misfit(operation, node.args()));
        };
        (node.device, node.layout.shape) = (device, shape);
        node.sum_up();
        node.share()
    }

    #[inline]
    pub fn cast(self: Graph, dtype: DType) -> Graph {
        if self.dtype == dtype { self } else { Node::apply("cast", Func::Cast, dtype, [self]) }
    }

    /// The element of type `dtype` that is this one's fields from number `first` on.
    pub fn fields(self: Graph, first: usize, dtype: DType) -> Graph {
        Node::apply("field", Func::Fields(first), dtype, [self])
    }

    /// This operation on operands that have the same values, or are all viewed alike. They may be
    /// shorter along an axis where they do not change, and then so may the result.
    pub(super) fn with_args(&self, args: Args) -> Graph {
        let Kind::Apply(func, _) = &self.kind else { unreachable!("it is an operation") };
        let mut node = Node::fresh(self.dtype, || Kind::Apply(func.clone(), args));
        node.device = self.device.clone();
        match func {
            Func::Fold(_) | Func::Product | Func::Fourier(_) => node.layout = self.layout.clone(),
            _ => node.layout.shape = common_shape(node.args()).expect("they fit"),
        }
        node.sum_up();
        node.share()
    }

    /// Checks that `other` holds no error and can be used on this node's device.
    #[track_caller]
    pub fn check_beside(&self, operation: &'static str, other: &Node) -> Result<()> {
        other.check()?;
        same_device(operation, self.device.as_ref(), other.device.as_ref())
    }
}

#[inline(always)]
#[track_caller]
fn same_device(operation: &'static str, a: Option<&Device>, b: Option<&Device>) -> Result<()> {
    match (a, b) {
        (Some(a), Some(b)) if a != b => Err(device_mismatch(operation, a, b)),
        _ => Ok(()),
    }
}

#[cold]
#[track_caller]
fn device_mismatch(operation: &'static str, a: &Device, b: &Device) -> Error {
    let (left, right, location) = (a.to_string(), b.to_string(), Location::caller());
    Error::DeviceMismatch { operation, left, right, location }
}

/// The device and the shape of a function of `args`.
#[track_caller]
pub fn common(operation: &'static str, args: &[Graph]) -> Result<(Option<Device>, Dims)> {
    match fit(args) {
        Some(both) => Ok(both),
        None => Err(misfit(operation, args)),
    }
}

/// The same, where no error needs a cause.
#[inline(always)]
fn fit(args: &[Graph]) -> Option<(Option<Device>, Dims)> {
    let mut device = None;
    for arg in args {
        let is_elsewhere = arg.device.as_ref().is_some_and(|own| device.get_or_insert(own) != &own);
        (!is_elsewhere && arg.error().is_none()).then_some(())?;
    }
    Some((device.cloned(), common_shape(args)?))
}

#[inline(always)]
fn common_shape(args: &[Graph]) -> Option<Dims> {
    // Mostly it is that of one of them.
    let Some((first, others)) = args.split_first() else { return Some(Dims::new()) };
    let mut widest = &first.layout.shape;
    for shape in others.iter().map(|arg| &arg.layout.shape) {
        if widest.is_empty() {
            widest = shape;
        } else if !broadcasts_to(shape, widest) {
            return broadcast_shape(args);
        }
    }
    Some(widest.copy())
}

fn broadcast_shape(args: &[Graph]) -> Option<Dims> {
    let mut shape = broadcast(args[0].shape(), args[1].shape())?;
    for arg in &args[2..] {
        shape = broadcast(&shape, arg.shape())?;
    }
    checked_size(&shape, 1).is_ok().then_some(shape)
}

/// Why some operands do not [`fit`].
#[cold]
#[track_caller]
fn misfit(operation: &'static str, args: &[Graph]) -> Error {
    let (mut device, mut shape) = (None, Dims::new());
    for arg in args {
        if let Err(error) = arg.check().and(same_device(operation, device, arg.device.as_ref())) {
            return error;
        }
        let Some(both) = broadcast(&shape, arg.shape()) else {
            return shape_mismatch(operation, &shape, arg.shape());
        };
        (device, shape) = (device.or(arg.device.as_ref()), both);
    }
    too_large(&shape)
}
