//! The programs that a device has compiled, by the structure they were compiled from.

use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::batch::SmallMap;
use super::lock;
use crate::backend::Program;
use crate::error::Result;

/// Beyond this many programs, the one used longest ago is dropped.
const CAPACITY: usize = 2048;

/// A program, with what a launch needs to know about its IR.
pub(crate) struct Compiled {
    pub name: String,
    pub program: Arc<dyn Program>,
    pub can_fault: bool,
    /// Present if its small launches can be merged with others.
    pub small: Option<Arc<SmallMap>>,
}

/// Filled outside the cache's lock, so that a build delays only those who want the same program.
type Slot = Arc<OnceLock<Result<Compiled>>>;

pub(crate) struct Cache<K>(Mutex<Entries<K>>);

struct Entries<K> {
    slots: FxHashMap<K, (Slot, u64)>,
    clock: u64,
}

impl<K> Default for Cache<K> {
    fn default() -> Self {
        Cache(Mutex::new(Entries { slots: FxHashMap::default(), clock: 0 }))
    }
}

impl<K: Clone + Eq + Hash> Cache<K> {
    /// Calls `run` with the program for `key`, which is built first if it is not here.
    pub fn with(
        &self,
        key: &K,
        build: impl FnOnce() -> Result<Compiled>,
        run: impl FnOnce(&Compiled) -> Result<()>,
    ) -> Result<()> {
        let slot = self.slot(key);
        match slot.get_or_init(build) {
            Ok(compiled) => run(compiled),
            Err(error) => {
                // The error is not cached, since its cause, such as a lack of memory, may be
                // temporary.
                lock(&self.0).slots.remove(key);
                Err(error.clone())
            }
        }
    }

    fn slot(&self, key: &K) -> Slot {
        let mut entries = lock(&self.0);
        let Entries { slots, clock } = &mut *entries;
        *clock += 1;
        if let Some((slot, used)) = slots.get_mut(key) {
            *used = *clock;
            return slot.clone();
        }
        let slot = slots.entry(key.clone()).or_insert((Slot::default(), *clock)).0.clone();
        if slots.len() > CAPACITY {
            let oldest = slots.values().map(|&(_, used)| used).min();
            let _evicted = slots.extract_if(|_, &mut (_, used)| Some(used) == oldest).next();
            // A driver may release a program only when another thread's build has ended.
            drop(entries);
        }
        slot
    }

    pub fn len(&self) -> usize {
        lock(&self.0).slots.len()
    }

    pub fn clear(&self) {
        let _evicted = std::mem::take(&mut lock(&self.0).slots);
    }
}
