//! The stable sort. A long row is split by its keys' leading bits until the pieces fit the cache.

mod cached;
mod split;

use std::marker::PhantomData;
use std::ops::Range;

use clarray_core::backend::{Copies, Kernel, Launch, Place, Progress};
use clarray_core::dtype::Prim;
use clarray_core::error::Result;
use clarray_core::geometry::Geometry;
use clarray_core::ir::{KernelIr, Sorter};

use crate::compile::Routine;
use crate::machine::{Machine, file_for};
use crate::memory::address;
use crate::ops::with_type;
use crate::registers::LANES;
use crate::tasks::{run_tasks, share_of};

use cached::{Pair, Pairs, Word};

/// The most elements that are sorted in the cache.
const CACHED: usize = 1 << 15;

/// The elements of short rows that make one task.
const TASK: usize = 1 << 13;

pub struct Sort {
    key: Routine,
    word: Prim,
    positions: Option<Prim>,
}

/// Elements, and their positions unless each is at its own or none are wanted.
#[derive(Clone, Copy)]
struct Items<W, P> {
    elements: *mut W,
    positions: Option<*mut P>,
}

// SAFETY: these are only addresses. Each task is given a range of them of its own.
unsafe impl<W, P> Sync for Items<W, P> {}

impl<W: Word, P: Word> Items<W, P> {
    fn skip(self, count: usize) -> Self {
        let positions = self.positions.map(|positions| positions.wrapping_add(count));
        Items { elements: self.elements.wrapping_add(count), positions }
    }

    /// # Safety
    /// The item must have been written.
    unsafe fn position(self, index: usize) -> P {
        // SAFETY: passed on to the caller.
        self.positions.map_or(P::truncate(index as u64), |all| unsafe { all.add(index).read() })
    }
}

/// One launch, for elements `W`. `P` holds a position if those are wanted, or else an element.
/// `X` holds either, in the pairs that are sorted in the cache.
#[derive(Clone, Copy)]
struct Sorting<'a, W, P, X> {
    sort: &'a Sort,
    launch: &'a Launch<'a>,
    copies: [Items<W, P>; 2],
    pair: PhantomData<X>,
}

impl Sort {
    pub fn new(kernel: &KernelIr, sorter: Sorter) -> Sort {
        let (key, word) = (Routine::new(kernel, &kernel.body), kernel.body.args[0]);
        Sort { key, word, positions: sorter.positions }
    }

    fn copies(&self, geometry: &Geometry) -> Copies {
        Copies::new(geometry.size(0..2), self.word, self.positions)
    }

    pub fn scratch(&self, geometry: &Geometry) -> usize {
        if geometry.dims()[1] <= CACHED { 0 } else { self.copies(geometry).rest.offset }
    }

    /// Gives `visit` the keys of a range of elements, a block at a time, after its first index.
    ///
    /// # Safety
    /// The launch must be this kernel's, and the range must hold elements of its type.
    unsafe fn keys<W>(
        &self,
        launch: &Launch<'_>,
        elements: *mut W,
        range: Range<usize>,
        mut visit: impl FnMut(usize, &[W]),
    ) {
        let lanes = range.len().min(LANES);
        let mut file = file_for(&[&self.key], 0, lanes);
        // SAFETY: the elements are valid, and the result is as many keys of the same type.
        unsafe {
            let mut machine = Machine::new(&self.key, launch, &mut file, lanes);
            for start in range.clone().step_by(LANES) {
                let len = lanes.min(range.end - start);
                machine.set_arg(0, elements.add(start).cast());
                machine.run(len);
                visit(start, std::slice::from_raw_parts(machine.result(0).cast(), len));
            }
        }
    }

