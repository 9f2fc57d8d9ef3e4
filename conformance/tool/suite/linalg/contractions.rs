//! `einsum` and the other products, against sums that are written out.

use std::collections::BTreeMap;

use clarray::Result;
use clarray::linalg::{self, MatrixNorm};
use clarray::prelude::*;
use clarray_conformance::differential::{Verdict, for_all};
use clarray_conformance::subject::{device, isolated, runner};
use ndarray::{ArrayD, Dimension, indices};
use proptest::prelude::*;

fn numbers(shape: &[usize], seed: usize) -> ArrayD<i32> {
    let values =
        (0..shape.iter().product()).map(|at: usize| ((at + seed) * (at + 3) % 7) as i32 - 3);
    ArrayD::from_shape_vec(shape, values.collect()).unwrap()
}

/// The sum over every index. An axis of length 1 is broadcast.
fn written_out(inputs: &[&str], output: &str, operands: &[ArrayD<i32>]) -> ArrayD<i32> {
    let mut lens = BTreeMap::new();
    for (letter, &len) in
        inputs.iter().zip(operands).flat_map(|(own, it)| own.chars().zip(it.shape()))
    {
        lens.insert(letter, lens.get(&letter).copied().filter(|_| len == 1).unwrap_or(len));
    }
    let mut result = ArrayD::zeros(Vec::from_iter(output.chars().map(|letter| lens[&letter])));
    for index in indices(Vec::from_iter(lens.values().copied())) {
        let at = |letter| index.slice()[lens.keys().position(|&own| own == letter).unwrap()];
        let element = |(own, it): (&&str, &ArrayD<i32>)| {
            it[&Vec::from_iter(own.chars().zip(it.shape()).map(|(letter, len)| at(letter) % len))[..]]
        };
        result[&Vec::from_iter(output.chars().map(at))[..]] +=
            inputs.iter().zip(operands).map(element).product::<i32>();
    }
    result
}

/// `plain` is the same sum with a letter for every axis, and with its result named.
fn check(device: &Device, [subscripts, plain]: [&str; 2], shapes: &[&[usize]]) -> Verdict {
    let operands =
        Vec::from_iter(shapes.iter().enumerate().map(|(seed, shape)| numbers(shape, seed)));
    let (inputs, output) = plain.split_once("->").unwrap();
    let arrays =
        operands.iter().map(|it| Array::from_ndarray(device, it)).collect::<Result<Vec<_>>>()?;
    let want = written_out(&Vec::from_iter(inputs.split(',')), output, &operands);
    assert_eq!(linalg::einsum(subscripts, &arrays)?.to_ndarray()?, want, "{subscripts}");
    Ok(())
}

#[apply(check)]
fn einsum_reads_subscripts_as_numpy_does() -> Verdict {
    let cases: [([&str; 2], &[&[usize]]); 8] = [
        ([" ij , jk\n", "ij,jk->ik"], &[&[2, 3], &[3, 4]]),
        (["ba", "ba->ab"], &[&[2, 3]]),
        (["aZ", "aZ->Za"], &[&[2, 3]]),
        (["i...i", "ixi->x"], &[&[3, 2, 3]]),
        (["...ij,...jk->...ki", "xyij,yjk->xyki"], &[&[2, 1, 2, 3], &[4, 3, 2]]),
        ([",i->i", ",i->i"], &[&[], &[3]]),
        (["ij,jk->ik", "ij,jk->ik"], &[&[2, 1], &[3, 2]]),
        (["ij,jk->ik", "ij,jk->ik"], &[&[2, 0], &[0, 2]]),
    ];
    cases.into_iter().try_for_each(|(texts, shapes)| check(&device(), texts, shapes))
}

/// Which of the other axes become the rows and the columns changes no bit.
#[apply(check)]
fn an_operator_along_a_middle_axis_has_the_bits_of_one_along_the_last() -> Result<()> {
    let (device, mut rng) = (device(), Philox::new(5));
    for [outer, len, inner] in [[13, 8, 8], [40, 2, 2], [21, 6, 9], [30, 9, 3], [11, 20, 10]] {
        let cells = rng.normal::<f32>(&device, [outer, len, inner]).eval()?;
        let operator = rng.normal::<f32>(&device, [len + 1, len]).eval()?;
        let got = linalg::einsum("il,elk->eik", [&operator, &cells])?;
        let along_last = cells.matrix_transpose()?.to_owned()?.matmul(operator.t())?;
        assert_eq!(got.to_vec()?, along_last.matrix_transpose()?.to_vec()?, "{len} by {inner}");
    }
    Ok(())
}

#[apply(check)]
fn generated_contractions_are_their_sums() {
    let inputs = prop::collection::vec(prop::collection::vec(0usize..5, 0..4), 1..5);
    let output = Just(Vec::from_iter(0..5)).prop_shuffle();
    for_all(
        runner(500, 4),
        (inputs, output, 0usize..5, prop::array::uniform5(1usize..5)),
        |device, (inputs, output, count, lens)| {
            let text = |labels: &Vec<usize>| {
                String::from_iter(labels.iter().map(|&label| (b'a' + label as u8) as char))
            };
            let output = Vec::from_iter(
                output.iter().copied().filter(|it| inputs.concat().contains(it)).take(*count),
            );
            let subscripts =
                format!("{}->{}", Vec::from_iter(inputs.iter().map(text)).join(","), text(&output));
            let shapes = Vec::from_iter(
                inputs.iter().map(|own| Vec::from_iter(own.iter().map(|&label| lens[label]))),
            );
            check(device, [&subscripts; 2], &Vec::from_iter(shapes.iter().map(Vec::as_slice)))
        },
    );
}

