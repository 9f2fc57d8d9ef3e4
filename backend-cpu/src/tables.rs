//! Loads and stores at computed positions, and the report of one that is out of bounds.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

use clarray_core::backend::{FaultLog, Launch};
use clarray_core::dtype::Prim;

use crate::memory::address;
use crate::ops::Call;

/// Where one field of a table's elements lies.
#[derive(Clone, Copy)]
pub struct Column {
    pub table: usize,
    pub offset: usize,
    pub element_size: usize,
}

impl Column {
    /// The field's address in the element at a position, if the table has that element.
    fn locate(self, launch: &Launch<'_>) -> impl Fn(u64) -> Option<*mut u8> {
        let (buffer, len) = launch.tables[self.table];
        let start = address(buffer).wrapping_add(self.offset);
        move |at| (at < len as u64).then(|| start.wrapping_add(at as usize * self.element_size))
    }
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

/// Loads a field of type `ty` for each lane, or stores one if `is_store`.
///
/// # Safety
/// The call must fit a load or a store of the IR, and the launch must be valid.
pub unsafe fn access(column: Column, is_store: bool, ty: Prim, launch: &Launch<'_>, call: &Call) {
    let locate = column.locate(launch);
    // SAFETY: every address is checked against the table's length. Stores are atomic because
    // two threads may hit one element, and a table that is stored to is never read.
    unsafe {
        let places = call.arg::<u64>(0).iter().map(|&at| locate(at));
        by_size!(ty, Word, Atomic => if is_store {
            for (place, &value) in places.zip(call.arg::<Word>(1)) {
                place.inspect(|place| Atomic::from_ptr(place.cast()).store(value, Relaxed));
            }
        } else {
            for (place, result) in places.zip(call.results::<Word>()) {
                *result = place.map_or(0, |place| place.cast::<Word>().read());
            }
        })
    }
}

/// Reports the first lane that is out of bounds, unless a fault has been reported already.
///
/// # Safety
/// The call must fit a fault of the IR with an index of type `ty`, and the launch must be valid.
pub unsafe fn fault(ty: Prim, launch: &Launch<'_>, call: &Call) {
    let log = address(launch.faults.expect("a kernel that can fault has a log")).cast::<FaultLog>();
    let kind = if ty.is_signed() { FaultLog::SIGNED_INDEX } else { FaultLog::UNSIGNED_INDEX };
    // SAFETY: the operands are as the caller says. Only the thread that wins the swap writes
    // the other fields.
    unsafe {
        let outside = call.arg::<u8>(0);
        if outside.contains(&1)
            && let Some(lane) = outside.iter().position(|&outside| outside == 1)
            && AtomicU32::from_ptr(&raw mut (*log).kind)
                .compare_exchange(0, kind, Relaxed, Relaxed)
                .is_ok()
        {
            (*log).index = call.arg::<u64>(1)[lane];
            (*log).len = call.arg::<u64>(2)[lane];
        }
    }
}
