//! More than 2^32 elements, where an index of 32 bits would wrap.

use clarray::loops::LoopKernel;
use clarray::prelude::*;
use clarray::{DeviceKind, Result};
use clarray_conformance::journal::not_run;
use clarray_conformance::subject::{device, effort, isolated};

use crate::suite::api::values;

/// A square of this side has just over 2^32 elements.
const SIDE: usize = (1 << 16) + 3;
const LEN: usize = SIDE * SIDE;

#[apply(check)]
fn a_reduction_of_a_broadcast_needs_no_memory_for_it() -> Result<()> {
    let device = isolated(&device());
    if device.info().kind == DeviceKind::Simulator {
        not_run("a reduction of over 2^32 elements, since the device is a simulator".into());
        return Ok(());
    }
    let row = Vec::from_iter((0..SIDE).map(|at| (at % 3) as u8));
    let (total, row) =
        (row.iter().map(|&x| u64::from(x)).sum::<u64>(), Array::from_slice(&device, &row)?);
    let table = &row + row.reshape([SIDE, 1])?;
    assert_eq!(table.sum()?.item()?, 2 * total * SIDE as u64);
    assert!(device.stats().peak_bytes_in_use < 4 << 20, "{:?}", device.stats());
    Ok(())
}

/// One check, so that no two such arrays compete for memory.
#[apply(check_alone)]
fn every_pattern_reaches_the_end_of_a_stored_array() -> Result<()> {
    let (device, len) = (device(), LEN as u64);
    let info = device.info();
    if info.max_allocation < len * 9 / 8 || info.memory.unwrap_or(0) < len * 7 / 2 {
        not_run("arrays of over 2^32 elements, since the device is too small".into());
        return Ok(());
    }
    if info.kind != DeviceKind::Gpu && effort() < 10.0 {
        not_run("arrays of over 2^32 elements, since CLARRAY_TEST_EFFORT is under 10".into());
        return Ok(());
    }
    let element = |at: usize| (at % 251) as u8;
    let index = Expr::from_fn(&device, LEN, |k| k.index());
    let mut x =
        Expr::from_fn(&device, LEN, |k| (k.index() % k.constant(251u64)).cast::<u8>()).eval()?;
    let around = [0, (1 << 31) - 2, (1 << 32) - 2, LEN - 4];
    let assert_samples = |array: &Array<u8>, want: &dyn Fn(usize) -> u8| {
        for at in around {
            let got = values(array.slice(s![at..at + 4]).unwrap());
            assert_eq!(got, Vec::from_iter((at..at + 4).map(want)), "at {at}");
        }
    };
    let total_of = |len: usize| (len / 251 * (251 * 125) + (0..len % 251).sum::<usize>()) as u64;

    assert_samples(&(&x + x.flip(0)?).eval()?, &|at| {
        element(at).wrapping_add(element(LEN - 1 - at))
    });
    assert_eq!(x.sum()?.item()?, total_of(LEN));
    assert_eq!(x.reshape([SIDE, SIDE])?.sum_axis(0)?.sum()?.item()?, total_of(LEN));
    assert_eq!(values(x.take(Array::from_slice(&device, &[len - 1])?)?), [element(LEN - 1)]);

    let sums = x.wrapping_cumsum(0)?;
    assert_samples(&sums, &|at| total_of(at + 1) as u8);
    let steps = sums.slice(s![1..])? - sums.slice(s![..-1])?;
    assert!(steps.equal(x.slice(s![1..])?).all()?.item()?);
    drop((steps, sums));

    let counts = Vec::from_iter((0..251).map(|value| (LEN - value).div_ceil(251) as u64));
    assert_eq!(values(x.bincount(251)?), counts);
    let sorted = x.sorted()?;
    assert!(!sorted.slice(s![1..])?.less(sorted.slice(s![..-1])?).any()?.item()?);
    assert_eq!(values(sorted.bincount(251)?), counts);
    drop(sorted);

    let side = info.max_work_group_size.clamp(1, 16);
    let transpose = LoopKernel::parse("{ [i,j]: 0<=i,j<n }", "out[i,j] = a[j,i]")?
        .split_iname("j", side)?
        .tag_inames("i:g.1, j_outer:g.0, j_inner:l.0")?
        .add_prefetch("a", "j_inner")?;
    let transposed = transpose.bind("a", x.reshape([SIDE, SIDE])?).run()?.get::<u8>("out")?;
    assert_samples(&transposed.reshape(LEN)?, &|at| element(at % SIDE * SIDE + at / SIDE));
    drop(transposed);

    x.assign_at(s![-2], 255)?;
    assert_eq!(x.argmax()?.item()?, len - 2);
    assert_eq!(values(index.compress(x.equal(255))?), [len - 2]);
    Ok(())
}
