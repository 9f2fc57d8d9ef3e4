//! Small steps, and small views of large arrays.

use clarray::prelude::*;
use clarray::{DeviceKind, Result};
use clarray_conformance::subject::{device, isolated, reference};

use super::{bits, noise};
use crate::suite::launches::cost_of;

#[apply(check)]
fn a_copy_between_columns_is_one_launch_in_place() -> Result<()> {
    let device = isolated(&device());
    for side in [5, 150] {
        let mut a = noise(&device, &[side, side], 0);
        let want = bits(a.at(s![.., 1]));
        device.trim();
        let (launches, _, allocations) =
            cost_of(&device, || a.assign_at(s![.., 0], a.at(s![.., 1])).unwrap());
        assert_eq!((launches, allocations, bits(a.at(s![.., 0]))), (1, 0, want));
    }
    Ok(())
}

#[apply(check)]
fn small_steps_that_repeat_share_launches_and_keep_their_bits() -> Result<()> {
    let device = isolated(&device());
    let run = |device: &Device| {
        let mut a = noise(device, &[4, 5], 0);
        for step in 0..300 {
            let padded = a.pad(&[(1, 0), (0, 0)], Pad::Constant(0.25))?;
            a = ((a.roll(1, 1)? + padded.at(s![..-1])) * 0.5).eval()?;
            a.assign_at(s![.., 0], a.at(s![.., -1]))?;
            a.update_at(s![2, ..;-2], |old| old + step as f32)?;
            a.assign_at(s![0], Expr::indices(device, 5, 0).cast::<f32>())?;
        }
        Result::Ok(bits(a))
    };
    assert_eq!(run(&device)?, run(&reference())?);
    if device.info().kind != DeviceKind::Host {
        let (launches, compiles, _) = cost_of(&device, || run(&device));
        assert!(launches < 300 && compiles <= 1, "{launches} launches and {compiles} builds");
    }
    Ok(())
}

#[apply(check)]
fn a_write_moves_a_small_view_out_and_does_not_copy_the_array() -> Result<()> {
    let device = isolated(&device());
    let mut a = noise(&device, &[1400, 100], 0);
    let (first, before) = (a.slice(s![3, ..;2])?, device.stats().bytes_in_use);
    let (want, mut row) = (bits(&first), a.at(s![0]).to_owned()?);
    for i in 1..6 {
        a.assign_at(s![i], a.slice(s![i - 1])?.cos())?;
        row = row.cos().eval()?;
    }
    assert!(device.stats().peak_bytes_in_use < before + (8 << 10), "{:?}", device.stats());
    assert_eq!((bits(&first), first.strides()), (want, &[2][..]));
    assert_eq!(bits(a.at(s![5])), bits(row));
    Ok(())
}

#[apply(check)]
fn one_kept_element_does_not_keep_its_array() -> Result<()> {
    let device = isolated(&device());
    let mut kept = Vec::new();
    for step in 1..=8 {
        let u = Array::from_slice(&device, &vec![step; 1 << 17])?.eval()?;
        kept.push(u.slice(s![7])?);
    }
    assert!(device.stats().peak_bytes_in_use < 3 << 19, "{:?}", device.stats());
    assert_eq!(clarray::stack(0, kept)?.to_vec()?, [1, 2, 3, 4, 5, 6, 7, 8]);
    Ok(())
}

#[apply(check)]
fn a_stencil_into_its_own_interior_keeps_the_boundary() -> Result<()> {
    let mut a = noise(&device(), &[100, 90], 0);
    let mut want = a.to_ndarray()?;
    for [part, one, other] in [
        [s![1..-1, 1..-1], s![2.., 1..-1], s![1..-1, ..-2]],
        [s![2..-1, ..], s![3.., ..], s![..-3, ..]],
        [s![.., 1..], s![.., 1..], s![.., ..-1]],
    ] {
        let sum = &want.slice(one) + &want.slice(other);
        want.slice_mut(part).assign(&sum);
        a.assign_at(part, a.at(one) + a.at(other))?;
        assert_eq!(a.to_ndarray()?, want);
    }
    Ok(())
}
