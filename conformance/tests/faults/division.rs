//! `f32` division and square root on a driver whose own are a few ULP off.

use clarray::Result;
use clarray::opencl::Program;
use clarray::prelude::*;

use crate::support::with_faults;

/// Each exponent near the ends of the range and near 1, with awkward significands and both signs.
fn edges() -> Vec<f32> {
    let exponents = (0..4).chain(22..27).chain(125..130).chain(148..153).chain(251..256);
    let digits = [0, 1, 2, 3, 0x20_0000, 0x40_0000, 0x40_0001, 0x55_5555, 0x7f_fffe, 0x7f_ffff];
    let bits = exponents.flat_map(|exponent: u32| digits.map(|digits| exponent << 23 | digits));
    bits.flat_map(|bits| [f32::from_bits(bits), -f32::from_bits(bits)]).collect()
}

fn random(seed: u64, len: usize) -> Result<Vec<f32>> {
    let bits = Philox::new(seed).bits::<u32>(&clarray::device("cpu")?, len).eval()?.to_vec()?;
    Ok(bits.into_iter().map(f32::from_bits).collect())
}

#[track_caller]
fn assert_exact(got: Expr<f32>, want: impl Fn(usize) -> (f32, [f32; 2])) -> Result<()> {
    for (at, got) in got.eval()?.to_vec()?.into_iter().enumerate() {
        let (want, operands) = want(at);
        let is_same = got.to_bits() == want.to_bits() || (got.is_nan() && want.is_nan());
        assert!(is_same, "{got:e} and not {want:e}, from {operands:?}");
    }
    Ok(())
}

fn has_the_hosts_bits(device: &Device) -> Result<()> {
    let edges = edges();
    let pairs = edges.iter().flat_map(|&a| edges.iter().map(move |&b| (a, b)));
    let (mut a, mut b): (Vec<f32>, Vec<f32>) = pairs.unzip();
    a.extend(random(1, 1 << 20)?);
    b.extend(random(2, 1 << 20)?);
    let (x, y) = (Array::from_slice(device, &a)?, Array::from_slice(device, &b)?);
    assert_exact(&x / &y, |at| (a[at] / b[at], [a[at], b[at]]))?;
    assert_exact(x.sqrt(), |at| (a[at].sqrt(), [a[at], 0.0]))?;
    assert_exact(x.powi(-1), |at| (1.0 / a[at], [1.0, a[at]]))?;
    assert_eq!(Array::from_slice(device, &[1.0f32; 41])?.mean()?.item()?, 1.0);
    Ok(())
}

#[test]
fn division_and_square_root_have_the_hosts_bits() {
    with_faults("inexact_division", has_the_hosts_bits);
}

#[test]
fn so_they_have_on_a_device_without_fma() {
    with_faults("inexact_division,no_fma", has_the_hosts_bits);
}

#[test]
fn the_drivers_own_are_really_inexact() {
    with_faults("inexact_division", |device| {
        let source = "kernel void both(global float *x, global float *y) {
            const size_t i = get_global_id(0);
            x[i] = x[i] / x[i];
            y[i] = sqrt(y[i] * y[i]);
        }";
        let numbers = Vec::from_iter((1..=100).map(|n| n as f32));
        let mut x = Array::from_slice(device, &numbers)?;
        let mut y = x.clone();
        // SAFETY: each work-item has an element of both.
        unsafe {
            Program::from_source(device, source)?.kernel("both")?.launch(100, (&mut x, &mut y))
        }?;
        assert!(
            !device.info().f32_exact_division
                && x.to_vec()? != [1.0; 100]
                && y.to_vec()? != numbers
        );
        Ok(())
    });
}
