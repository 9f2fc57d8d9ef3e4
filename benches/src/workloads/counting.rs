//! The random numbers and the histograms of the `algorithms` group.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use anyhow::Result;
use clarray::Bins;
use clarray::prelude::*;
use clarray_core::ir::philox;

use crate::data::Sample;
use crate::expected::{EXACT, Expected, SINGLE};
use crate::inputs::Inputs;
use crate::job::{Job, overwriting};
use crate::workload::{Case, Group, Workload};

const BINS: usize = 256;

pub fn workloads() -> Vec<Workload> {
    let entry = |name, define| Workload::new(Group::Algorithms, name, define);
    vec![
        entry("uniform", |size| uniform(size.n)),
        entry("normal", |size| normal(size.n)),
        entry("bincount", |size| bincount::<u8>(size.n)),
        // Every element lands in one of 8 bins, and then in one alone.
        entry("bincount_8", |size| bincount::<i32>(size.n)).known_as("bincount"),
        entry("bincount_1", |size| one_bin(size.n)),
        entry("histogram_weighted", |size| weighted(size.n)),
    ]
}

fn uniform(n: usize) -> Case {
    let at =
        |i: usize| f64::from(philox::block(i as u64 / 4, 0, 1)[i % 4] >> 8) / f64::from(1 << 24);
    draw(Expected::each(&[n], EXACT, at).drawn(0.5), Philox::uniform)
}

fn normal(n: usize) -> Case {
    let at = |i: usize| {
        let words = philox::block(i as u64 / 4 + (1 << 62), 0, 1);
        let (radius, angle) = (words[i & 2], words[(i & 2) + 1]);
        let radius = (-2.0 * (f64::from(radius as f32 + 0.5) / 2f64.powi(32)).ln()).sqrt();
        // The low bits give an angle within an eighth of a turn, and the top two mirror it.
        let (sin, cos) = (f64::from((angle << 2) as i32) / 2f64.powi(34) * TAU).sin_cos();
        let cos = if angle >> 30 & 1 == 1 { -cos } else { cos };
        radius * if (angle >> 31) as usize == i % 2 { cos } else { sin }
    };
    draw(Expected::each(&[n], SINGLE, at).drawn(10.0), Philox::normal)
}

fn draw(expected: Expected, next: fn(&mut Philox, &Device, usize) -> Expr<f32>) -> Case {
    let n = expected.elements();
    let bind = move |inputs: &mut Inputs| -> Result<Box<dyn Job>> {
        let (device, mut rng) = (inputs.device().clone(), Philox::new(1));
        Ok(overwriting(Some(inputs.device()), None, move |last| {
            *last = None;
            *last = Some(next(&mut rng, &device, n).eval()?);
            Ok(())
        }))
    };
    // A peer takes the length from an operand, which nobody reads.
    let mut case = Case::bound_by::<f32>(&[&[n]], expected, bind);
    case.bytes = case.result_bytes;
    case
}

fn bincount<T: Sample + Integer + Into<i64>>(n: usize) -> Case {
    let counts = LazyLock::new(move || {
        let mut counts = [0.0; BINS];
        (0..n).for_each(|i| counts[T::at(0, i).into() as usize] += 1.0);
        counts
    });
    Case::new(
        [&[n]],
        Expected::each(&[BINS], EXACT, move |bin| counts[bin]),
        |[x]: &[Array<T>; 1]| x.bincount(BINS),
    )
}

fn one_bin(n: usize) -> Case {
    let expected = Expected::each(&[BINS], EXACT, move |bin| if bin == 0 { n as f64 } else { 0.0 });
    Case::new([&[n]], expected, |[x]: &[Array<i32>; 1]| (x >> 3).bincount(BINS))
}

fn weighted(n: usize) -> Case {
    let sums = LazyLock::new(move || {
        let mut sums = [0.0; BINS];
        for i in 0..n {
            sums[((f32::at(0, i) - 0.5) * BINS as f32) as usize] += f64::at(1, i);
        }
        sums
    });
    Case::new(
        [&[n], &[n]],
        Expected::each(&[BINS], SINGLE, move |bin| sums[bin]),
        |[x, weights]: &[Array<f32>; 2]| {
            x.histogram_weighted(&Bins::even(BINS, 0.5..=1.5)?, weights)
        },
    )
}
