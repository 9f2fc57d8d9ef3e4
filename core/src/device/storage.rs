//! A pooled buffer with its status, and transfers between it and the host.

use std::any::Any;
use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::foreign::{Fence, ForeignUses};
use super::small_views::SmallViews;
use super::unread::Unread;
use super::{Device, Status, lock};
use crate::backend::{Buffer, Progress};
use crate::error::Result;

thread_local! {
    /// The buffers that this thread has left to their small views.
    static ORPHANS: RefCell<Vec<Weak<Storage>>> = const { RefCell::new(Vec::new()) };
}

/// Some of the kinds of pending array that are more than a map.
#[derive(Clone, Copy)]
pub(crate) struct Passes(u8);

impl Passes {
    pub const NONE: Passes = Passes(0);
    pub const REDUCTION: Passes = Passes(1);
    pub const PRODUCT: Passes = Passes(2);
    pub const TRANSFORM: Passes = Passes(4);
    /// One that is joined or has index maps, once it has become part of a graph.
    pub const SEAM: Passes = Passes(8);

    pub fn and(self, others: Passes) -> Passes {
        Passes(self.0 | others.0)
    }

    pub fn has(self, kind: Passes) -> bool {
        self.0 & kind.0 != 0
    }
}

/// The memory behind an array and its views.
///
/// It is written only by a thread that has the sole use of it, which is why its fields need no
/// ordering among themselves.
pub struct Storage {
    pub device: Device,
    /// The bytes asked for. The buffer may be larger.
    pub bytes: usize,
    /// The buffer that it was made with, or else the one that it was filled with. While it has neither, the
    /// array is pending, and `recipe` says how the engine is to compute it.
    buffer: Option<Arc<dyn Buffer>>,
    filled: OnceLock<Arc<dyn Buffer>>,
    recipe: Mutex<Option<Arc<dyn Any + Send + Sync>>>,
    /// What that recipe is, or was, if it is more than a map.
    pub(crate) pass: Passes,
    pub(crate) small_views: SmallViews<Storage>,
    /// False for a buffer that was made elsewhere, and must not be given to another array.
    pub(crate) pooled: bool,
    is_given_away: AtomicBool,
    foreign: ForeignUses,
    pub unread: Unread,
    /// The last command that used it, and the last that wrote it.
    last_use: AtomicU64,
    last_write: AtomicU64,
    /// The last upload that was not queued. It cannot fail any more, but the driver may not yet
    /// show it to other queues.
    last_upload: AtomicU64,
    /// Whether `status` is other than good, so that the common case takes no lock.
    flagged: AtomicBool,
    status: Mutex<Status>,
}

impl Storage {
    /// Uninitialised memory. It is large to move, which a small launch notices.
    #[inline(always)]
    pub fn new(device: &Device, bytes: usize) -> Result<Storage> {
        Ok(Storage::around(device, bytes, device.allocate(bytes)?, true))
    }

    #[inline(always)]
    pub fn around(device: &Device, bytes: usize, buffer: Arc<dyn Buffer>, pooled: bool) -> Storage {
        Storage::with(device, bytes, Some(buffer), pooled)
    }

    /// The memory of a pending array, which has none until it is [filled](Self::fill).
    #[inline(always)]
    pub(crate) fn pending(
        device: &Device,
        bytes: usize,
        recipe: Arc<dyn Any + Send + Sync>,
        pass: Passes,
    ) -> Storage {
        let mut storage = Storage::with(device, bytes, None, true);
        (storage.recipe, storage.pass) = (Mutex::new(Some(recipe)), pass);
        storage
    }

    #[inline(always)]
    fn with(
        device: &Device,
        bytes: usize,
        buffer: Option<Arc<dyn Buffer>>,
        pooled: bool,
    ) -> Storage {
        Storage {
            device: device.clone(),
            bytes,
            buffer,
            filled: OnceLock::new(),
            recipe: Mutex::default(),
            pass: Passes::NONE,
            small_views: SmallViews::default(),
            pooled,
            is_given_away: AtomicBool::new(false),
            foreign: ForeignUses::default(),
            unread: Unread::default(),
            last_use: AtomicU64::new(0),
            last_write: AtomicU64::new(0),
            last_upload: AtomicU64::new(0),
            flagged: AtomicBool::new(false),
            status: Mutex::default(),
        }
    }

    #[inline]
    pub(crate) fn is_pending(&self) -> bool {
        self.buffer.is_none() && self.filled.get().is_none()
    }

