//! A list whose first few items need no allocation.
//!
//! A small step makes dozens of shapes and lists. Unlike `SmallVec`, this one has its length in one
//! place, so that a use of it is a few instructions.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::mem::{self, ManuallyDrop, MaybeUninit};
use std::ops::{Deref, DerefMut};
use std::{ptr, slice};

pub struct Few<T, const N: usize> {
    len: usize,
    items: Items<T, N>,
}

/// Up to `N` items are inline, and more are all on the heap.
#[repr(C)]
union Items<T, const N: usize> {
    inline: ManuallyDrop<MaybeUninit<[T; N]>>,
    heap: ManuallyDrop<Vec<T>>,
}

/// As `vec!`.
#[macro_export]
macro_rules! few {
    ($item:expr; $len:expr) => {{
        let mut all = $crate::few::Few::new();
        all.resize($len, $item);
        all
    }};
    ($($item:expr),* $(,)?) => {{
        let mut all = $crate::few::Few::new();
        $(all.push($item);)*
        all
    }};
}

impl<T, const N: usize> Few<T, N> {
    #[inline(always)]
    pub const fn new() -> Self {
        Few { len: 0, items: Items { inline: ManuallyDrop::new(MaybeUninit::uninit()) } }
    }

    #[inline(always)]
    fn inline(&mut self) -> *mut T {
        (&raw mut self.items).cast()
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        let len = self.len;
        if len >= N {
            return self.push_on_heap(item);
        }
        // SAFETY: the items are inline, and there is room.
        unsafe { self.inline().add(len).write(item) };
        self.len = len + 1;
    }

    #[cold]
    fn push_on_heap(&mut self, item: T) {
        // SAFETY: the length says where the items are. Those that move are forgotten where they were.
        unsafe {
            if self.len == N {
                let mut heap = Vec::with_capacity(2 * N + 1);
                self.inline().copy_to_nonoverlapping(heap.as_mut_ptr(), N);
                heap.set_len(N);
                self.items.heap = ManuallyDrop::new(heap);
            }
            (*self.items.heap).push(item);
        }
        self.len += 1;
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        let last = self.len.checked_sub(1)?;
        if last >= N {
            return self.pop_from_heap();
        }
        self.len = last;
        // SAFETY: the item is inline, and no longer counts.
        Some(unsafe { self.inline().add(last).read() })
    }

    #[cold]
    fn pop_from_heap(&mut self) -> Option<T> {
        self.len -= 1;
        // SAFETY: the items were on the heap. Those that move are forgotten there.
        unsafe {
            let last = (*self.items.heap).pop();
            if self.len == N {
                let mut heap = ManuallyDrop::take(&mut self.items.heap);
                heap.set_len(0);
                heap.as_ptr().copy_to_nonoverlapping(self.inline(), N);
            }
            last
        }
    }

    /// The items for the numbers below `len`.
    #[inline(always)]
    pub fn from_fn(len: usize, mut item: impl FnMut(usize) -> T) -> Self {
        let mut all = Few::new();
        if len > N {
            (0..len).for_each(|at| all.push(item(at)));
            return all;
        }
        // With a fixed count this needs no loop.
        for at in (0..N).filter(|&at| at < len) {
            // SAFETY: there is room.
            unsafe { all.inline().add(at).write(item(at)) };
        }
        all.len = len;
        all
    }

    pub fn insert(&mut self, at: usize, item: T) {
        self.push(item);
        (at..self.len - 1).rev().for_each(|at| self.swap(at, at + 1));
    }

    pub fn remove(&mut self, at: usize) -> T {
        assert!(at < self.len);
        (at + 1..self.len).for_each(|at| self.swap(at - 1, at));
        self.pop().expect("it is not empty")
    }

    #[inline]
    pub fn clear(&mut self) {
        *self = Few::new();
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        while self.len > len {
            self.pop();
        }
    }

    /// Gives the items from the last to the first.
    #[inline]
    pub fn into_reversed(self) -> Reversed<T, N> {
        Reversed(self)
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&T) -> bool) {
        let mut kept = 0;
        for at in 0..self.len {
            if keeps(&self[at]) {
                self.swap(kept, at);
                kept += 1;
            }
        }
        self.truncate(kept);
    }
}

impl<T: Clone, const N: usize> Few<T, N> {
    #[inline]
    pub fn from_slice(items: &[T]) -> Self {
        Few::from_fn(items.len(), |at| items[at].clone())
    }

    #[inline]
    pub fn extend_from_slice(&mut self, items: &[T]) {
        items.iter().for_each(|item| self.push(item.clone()));
    }

    #[inline]
    pub fn resize(&mut self, len: usize, item: T) {
        self.truncate(len);
        (self.len..len).for_each(|_| self.push(item.clone()));
    }
}

