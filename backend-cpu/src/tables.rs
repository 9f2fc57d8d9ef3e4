//! Loads, stores and atomic updates at computed positions.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

use clarray_core::backend::Launch;
use clarray_core::dtype::Prim;
use clarray_core::ir::BinaryOp;

use crate::memory::address;
use crate::ops::{self, Call, with_type};
use crate::registers::LANES;
use crate::simd::vectorised;

/// Where one field of a table's elements lies.
#[derive(Clone, Copy)]
pub struct Column {
    pub table: usize,
    pub offset: usize,
    pub element_size: usize,
}

impl Column {
    /// The field's address in the element at a position, if the table has that element.
    fn locate(self, launch: &Launch<'_>) -> impl Fn(u64) -> Option<*mut u8> + use<> {
        let (buffer, len) = launch.tables[self.table];
        let start = address(buffer).wrapping_add(self.offset);
        move |at| (at < len as u64).then(|| start.wrapping_add(at as usize * self.element_size))
    }

    /// The fields of `n` elements that lie `step` apart, if the table has them all.
    #[inline(always)]
    pub fn run(self, launch: &Launch<'_>, first: u64, step: i64, n: usize) -> Option<Run> {
        let (last, locate) =
            (first.checked_add_signed(step.checked_mul(n as i64 - 1)?)?, self.locate(launch));
        let stride = (step as isize).wrapping_mul(self.element_size as isize);
        locate(last).and(locate(first)).map(|first| Run { first, stride })
    }
}

/// Fields in a table that are a fixed number of bytes apart.
#[derive(Clone, Copy)]
pub struct Run {
    pub first: *mut u8,
    pub stride: isize,
}

macro_rules! by_size {
    ($ty:expr, $word:ident, $atomic:ident => $body:expr) => {
        match $ty.size() {
            1 => by_size!(@as u8, AtomicU8, $word, $atomic => $body),
            2 => by_size!(@as u16, AtomicU16, $word, $atomic => $body),
            4 => by_size!(@as u32, AtomicU32, $word, $atomic => $body),
            _ => by_size!(@as u64, AtomicU64, $word, $atomic => $body),
        }
    };
    (@as $plain:ty, $shared:ty, $word:ident, $atomic:ident => $body:expr) => {{
        type $word = $plain;
        type $atomic = $shared;
        $body
    }};
}

impl Run {
    /// Loads its first `n` fields, as [`load`] does.
    ///
    /// # Safety
    /// It must have that many, and `to` room for them.
    #[inline(always)]
    pub unsafe fn load(self, ty: Prim, to: *mut u8, n: usize) {
        // SAFETY: passed on to the caller.
        by_size!(ty, Word, Atomic => unsafe {
            for lane in 0..n {
                let place = self.first.offset(lane as isize * self.stride);
                to.cast::<Word>().add(lane).write(Atomic::from_ptr(place.cast()).load(Relaxed));
            }
        })
    }

    /// The other way round.
    ///
    /// # Safety
    /// As for [`Self::load`].
    pub unsafe fn store(self, ty: Prim, from: *const u8, n: usize) {
        // SAFETY: passed on to the caller.
        by_size!(ty, Word, Atomic => unsafe {
            for lane in 0..n {
                let place = self.first.offset(lane as isize * self.stride);
                Atomic::from_ptr(place.cast()).store(from.cast::<Word>().add(lane).read(), Relaxed);
            }
        })
    }
}

/// The address that each lane names, unless it is masked off or past the table's end.
unsafe fn places<'a>(
    column: Column,
    launch: &'a Launch<'_>,
    call: &'a Call,
    mask: Option<&'a [u8]>,
) -> impl Iterator<Item = Option<*mut u8>> {
    let locate = column.locate(launch);
    // SAFETY: the first operand of each access is a position.
    let positions = unsafe { call.arg::<u64>(0) }.iter().enumerate();
    positions.map(move |(lane, &at)| locate(at).filter(|_| mask.is_none_or(|mask| mask[lane] == 1)))
}

/// The address of the first lane's element, if the others follow it `step` elements apart and
/// are all in a table of `T` alone.
unsafe fn even_run<T>(
    column: Column,
    launch: &Launch<'_>,
    call: &Call,
    step: u64,
) -> Option<*mut T> {
    // SAFETY: the first operand of each access is a position.
    let positions = unsafe { call.arg::<u64>(0) };
    let (&first, &last, locate) = (positions.first()?, positions.last()?, column.locate(launch));
    let fits = column.element_size == size_of::<T>()
        && last.checked_sub(first) == Some(step * (call.n as u64 - 1))
        && locate(last).is_some();
    let stray = |(stray, want): (u64, u64), &at: &u64| (stray | (at ^ want), want + step);
    let is_even = fits && vectorised!(positions.iter().fold((0, first), stray).0) == 0;
    locate(first).filter(|_| is_even).map(<*mut u8>::cast)
}

#[inline(never)]
fn are_below(positions: &[u64], len: usize) -> bool {
    // The top bit is set for a position past the end.
    let stray = |stray: u64, &at: &u64| stray | at | (len as u64).wrapping_sub(1).wrapping_sub(at);
    vectorised!(positions.iter().fold(0, stray)) >> 63 == 0
}

