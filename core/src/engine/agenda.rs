//! The pending arrays that this thread has made, oldest first.
//!
//! It is only a guide to when they are computed. One that is not listed is computed when it is needed.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use super::recipe::Recipe;
use crate::device::Storage;
use crate::few::Few;

struct Entry {
    array: Weak<Storage>,
    /// The evaluations that it has outlived.
    age: usize,
}

thread_local! {
    static AGENDA: RefCell<Vec<Entry>> = const { RefCell::new(Vec::new()) };
}

/// An array that is alive and pending.
pub(super) struct Waiting {
    pub storage: Arc<Storage>,
    pub recipe: Arc<Recipe>,
    pub age: usize,
}

pub(super) fn add(array: &Arc<Storage>) {
    let _ = AGENDA
        .try_with(|all| all.borrow_mut().push(Entry { array: Arc::downgrade(array), age: 0 }));
}

/// Takes an array off the list.
pub(super) fn forget(array: &Arc<Storage>) {
    let _ = AGENDA.try_with(|all| {
        all.borrow_mut().retain(|entry| entry.array.as_ptr() != Arc::as_ptr(array))
    });
}

#[inline]
pub(super) fn is_empty() -> bool {
    AGENDA.try_with(|all| all.borrow().is_empty()).unwrap_or(true)
}

/// The arrays, after each has grown `older`.
pub(super) fn waiting(older: usize) -> Few<Waiting, 8> {
    let mut waiting = Few::new();
    let mut keep = |entry: &mut Entry| {
        let storage = entry.array.upgrade()?;
        entry.age += older;
        waiting.push(Waiting { recipe: Recipe::of(&storage)?, storage, age: entry.age });
        Some(())
    };
    let _ = AGENDA.try_with(|all| all.borrow_mut().retain_mut(|entry| keep(entry).is_some()));
    waiting
}