impl<T: Copy, const N: usize> Few<T, N> {
    /// A clone that looks at no item.
    #[inline(always)]
    pub fn copy(&self) -> Self {
        // SAFETY: items that are inline own nothing.
        if self.len <= N { unsafe { ptr::read(self) } } else { self.clone() }
    }
}

impl<T, const N: usize> Deref for Few<T, N> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the length says where the items are.
        unsafe {
            let inline = (&raw const self.items).cast();
            let first = if self.len <= N { inline } else { self.items.heap.as_ptr() };
            slice::from_raw_parts(first, self.len)
        }
    }
}

impl<T, const N: usize> DerefMut for Few<T, N> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above.
        unsafe {
            let first = if self.len <= N { self.inline() } else { (*self.items.heap).as_mut_ptr() };
            slice::from_raw_parts_mut(first, self.len)
        }
    }
}

impl<T, const N: usize> Drop for Few<T, N> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: as above.
        unsafe {
            if self.len > N {
                ManuallyDrop::drop(&mut self.items.heap)
            } else if mem::needs_drop::<T>() {
                ptr::slice_from_raw_parts_mut(self.inline(), self.len).drop_in_place()
            }
        }
    }
}

impl<T, const N: usize> Default for Few<T, N> {
    #[inline(always)]
    fn default() -> Self {
        Few::new()
    }
}

impl<T: Clone, const N: usize> Clone for Few<T, N> {
    fn clone(&self) -> Self {
        let mut all = Few::new();
        all.extend_from_slice(self);
        all
    }
}

impl<T: PartialEq, const N: usize> PartialEq for Few<T, N> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Eq, const N: usize> Eq for Few<T, N> {}

impl<T: Hash, const N: usize> Hash for Few<T, N> {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (**self).hash(hasher);
    }
}

impl<T: fmt::Debug, const N: usize> fmt::Debug for Few<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T, const N: usize> AsRef<[T]> for Few<T, N> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T, const N: usize> Extend<T> for Few<T, N> {
    #[inline]
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        for item in items {
            self.push(item);
        }
    }
}

impl<T, const N: usize> FromIterator<T> for Few<T, N> {
    #[inline]
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut all = Few::new();
        all.extend(items);
        all
    }
}

impl<T: Clone, const N: usize> From<&[T]> for Few<T, N> {
    #[inline]
    fn from(items: &[T]) -> Self {
        Few::from_slice(items)
    }
}

impl<T, const N: usize> From<[T; N]> for Few<T, N> {
    fn from(items: [T; N]) -> Self {
        Few::from_iter(items)
    }
}

impl<T, const N: usize> From<Vec<T>> for Few<T, N> {
    fn from(items: Vec<T>) -> Self {
        Few::from_iter(items)
    }
}

impl<'a, T, const N: usize> IntoIterator for &'a Few<T, N> {
    type Item = &'a T;
    type IntoIter = slice::Iter<'a, T>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T, const N: usize> IntoIterator for &'a mut Few<T, N> {
    type Item = &'a mut T;
    type IntoIter = slice::IterMut<'a, T>;

    #[inline(always)]
    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

impl<T, const N: usize> IntoIterator for Few<T, N> {
    type Item = T;
    type IntoIter = Reversed<T, N>;

    #[inline]
    fn into_iter(mut self) -> Reversed<T, N> {
        self.reverse();
        self.into_reversed()
    }
}

/// Takes items from the end of a list.
pub struct Reversed<T, const N: usize>(Few<T, N>);

impl<T, const N: usize> Iterator for Reversed<T, N> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.0.pop()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len, Some(self.0.len))
    }
}

impl<T, const N: usize> ExactSizeIterator for Reversed<T, N> {}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn it_is_like_a_vec_and_drops_each_item_once(edits in vec((0..9, 0..7usize), 0..60)) {
            let (mut few, mut model) = (Few::<_, 3>::new(), Vec::new());
            let count = Rc::new(());
            for (number, (edit, at)) in edits.into_iter().enumerate() {
                let item = || (number, count.clone());
                match edit {
                    0 | 1 => _ = (few.push(item()), model.push(item())),
                    2 => prop_assert_eq!(few.pop(), model.pop()),
                    3 if at <= model.len() => _ = (few.insert(at, item()), model.insert(at, item())),
                    4 if at < model.len() => prop_assert_eq!(few.remove(at), model.remove(at)),
                    5 => _ = (few.resize(at, item()), model.resize(at, item())),
                    6 => _ = (few.retain(|it| it.0 % 3 != at), model.retain(|it| it.0 % 3 != at)),
                    7 => {
                        model.truncate(at);
                        few = few.into_iter().take(at).collect();
                    }
                    _ => few = Few::from_slice(&few.clone()),
                }
                prop_assert_eq!(&few[..], &model[..]);
                prop_assert_eq!(Rc::strong_count(&count), 1 + 2 * model.len());
                let numbers = Few::<_, 3>::from_fn(model.len(), |at| model[at].0);
                prop_assert_eq!(numbers.copy(), numbers);
            }
        }
    }
}
