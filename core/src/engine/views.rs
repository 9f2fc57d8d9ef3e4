//! The views that users take, of arrays and of expressions.
//!
//! A small view of a large array is a pending copy. Kernels read the large one until that is to be
//! written or has no other use, and then the view moves out.

use std::borrow::Cow;
use std::sync::Arc;

use super::graph::{Graph, Kind, Node};
use super::recipe::{Method, Recipe};
use super::split::copy;
use crate::device::DeviceKind;
use crate::dtype::DType;
use crate::error::Result;
use crate::layout::Layout;

/// The bytes from which an array is large, on the host and where a copy of less is as cheap as any
/// launch. A small view of it is so many times smaller.
const LARGE_ON_HOST: usize = 64 << 10;
const LARGE: usize = 512 << 10;
const SMALLER: usize = 8;

impl Node {
    /// The same elements, which for a small view that has not moved are those of the large array.
    pub fn in_place<'g>(self: &'g Graph) -> Cow<'g, Graph> {
        let in_large = || {
            let recipe = Recipe::of(self.checked_memory().ok()?)?;
            let Method::Small(view) = &recipe.method else { return None };
            (self.dtype == recipe.dtype && !self.layout.is_empty()).then_some(())?;
            if self.layout.is_all_of(&recipe.shape) {
                return Some(view.clone());
            }
            Some(view.view(view.layout.through(&recipe.shape, &self.layout)?))
        };
        match &self.kind {
            Kind::View(view) if view.storage.is_pending() => {
                in_large().map_or(Cow::Borrowed(self), Cow::Owned)
            }
            _ => Cow::Borrowed(self),
        }
    }

    /// Whether it is a small view as it was taken, which is always read in place until it has moved.
    #[inline]
    pub(super) fn is_all_of_a_small_view(&self) -> bool {
        matches!(&self.kind, Kind::View(view) if view.shown.is_some() && !self.layout.is_broadcast())
    }

    /// The same values as a view of memory that has been computed.
    pub fn in_memory(self: &Graph) -> Result<Graph> {
        if !matches!(self.kind, Kind::View(_)) {
            return copy(self.checked_device()?, self.shape(), self);
        }
        let array = self.in_place().into_owned();
        array.storage()?;
        Ok(array)
    }

    /// What its views are taken from, unless it is an expression that holds an error.
    pub fn frame<'g>(self: &'g Graph) -> Result<Frame<'g>> {
        if self.device.is_none() {
            self.check()?;
        }
        let is_laid_out = matches!(self.kind, Kind::View(_) | Kind::Viewed(_) | Kind::Failed(_));
        let counted = (!is_laid_out).then(|| Layout::contiguous(self.shape()));
        Ok(Frame { whole: self, base: self.in_place(), counted })
    }
}

/// Has a graph read its small views in place, as far as that takes no new operations. The planner does the rest.
pub(super) fn read_in_place(graph: &mut Graph) {
    if !graph.is_lazy() {
        return;
    }
    if let Cow::Owned(in_place) = graph.in_place() {
        *graph = in_place;
    } else if graph.is_shallow() && !graph.has_own_indices() {
        Arc::get_mut(graph).into_iter().for_each(|node| node.change_operands(read_in_place));
    }
}

/// An array or an expression that is about to be viewed.
pub struct Frame<'g> {
    whole: &'g Graph,
    /// The same elements, where they are now.
    base: Cow<'g, Graph>,
    /// For an expression that is no view, its indices in C order.
    counted: Option<Layout>,
}

impl Frame<'_> {
    /// The layout from which that of a view is made.
    pub fn layout(&self) -> &Layout {
        self.counted.as_ref().unwrap_or(&self.base.layout)
    }

    /// The same for a copy in C order, where no strides describe a view of the original.
    pub fn copied(self) -> Result<Self> {
        let copy = copy(self.whole.checked_device()?, self.whole.shape(), self.whole)?;
        Ok(Frame { base: Cow::Owned(copy), counted: None, ..self })
    }

    /// The same elements under a shape of their size. Only an array is ever copied for that.
    pub fn reshape(self, shape: &[usize], is_array: bool) -> Result<Graph> {
        Ok(match self.layout().reshape(shape) {
            Some(layout) => self.view(layout),
            None if is_array => self.copied()?.view(Layout::contiguous(shape)),
            None => self.whole.check().map(|()| self.whole.viewed(Layout::contiguous(shape)))?,
        })
    }

    pub fn view(&self, layout: Layout) -> Graph {
        self.view_as(self.whole.dtype, layout)
    }

    /// A view that users get. Only an array's may have another type.
    pub fn view_as(&self, dtype: DType, layout: Layout) -> Graph {
        let (whole, layout) = (self.whole, layout.anchored());
        let storage = match &self.base.kind {
            Kind::View(view) => &view.storage,
            Kind::Viewed(args) => return args[0].viewed(layout),
            Kind::Failed(_) => return whole.view_as(dtype, layout),
            _ => return whole.viewed(layout),
        };
        let large =
            if storage.device.info().kind == DeviceKind::Host { LARGE_ON_HOST } else { LARGE };
        let bytes = if storage.bytes >= large { layout.distinct_len() * dtype.size() } else { 0 };
        let is_small = (1..=storage.bytes / SMALLER).contains(&bytes) && storage.pooled;
        if is_small {
            Recipe::updates_of(storage).inspect(|run| run.finish());
        }
        if !is_small || storage.is_pending() {
            return whole.view_of(storage.clone(), dtype, layout, None);
        }
        let distinct = Node::array(dtype, storage.clone(), layout.clone().unbroadcast());
        let (own, device) = (Layout::contiguous(distinct.shape()), &storage.device);
        let small =
            Recipe::new(device, dtype, &own.shape, Method::Small(distinct)).into_memory(device);
        storage.small_views.add(&small, bytes);
        whole.view_of(small, dtype, own.broadcast(&layout.shape), Some(Box::new(layout)))
    }
}
