//! Gives a command buffers that start where its arrays do, since a kernel takes no offset.
//!
//! That is a sub-buffer if the offset is aligned as the device demands, and otherwise a copy.

use std::cell::Cell;
use std::sync::Arc;

use clarray_core::engine::external::Region;
use clarray_opencl::driver::codes::{
    CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, CL_DEVICE_MEM_BASE_ADDR_ALIGN,
};
use clarray_opencl::driver::{self, Memory, WaitList};
use clarray_opencl::runtime::memory_of;

use super::event::Steps;
use super::{Context, Event, Queue};
use crate::Result;

enum Place {
    Whole,
    Part(Memory),
    /// The number of the region that stands in for it.
    Copy(usize),
}

impl Place {
    /// `None` if it takes a copy.
    fn in_situ(context: &Context, region: &Region) -> Option<Place> {
        let (offset, bytes, buffer) = (region.offset(), region.bytes(), region.buffer());
        // A driver holds the whole buffer against the limit of constant memory.
        let hides_a_constant = || {
            let limit = context.limit(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
            !region.is_written() && (1..=limit).contains(&bytes) && buffer.size() > limit
        };
        if offset == 0 && !hides_a_constant() {
            return Some(Place::Whole);
        }
        let is_aligned = offset.is_multiple_of(context.limit(CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8);
        // An adopted buffer may be a sub-buffer, which can have none of its own.
        is_aligned.then(|| memory_of(buffer).part(offset, bytes).ok())?.map(Place::Part)
    }
}

pub(super) fn start_of(region: &Region) -> (&Memory, usize) {
    (memory_of(region.buffer()), region.offset())
}

impl Queue {
    /// Submits a command, which is given a buffer for each region.
    pub(super) fn submit_placed(
        &self,
        mut regions: Vec<Region>,
        after: &[Event],
        enqueue: impl FnOnce(&driver::Queue, &[&Memory], WaitList<'_>) -> Result<driver::Event>,
    ) -> Result<Event> {
        let (context, mut places) = (&self.context, Vec::new());
        for index in 0..regions.len() {
            let place = Place::in_situ(context, &regions[index]);
            if place.is_none() {
                regions.push(Region::scratch(&context.device, regions[index].bytes())?);
            }
            places.push(place.unwrap_or(Place::Copy(regions.len() - 1)));
        }
        let places = Arc::new(places);
        let (mut memory, mut copies) = (Vec::new(), Vec::new());
        for (region, place) in regions.iter().zip(&*places) {
            memory.push(match place {
                Place::Whole => start_of(region).0,
                Place::Part(part) => part,
                Place::Copy(copy) => {
                    copies.push((region, &regions[*copy]));
                    start_of(&regions[*copy]).0
                }
            });
        }
        let has_run = Cell::new(false);
        let steps = |queue: &driver::Queue, after: WaitList<'_>| {
            let copy = |from: &Region, to: &Region| {
                context.named(queue.copy(start_of(from), start_of(to), from.bytes(), after))
            };
            copies.iter().try_for_each(|(own, stand_in)| copy(own, stand_in).map(drop))?;
            let mut steps = Steps::from(enqueue(queue, &memory, after)?);
            has_run.set(true);
            for (own, stand_in) in copies.iter().filter(|(own, _)| own.is_written()) {
                steps.last = Arc::new(copy(stand_in, own)?);
            }
            Ok(steps)
        };
        let has_parts = places.iter().any(|place| matches!(place, Place::Part(_)));
        let held = has_parts.then(|| Box::new(places.clone()) as _);
        self.submit(&regions, after, held, steps).map(|(event, _)| event).inspect_err(|error| {
            if has_run.get() {
                regions.iter().for_each(|region| region.set_outcome(Err(error.clone())));
            }
            if !copies.is_empty() {
                // Copies may be in the queue, where nothing else knows of them.
                let _ = self.finish();
            }
        })
    }
}
