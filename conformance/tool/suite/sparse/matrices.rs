//! Making sparse matrices, and their products.

use clarray::Result;
use clarray::prelude::*;
use clarray::sparse::Csr;
use clarray_conformance::differential::Verdict;
use clarray_conformance::subject::{device, max_elements, runner};

use super::triplets::Triplets;
use crate::suite::assert_names;
use crate::suite::linalg::host::{Field, everywhere, noise, read};

fn assert_product<T: Field>(matrix: &Triplets, width: usize) -> Verdict {
    let x = noise::<T>([matrix.shape[1], width], 1);
    let [got] = everywhere::<T, 1>("a sparse product", |device| {
        let x = Array::from_ndarray(device, &x.mapv(T::narrow))?;
        Ok([read(&matrix.upload::<T>(device)?.matmul(if width == 1 {
            x.flatten()?
        } else {
            x
        })?)?])
    })?;
    let [want, sizes] = matrix.times(&x);
    assert_eq!(got.len(), want.len());
    for ((got, want), size) in got.iter().zip(&want).zip(&sizes) {
        assert!((got - want).norm() <= 16.0 * T::EPSILON * size.re, "{got} is not {want}");
    }
    Ok(())
}

#[apply(check)]
fn generated_triplets_give_the_dense_matrix_and_its_parts() -> Verdict {
    let cases = (
        1..6usize,
        1..50usize,
        proptest::collection::vec((0..60usize, 0..50usize, -4..5i32), 0..200),
    );
    Ok(runner(60, 4).run(&cases, |(rows, columns, entries)| {
        let entries = entries
            .into_iter()
            .map(|(i, j, value)| (i % rows, j % columns, f64::from(value).into()));
        let matrix = Triplets { shape: [rows, columns], entries: entries.collect() };
        let [want, _] = matrix.times(&ndarray::Array2::eye(columns));
        let (csr, want) = (matrix.upload::<f32>(&device())?, want.mapv(|z| z.re as f32).into_dyn());
        assert_eq!(csr.to_dense()?.to_ndarray()?, want);
        assert_eq!(csr.transpose()?.to_dense()?.to_ndarray()?, want.t());
        assert_eq!(csr.diagonal()?.to_vec()?, want.diag().to_vec());
        let again = Csr::from_dense(csr.to_dense()?)?;
        assert_eq!(again.nnz(), want.iter().filter(|&&x| x != 0.0).count());
        assert_eq!(again.matmul(Expr::eye(&device(), columns))?.to_ndarray()?, want);
        Ok(())
    })?)
}

#[apply(check)]
fn rows_may_be_empty_or_very_long() -> Verdict {
    let longest = max_elements() / 2;
    let lengths = [0, longest, 1, 0, 32, 33, 0, longest / 30, 5];
    let values = noise::<Complex32>([1, longest], 2);
    let row = |(i, len): (usize, usize)| (0..len).map(move |j| (i, (j * 7 + i) % longest));
    let entries =
        lengths.into_iter().enumerate().flat_map(row).map(|(i, j)| (i, j, values[[0, j]]));
    let matrix = Triplets { shape: [lengths.len(), longest], entries: entries.collect() };
    assert_product::<Complex32>(&matrix, 1)?;
    assert_product::<Complex32>(&matrix, 2)
}

#[apply(check)]
fn runs_of_empty_rows_and_of_full_ones_span_work_groups() -> Verdict {
    let lengths = [(600, 0), (30, 32), (700, 1), (9, 17), (2, 70), (500, 0)];
    let lengths = Vec::from_iter(lengths.into_iter().flat_map(|(rows, len)| vec![len; rows]));
    let values = noise::<f32>([1, 97], 2);
    let row = |(i, &len): (usize, &usize)| (0..len).map(move |j| (i, (j * 3 + i) % 97));
    let entries = lengths.iter().enumerate().flat_map(row).map(|(i, j)| (i, j, values[[0, j]]));
    let matrix = Triplets { shape: [lengths.len(), 97], entries: entries.collect() };
    // The CPU backend takes 2, 4 or 16 columns at a time.
    let mut widths = [1, 3, 7, 21].into_iter().filter(|width| 700 * width < max_elements());
    widths.try_for_each(|width| assert_product::<f32>(&matrix, width))
}

