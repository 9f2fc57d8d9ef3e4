//! Splits a long run of items into buckets by the leading bits in which their keys differ.

use std::ops::Range;
use std::sync::Mutex;

use clarray_core::device::lock;

use super::cached::{Digit, Pairs, extremes};
use super::{CACHED, Items, Sorting, Word, store};
use crate::tasks::{for_each_mut, run_long_tasks};

/// The bits of a split. More buckets than this are more pages and lines than a core can hold.
const MAX_BITS: u32 = 11;

/// The most tasks that one split is cut into, each with a counter for every bucket.
const MAX_TASKS: usize = 256;

impl<W: Word, P: Word, X: Word> Sorting<'_, W, P, X> {
    /// Sorts a range of items, leaving elements in copy 0 or positions in copy 1.
    ///
    /// # Safety
    /// No other task may use the range. The items must have been written, and not in `spare`.
    pub(super) unsafe fn split(&self, from: Items<W, P>, range: Range<usize>, spare: usize) {
        let share = range.len().div_ceil(MAX_TASKS).max(4 * CACHED);
        let chunks = range.len().div_ceil(share);
        let chunk = |number: usize| {
            let start = range.start + number * share;
            start..range.end.min(start + share)
        };
        let (from, to) = (&from, &self.copies[spare]);
        let keys = |number: usize, visit: &mut dyn FnMut(usize, &[W])| {
            // SAFETY: the chunk is in the range.
            unsafe { self.sort.keys(self.launch, from.elements, chunk(number), visit) }
        };

        let span = Mutex::new((u64::MAX, 0));
        let widen = |a: &mut (u64, u64), b: (u64, u64)| *a = (a.0.min(b.0), a.1.max(b.1));
        run_long_tasks(chunks, &|number| {
            let mut own = (u64::MAX, 0);
            keys(number, &mut |_, keys| widen(&mut own, extremes(keys, |&key| key)));
            widen(&mut lock(&span), own);
        });
        let (least, greatest) = *lock(&span);
        if least == greatest {
            // SAFETY: each task has a chunk of its own.
            return run_long_tasks(chunks, &|number| unsafe { self.keep(*from, chunk(number)) });
        }
        let bits = (range.len() / (CACHED / 4)).ilog2().clamp(4, MAX_BITS);
        let digit = Digit::leading(least, greatest, bits);

        let mut places = vec![Vec::new(); chunks];
        for_each_mut(&mut places, |number, all| {
            let mut counts = vec![0; digit.values()];
            keys(number, &mut |_, keys| keys.iter().for_each(|&key| counts[digit.of(key)] += 1));
            *all = counts;
        });
        let (mut buckets, mut next) = (Vec::new(), range.start);
        for bucket in 0..digit.values() {
            let start = next;
            places.iter_mut().for_each(|all| next += std::mem::replace(&mut all[bucket], next));
            buckets.extend((next > start).then_some(start..next));
        }
        for_each_mut(&mut places, |number, places| {
            // SAFETY: the counts have given each item a place of its own in the range.
            keys(number, &mut |start, keys| unsafe {
                scatter(*from, *to, start, keys, digit, places)
            });
        });

        // Tasks pass their memory on, since new pages cost more than sorting a bucket.
        let spares = Mutex::new(Vec::<Pairs<X>>::new());
        run_long_tasks(buckets.len(), &|number| {
            let bucket = buckets[number].clone();
            // SAFETY: each task has buckets of its own, which have just been written.
            unsafe {
                if bucket.len() > CACHED {
                    return self.split(*to, bucket, 1 - spare);
                }
                let mut pairs = lock(&spares).pop().unwrap_or_default();
                self.load(*to, bucket.clone(), &mut pairs.all);
                let sorted = pairs.sorted(0..bucket.len());
                match self.copies[1].positions {
                    Some(positions) => store(sorted, positions.add(bucket.start), P::truncate),
                    None => store(sorted, self.copies[0].elements.add(bucket.start), W::truncate),
                }
                lock(&spares).push(pairs);
            }
        });
    }

    /// As [`Self::split`], for items that are in order already.
    unsafe fn keep(&self, from: Items<W, P>, range: Range<usize>) {
        // SAFETY: passed on to the caller. An item goes to its own place or to another array.
        unsafe {
            match self.copies[1].positions {
                Some(to) => range.for_each(|index| to.add(index).write(from.position(index))),
                None => {
                    let to = self.copies[0].elements.add(range.start);
                    to.copy_from(from.elements.add(range.start), range.len());
                }
            }
        }
    }
}

/// Moves the items from `start` on, which have these keys, to the next places of their buckets.
///
/// # Safety
/// The items must have been written, and the places must be free.
unsafe fn scatter<W: Word, P: Word>(
    from: Items<W, P>,
    to: Items<W, P>,
    start: usize,
    keys: &[W],
    digit: Digit,
    places: &mut [usize],
) {
    for (index, &key) in (start..).zip(keys) {
        let place = &mut places[digit.of(key)];
        let place = std::mem::replace(place, *place + 1);
        // SAFETY: passed on to the caller.
        unsafe {
            append(to.elements.add(place), from.elements.add(index).read());
            if let Some(positions) = to.positions {
                append(positions.add(place), from.position(index));
            }
        }
    }
}

/// Writes to a bucket, and asks for its next line. A core cannot follow so many streams itself.
///
/// # Safety
/// The place must be free.
#[inline(always)]
unsafe fn append<T>(place: *mut T, value: T) {
    // SAFETY: passed on to the caller. A prefetch may be given any address.
    unsafe {
        place.write(value);
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(place.cast::<i8>().wrapping_add(crate::memory::LINE));
        }
    }
}
