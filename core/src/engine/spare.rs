//! The memory of dropped nodes, which a thread keeps for its next ones.
//!
//! A time loop makes and drops dozens in each step, and allocators keep only a few of one size at hand.

use std::cell::RefCell;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::thread::LocalKey;

const MOST: usize = 256;

/// Nothing else refers to any of these.
pub(super) struct Spares<T>(RefCell<Vec<Arc<MaybeUninit<T>>>>);

type Home<T> = &'static LocalKey<Spares<T>>;

impl<T> Spares<T> {
    pub const fn new() -> Self {
        Spares(RefCell::new(Vec::new()))
    }

    /// Drops a reference, and keeps the memory if it was the last.
    #[inline(always)]
    pub fn recycle(home: Home<T>, mut value: Arc<T>) {
        if Arc::strong_count(&value) > 1 || Arc::get_mut(&mut value).is_none() {
            return;
        }
        // SAFETY: this is the only reference, and nothing reads the value again.
        let empty = unsafe {
            let value = Arc::into_raw(value).cast_mut();
            value.drop_in_place();
            Arc::from_raw(value.cast::<MaybeUninit<T>>())
        };
        // A thread that is ending has no use for it.
        let _ = home.try_with(|all| {
            let mut all = all.0.borrow_mut();
            if all.len() < MOST {
                all.push(empty);
            }
        });
    }
}

/// A value that nothing else refers to yet. It is filled in where it stays, since it is large to move.
pub(super) struct Fresh<T>(Arc<T>);

impl<T> Fresh<T> {
    #[inline(always)]
    pub fn new(home: Home<T>, value: impl FnOnce() -> T) -> Fresh<T> {
        let spare = home.try_with(|all| all.0.borrow_mut().pop()).ok().flatten();
        let empty = spare.unwrap_or_else(Arc::new_uninit);
        // SAFETY: this is the only reference.
        unsafe {
            Arc::as_ptr(&empty).cast::<T>().cast_mut().write(value());
            Fresh(empty.assume_init())
        }
    }

    #[inline(always)]
    pub fn share(self) -> Arc<T> {
        self.0
    }
}

impl<T> Deref for Fresh<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Fresh<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only reference.
        unsafe { &mut *Arc::as_ptr(&self.0).cast_mut() }
    }
}
