//! Lets one thread at a time into a driver that has no locks of its own.
//!
//! The loader finds an object's driver by the table of functions that the object's first word points
//! to, as `cl_khr_icd` lays down. So does this, and calls to other drivers are not held up.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::thread;
use std::time::Duration;

use clarray_core::device::lock;

/// The address of that driver's table.
static TABLE: OnceLock<usize> = OnceLock::new();
/// Holds how long other threads than the one that exits are held back.
static TURN: Mutex<Duration> = Mutex::new(Duration::ZERO);

thread_local! {
    pub(super) static IS_THE_ONE_TO_EXIT: Cell<bool> = const { Cell::new(false) };
}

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

/// Waits for the call that is under way, and delays every later one but those of the thread that exits. Any call of
/// this driver's may use what its destructors are about to free.
pub(super) fn hold_others_back(delay: Duration) {
    *lock(&TURN) = delay;
}

/// Makes a call about this object once it may begin. A null handle is about no driver.
#[inline]
pub(super) fn in_turn<R>(object: *mut c_void, call: impl FnOnce() -> R) -> R {
    // SAFETY: the object is about to be given to the loader, which reads the same word.
    let is_its = |&table: &usize| !object.is_null() && unsafe { table_of(object) } == table;
    if !TABLE.get().is_some_and(is_its) {
        return call();
    }
    let (mut call, mut result) = (Some(call), None);
    call_alone(&mut || result = call.take().map(|call| call()));
    result.expect("the call was made")
}

/// Oclgrind 21.10 notes each call in a thread-local, also once that has been destroyed. So the destructor of an older
/// thread-local has its calls made by a new thread.
fn call_alone(call: &mut dyn FnMut()) {
    struct Call<'a>(&'a mut dyn FnMut());
    // SAFETY: it only passes handles and pointers to the driver, while the thread that owns them waits.
    unsafe impl Send for Call<'_> {}
    impl Call<'_> {
        fn make(self) {
            self.0()
        }
    }
    thread_local! {
        /// It is made no earlier than just before the driver's, so no other is destroyed between that and this.
        static LIFE: Box<()> = Box::new(());
    }
    let (_turn, call) = (wait_for_turn(), Call(call));
    match LIFE.try_with(|_| ()) {
        Ok(()) => call.make(),
        Err(_) => thread::scope(|scope| drop(scope.spawn(|| call.make()).join())),
    }
}

fn wait_for_turn() -> MutexGuard<'static, Duration> {
    let turn = lock(&TURN);
    let delay = *turn;
    if delay.is_zero() || IS_THE_ONE_TO_EXIT.get() {
        return turn;
    }
    drop(turn);
    thread::sleep(delay);
    lock(&TURN)
}
