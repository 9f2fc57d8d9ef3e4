//! Lets one thread at a time into a driver that has no locks of its own.
//!
//! The loader finds an object's driver by the table of functions that the object's first word points
//! to, as `cl_khr_icd` lays down. So does this, and calls to other drivers are not held up.

use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard, OnceLock};

use clarray_core::device::lock;

/// The address of that driver's table.
static TABLE: OnceLock<usize> = OnceLock::new();
static TURN: Mutex<()> = Mutex::new(());

/// # Safety
/// The handle must be a live object of an installable driver.
unsafe fn table_of(object: *mut c_void) -> usize {
    // SAFETY: every such object starts with a pointer.
    unsafe { *object.cast::<*const c_void>() }.addr()
}

/// From now on, threads take turns in this device's driver.
///
/// # Safety
/// The device must be live and its driver installable, which makes every other in the process one too.
pub(crate) unsafe fn take_turns_in(device: *mut c_void) {
    // SAFETY: passed on to the caller.
    TABLE.get_or_init(|| unsafe { table_of(device) });
}

/// Waits until a call about this object may begin. A null handle is about no driver.
#[inline]
pub(super) fn turn(object: *mut c_void) -> Option<MutexGuard<'static, ()>> {
    let table = *TABLE.get()?;
    // SAFETY: the object is about to be given to the loader, which reads the same word.
    (!object.is_null() && unsafe { table_of(object) } == table).then(|| lock(&TURN))
}
