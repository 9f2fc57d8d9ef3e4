//! The `transforms` group. Each operand is the inverse transform of the usual input, which is thus the answer.

use std::f64::consts::TAU;

use clarray::prelude::*;

use crate::data::{Sample, x};
use crate::expected::{DOUBLE, Expected, Number, SINGLE};
use crate::size::Size;
use crate::workload::{Case, Group, Workload};

pub fn workloads() -> Vec<Workload> {
    let entry =
        |name, known, define| Workload::new(Group::Transforms, name, define).known_as(known);
    vec![
        entry("fft_256", "fft", |size| along_rows::<f32>(rows(size.n / 2, 256))),
        entry("fft_4096", "fft", |size| along_rows::<f32>(rows(size.n / 2, 4096))),
        entry("fft_1000", "fft", |size| along_rows::<f32>(rows(size.n / 2, 1000))),
        entry("fft_real", "rfft", real),
        entry("fft_f64", "fft", |size| along_rows::<f64>(rows(size.n / 4, 4096))),
        entry("fft_1009", "fft", |size| along_rows::<f32>(rows(size.n / 2, 1009))),
        entry("fft_long", "fft", |size| along_rows::<f32>(rows(size.n / 2, 1 << 20))),
        entry("fft_2d", "fftn", |size| along_all(&sides::<2>(size))),
        entry("fft_3d", "fftn", |size| along_all(&sides::<3>(size))),
        entry("fft_filter", "fft_filter", filter),
    ]
}

/// About so many points, in rows of some length.
fn rows(points: usize, len: usize) -> [usize; 2] {
    [(points / len).max(1), len.min(points)]
}

/// Powers of two that are as even as they can be, the shorter first.
fn sides<const N: usize>(size: Size) -> [usize; N] {
    std::array::from_fn(|axis| 1 << (((size.n / 2).ilog2() as usize + axis) / N))
}

/// The operand and the result are complex, where the input is not.
fn complex(mut case: Case) -> Case {
    (case.bytes, case.result_bytes) = (2 * case.bytes, 2 * case.result_bytes);
    case
}

fn along_rows<T: Sample + Float<Complex: Number>>(shape: [usize; 2]) -> Case {
    let expected = Expected::each(&shape, if size_of::<T>() == 4 { SINGLE } else { DOUBLE }, x);
    complex(Case::prepared(
        [&shape],
        expected,
        |[a]: [Array<T>; 1]| a.ifft(1)?.eval(),
        |z| z.fft(1),
    ))
}

fn along_all(shape: &[usize]) -> Case {
    const AXES: [usize; 3] = [0, 1, 2];
    let prepare = |[a]: [Array<f32>; 1]| a.ifft(&AXES[..a.ndim()])?.eval();
    complex(Case::prepared([shape], Expected::each(shape, SINGLE, x), prepare, |z| {
        z.fft(&AXES[..z.ndim()])
    }))
}

fn real(size: Size) -> Case {
    let [count, len] = rows(size.n, 4096);
    let (shape, prepare) =
        ([count, len / 2 + 1], |[a]: [Array<f32>; 1]| a.irfft(1, 2 * a.shape()[1] - 2)?.eval());
    complex(Case::prepared([&shape], Expected::each(&shape, SINGLE, x), prepare, |reals| {
        reals.rfft(1)
    }))
}

/// Its multiplier moves each row on by one.
fn filter(size: Size) -> Case {
    let shape @ [_, len] = rows(size.n / 2, 4096);
    let prepare = |[a]: [Array<f32>; 1]| {
        let turn = |k: usize| Complex32::cis((-TAU * k as f64 / a.shape()[1] as f64) as f32);
        Ok([
            a.cast::<Complex32>().eval()?,
            Array::from_slice(a.device(), &Vec::from_iter((0..a.shape()[1]).map(turn)))?,
        ])
    };
    let expected =
        Expected::each(&shape, SINGLE, move |at| x(at - at % len + (at + len - 1) % len));
    complex(Case::prepared([&shape], expected, prepare, |[z, h]| (z.fft(1)? * h).ifft(1)))
}
