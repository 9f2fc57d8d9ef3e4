//! Reports a write to a view that was meant for the array that it came from.
//!
//! Arrays are values, so a write to a view changes only the view. If that is dropped at once, the
//! program meant to change the original, which then reports the lost write.

use std::panic::Location;
use std::sync::{Arc, Weak};

use super::graph::Originals;
use super::{Graph, Kind, Node, View};
use crate::device::{Report, Storage};
use crate::dtype::DType;
use crate::error::Error;
use crate::layout::Layout;

/// The most originals that a view remembers. Of a longer chain of views it keeps both ends.
const MAX_ORIGINALS: usize = 8;

impl Node {
    /// The arrays that this is a view of, as far as they still exist.
    fn originals(&self) -> Originals {
        let Kind::View(view) = &self.kind else { return Originals::new() };
        let mut alive = Originals::new();
        for original in view.originals.iter().filter(|original| original.strong_count() > 0) {
            alive.push(original.clone());
        }
        alive
    }

    /// The originals of a view or a copy of this array.
    fn line(self: &Graph) -> Originals {
        let mut line = self.originals();
        if line.len() == MAX_ORIGINALS {
            line.remove(MAX_ORIGINALS / 2);
        }
        line.push(Arc::downgrade(self));
        line
    }

    /// A view of this array, which a write is taken to be meant for if it is lost. The memory is the
    /// array's own, or that of a copy where no strides can describe the view.
    #[inline]
    pub(super) fn view_of(
        self: &Graph,
        memory: Arc<Storage>,
        dtype: DType,
        layout: Layout,
        shown: Option<Box<Layout>>,
    ) -> Graph {
        if self.check().is_err() {
            return self.view_as(dtype, layout);
        }
        let kind = Kind::View(View { originals: self.line(), shown, ..View::of(memory) });
        Node::leaf(dtype, self.device.clone(), layout, kind)
    }

    /// A part of this array that is borrowed for writing.
    pub fn window(self: &Graph, layout: Layout) -> Graph {
        match self.memory() {
            Some(memory) => self.view_of(memory.clone(), self.dtype, layout.anchored(), None),
            None => self.view(layout.anchored()),
        }
    }

    /// What to do if the caller's write to this array is lost, and was meant for another.
    #[track_caller]
    pub(super) fn report_for_write(&self) -> Option<Report> {
        let (storage, originals) = (self.memory()?, self.originals());
        if originals.is_empty() {
            // A first write may have moved a view to memory of its own, and be lost with this one.
            return storage.unread.take_report();
        }
        Some(report_to(originals))
    }

    /// What to do if the caller's write to a copy of this array is lost.
    #[track_caller]
    pub fn report_for_copy(self: &Graph) -> Report {
        report_to(self.line())
    }

    /// Has `report` called if this array, which has just been written, is dropped next.
    pub fn watch(&self, report: Report) {
        if let Some(storage) = self.memory().filter(|_| !self.layout.is_empty()) {
            storage.unread.watch(report);
        }
    }

    /// Makes this array and its clones report `error`, unless they have one already.
    pub(super) fn miss_write(&self, error: Error) {
        if let Kind::View(view) = &self.kind {
            view.missed_write.get_or_init(|| Box::new(error));
        }
    }

    /// The same elements as an array that is a view of no other, and has missed no write.
    pub fn on_its_own(&self) -> Option<Graph> {
        Some(Node::array(self.dtype, self.memory()?.clone(), self.layout.clone()))
    }
}

#[track_caller]
fn report_to(originals: Originals) -> Report {
    let location = Location::caller();
    Arc::new(move || {
        for original in originals.iter().filter_map(Weak::upgrade) {
            original.miss_write(Error::LostWrite { location });
        }
    })
}
