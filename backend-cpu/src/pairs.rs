//! Moves both parts of neighbouring complex numbers at once, between memory and two runs of lanes.

use crate::blocks::Block;
use crate::bypass::Bypass;
use crate::memory::LINE;
use crate::ops::with_type;
use crate::simd::prefetch;
use crate::streams::{Port, Walker};
use crate::vectors::{Part, Vector, with_vectors};

/// How many short runs ahead memory is asked for, since the processor does not foresee those.
const AHEAD: isize = 8;

/// Some runs of pairs, which lie `step` pairs apart. Their lanes lie one after another.
#[derive(Clone, Copy)]
pub struct Runs<T> {
    pub first: *mut [T; 2],
    pub step: isize,
    pub count: usize,
    pub len: usize,
}

impl Walker<'_> {
    /// A block of complex numbers, if they lie side by side in evenly spaced runs.
    #[inline]
    fn runs<T>(&self, port: &Port, block: Block) -> Option<Runs<T>> {
        let is_one = self.is_one_run(port.stream, block);
        (self.stride(port.stream) == 1 && (is_one || block.rows > 1)).then(|| Runs {
            first: self.address(port, self.position(port.stream, block.start)).cast(),
            step: if is_one { 0 } else { self.row_stride(port.stream) },
            count: if is_one { 1 } else { block.rows },
            len: if is_one { block.len() } else { block.columns },
        })
    }

    /// Reads a block of a port that [has pairs](Port::has_pairs) and of the next, unless vectors cannot.
    ///
    /// # Safety
    /// As for [`Self::load`]. Both places must have room for the block.
    pub unsafe fn load_pairs(&self, port: &Port, block: Block, places: [*mut u8; 2]) -> bool {
        // SAFETY: passed on to the caller.
        with_type!(port.ty, T in floats => unsafe {
            match self.runs::<T>(port, block) {
                Some(runs) => runs.separate(places.map(|it| it.cast())),
                None => return self.load_across(port, block, places),
            }
        });
        true
    }

    /// The same for writing.
    ///
    /// # Safety
    /// As for [`Self::store`].
    pub unsafe fn store_pairs(
        &self,
        port: &Port,
        block: Block,
        lanes: [*mut u8; 2],
        bypass: Option<&Bypass>,
    ) -> bool {
        with_type!(port.ty, T in floats => {
            // SAFETY: passed on to the caller.
            self.runs::<T>(port, block).map(|runs| unsafe { runs.interleave(lanes.map(|it| it.cast()), bypass) }).is_some()
        })
    }
}

impl<T: Part> Runs<T> {
    pub fn one(first: *mut T, len: usize) -> Runs<T> {
        Runs { first: first.cast(), step: 0, count: 1, len }
    }

    /// Writes the members of the pairs to two places, which overlap nothing.
    pub unsafe fn separate(self, places: [*mut T; 2]) {
        // SAFETY: the caller vouches for the runs and the places.
        unsafe { with_vectors!(separate[T](self, places)) }
    }

    /// The opposite.
    pub unsafe fn interleave(self, places: [*mut T; 2], bypass: Option<&Bypass>) {
        // SAFETY: the caller vouches for the runs and the places.
        unsafe { with_vectors!(interleave[T](self, places, bypass.is_some())) }
    }
}

#[inline(always)]
unsafe fn separate<V: Vector>(runs: Runs<V::Part>, [mut re, mut im]: [*mut V::Part; 2]) {
    let Runs { first: mut from, step, count, len } = runs;
    let whole = len - len % V::WIDTH;
    // SAFETY: passed on to the caller.
    unsafe {
        for _ in 0..count {
            if count > 1 {
                prefetch(
                    from.wrapping_offset(AHEAD * step).cast(),
                    (len * size_of::<[V::Part; 2]>()).min(4 * LINE),
                );
            }
            for at in (0..len / V::WIDTH).map(|number| number * V::WIDTH) {
                let parts = V::unzipped(from.add(at).cast::<[V; 2]>().read_unaligned());
                re.add(at).cast::<V>().write_unaligned(parts[0]);
                im.add(at).cast::<V>().write_unaligned(parts[1]);
            }
            for at in (whole..len).take(V::WIDTH - 1) {
                [*re.add(at), *im.add(at)] = *from.add(at);
            }
            (from, re, im) = (from.wrapping_offset(step), re.add(len), im.add(len));
        }
    }
}

#[inline(always)]
unsafe fn interleave<V: Vector>(
    runs: Runs<V::Part>,
    [mut re, mut im]: [*mut V::Part; 2],
    may_bypass: bool,
) {
    let Runs { first: mut to, step, count, len } = runs;
    // SAFETY: passed on to the caller.
    unsafe {
        for _ in 0..count {
            // Only whole cache lines can go around the caches.
            let head = (to.addr().wrapping_neg() % LINE / size_of::<[V::Part; 2]>()).min(len);
            let bypasses = may_bypass && to.wrapping_add(head).addr().is_multiple_of(LINE);
            let head = if bypasses { head } else { 0 };
            let vectors = (len - head) / V::WIDTH;
            for at in (0..vectors).map(|number| head + number * V::WIDTH) {
                let pairs = V::zipped([
                    re.add(at).cast::<V>().read_unaligned(),
                    im.add(at).cast::<V>().read_unaligned(),
                ]);
                let place = to.add(at).cast::<V>();
                if bypasses {
                    pairs[0].stream(place);
                    pairs[1].stream(place.add(1));
                } else {
                    place.cast::<[V; 2]>().write_unaligned(pairs);
                }
            }
            for at in (0..head).chain(head + vectors * V::WIDTH..len) {
                to.add(at).write([*re.add(at), *im.add(at)]);
            }
            (to, re, im) = (to.wrapping_offset(step), re.add(len), im.add(len));
        }
    }
}
