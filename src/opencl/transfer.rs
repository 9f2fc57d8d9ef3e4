//! Copies between the host and an array that the host does not wait for.
//!
//! They own their host memory, so that nothing the caller does can free it under the driver.

use std::fmt;
use std::ptr::slice_from_raw_parts_mut;
use std::sync::{Arc, Mutex};

use clarray_array::external::Access;
use clarray_core::device::{host_buffer, lock};
use clarray_core::engine::external::Verdict;
use clarray_core::error::invalid;
use clarray_opencl::driver::{self, WaitList, with_event};

use super::placement::start_of;
use super::{Event, Queue};
use crate::{ArrayLike, ArrayLikeMut, Element, Result};

/// Elements on their way to the host, from [`Queue::read`].
#[must_use]
pub struct Download<T> {
    /// Empty, with room for `len` elements, which the driver fills.
    data: Arc<Mutex<Vec<T>>>,
    len: usize,
    event: Event,
    verdict: Verdict,
}

impl Queue {
    /// Starts to set the elements of a contiguous array from `data`, which must have exactly their
    /// number.
    #[doc(alias = "enqueue_copy", alias = "set_async")]
    #[track_caller]
    pub fn write<A: ArrayLikeMut>(&self, mut array: A, mut data: Vec<A::Elem>) -> Result<Event> {
        let access = Access::write(&mut array);
        self.context.check("write", "the array", access.device()?)?;
        if data.len() != access.count() {
            let reason = format!("{} elements do not fill shape {:?}", data.len(), access.shape());
            return Err(invalid("write", reason));
        }
        let regions = [access.resolve("write")?];
        let from = slice_from_raw_parts_mut(data.as_mut_ptr().cast::<u8>(), regions[0].bytes());
        let steps = |queue: &driver::Queue, after: WaitList<'_>| {
            self.steps(match from.len() {
                0 => queue.marker(after),
                // SAFETY: the data is held, untouched, until the command has ended.
                _ => with_event(|until| unsafe {
                    queue.write(start_of(&regions[0]), from, after, until)
                }),
            })
        };
        self.submit(&regions, &[], Some(Box::new(data)), steps).map(|(event, _)| event)
    }

    /// Starts to copy a contiguous array, or an expression, to the host. Later writes to the array
    /// do not change what arrives.
    ///
    /// ```
    /// # use clarray::{opencl::*, prelude::*};
    /// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
    /// let (queue, mut x) = (Queue::new(&device)?, Array::from_slice(&device, &[0, 0])?);
    /// queue.write(&mut x, vec![1, 2])?;
    /// assert_eq!(queue.read(&x)?.wait()?, [1, 2]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "enqueue_copy", alias = "get_async")]
    pub fn read<A: ArrayLike>(&self, array: A) -> Result<Download<A::Elem>> {
        let access = Access::read(&array);
        self.context.check("read", "the array", access.device()?)?;
        let (len, regions) = (access.count(), [access.resolve("read")?]);
        let mut data = host_buffer::<A::Elem>(len)?;
        let to = slice_from_raw_parts_mut(data.as_mut_ptr().cast::<u8>(), regions[0].bytes());
        let steps = |queue: &driver::Queue, after: WaitList<'_>| {
            self.steps(match len {
                0 => queue.marker(after),
                // SAFETY: the memory is held, untouched, until the command has ended.
                _ => with_event(|until| unsafe {
                    queue.read(start_of(&regions[0]), to, after, until)
                }),
            })
        };
        let data = Arc::new(Mutex::new(data));
        let (event, verdict) = self.submit(&regions, &[], Some(Box::new(data.clone())), steps)?;
        Ok(Download { data, len, event, verdict })
    }
}

impl<T: Element> Download<T> {
    /// The event of the copy.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Waits for the elements, which are in C order.
    pub fn wait(self) -> Result<Vec<T>> {
        self.verdict.outcome()?;
        let mut data = std::mem::take(&mut *lock(&self.data));
        // SAFETY: the copy has filled that many from an array of `T` whose contents were good.
        unsafe { data.set_len(self.len) };
        Ok(data)
    }
}

impl<T> fmt::Debug for Download<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Download").field("len", &self.len).field("event", &self.event).finish()
    }
}
