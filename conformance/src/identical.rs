//! The promise that a device gives the CPU backend's bits, and the record of whether it did.

use clarray::{Device, DeviceKind};

use crate::differential::Verdict;
use crate::journal::{Entry, note};
use crate::tolerance::Bound;
use crate::value::{DType, Prim, Value};

/// Whether a device's info says that its results in a type may differ.
pub fn is_excused(device: &Device, ty: Prim) -> bool {
    ty == Prim::F32 && !(device.info().f32_subnormals && device.info().f32_fma)
}

/// Records a comparison of bits. A difference is a fault unless `is_excused`.
pub fn judge(operation: &str, difference: Option<String>, is_excused: bool) -> Verdict {
    note(Entry::Compared(operation.into(), difference.is_none()));
    match difference.filter(|_| !is_excused) {
        Some(difference) => Err(format!("{operation} is not bit-identical: {difference}").into()),
        None => Ok(()),
    }
}

/// Compares a device's results of type `dtype` with the CPU backend's. Any NaN matches another.
pub fn compare<'a>(
    (device, is_excused): (&Device, bool),
    (operation, dtype): (&str, DType),
    pairs: impl IntoIterator<Item = (&'a Value, &'a Value)>,
) -> Verdict {
    if device.info().kind == DeviceKind::Host {
        return Ok(());
    }
    let differs =
        |(_, (got, want)): &(usize, (&Value, &Value))| !Bound::EXACT.admits(dtype, **got, **want);
    let difference = pairs.into_iter().enumerate().find(differs);
    let words =
        |(at, (got, want))| format!("result {at} is {got:?}, and on the CPU backend {want:?}");
    judge(operation, difference.map(words), is_excused)
}