/// As [`load`] from a table that nothing writes, where lanes in a row can be copied at once.
pub unsafe fn load_unwritten(column: Column, ty: Prim, launch: &Launch<'_>, call: &Call) {
    // SAFETY: see `load`. A run lies within the table, and so does its last element.
    with_type!(ty, T in words => unsafe {
        if let Some(first) = even_run::<T>(column, launch, call, 1) {
            call.results::<T>().copy_from_slice(std::slice::from_raw_parts(first, call.n));
        } else if let Some(only) = even_run::<T>(column, launch, call, 0) {
            call.results::<T>().fill(only.read());
        } else if let Some(last) = launch.tables[column.table].1.checked_sub(1) {
            // With no branch, the misses of many lanes are under way together.
            let first = address(launch.tables[column.table].0).add(column.offset);
            let (lanes, positions) = (call.results::<T>().iter_mut(), call.arg::<u64>(0));
            if column.element_size == size_of::<T>() && are_below(positions, last + 1) {
                return lanes.zip(positions).for_each(|(result, &at)| *result = first.cast::<T>().add(at as usize).read());
            }
            for (result, &at) in lanes.zip(positions) {
                let found = first.add(at.min(last as u64) as usize * column.element_size).cast::<T>().read();
                *result = found & T::from(at <= last as u64).wrapping_neg();
            }
        } else {
            call.results::<T>().fill(0);
        }
    })
}

/// Loads a field of type `ty` for each lane.
///
/// # Safety
/// The call must fit the instruction, and the launch must be valid. The same goes for the other
/// accesses. All are atomic, because two threads may hit one element.
pub unsafe fn load(column: Column, ty: Prim, launch: &Launch<'_>, call: &Call) {
    // SAFETY: every address is checked against the table's length.
    by_size!(ty, Word, Atomic => unsafe {
        for (place, result) in places(column, launch, call, None).zip(call.results::<Word>()) {
            *result = place.map_or(0, |place| Atomic::from_ptr(place.cast()).load(Relaxed));
        }
    })
}

pub unsafe fn store(
    column: Column,
    ty: Prim,
    launch: &Launch<'_>,
    call: &Call,
    mask: Option<&[u8]>,
) {
    let (buffer, len) = launch.tables[column.table];
    let start = address(buffer).wrapping_add(column.offset);
    // SAFETY: see `load`.
    by_size!(ty, Word, Atomic => unsafe {
        let runs = call.arg::<u64>(0).chunks(LANES).zip(call.arg::<Word>(1).chunks(LANES));
        for (number, (positions, values)) in runs.enumerate() {
            let mask = mask.map(|mask| &mask[number * LANES..]);
            let store = |at: u64, value| Atomic::from_ptr(start.add(at as usize * column.element_size).cast()).store(value, Relaxed);
            if mask.is_none() && are_below(positions, len) {
                positions.iter().zip(values).for_each(|(&at, &value)| store(at, value));
                continue;
            }
            for (word, mut left) in writers(positions, len as u64, mask).into_iter().enumerate() {
                while left != 0 {
                    let lane = word * 64 + left.trailing_zeros() as usize;
                    store(positions[lane], values[lane]);
                    left &= left - 1;
                }
            }
        }
    })
}

/// A bit for each lane that runs and whose position is below `len`. Which do is often random, so they
/// are found without a branch.
#[inline(never)]
fn writers(positions: &[u64], len: u64, mask: Option<&[u8]>) -> [u64; LANES / 64] {
    let (mut flags, mut words) = ([0; LANES], [0; LANES / 64]);
    let writes = &mut flags;
    vectorised!(writes => {
        writes.iter_mut().zip(positions).for_each(|(writes, &at)| *writes = u8::from(at < len));
        writes.iter_mut().zip(mask.unwrap_or(&[])).for_each(|(writes, &on)| *writes &= on);
    });
    // The product brings the lowest bit of each byte to the top.
    let packed =
        |bytes: &[u8; 8]| u64::from_le_bytes(*bytes).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    for (word, flags) in
        words[..positions.len().div_ceil(64)].iter_mut().zip(flags.as_chunks::<64>().0)
    {
        *word = flags.as_chunks().0.iter().rev().fold(0, |bits, bytes| bits << 8 | packed(bytes));
    }
    words
}

pub unsafe fn atomic(
    op: BinaryOp,
    column: Column,
    ty: Prim,
    launch: &Launch<'_>,
    call: &Call,
    mask: Option<&[u8]>,
) {
    let (combine, is_count) = (ops::binary(op, ty), op == BinaryOp::Add && ty.is_integer());
    // SAFETY: see `load`. The loop that combines is given one lane of its own type.
    by_size!(ty, Word, Atomic => unsafe {
        let lanes = places(column, launch, call, mask).zip(call.arg::<Word>(1));
        for ((place, value), result) in lanes.zip(call.results::<Word>()) {
            let changed = |old: Word| {
                let mut new: Word = 0;
                let args = [&raw const old, value, value].map(<*const Word>::cast);
                combine(&Call { result: (&raw mut new).cast(), args, n: 1 });
                (new != old).then_some(new)
            };
            *result = match place.map(|place| Atomic::from_ptr(place.cast())) {
                None => 0,
                Some(cell) if is_count => cell.fetch_add(*value, Relaxed),
                Some(cell) => cell.fetch_update(Relaxed, Relaxed, changed).unwrap_or_else(|old| old),
            };
        }
    })
}

pub unsafe fn compare_and_swap(
    column: Column,
    ty: Prim,
    launch: &Launch<'_>,
    call: &Call,
    mask: Option<&[u8]>,
) {
    // SAFETY: see `load`.
    by_size!(ty, Word, Atomic => unsafe {
        let values = call.arg::<Word>(1).iter().zip(call.arg::<Word>(2));
        let lanes = places(column, launch, call, mask).zip(values);
        for ((place, (&old, &new)), result) in lanes.zip(call.results::<Word>()) {
            let swap = |cell: &Atomic| cell.compare_exchange(old, new, Relaxed, Relaxed);
            let found = place.map(|place| swap(Atomic::from_ptr(place.cast())));
            *result = found.map_or(0, |(Ok(found) | Err(found))| found);
        }
    })
}