    /// How to compute it, while it is pending.
    pub(crate) fn recipe(&self) -> Option<Arc<dyn Any + Send + Sync>> {
        lock(&self.recipe).clone()
    }

    /// Takes the buffer of memory that has been computed and has no other use, unless another thread was first.
    pub(crate) fn fill(&self, computed: &Storage) {
        let mut recipe = lock(&self.recipe);
        let Some(_used) = recipe.take() else { return };
        let buffer = computed.buffer().clone();
        computed.is_given_away.store(true, Relaxed);
        self.last_use.store(computed.last_use.load(Relaxed), Relaxed);
        self.last_write.store(computed.last_write(), Relaxed);
        self.set_status(&computed.status());
        self.filled.get_or_init(|| buffer);
        drop(recipe);
    }

    /// Records that a reference is about to go, in case only small views are then left.
    #[inline]
    pub(crate) fn release(self: &Arc<Storage>) {
        let views = self.small_views.count();
        if views > 0 && Arc::strong_count(self) == views + 1 && self.has_only_a_little_viewed() {
            // A thread that is ending has no more use for memory.
            let _ = ORPHANS.try_with(|orphans| orphans.borrow_mut().push(Arc::downgrade(self)));
        }
    }

    /// Whether its small views together are much less to copy or to keep than it is.
    pub(crate) fn has_only_a_little_viewed(&self) -> bool {
        self.small_views.bytes() <= self.bytes / 2
    }

    /// The next buffer that only small views were left holding.
    #[inline]
    pub(crate) fn next_orphan() -> Option<Weak<Storage>> {
        ORPHANS.try_with(|orphans| orphans.borrow_mut().pop()).ok().flatten()
    }

    /// The buffer, for a command in the device's queue.
    #[inline]
    pub fn buffer(&self) -> &Arc<dyn Buffer> {
        if self.foreign.any() {
            self.join_foreign_uses();
        }
        self.buffer_as_it_is()
    }

    #[cold]
    fn join_foreign_uses(&self) {
        let timeline = &self.device.state.timeline;
        self.foreign.join(|writes| {
            // The use is forgotten, so a third queue must wait for this command in its place.
            let (command, _) = timeline.stamp(timeline.mark());
            self.used_by(command);
            if writes {
                self.last_write.store(command, Relaxed);
            }
        });
    }

    /// Adds to `fences` what a command on another queue must wait for, and says whether it must
    /// wait for the device's own queue as well.
    pub fn hazards(&self, writes: bool, fences: &mut Vec<Arc<dyn Fence>>) -> bool {
        self.foreign.conflicts(writes, fences);
        let last = if writes { &self.last_use } else { &self.last_write };
        let last = last.load(Relaxed).max(self.last_upload.load(Relaxed));
        !self.device.state.timeline.is_settled(last)
    }

    /// Records a command on another queue, which waits for its [`hazards`](Self::hazards).
    pub fn add_foreign_use(&self, fence: Arc<dyn Fence>, writes: bool) {
        if writes {
            self.unread.note_write()
        } else {
            self.unread.note_read()
        }
        self.foreign.add(fence, writes);
    }

    /// The buffer, which another queue may be using.
    #[inline]
    pub fn buffer_as_it_is(&self) -> &Arc<dyn Buffer> {
        let buffer = self.buffer.as_ref().or_else(|| self.filled.get());
        buffer.expect("an array is computed before its memory is used")
    }

    /// A quick test that is false if the status is good and the device has never failed.
    #[inline]
    pub fn may_be_bad(&self) -> bool {
        self.flagged.load(Relaxed) || self.device.state.timeline.mark() > 0
    }

    /// What is known about the contents, without waiting.
    pub fn status(&self) -> Status {
        match self.device.state.timeline.failure_of(self.last_write()) {
            Some(error) => Status::failed(error),
            None if self.flagged.load(Relaxed) => lock(&self.status).clone(),
            None => Status::Good,
        }
    }

    #[inline]
    pub fn set_status(&self, status: &Status) {
        let flagged = !matches!(status, Status::Good);
        if flagged || self.flagged.load(Relaxed) {
            *lock(&self.status) = status.clone();
            self.flagged.store(flagged, Relaxed);
        }
    }

    /// The last command in the device's own queue that wrote the buffer.
    pub fn last_write(&self) -> u64 {
        self.last_write.load(Relaxed)
    }