#[apply(check)]
fn the_products_of_suitesparses_matrices_are_the_hosts() -> Verdict {
    let names = [
        "LFAT5", "ash219", "cage5", "west0067", "494_bus", "bcspwr10", "jagmesh7", "lp_e226",
        "olm500", "rajat19", "west0479", "young1c",
    ];
    for (name, matrix) in names.into_iter().filter_map(|name| Some((name, Triplets::read(name)?))) {
        let is_affordable = matrix.entries.len() <= max_elements();
        match (is_affordable, name, device().supports::<f64>()) {
            (false, ..) => {}
            (_, "young1c", _) => assert_product::<Complex32>(&matrix, 1)?,
            (.., true) => assert_product::<f64>(&matrix, 1)?,
            (.., false) => assert_product::<f32>(&matrix, 1)?,
        }
    }
    Ok(())
}

fn list<T: Element>(values: &[T]) -> Array<T> {
    Array::from_slice(&device(), values).unwrap()
}

#[apply(check)]
fn three_arrays_may_be_unordered_and_scale_by_rows_and_columns() -> Result<()> {
    let a = Csr::from_parts(
        [3, 3],
        list(&[0u8, 3, 3, 4]),
        list(&[2i64, 0, 2, 1]),
        list(&[1.0f32, 2.0, 3.0, 4.0]),
    )?;
    assert_eq!(a.to_dense()?.to_vec()?, [2.0, 0.0, 4.0, 0.0, 0.0, 0.0, 0.0, 4.0, 0.0]);
    let scaled = a
        .scaled(0.5)?
        .scaled_rows(list(&[1.0, 7.0, 10.0]))?
        .scaled_columns(list(&[1.0, 2.0, 3.0]))?;
    assert_eq!(scaled.values().to_vec()?, [1.5, 1.0, 4.5, 40.0]);
    // An element that is not finite reaches only the rows that have an entry for it.
    assert_eq!(a.matmul(list(&[1.0, f32::INFINITY, 2.0]))?.to_vec()?, [10.0, 0.0, f32::INFINITY]);
    for shape in [[0, 0], [2, 0], [0, 2]] {
        let none = Csr::from_triplets(shape, list::<u32>(&[]), list::<u32>(&[]), list::<f32>(&[]))?;
        assert_eq!(
            none.matmul(Expr::full(&device(), shape[1], 1.0))?.to_vec()?,
            vec![0.0; shape[0]]
        );
        assert_eq!(none.transpose()?.to_dense()?.shape(), [shape[1], shape[0]]);
    }
    Ok(())
}

#[apply(check)]
fn operands_may_be_views_of_one_array() -> Result<()> {
    let (indices, x) = (list(&[0u32, 1, 2, 3]), list(&[2.0f32, 3.0, 5.0, 7.0]));
    let first = x.slice(s![..3])?;
    let a = Csr::from_parts([3, 3], &indices, indices.slice(s![..3])?, &first)?;
    assert_eq!(a.matmul(&first)?.to_vec()?, [4.0, 9.0, 25.0]);
    assert_eq!(a.matmul(x.slice(s![1..])?)?.to_vec()?, [6.0, 15.0, 35.0]);
    assert_eq!(a.matmul(x.slice(s![1..;-1])?)?.to_vec()?, [14.0, 15.0, 15.0]);
    assert_eq!(a.matmul(x.slice(s![3])?.broadcast_to(3)?)?.to_vec()?, [14.0, 21.0, 35.0]);
    Ok(())
}

#[apply(check)]
fn a_mistake_is_an_error_that_names_the_value() -> Result<()> {
    let (good, values) = (list(&[0, 1]), list(&[1.0f32, 2.0]));
    assert_names(
        Csr::from_triplets([2, 2], list(&[0, -3]), &good, &values),
        &["row -3", "position 1", "0..2"],
    );
    assert_names(
        Csr::from_triplets([2, 2], &good, list(&[u64::MAX, 0]), &values),
        &["column 18446744073709551615"],
    );
    assert_names(Csr::from_triplets([2, 2], &good, list(&[0]), &values), &["[2], [1], [2]"]);
    assert_names(Csr::from_triplets([1 << 40, 2], &good, &good, &values), &["limit"]);
    assert_names(
        Csr::from_parts([3, 2], list(&[0, 2, 1, 2]), &good, &values),
        &["row 1", "from 2 to 1"],
    );
    assert_names(
        Csr::from_parts([2, 2], list(&[0, 1, 1]), &good, &values),
        &["from 0 to 1", "0 to 2"],
    );
    assert_names(Csr::from_parts([2, 2], &good, &good, &values), &["3 row pointers", "[2]"]);
    assert_names(Csr::from_parts([1, 1], list(&[0, 2]), &good, &values), &["column 1"]);
    assert_names(Csr::from_dense(&values), &["[2]"]);
    assert_names(
        Csr::from_triplets([2, 3], &good, &good, &values)?.matmul(&values),
        &["[2, 3]", "[2]"],
    );
    Ok(())
}
