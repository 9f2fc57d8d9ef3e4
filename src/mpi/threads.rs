//! Whether the level of thread support that MPI gave allows a rank on the calling thread.

use ::mpi::Threading;
use clarray_core::error::invalid;

use crate::Result;

/// Drivers and the CPU backend have threads of their own, which never call MPI.
pub(super) const WANTED: Threading = Threading::Funneled;

/// Checks the level that MPI gave when it was asked for [`WANTED`].
pub(super) fn check_level(given: Threading) -> Result<()> {
    let reason = || {
        format!(
            "the MPI library gave the thread level {given:?}, and a process with a device needs \
             {WANTED:?}; use an MPI that was built with thread support"
        )
    };
    if given < WANTED { Err(invalid("Ranks::world", reason())) } else { Ok(()) }
}

/// Checks that this thread may call MPI, which must be running.
pub(super) fn check_caller(operation: &'static str) -> Result<()> {
    let (level, mut is_main) = (::mpi::environment::threading_support(), 0);
    // SAFETY: any thread may ask this at any level, and the answer is one `int`.
    unsafe { ::mpi::ffi::MPI_Is_thread_main(&raw mut is_main) };
    if is_main != 0 || level >= Threading::Serialized {
        return Ok(());
    }
    let reason = format!(
        "MPI has the thread level {level:?}, at which only the thread that started it may call it; \
         start it yourself with `Threading::Multiple` to have ranks on other threads"
    );
    Err(invalid(operation, reason))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_without_thread_support_is_refused() {
        let error = check_level(Threading::Single).unwrap_err().to_string();
        assert!(error.contains("gave the thread level Single"), "{error}");
        for level in [Threading::Funneled, Threading::Serialized, Threading::Multiple] {
            check_level(level).unwrap();
        }
    }
}
