//! Writes to arrays, which are values: in place when nobody could notice, otherwise to a copy.

use std::ops::Range;
use std::slice;
use std::sync::Arc;
use std::sync::atomic::{Ordering::Acquire, fence};

use super::beside::write_beside;
use super::compute::{planned_write, reduce_into};
use super::job::Job;
use super::pending::{release, tidy};
use super::recipe::Recipe;
use super::views::read_in_place;
use super::walk::{Ahead, Notes, nodes, place};
use super::{Graph, Kind, Node, copy, store, updates};
use crate::device::{Device, Report, Status, Storage};
use crate::dtype::Described;
use crate::error::{Error, Result, invalid, shape_mismatch};
use crate::layout::Layout;
use crate::lower::{Form, Func};
use crate::shape::broadcasts_to;

/// An array that is about to be written, whole or in part.
pub struct Target<'a> {
    pub array: &'a mut Graph,
    /// Each is a part of the one before, and the last is what is written.
    pub windows: Vec<Window<'a>>,
    /// What to do if the array is dropped right after the write.
    report: Option<Report>,
    /// Whether the write has passed its checks.
    has_begun: bool,
}

impl Drop for Target<'_> {
    fn drop(&mut self) {
        if let Some(report) = self.report.take().filter(|_| self.has_begun)
            && self.array.check().is_ok()
            && let Some(own) = self.array.on_its_own()
        {
            // From its first write on, a view is an array of its own.
            own.watch(report);
            *self.array = own;
        }
    }
}

/// A part of an array.
pub struct Window<'a> {
    /// A view of the array's memory.
    pub view: &'a mut Graph,
    /// Where the same part lies in a copy of the array in C order.
    pub in_copy: &'a Layout,
}

impl Window<'_> {
    pub fn reborrow(&mut self) -> Window<'_> {
        Window { view: self.view, in_copy: self.in_copy }
    }
}

