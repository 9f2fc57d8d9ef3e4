//! What the driver knows of the objects that it has handed out.

use std::collections::{BTreeMap, HashMap};

use crate::export::Handle;

/// The driver's counts.
#[derive(Default)]
pub struct Ledger {
    /// The last function that was made to fail, at once or late.
    pub failed: Option<&'static str>,
    /// The references that have been made or retained.
    pub retains: usize,
    /// The references that have been given up.
    pub releases: usize,
    /// The retains and releases of a handle that had no reference left.
    pub misuses: Vec<&'static str>,
    /// The builds that are being held back now.
    pub held_builds: usize,
    /// The global size of each launch that it has accepted.
    pub launches: Vec<usize>,
    /// The queries for the size of a program's binary, at which PoCL compiles its kernels.
    pub binaries: usize,
    /// The programs that it has been asked to build.
    pub programs: usize,
    pub(crate) objects: HashMap<usize, Object>,
    /// While commands are queued, the bytes of the buffers that have been released behind them.
    pub(crate) lingering: Option<usize>,
    /// The number of commands so far.
    pub(crate) commands: usize,
    /// The queue and the number of the failed command that no wait has heard of.
    pub(crate) unheard: Option<(usize, usize)>,
}

#[derive(Default)]
pub(crate) struct Object {
    maker: &'static str,
    references: usize,
    /// Of a buffer.
    pub bytes: usize,
    /// Of an event: its queue, the number of its command, and whether that has failed.
    pub command: (usize, usize, bool),
    /// Of a program or a kernel.
    pub is_from_binary: bool,
    /// Of a kernel: the size of each argument.
    pub arguments: BTreeMap<u32, usize>,
}

impl Ledger {
    /// The references that are held now, by the function that made their object.
    pub fn live(&self) -> BTreeMap<&'static str, usize> {
        let mut counts = BTreeMap::new();
        for object in self.objects.values() {
            *counts.entry(object.maker).or_default() += object.references;
        }
        counts
    }

    /// The bytes of device memory that are taken now.
    pub fn bytes(&self) -> usize {
        self.lingering.unwrap_or(0)
            + self.objects.values().map(|object| object.bytes).sum::<usize>()
    }

    pub(crate) fn add(&mut self, maker: &'static str, handle: Handle) -> &mut Object {
        self.retains += 1;
        let object = Object { maker, references: 1, ..Object::default() };
        self.objects.entry(handle.addr()).insert_entry(object).into_mut()
    }

    pub(crate) fn get(&mut self, handle: Handle) -> Option<&mut Object> {
        self.objects.get_mut(&handle.addr())
    }

    /// Counts a retain or a release, and says whether the handle was alive for it.
    pub(crate) fn change(&mut self, call: &'static str, handle: Handle, is_retain: bool) -> bool {
        let Some(object) = self.objects.get_mut(&handle.addr()) else {
            self.misuses.push(call);
            return false;
        };
        if is_retain {
            object.references += 1;
            self.retains += 1;
        } else {
            object.references -= 1;
            self.releases += 1;
            if object.references == 0 {
                self.lingering = self.lingering.map(|bytes| bytes + object.bytes);
                self.objects.remove(&handle.addr());
            }
        }
        true
    }
}
