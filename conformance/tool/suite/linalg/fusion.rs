//! What runs in a product's own kernel, and that this changes no value.

use clarray::prelude::*;
use clarray::{Error, Result};
use clarray_conformance::subject::{device, isolated};

use super::host::{noise, single};
use crate::suite::launches::cost_of;

fn operands(device: &Device) -> [Array<f32>; 3] {
    [[36, 40], [40, 44], [36, 44]]
        .map(|shape| single(device, &noise::<f32>(shape, shape[1])).unwrap())
}

#[apply(check)]
fn what_comes_before_and_after_a_product_shares_its_launch() -> Result<()> {
    let device = isolated(&device());
    let [a, b, c] = operands(&device);
    let (shifted, rolled) = ((&a + 1.0).eval()?, b.roll(0, 3)?.eval()?);
    let product = shifted.matmul(rolled)?.eval()?;
    let want = (&product * 0.5 + &c * 3.0 + c.at(s![0])).tanh().to_vec()?;
    let mut got = None;
    let launches = cost_of(&device, || {
        let product = (&a + 1.0).matmul(b.roll(0, 3).unwrap()).unwrap();
        got = (product * 0.5 + &c * 3.0 + c.at(s![0])).tanh().eval().ok();
    });
    assert_eq!((launches.0, got.unwrap().to_vec()?), (1, want));
    Ok(())
}

#[apply(check)]
fn a_product_is_added_in_place_by_one_launch() -> Result<()> {
    let device = isolated(&device());
    let [a, b, mut c] = operands(&device);
    let want = (&c + a.matmul(&b)?.eval()?).to_vec()?;
    let before = device.stats().bytes_in_use;
    let launches = cost_of(&device, || c += a.matmul(&b).unwrap()).0;
    assert_eq!((launches, device.stats().bytes_in_use, c.to_vec()?), (1, before, want));
    Ok(())
}

#[apply(check)]
fn a_product_that_is_kept_is_computed_once() -> Result<()> {
    let device = isolated(&device());
    let [a, b, _] = operands(&device);
    device.set_profiling(true);
    let product = a.matmul(&b)?;
    for factor in [2.0, 3.0, 4.0] {
        (&product * factor).eval()?;
    }
    let profile = device.take_profile();
    let products = profile.kernels.iter().filter(|kernel| kernel.name.contains("matmul"));
    assert_eq!(products.map(|kernel| kernel.launches).sum::<u64>(), 1);
    Ok(())
}

#[apply(check)]
fn a_product_reads_the_old_values_of_what_it_is_written_to() -> Result<()> {
    let [a, b, _] = operands(&device());
    let square = b.at(s![.., ..40]).eval()?;
    let want = a.matmul(&square)?.to_vec()?;
    let mut whole = a.to_owned()?;
    whole.assign(whole.matmul(&square)?)?;
    let mut part = a.to_owned()?;
    let pending = part.matmul(&square)?;
    part.assign_at(s![1..], part.at(s![1..]).matmul(&square)?)?;
    assert_eq!((whole.to_vec()?, pending.to_vec()?), (want.clone(), want.clone()));
    assert_eq!(part.at(s![1..]).to_vec()?, want[40..]);
    Ok(())
}

#[apply(check)]
fn a_product_works_with_reductions_views_and_late_errors() -> Result<()> {
    let [a, b, _] = operands(&device());
    let centred = &a - a.mean_axis(KeepDims(1))?;
    let stored = centred.eval()?.matmul(&b)?.eval()?;
    let fresh = || (&a - a.mean_axis(KeepDims(1))?).matmul(&b);
    assert_eq!(fresh()?.t().to_vec()?, stored.t().to_vec()?);
    assert_eq!(
        (fresh()? - fresh()?.max_axis(KeepDims(1))?).to_vec()?,
        (&stored - stored.max_axis(KeepDims(1))?).to_vec()?
    );
    assert_eq!((fresh()? + fresh()?).to_vec()?, (&stored + &stored).to_vec()?);
    let bad = a.take_axis(0, Array::from_slice(&device(), &[0, 99])?)?;
    assert!(matches!(bad.matmul(&b)?.to_vec(), Err(Error::IndexOutOfBounds { index: 99, .. })));
    Ok(())
}

#[apply(check)]
fn an_outer_product_is_computed_where_it_is_read() -> Result<()> {
    let device = isolated(&device());
    let [a, b, c] = operands(&device);
    let outer = || clarray::linalg::outer(a.at(s![.., 0]), b.at(s![0])).unwrap();
    let (want, mut got) = ((&c + outer().eval()?).to_vec()?, Vec::new());
    let launches = cost_of(&device, || got = (&c + outer()).to_vec().unwrap()).0;
    assert_eq!((launches, got), (1, want));
    Ok(())
}