    /// # Safety
    /// As for [`Kernel::launch`], with the types that [`Sorting`] describes.
    unsafe fn run<W: Word, P: Word, X: Word>(&self, launch: &Launch<'_>) {
        let (geometry, places) = (launch.geometry, self.copies(launch.geometry));
        let (rows, len) = (geometry.dims()[0], geometry.dims()[1]);
        let start = |place: Place| {
            place.buffer(launch).map_or(std::ptr::null_mut(), address).wrapping_add(place.offset)
        };
        let copies = [0, 1].map(|copy| Items::<W, P> {
            elements: start(places.elements[copy]).cast(),
            positions: self.positions.map(|_| start(places.positions[copy]).cast()),
        });
        let elements = address(launch.streams[0].expect("the input is in memory")).cast();
        let input = &Items { elements, positions: None }.skip(geometry.offset(0) as usize);
        let sorting = &Sorting { sort: self, launch, copies, pair: PhantomData::<X> };
        if len <= CACHED {
            let share = TASK.div_ceil(len);
            return run_tasks(rows.div_ceil(share), &|task| {
                // SAFETY: each task has rows of its own.
                unsafe { sorting.short_rows(*input, share_of(task, share, rows), len) }
            });
        }
        run_tasks(rows, &|row| {
            let copies = sorting.copies.map(|copy| copy.skip(row * len));
            // SAFETY: each task has a row of its own. Copy 1 is not the input.
            unsafe { Sorting { copies, ..*sorting }.split(input.skip(row * len), 0..len, 1) }
        });
        if self.positions.is_some() {
            run_tasks((rows * len).div_ceil(CACHED), &|task| {
                let output = sorting.copies[0].elements.cast::<u64>();
                for index in share_of(task, CACHED, rows * len) {
                    // SAFETY: every position is in copy 1 by now, and copy 0 is no longer needed.
                    unsafe { output.add(index).write(sorting.copies[1].position(index).into()) };
                }
            });
        }
    }
}

impl<W: Word, P: Word, X: Word> Sorting<'_, W, P, X> {
    /// Fills `pairs` with the keys of a range of items, each with what the sort gives for it.
    ///
    /// # Safety
    /// The items must have been written.
    unsafe fn load(&self, from: Items<W, P>, range: Range<usize>, pairs: &mut Vec<Pair<X>>) {
        pairs.clear();
        pairs.reserve(range.len());
        // SAFETY: passed on to the caller.
        unsafe {
            self.sort.keys(self.launch, from.elements, range, |start, keys| {
                let pair = |key: W, with: u64| Pair(X::truncate(key.into()), X::truncate(with));
                let keys = (start..start + keys.len()).zip(keys);
                if self.sort.positions.is_some() {
                    pairs.extend(keys.map(|(index, &key)| pair(key, from.position(index).into())));
                } else {
                    let element = |index| from.elements.add(index).read().into();
                    pairs.extend(keys.map(|(index, &key)| pair(key, element(index))));
                }
            })
        }
    }

    /// Sorts whole rows into the output.
    ///
    /// # Safety
    /// No other task may use the rows.
    unsafe fn short_rows(&self, input: Items<W, P>, rows: Range<usize>, len: usize) {
        let (mut pairs, output) = (Pairs::default(), self.copies[0].elements);
        // SAFETY: the rows are in the input and the output, and are read before they are written.
        unsafe {
            self.load(input.skip(rows.start * len), 0..rows.len() * len, &mut pairs.all);
            for (number, row) in rows.enumerate() {
                let sorted = pairs.sorted(number * len..(number + 1) * len);
                if self.sort.positions.is_some() {
                    let (place, first) = (output.cast::<u64>().add(row * len), number * len);
                    store(sorted, place, |position| position - first as u64);
                } else {
                    store(sorted, output.add(row * len), W::truncate);
                }
            }
        }
    }
}

/// Writes what each pair carries.
///
/// # Safety
/// There must be room at `place`, which no other task uses.
unsafe fn store<X: Word, T>(pairs: &[Pair<X>], place: *mut T, convert: impl Fn(u64) -> T) {
    for (index, pair) in pairs.iter().enumerate() {
        // SAFETY: passed on to the caller.
        unsafe { place.add(index).write(convert(pair.1.into())) };
    }
}

impl Kernel for Sort {
    fn name(&self) -> &str {
        "sort"
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Progress> {
        // SAFETY: passed on to the caller.
        unsafe {
            match (self.word.size(), self.positions.unwrap_or(self.word).size()) {
                (1, ..8) => self.run::<u8, u32, u32>(launch),
                (2, ..8) => self.run::<u16, u32, u32>(launch),
                (4, ..8) => self.run::<u32, u32, u32>(launch),
                (_, ..8) => self.run::<u64, u32, u64>(launch),
                _ => with_type!(self.word, W in words => self.run::<W, u64, u64>(launch)),
            }
        }
        Ok(Progress::Done)
    }
}