impl<'a> Target<'a> {
    /// For a write that the caller makes.
    #[track_caller]
    pub fn new(array: &'a mut Graph, windows: Vec<Window<'a>>) -> Target<'a> {
        Target { report: array.report_for_write(), array, windows, has_begun: false }
    }

    /// For a move to other memory, which changes no value.
    pub fn unwatched(array: &'a mut Graph, windows: Vec<Window<'a>>) -> Target<'a> {
        Target { array, windows, report: None, has_begun: false }
    }

    /// The elements that are written, as they are now.
    pub fn current(&self) -> &Graph {
        self.windows.last().map_or(self.array, |window| window.view)
    }

    /// Checks that `source` is on this device and broadcasts to `shape`.
    #[track_caller]
    pub fn check_source(
        &self,
        operation: &'static str,
        shape: &[usize],
        source: &Node,
    ) -> Result<()> {
        self.array.check_beside(operation, source)?;
        if !broadcasts_to(source.shape(), shape) {
            return Err(shape_mismatch(operation, shape, source.shape()));
        }
        Ok(())
    }

    #[track_caller]
    pub fn assign(&mut self, operation: &'static str, source: Graph) -> Result<()> {
        let (shape, own) = (source.shape(), self.current().shape());
        let extra = shape.len().saturating_sub(own.len());
        if extra > 0
            && shape[..extra].iter().all(|&len| len == 1)
            && broadcasts_to(&shape[extra..], own)
        {
            let bare = source.frame()?.reshape(&shape[extra..], false)?;
            drop(source);
            return self.assign_exactly(operation, bare);
        }
        self.assign_exactly(operation, source)
    }

    /// The same for a source that has no extra axes of length 1 in front.
    #[track_caller]
    fn assign_exactly(&mut self, operation: &'static str, source: Graph) -> Result<()> {
        self.check_source(operation, self.current().shape(), &source)?;
        self.has_begun = true;
        self.write(source)?;
        tidy();
        Ok(())
    }

    fn write(&mut self, mut source: Graph) -> Result<()> {
        let device = self.array.device.clone().expect("an array has a device");
        read_in_place(&mut source);
        let is_large = updates::is_large(self.current()) && self.is_unwatched();
        let may_wait =
            is_large && updates::may_wait(&|steps| self.has_every_reference(Some(&source), steps));
        if source.is_lazy() && !self.current().layout.is_empty() {
            let is_array = matches!(source.kind, Kind::View(_));
            if is_array
                && self.is_sole_user(None)
                && self.is_good()
                && reduce_into(self.current(), &source)?
            {
                return Ok(());
            }
            // The pending arrays that only the source holds go with it, and with them their hold on this one.
            let waiting = if may_wait { updates::waiting() } else { Vec::new() };
            source = planned_write(self.current(), &source, waiting)?;
        }
        if may_wait && let Some(memory) = updates::hold(self.current(), &source) {
            self.move_to(memory);
            return Ok(());
        }
        let sole = self.is_sole_user(Some(&source))
            || !self.is_whole() && self.evict_readers(Some(&source));
        let part = self.current();
        let tangled = sole && overlaps_elsewhere(part, &source);
        if self.is_whole() && (!sole || tangled || !self.is_good()) {
            let fresh = copy(&device, part.shape(), &source)?;
            self.replace_whole(fresh);
            return Ok(());
        }
        if let Some(window) = self.windows.last().filter(|_| !sole || tangled)
            && let Some(fresh) = write_beside(self.array, window.in_copy, &source)?
        {
            self.replace(fresh);
            return Ok(());
        }
        let source = if tangled { copy(&device, source.shape(), &source)? } else { source };
        if !sole {
            self.detach()?;
        }
        store(self.current(), &self.current().layout, &source)?;
        if is_large && !tangled {
            updates::expect_more();
        }
        Ok(())
    }

    /// Moves small views and pending arrays off this one's memory, and says if that leaves no others.
    fn evict_readers(&self, source: Option<&Graph>) -> bool {
        self.array.memory().inspect(|storage| release(storage));
        self.is_sole_user(source)
    }

    pub fn copy_from_slice<T: Described>(mut self, data: &[T]) -> Result<()> {
        let layout = &self.current().layout;
        if data.len() != layout.len() {
            let reason = format!("{} elements do not fill shape {:?}", data.len(), layout.shape);
            return Err(invalid("copy_from_slice", reason));
        }
        self.has_begun = true;
        let part = self.current();
        if part.layout.is_contiguous() && self.is_sole_user(None) && self.is_good() {
            // SAFETY: nobody else can see the storage.
            return unsafe { part.storage()?.write(part.layout.offset as usize, data) };
        }
        let device = part.device.as_ref().expect("an array has a device");
        let uploaded = Node::upload(device, part.shape(), data)?;
        if self.is_whole() {
            self.replace_whole(uploaded);
            return Ok(());
        }
        self.assign("copy_from_slice", uploaded)
    }

    /// Gives this target the sole use of its memory, by a copy if anything else can see it.
    /// [`Self::current`] may then be written in place.
    pub fn claim(&mut self) -> Result<()> {
        self.has_begun = true;
        if self.is_sole_user(None) || self.evict_readers(None) { Ok(()) } else { self.detach() }
    }

    /// Whether a kernel that writes every element does better with new memory: the old would
    /// have to be copied, or would pass on a failure.
    pub fn is_better_replaced(&self) -> bool {
        self.is_whole() && !(self.is_sole_user(None) && self.is_good())
    }

    /// Takes the values of `fresh`, an array in C order of this target's shape.
    pub fn adopt(mut self, operation: &'static str, fresh: Graph) -> Result<()> {
        if !self.is_whole() {
            return self.assign(operation, fresh);
        }
        self.has_begun = true;
        self.replace_whole(fresh);
        Ok(())
    }

    /// Runs a graph that scatters or adds to the view that `build` is given.
    pub fn scatter(mut self, build: impl FnOnce(&Node) -> Result<Graph>) -> Result<()> {
        // Anything that the scatter reads from this memory counts as another user.
        self.claim()?;
        let scatter = build(self.current())?;
        let (device, shape) = (scatter.checked_device()?, scatter.shape());
        let form = match scatter.kind {
            Kind::Apply(Func::ScatterAdd(op), _) => Form::ScatterAdd(op),
            _ => Form::Map,
        };
        Job { device, shape, roots: &[&scatter], outputs: &[], form, axes: &[] }.run()
    }

    /// A compound assignment, which has no way to return an error.
    #[track_caller]
    pub fn update(mut self, operation: &'static str, value: Graph) {
        match self.assign_exactly(operation, value) {
            Ok(()) => {}
            // Bad input must leave the array as it was, so it cannot wait for the next read.
            Err(
                error @ (Error::ShapeMismatch { .. }
                | Error::DeviceMismatch { .. }
                | Error::InvalidAxis { .. }
                | Error::InvalidArgument { .. }
                | Error::TooLarge { .. }),
            ) => panic!("{error}"),
            Err(error) => self.spoil(error),
        }
    }

    /// Makes this array report `error`, while its clones do not. Its elements stay as they are.
    fn spoil(mut self, error: Error) {
        if let Some(own) = self.array.on_its_own() {
            own.miss_write(self.array.check().err().unwrap_or(error));
            self.replace(own);
        }
    }

    fn is_whole(&self) -> bool {
        self.windows.last().is_none_or(|window| {
            window.in_copy.is_contiguous() && window.in_copy.len() == self.array.layout.len()
        })
    }

    fn is_good(&self) -> bool {
        self.array.checked_memory().is_ok_and(|storage| matches!(storage.status(), Status::Good))
    }

    /// Takes `fresh`, which is in C order and has every element of the array.
    fn replace_whole(&mut self, fresh: Graph) {
        if self.windows.is_empty() {
            *self.array = fresh;
        } else {
            self.replace(fresh.view(Layout::contiguous(self.array.shape())));
        }
    }

    fn replace(&mut self, fresh: Graph) {
        for window in &mut self.windows {
            *window.view = fresh.view(window.in_copy.clone());
        }
        *self.array = fresh;
    }

    /// Takes other memory that is laid out as the array's is.
    fn move_to(&mut self, memory: Arc<Storage>) {
        *self.array = Node::array(self.array.dtype, memory, self.array.layout.clone());
        let mut outer = &*self.array;
        for window in &mut self.windows {
            *window.view = outer.window(window.view.layout.clone());
            outer = window.view;
        }
    }

    /// Whether no other view would report a lost write to the array, which it could not after a move.
    fn is_unwatched(&self) -> bool {
        let all = self.windows.iter().rev().map(|window| &*window.view).chain([&*self.array]);
        self.report.is_none() && all.enumerate().all(|(inner, it)| Arc::weak_count(it) <= inner)
    }

    /// Moves the array to memory of its own, in C order.
    pub fn detach(&mut self) -> Result<()> {
        let fresh = copy(self.array.checked_device()?, self.array.shape(), self.array)?;
        self.replace(fresh);
        Ok(())
    }

    /// Whether the array's memory can be written in place, after the updates that were held back.
    fn is_sole_user(&self, source: Option<&Graph>) -> bool {
        let Some(storage) = self.array.memory() else { return false };
        Device::finish_updates();
        Recipe::updates_of(storage).inspect(|elsewhere| elsewhere.finish());
        !storage.is_pending() && self.has_every_reference(source, &[])
    }

    /// Whether each element has one index, and the memory can be reached only through this target, or
    /// through `source` and some steps, which are about to go.
    fn has_every_reference(&self, source: Option<&Graph>, steps: &[Graph]) -> bool {
        let Some(storage) = self.array.memory() else { return false };
        let mut ahead = Ahead::new();
        ahead.enter(steps);
        source.inspect(|source| ahead.enter(slice::from_ref(source)));
        self.windows.iter().for_each(|window| ahead.enter(slice::from_ref(window.view)));
        ahead.enter(slice::from_ref(self.array));
        // A node is ours once every reference to it has come from us or from a node of ours.
        let mut references = Notes::<usize>::new();
        let (mut views, all) = (0, Arc::strong_count(storage));
        while views < all
            && let Some(node) = ahead.last()
        {
            if Arc::strong_count(node) > 1 {
                let Some(ours) = references.get(place(node)) else {
                    references.add(place(node), 1);
                    continue;
                };
                *ours += 1;
                if *ours != Arc::strong_count(node) {
                    continue;
                }
                // This mark equals no count of references, so the node is not visited again.
                *ours = usize::MAX / 2;
            }
            views += usize::from(node.memory().is_some_and(|other| Arc::ptr_eq(other, storage)));
            ahead.enter(node.args());
        }
        let sole = views == Arc::strong_count(storage) && !self.array.layout.is_broadcast();
        // Orders our writes after the reads of a thread that has just let go of the memory.
        fence(Acquire);
        sole
    }
}

/// Whether `source` reads memory of `part` for an element other than the one that lies there.
fn overlaps_elsewhere(part: &Node, source: &Graph) -> bool {
    let bytes = |node: &Node| {
        let (Range { start, end }, size) = (node.layout.extent(), node.dtype.size() as isize);
        start * size..end * size
    };
    let is_harmless = |node: &Node| {
        let (own, theirs) = (&part.layout, &node.layout);
        if node.dtype.size() == part.dtype.size() {
            return own.offset == theirs.offset && own.has_strides_of(theirs)
                || own.is_apart_from(theirs);
        }
        bytes(node).end <= bytes(part).start || bytes(part).end <= bytes(node).start
    };
    let is_tangled = |node: &Graph| {
        node.has_memory_of(part) && !(matches!(node.kind, Kind::View(_)) && is_harmless(node))
    };
    // An element of a transform comes from its whole line.
    let spreads = |node: &Graph| {
        matches!(node.func(), Some(Func::Fourier(_)))
            && nodes([source], |_| true).any(|it| it.has_memory_of(part))
    };
    nodes([source], |_| true).any(|node| is_tangled(node) || spreads(node))
}
