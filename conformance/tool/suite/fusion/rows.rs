//! Rows that are taken at indices, which the CPU backend follows as an index map.

use clarray::prelude::*;
use clarray::{Error, Result, concatenate};
use clarray_conformance::subject::{device, isolated, reference, runner};
use ndarray::Axis;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::{bits, noise};
use crate::suite::launches::cost_of;

type Reader = fn(Array<f32>) -> Result<Expr<f32>>;

/// Each kind of kernel that may read them, and views that it may read them through.
const READERS: &[Reader] = &[
    |a| Ok(a.into()),
    |a| Ok(a.t() * 2.0),
    |a| Ok(a.at(s![..;-1, ..;2, ..;-1]) + a.at(s![.., ..;2, ..1])),
    |a| Ok(a.at(s![.., .., 0]) - a.at(s![.., .., -1])),
    |a| Ok(a.flatten()?.at(s![1..])),
    |a| Ok(a.sum_axis(0)?.into()),
    |a| Ok(a.max_axis(1)?.into()),
    |a| Ok(a.sum()?.into()),
    |a| Ok(&a - a.mean_axis(KeepDims(2))?),
    |a| Ok(a.cumsum(1)?.into()),
    |a| Ok(a.roll(0, 1)? + a.roll(2, 1)?),
    |a| Ok(concatenate(1, [&a, &a])? * 2.0),
    |a| Ok(a.matmul(a.at(s![0, 0, ..]))?.into()),
    |a| Ok(a.matmul(a.matrix_transpose()?)?.into()),
    |a| Ok(a.rfft(2)?.re()),
    |a| Ok(a.sorted()?.into()),
];

#[apply(check)]
fn taken_rows_are_the_same_to_whatever_reads_them() {
    let device = device();
    let shapes = vec![[40, 9, 5], [5, 7, 40], [3, 30, 17], [2, 3, 1100], [300, 1, 5], [1, 40, 130]];
    let cases = (select(shapes), 0..3usize, vec(0..1100usize, 1..60), 0..READERS.len(), 0..12);
    let outcome = runner(1500, 4).run(&cases, |(shape, axis, picks, reader, form)| {
        let picks = Vec::from_iter(picks.iter().map(|pick| pick % shape[axis]));
        let array = match form % 3 {
            0 => noise(&device, &shape, 0),
            1 => noise(&device, &shape, 0).flip(axis).unwrap(),
            _ => noise(&device, &[shape[2], shape[1], shape[0]], 0).t(),
        };
        let twice = Vec::from_iter(picks.iter().rev().flat_map(|&pick| [0, pick as i64]));
        let spaced = Array::from_slice(&device, &twice).unwrap().slice(s![..;-2]).unwrap();
        let taken = match form / 3 {
            0 => array.take_axis(axis, &spaced),
            1 => array.take_axis(axis, spaced.cast::<u32>().eval().unwrap()),
            2 => {
                array.take_axis(axis, (&spaced - shape[axis] as i64).cast::<i32>().eval().unwrap())
            }
            _ => {
                let mut lens = [1; 3];
                lens[axis] = picks.len();
                array.take_along_axis(axis, spaced.reshape(lens).unwrap())
            }
        };
        let want = array.to_ndarray().unwrap().select(Axis(axis), &picks);
        let want = Array::from_ndarray(&device, &want.as_standard_layout()).unwrap();
        let [got, want] = [taken.unwrap(), want].map(|it| bits(READERS[reader](it).unwrap()));
        prop_assert!(got == want);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[apply(check)]
fn taken_rows_fuse_and_keep_their_values_and_errors() -> Result<()> {
    let device = isolated(&reference());
    let mut z = noise(&device, &[4, 600], 0).with_im(noise(&device, &[4, 600], 1)).eval()?;
    let mut picks = Array::from_shape_slice(&device, [2, 2], &[3i32, 0, 0, 2])?;
    let want = z.to_ndarray()?.select(Axis(0), &[3, 0, 0, 2]).into_iter().collect::<Vec<_>>();
    device.trim();
    let cost = cost_of(&device, || z.take_axis(0, &picks).unwrap().conj().eval());
    assert_eq!((cost.0, cost.2), (1, 1));

    let computed = (Expr::indices(&device, 200, 0) % 4).cast::<i32>() - 4;
    assert!(z.take_axis(0, &computed)?.to_vec()? == z.to_vec()?.repeat(50));
    for bad in [z.take_axis(0, &computed - 1)?, z.take_axis(0, computed.cast::<u32>())?] {
        assert!(matches!(bad.to_vec(), Err(Error::IndexOutOfBounds { .. })));
    }

    let taken = z.take_axis(0, &picks)?;
    picks.assign_at(s![0, 0], 4)?;
    assert!(matches!(z.take_axis(0, &picks)?.to_vec(), Err(Error::IndexOutOfBounds { .. })));
    let spoilt = Array::from_slice(&device, &[0i32; 4])?.take(&picks)?.eval()?;
    assert!(matches!(z.take_axis(0, spoilt)?.to_vec(), Err(Error::IndexOutOfBounds { .. })));
    picks.assign_at(s![0, 0], 3)?;
    z.assign(z.take_axis(0, picks.flatten()?)?)?;
    assert!(taken.to_vec()? == want && z.to_vec()? == want);
    Ok(())
}

#[apply(check)]
fn taken_rows_do_not_keep_the_array_that_their_indices_are_from() -> Result<()> {
    let (device, mut kept) = (isolated(&reference()), Vec::new());
    let table = noise(&device, &[4, 64], 0);
    for _ in 0..20 {
        let all = Array::<i32>::ones(&device, 1 << 18)?;
        kept.push(table.take_axis(0, all.slice(s![..32])?)?);
    }
    assert!(device.stats().peak_bytes_in_use < 3 << 20, "{:?}", device.stats());
    assert!(kept.iter().all(|rows| bits(rows.at(s![31])) == bits(table.at(s![1]))));
    Ok(())
}
