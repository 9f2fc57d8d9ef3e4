//! The work-items of a launch, and where and when it runs.

use clarray_opencl::driver::NdRange;

use super::{Event, Queue};
use crate::IntoShape;

/// The global size of a launch, with its options. A bare size converts to one.
///
/// Sizes have 1 to 3 dimensions, in OpenCL's order: the first is that of `get_global_id(0)`.
///
/// ```
/// # use clarray::opencl::Launch;
/// let tiles = Launch::new([640, 480]).local([16, 8]).offset([0, 120]);
/// ```
#[doc(alias = "NDRange")]
#[derive(Clone, Debug)]
#[must_use]
pub struct Launch {
    global: Vec<usize>,
    local: Option<Vec<usize>>,
    offset: Option<Vec<usize>>,
    pub(super) queue: Option<Queue>,
    pub(super) after: Vec<Event>,
}

impl Launch {
    /// This many work-items. If a dimension has none, the kernel does not run.
    pub fn new(global: impl IntoShape) -> Launch {
        let global = global.dims().to_vec();
        Launch { global, local: None, offset: None, queue: None, after: Vec::new() }
    }

    /// The size of a work-group. Without it, that is the kernel's `reqd_work_group_size`, or else
    /// the driver's choice.
    #[doc(alias = "local_size")]
    pub fn local(self, local: impl IntoShape) -> Launch {
        Launch { local: Some(local.dims().to_vec()), ..self }
    }

    /// The global id of the first work-item.
    #[doc(alias = "global_offset")]
    pub fn offset(self, offset: impl IntoShape) -> Launch {
        Launch { offset: Some(offset.dims().to_vec()), ..self }
    }

    /// Runs on this queue, and not on the device's own.
    pub fn on(self, queue: &Queue) -> Launch {
        Launch { queue: Some(queue.clone()), ..self }
    }

    /// Adds an event to the wait list. What earlier commands do to the arguments is waited for
    /// without it.
    #[doc(alias = "wait_for")]
    pub fn after(mut self, event: &Event) -> Launch {
        self.after.push(event.clone());
        self
    }

    /// The sizes, or why a kernel with these limits cannot take them.
    pub(super) fn grid<'a>(&'a self, limits: &'a GroupLimits) -> Result<NdRange<'a>, String> {
        let (global, offset, rank) = (&self.global[..], self.offset.as_deref(), self.global.len());
        if !(1..=3).contains(&rank) {
            return Err(format!("the global size {global:?} must have 1 to 3 dimensions"));
        }
        let required = limits.required.as_ref();
        let local = self.local.as_deref().or(required.map(|required| &required[..rank]));
        for (name, list) in [("local size", local), ("offset", offset)] {
            if let Some(list) = list.filter(|list| list.len() != rank) {
                let lists = format!("the {name} {list:?} and the global size {global:?}");
                return Err(format!("{lists} differ in their number of dimensions"));
            }
        }
        let end = |axis: usize| global[axis].checked_add(offset.map_or(0, |offset| offset[axis]));
        if product(global).is_none() || (0..rank).any(|axis| end(axis).is_none()) {
            return Err(format!("the global size {global:?}, with its offset, overflows"));
        }
        if let Some(local) = local {
            limits.check(global, local).map_err(|why| format!("the local size {local:?} {why}"))?;
        }
        Ok(NdRange { global, local, offset })
    }
}

impl<S: IntoShape> From<S> for Launch {
    fn from(global: S) -> Launch {
        Launch::new(global)
    }
}

fn product(sizes: &[usize]) -> Option<usize> {
    sizes.iter().try_fold(1usize, |product, &size| product.checked_mul(size))
}

/// What a kernel allows of a work-group.
pub(super) struct GroupLimits {
    pub items: usize,
    pub sides: Vec<usize>,
    pub required: Option<[usize; 3]>,
    /// Whether the last group may be smaller, if the program was built to allow it.
    pub may_be_ragged: bool,
}

impl GroupLimits {
    fn check(&self, global: &[usize], local: &[usize]) -> Result<(), String> {
        let padded: [usize; 3] = std::array::from_fn(|axis| local.get(axis).copied().unwrap_or(1));
        if let Some(required) = self.required.filter(|&required| required != padded) {
            Err(format!("is not the kernel's reqd_work_group_size, {required:?}"))
        } else if product(local).is_none_or(|items| items == 0 || items > self.items) {
            Err(format!("must hold from 1 to {} work-items", self.items))
        } else if local.iter().zip(&self.sides).any(|(side, limit)| side > limit) {
            Err(format!("exceeds the device's limits, {:?}", self.sides))
        } else if !self.may_be_ragged && global.iter().zip(local).any(|(all, one)| all % one != 0) {
            Err(format!("does not divide the global size {global:?}; round that up"))
        } else {
            Ok(())
        }
    }
}
