//! A user's code, from a closure or from text, as a part of an expression.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxBuildHasher;

use crate::ir::{Function, Op, WorkGroup};

/// The most instructions of a closure, or of a text with its calls inlined.
pub const MAX_INSTRUCTIONS: usize = 1 << 18;

/// The most that a fragment counts for when a graph is split. It cannot be split itself, so it
/// must always fit a kernel.
const MAX_WORK: usize = 256;

/// Some types or other small numbers, which are all that a built-in fragment depends on.
type Variant = [u8; 4];

/// A function of a node's operands. Its arguments are the fields of those that are elements,
/// and its tables are the others, both in order.
#[derive(PartialEq, Eq)]
pub struct Fragment {
    /// Kept, so that a kernel which is run again is looked up at no cost for its length.
    hash: u64,
    pub name: &'static str,
    function: Function,
    /// Present if it is a whole kernel, which lays out its own work.
    pub group: Option<WorkGroup>,
    /// A rough measure of its time, in cheap operations.
    pub(super) cost: usize,
    pub(super) can_fault: bool,
}

impl Fragment {
    pub fn new(name: &'static str, function: Function) -> Arc<Fragment> {
        Fragment::in_group(name, function, None)
    }

    /// One of the library's own, which is built once for each of its few variants.
    pub fn built_in(
        name: &'static str,
        variant: Variant,
        build: &dyn Fn() -> Function,
    ) -> Arc<Fragment> {
        static BUILT: Mutex<Vec<(Variant, Arc<Fragment>)>> = Mutex::new(Vec::new());
        let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, known)) = built.iter().find(|it| it.0 == variant && it.1.name == name) {
            return known.clone();
        }
        built.push_mut((variant, Fragment::new(name, build()))).1.clone()
    }

    pub fn in_group(
        name: &'static str,
        function: Function,
        group: Option<WorkGroup>,
    ) -> Arc<Fragment> {
        let (hash, can_fault) =
            (FxBuildHasher.hash_one(&function), function.has(Op::uses_fault_log));
        let cost = function.code.iter().map(|inst| inst.op.cost()).sum();
        Arc::new(Fragment { hash, name, function, group, cost, can_fault })
    }

    pub fn function(&self) -> &Function {
        &self.function
    }

    pub(super) fn work(&self) -> usize {
        self.function.code.len().clamp(1, MAX_WORK)
    }
}

impl Hash for Fragment {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.hash.hash(hasher);
    }
}