#[apply(check)]
fn a_chain_is_contracted_from_its_thin_end() -> Result<()> {
    let device = isolated(&device());
    let [tall, wide, v] =
        [&[600, 2][..], &[2, 600], &[600]].map(|shape| Array::<i32>::ones(&device, shape).unwrap());
    assert_eq!(linalg::einsum("ij,jk,k->i", [&tall, &wide, &v])?.to_vec()?, [1200; 600]);
    assert!(device.stats().peak_bytes_in_use < 600 * 600, "{:?}", device.stats());
    Ok(())
}

#[apply(check)]
fn the_other_products_are_their_sums() -> Result<()> {
    let host = [&[2, 3, 4][..], &[4, 3], &[2, 1, 3], &[3, 3]].map(|shape| numbers(shape, shape[0]));
    let [a, b, c, d] = host.each_ref().map(|it| Array::from_ndarray(&device(), it).unwrap());
    let want = |inputs: &[&str], output, which: &[usize]| {
        written_out(inputs, output, &Vec::from_iter(which.iter().map(|&it| host[it].clone())))
    };
    assert_eq!(linalg::tensordot(&a, &b, 1)?.to_ndarray()?, want(&["ijk", "kl"], "ijl", &[0, 1]));
    assert_eq!(
        linalg::tensordot_axes(&a, &b, [2, 1], [0, 1])?.to_ndarray()?,
        want(&["ijk", "kj"], "i", &[0, 1])
    );
    assert_eq!(linalg::vecdot(&c, &b)?.to_ndarray()?, want(&["ijk", "jk"], "ij", &[2, 1]));
    assert_eq!(
        linalg::outer(&b, &d)?.to_vec()?,
        Vec::from_iter(want(&["ij", "kl"], "ijkl", &[1, 3]))
    );
    let kron = linalg::kron(&a, &b)?;
    assert_eq!(
        (kron.shape(), kron.to_vec()?),
        (&[2, 12, 12][..], Vec::from_iter(want(&["ijk", "lm"], "ijlkm", &[0, 1])))
    );
    assert_eq!(
        linalg::matrix_power(&d, 5)?.to_ndarray()?,
        want(&["ab", "bc", "cd", "de", "ef"], "af", &[3; 5])
    );
    assert_eq!(linalg::matrix_power(&d, 0)?.to_vec()?, [1, 0, 0, 0, 1, 0, 0, 0, 1]);
    assert_eq!(
        linalg::trace(&a)?.to_vec()?,
        [0, 1].map(|at| (0..3).map(|i| i64::from(host[0][[at, i, i]])).sum::<i64>())
    );
    let crossed = ArrayD::from_shape_fn(&[2, 4, 3][..], |at| {
        let product =
            |i, j| host[2][[at[0], 0, (at[2] + i) % 3]] * host[1][[at[1], (at[2] + j) % 3]];
        product(1, 2) - product(2, 1)
    });
    assert_eq!(linalg::cross(&c, &b)?.to_ndarray()?, crossed);
    Ok(())
}

#[apply(check)]
fn complex_products_conjugate_where_numpys_do() -> Result<()> {
    let z = Array::from_shape_slice(
        &device(),
        [2, 2],
        &[Complex32::I, -Complex32::I, Complex32::ONE, -Complex32::ONE],
    )?;
    assert_eq!(linalg::vecdot(&z, &z)?.to_vec()?, [Complex32::from(2.0); 2]);
    assert_eq!(
        linalg::cov(&z)?.to_vec()?,
        [Complex32::ONE, Complex32::I, -Complex32::I, Complex32::ONE].map(|it| it * 2.0)
    );
    assert_eq!(linalg::cov(z.at(s![0]))?.shape(), [0usize; 0]);
    let halving = Array::from_shape_slice(&device(), [1, 1], &[Complex32::I * 2.0])?;
    assert_eq!(linalg::matrix_power(halving, -3)?.item()?, Complex32::I / 8.0);
    Ok(())
}

#[apply(check)]
fn each_norm_is_its_definition() -> Result<()> {
    use MatrixNorm::*;
    let a = Array::from_shape_slice(&device(), [2, 2], &[3.0f32, 0.0, -4.0, 5.0])?;
    let is_near = |got: Result<Array<f32>>, want: f32| {
        (got.unwrap().item().unwrap() / want - 1.0).abs() < 1e-5
    };
    let (most, least) = (45f32.sqrt(), 5f32.sqrt());
    let norms = [Frobenius, Nuclear, One, Two, Infinity, MinusOne, MinusTwo, MinusInfinity];
    for (norm, want) in
        norms.into_iter().zip([50f32.sqrt(), most + least, 7.0, most, 9.0, 5.0, least, 3.0])
    {
        assert!(is_near(linalg::matrix_norm(&a, norm), want), "{norm:?}");
    }
    for (p, want) in
        [(0.0, 3.0), (1.0, 12e30), (2.0, 50f32.sqrt() * 1e30), (3.0, 6e30), (f64::INFINITY, 5e30)]
    {
        assert!(is_near(linalg::vector_norm(&a * 1e30, p), want), "{p}");
    }
    let rows = linalg::vector_norm_axis(&a, KeepDims(1), -1.0)?;
    assert!(
        rows.shape() == [2, 1]
            && rows.at(s![0]).item()? == 0.0
            && is_near(rows.slice(s![1]), 20.0 / 9.0)
    );
    Ok(())
}
