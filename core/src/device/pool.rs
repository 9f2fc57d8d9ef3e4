//! Keeps freed buffers for reuse, because a driver's allocator costs more than most kernels.
//!
//! A buffer can be handed out while queued commands still use it: the queue runs in order, so
//! its next user comes after them. One that another queue still uses never comes here.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::backend::Buffer;

pub(super) const SMALLEST: usize = 256;

/// The pool may hold this much, or as much as arrays have ever held at once if that is more.
const ALLOWANCE: usize = 256 << 20;

#[derive(Default)]
pub(super) struct Pool {
    /// By size, with the most recently freed last.
    idle: FxHashMap<usize, VecDeque<Idle>>,
    pub pooled: usize,
    pub in_use: usize,
    pub peak: usize,
    pub allocations: u64,
}

pub(super) struct Idle {
    buffer: Arc<dyn Buffer>,
    last_use: u64,
}

/// Rounds a size up by at most an eighth, so that similar sizes share buffers.
pub(super) fn size_class(bytes: usize) -> usize {
    let bytes = bytes.max(SMALLEST);
    bytes.next_multiple_of(1 << (bytes.ilog2() - 3))
}

impl Pool {
    /// A pooled buffer of exactly this size, now counted as in use.
    pub fn take(&mut self, size: usize) -> Option<Arc<dyn Buffer>> {
        let idle = self.idle.get_mut(&size)?.pop_back()?;
        self.pooled -= size;
        self.count_in_use(size);
        Some(idle.buffer)
    }

    /// Counts a buffer that has just come from the backend.
    pub fn adopt(&mut self, size: usize) {
        self.allocations += 1;
        self.count_in_use(size);
    }

    fn count_in_use(&mut self, size: usize) {
        self.in_use += size;
        self.peak = self.peak.max(self.in_use);
    }

    /// Takes a buffer back, and returns any that no longer fit, to be freed outside the lock.
    #[must_use]
    pub fn put(&mut self, buffer: Arc<dyn Buffer>, last_use: u64) -> Vec<Idle> {
        let size = buffer.size();
        self.in_use -= size;
        self.pooled += size;
        self.idle.entry(size).or_default().push_back(Idle { buffer, last_use });
        self.shrink_to(self.peak.max(ALLOWANCE))
    }

    /// Removes the buffers that were used longest ago until at most `limit` bytes are pooled.
    #[must_use]
    #[inline]
    pub fn shrink_to(&mut self, limit: usize) -> Vec<Idle> {
        let mut removed = Vec::new();
        while self.pooled > limit {
            let lists = self.idle.values_mut().filter(|list| !list.is_empty());
            let oldest = lists.min_by_key(|list| list[0].last_use).and_then(VecDeque::pop_front);
            let oldest = oldest.expect("pooled bytes belong to idle buffers");
            self.pooled -= oldest.buffer.size();
            removed.push(oldest);
            self.idle.retain(|_, list| !list.is_empty());
        }
        removed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Buffer for usize {
        fn size(&self) -> usize {
            *self
        }
    }

    #[test]
    fn a_size_grows_by_at_most_an_eighth() {
        for bytes in [256, 257, 1000, 4096, (1 << 30) + 1] {
            assert!((bytes..=bytes + bytes / 8).contains(&size_class(bytes)));
        }
    }

    #[test]
    fn the_buffer_used_longest_ago_leaves_a_full_pool() {
        let mut pool = Pool::default();
        let (old, new) = (ALLOWANCE / 2, ALLOWANCE / 2 + 1);
        pool.adopt(old);
        assert!(pool.put(Arc::new(old), 1).is_empty());
        pool.adopt(new);
        assert_eq!(pool.put(Arc::new(new), 2).len(), 1);
        assert!(pool.take(old).is_none() && pool.take(new).is_some());
    }
}
