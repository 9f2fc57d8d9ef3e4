//! Keeps what a command still uses alive while it runs apart from the host.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use clarray_core::device::lock;

use crate::driver::Event;

type Held = (Arc<Event>, Box<dyn Send>);

#[derive(Default)]
pub struct Traffic {
    /// In the order of the commands.
    held: Mutex<VecDeque<Held>>,
}

impl Traffic {
    /// Keeps something alive until an event has happened.
    pub fn hold(&self, until: Arc<Event>, thing: Box<dyn Send>) {
        lock(&self.held).push_back((until, thing));
        self.release();
    }

    /// Drops what the oldest commands held, as far as they have ended.
    pub fn release(&self) {
        let next = || lock(&self.held).pop_front_if(|(event, _)| event.is_done());
        std::iter::from_fn(next).for_each(drop);
    }
}
