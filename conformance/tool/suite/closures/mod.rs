//! Kernels written as closures.

mod atomics;
mod bad_input;
pub mod generated;
mod mapping;
mod reducing;
mod structs;

use clarray::kernel::Val;

/// The greatest common divisor, by a loop on the device.
pub(crate) fn gcd<'k>(a: Val<'k, u32>, b: Val<'k, u32>) -> Val<'k, u32> {
    let k = a.tracer();
    let (a, b) = (k.var(a), k.var(b));
    k.while_loop(
        || b.get().not_equal(0),
        || {
            let rest = a.get() % b.get();
            a.set(b.get());
            b.set(rest);
        },
    );
    a.get()
}
