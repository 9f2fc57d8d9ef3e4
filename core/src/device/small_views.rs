//! The small views of a large buffer, which move to memory of their own before they would hold it.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use super::lock;

pub(crate) struct SmallViews<T> {
    /// How many still refer to the buffer, and the bytes of their elements.
    count: AtomicUsize,
    bytes: AtomicUsize,
    /// Those, and some that have gone.
    listed: Mutex<Vec<Weak<T>>>,
}

impl<T> Default for SmallViews<T> {
    fn default() -> Self {
        SmallViews { count: 0.into(), bytes: 0.into(), listed: Mutex::default() }
    }
}

impl<T> SmallViews<T> {
    pub fn add(&self, view: &Arc<T>, bytes: usize) {
        let (count, mut listed) = (self.count.fetch_add(1, Relaxed), lock(&self.listed));
        self.bytes.fetch_add(bytes, Relaxed);
        if listed.len() > 2 * count + 8 {
            listed.retain(|view| view.strong_count() > 0);
        }
        listed.push(Arc::downgrade(view));
    }

    /// Records that a view has moved, or has been dropped.
    pub fn remove(&self, bytes: usize) {
        self.count.fetch_sub(1, Relaxed);
        self.bytes.fetch_sub(bytes, Relaxed);
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.count.load(Relaxed)
    }

    pub fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// The views that exist, which are then no longer listed.
    pub fn take(&self) -> Vec<Arc<T>> {
        let listed = std::mem::take(&mut *lock(&self.listed));
        listed.iter().filter_map(Weak::upgrade).collect()
    }
}
