//! Reductions over all pairs, whose divisions and roots a GPU's schedule first tries without branches.

use clarray::Result;
use clarray::prelude::*;
use clarray_conformance::subject::{device, max_elements};

use super::{bits, noise};

const ROWS: usize = 1030;

#[apply(check)]
fn sums_have_the_bits_of_any_other_sum() {
    let device = device();
    let x = noise(&device, &[ROWS, 1], 0);
    for len in [8, 37, 300].into_iter().filter(|len| len * ROWS <= 16 * max_elements()) {
        // A few gaps are zero, and their rounds are computed again.
        let gaps = &x - noise(&device, &[len], 1);
        let pulls = &gaps / (gaps.abs().sqrt() + 0.5);
        let sums = |all: Expr<f32>| {
            [all.sum_axis(1).unwrap(), all.square().max_axis(1).unwrap()].map(bits)
        };
        for all in [gaps, pulls] {
            assert_eq!(sums(all.clone()), sums(all.eval().unwrap().into()), "{len}");
        }
    }
}

#[apply(check)]
fn the_components_of_a_force_share_its_strength_and_keep_their_bits() -> Result<()> {
    let device = device();
    for (count, components, axis) in [(150, 3, 2), (ROWS, 2, 0)] {
        let others = 1 + (1 << 16) / (count * components);
        let gaps =
            noise(&device, &[count, 1, components], 0) - noise(&device, &[others, components], 1);
        let gaps = gaps.swapped_axes(2, axis)?;
        let square = gaps.square().sum_axis(KeepDims(axis))? + 0.1;
        let pulls = &gaps * (1.0 / (&square * square.sqrt()) - 0.5 / (&square * &square));
        let force = pulls.mean_axis(1)?;
        let kernels = force.explain()?;
        let mut shape = gaps.shape()?.to_vec();
        shape[axis] = 1;
        assert!(
            kernels.contains(&format!("over {shape:?}")) && !kernels.contains("kernel 2"),
            "{kernels}"
        );
        let mut assigned = force.zeros_like()?;
        assigned.assign(pulls.mean_axis(1)?)?;
        let [force, assigned] = [force, assigned].map(bits);
        assert!(force == bits(pulls.eval()?.mean_axis(1)?) && force == assigned, "{count}");
    }
    Ok(())
}

/// Each quotient and root counts in a sum of their bits, which is compared with the host's.
macro_rules! rounds_correctly {
    ($name:ident, $float:ty, $bits:ty) => {
        #[apply(check)]
        fn $name() -> Result<()> {
            let device = device();
            let has_subnormals = size_of::<$float>() == 8 || device.info().f32_subnormals;
            if !device.supports::<$float>() {
                return Ok(());
            }
            let (least, most, step) = (<$float>::MIN_POSITIVE, <$float>::MAX, <$float>::EPSILON);
            let rare = [0.0, least / 64.0, least, least * 3e4, least * 1e8, least * 1e14, 1e-30];
            let large = [-1e30, most / 5.0, most / 2.0, <$float>::INFINITY, <$float>::NAN];
            let count = if has_subnormals && max_elements() > 8 * ROWS { usize::MAX } else { 1 };
            let scales = Vec::from_iter([1.0].into_iter().chain(rare).chain(large).take(count));
            // Neighbours of 1 give results that are closest to halfway between two floats.
            let spread = |i: usize| 1.0 + (i * i % 1009) as $float / 1009.3;
            let tops = |i: usize| if i < 300 { 1.0 + i as $float * step } else { spread(i) };
            let bottoms = |j: usize| if j < 8 { 1.0 - j as $float * step / 2.0 } else { spread(j) };

            for (top, bottom) in scales.iter().flat_map(|a| scales.iter().map(move |b| (a, b))) {
                let a = Vec::from_iter((0..ROWS).map(|i| top * tops(i)));
                let b = Vec::from_iter((0..16).map(|j| bottom * bottoms(j)));
                let of_pair = |a: $float, b: $float| {
                    let own = |it: $float| if it.is_nan() { 0 } else { it.to_bits() };
                    u64::from(own(a / b).wrapping_add(own((a.abs() * b.abs()).sqrt())))
                };
                let row = |&a| b.iter().fold(0u64, |sum, &b| sum.wrapping_add(of_pair(a, b)));
                let want = Vec::from_iter(a.iter().map(row));

                let x = Array::from_shape_slice(&device, [ROWS, 1], &a)?;
                let y = Array::from_slice(&device, &b)?;
                let own = |it: Expr<$float>| {
                    it.is_nan().select(0, it.map(|it| it.reinterpret::<$bits>()))
                };
                let all = (own(&x / &y) + own((x.abs() * y.abs()).sqrt())).cast::<u64>();
                assert!(all.sum_axis(1)?.to_vec()? == want, "rows of {top:e} and {bottom:e}");
                let total = want.into_iter().fold(0, u64::wrapping_add);
                assert_eq!(all.sum()?.item()?, total, "all of {top:e} and {bottom:e}");
            }
            Ok(())
        }
    };
}

rounds_correctly!(quotients_and_roots_of_singles_round_correctly, f32, u32);
rounds_correctly!(quotients_and_roots_of_doubles_round_correctly, f64, u64);
