//! Pending arrays are values like any other.

use clarray::prelude::*;
use clarray::{Error, Result};
use clarray_conformance::subject::{device, effort, isolated};

use super::{bits, noise};
use crate::suite::launches::cost_of;

#[apply(check)]
fn a_later_write_changes_no_pending_result() -> Result<()> {
    let mut x = Array::from_slice(&device(), &[1i64, 2, 3])?;
    let (sum, rolled, both) = (x.sum()?, x.roll(0, 1)?, clarray::concatenate(0, [&x, &x])?);
    x.assign_at(s![0], 100)?;
    let later = x.sum()?;
    x += 1;
    assert_eq!((sum.item()?, later.item()?), (6, 105));
    assert_eq!((rolled.to_vec()?, both.to_vec()?), (vec![3, 1, 2], vec![1, 2, 3, 1, 2, 3]));
    Ok(())
}

#[apply(check)]
fn a_bad_index_reaches_what_is_computed_from_it_and_nothing_else() -> Result<()> {
    let device = device();
    let (x, indices) =
        (Array::from_slice(&device, &[1i64, 2, 3])?, Array::from_slice(&device, &[0, 1, 9])?);
    let is_bad = |array: Expr<i64>| matches!(array.to_vec(), Err(Error::IndexOutOfBounds { .. }));
    assert!(is_bad(x.take(&indices)?.at(s![..2]) + 1));
    let (bad, good) = ((x.take(&indices)? + &x).sum()?, x.sum()?);
    assert!(good.item()? == 6 && is_bad(bad.into()));
    let stored = x.take(&indices)?.eval()?;
    let (bad, good) = ((stored + &x).max()?, x.min()?);
    assert!(is_bad(bad.into()) && good.item()? == 1);
    Ok(())
}

#[apply(check)]
fn synchronize_computes_what_is_alive_and_nothing_that_was_dropped() -> Result<()> {
    let device = isolated(&device());
    let x = noise(&device, &[50], 0);
    drop(x.sum()?);
    let rolled = x.roll(0, 3)?;
    assert_eq!(cost_of(&device, || device.synchronize()).0, 1);
    assert_eq!(cost_of(&device, || rolled.to_vec()).0, 0);
    Ok(())
}

#[apply(check)]
fn threads_may_share_a_pending_array() -> Result<()> {
    let g = noise(&device(), &[6, 50], 0);
    let want = bits(g.roll(1, 1)?.eval()?.sum_axis(0)?.eval()? * 2.0);
    for _ in 0..20 {
        let sums = g.roll(1, 1)?.sum_axis(0)?;
        std::thread::scope(|scope| {
            (0..3).for_each(|_| drop(scope.spawn(|| assert_eq!(bits(&sums * 2.0), want))));
        });
    }
    Ok(())
}

#[apply(check)]
fn a_loop_that_reads_nothing_stays_flat_in_memory() -> Result<()> {
    let device = isolated(&device());
    let steps = if device.info().kind == clarray::DeviceKind::Simulator {
        60
    } else {
        (3000.0 * effort()) as i64
    };
    let (mut x, mut total) = (
        Array::from_slice(&device, &[0i64, 1, 2, 3])?.reshape([2, 2])?,
        Array::<i64>::zeros(&device, 1)?,
    );
    for step in 0..steps {
        x = x.roll(step as usize % 2, 1)?;
        total = clarray::concatenate(0, [total, x.sum()?.reshape(1)?])?.sum_axis(KeepDims(0))?;
    }
    assert_eq!(total.item()?, 6 * steps);
    assert!(device.stats().peak_bytes_in_use < 16 << 10, "{:?}", device.stats());
    Ok(())
}

#[apply(check)]
fn kept_results_do_not_keep_their_inputs() -> Result<()> {
    let device = isolated(&device());
    let (bytes, data) = (1 << 20, vec![1u64; 1 << 17]);
    let kept =
        Vec::from_iter((0..8).map(|_| Array::from_slice(&device, &data)?.at(s![..;1024]).max()));
    assert!(device.stats().peak_bytes_in_use < 4 * bytes, "{:?}", device.stats());
    kept.into_iter().try_for_each(|largest| largest?.item().map(|largest| assert_eq!(largest, 1)))
}