    /// Records a command in the device's own queue.
    #[inline]
    pub fn record(&self, command: u64, writes: bool) {
        if writes { self.written_by(command) } else { self.used_by(command) }
    }

    /// Records that a command reads the buffer.
    fn used_by(&self, command: u64) {
        self.unread.note_read();
        // Several threads may be reading it.
        self.last_use.fetch_max(command, Relaxed);
    }

    /// Records that a command writes the buffer.
    fn written_by(&self, command: u64) {
        self.unread.note_write();
        self.last_use.store(command, Relaxed);
        self.last_write.store(command, Relaxed);
    }

    /// Copies `data` here, from element `offset` on.
    ///
    /// # Safety
    /// The caller must have the sole use of the storage.
    pub unsafe fn write<T: Copy>(&self, offset: usize, data: &[T]) -> Result<()> {
        let (offset, bytes) = (offset * size_of::<T>(), size_of_val(data));
        if bytes == 0 {
            return Ok(());
        }
        assert!(offset + bytes <= self.bytes);
        let state = self.device.state;
        self.device.launch_held();
        let mark = state.timeline.mark();
        let mut status = self.status();
        // SAFETY: any memory can be seen as maybe-uninitialised bytes. The range was checked,
        // and the caller has the sole use of it.
        let progress = unsafe {
            let data = std::slice::from_raw_parts(data.as_ptr().cast(), bytes);
            state.backend.write(&**self.buffer(), offset, data)
        };
        match &progress {
            Ok(Progress::Done) => {
                let (command, _) = state.timeline.stamp_steps(mark, &[Progress::Done]);
                self.last_upload.store(command, Relaxed);
            }
            Ok(queued) => {
                let (command, failure) =
                    state.timeline.stamp_steps(mark, std::slice::from_ref(queued));
                self.written_by(command);
                status.merge(failure.map_or(Status::Good, Status::Failed));
            }
            Err(error) => {
                // Part of the data may have arrived, and if the write waited for the queue, the
                // error may be that of an earlier command.
                status = Status::failed(error.clone());
                let _ = state.timeline.wait(|| Err(error.clone()));
            }
        }
        self.set_status(&status);
        progress.map(drop)
    }

    /// Waits for the contents, and fills `data` from element `offset` on if they are good.
    pub fn read<T>(&self, offset: usize, data: &mut [MaybeUninit<T>]) -> Result<()> {
        self.unread.note_read();
        self.status().outcome()?;
        let (offset, bytes) = (offset * size_of::<T>(), size_of_val(data));
        if bytes == 0 {
            return Ok(());
        }
        assert!(offset + bytes <= self.bytes);
        // SAFETY: the memory is maybe-uninitialised already. The range was checked, and nobody
        // writes a storage that another can see.
        self.wait(|buffer| unsafe {
            let data = std::slice::from_raw_parts_mut(data.as_mut_ptr().cast(), bytes);
            self.device.state.backend.read(buffer, offset, data)
        })
    }

    /// Runs a call that waits for the device's queue, and fails if the last write did.
    pub fn wait(&self, wait: impl FnOnce(&dyn Buffer) -> Result<()>) -> Result<()> {
        self.unread.note_read();
        let (state, buffer) = (self.device.state, self.buffer());
        self.device.wait_by(|| wait(&**buffer))?;
        // The driver may have reported a failure to another thread's wait, and not to this one.
        state.timeline.failure_of(self.last_write()).map_or(Ok(()), Err)
    }

    /// As [`Self::read`], into memory that is initialised already.
    ///
    /// # Safety
    /// Whatever bytes the range holds, even after a failed command, must be valid values of `T`.
    pub unsafe fn read_into<T: Copy>(&self, offset: usize, data: &mut [T]) -> Result<()> {
        // SAFETY: the caller vouches that only valid values are written.
        self.read(offset, unsafe { &mut *(std::ptr::from_mut(data) as *mut [MaybeUninit<T>]) })
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let buffer = self.buffer.take().or_else(|| self.filled.take());
        let is_ours = self.pooled && !*self.is_given_away.get_mut();
        let Some(buffer) = buffer.filter(|_| is_ours) else { return };
        if self.foreign.are_open() {
            lock(&self.device.state.pool).in_use -= buffer.size();
        } else {
            let freed = lock(&self.device.state.pool).put(buffer, *self.last_use.get_mut());
            drop(freed);
        }
    }
}
