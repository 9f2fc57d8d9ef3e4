//! NIST's regressions, and matrices of the SuiteSparse collection.

use std::fs;

use clarray::linalg;
use clarray::prelude::*;
use clarray_conformance::differential::Verdict;
use clarray_conformance::subject::{device, test_data};

use super::factors::sizes;
use super::host::*;

/// Each problem, with the correct digits of Householder QR in NumPy.
const REGRESSIONS: [(&str, f64); 11] = [
    ("Filip", 8.0),
    ("Longley", 10.9),
    ("NoInt1", 14.7),
    ("NoInt2", 15.0),
    ("Norris", 12.5),
    ("Pontius", 12.2),
    ("Wampler1", 9.4),
    ("Wampler2", 13.0),
    ("Wampler3", 9.1),
    ("Wampler4", 7.8),
    ("Wampler5", 5.8),
];

fn numbers(line: &str) -> Vec<f64> {
    line.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

#[apply(check)]
fn regressions_have_their_certified_coefficients_where_the_device_has_f64() -> Verdict {
    for (name, digits) in REGRESSIONS.into_iter().filter(|_| device().supports::<f64>()) {
        let Some(path) = test_data("NIST's regressions", &format!("least-squares/{name}.dat"))
        else {
            break;
        };
        let text = fs::read_to_string(path)?;
        // A coefficient's line has its name, such as B2, and then its value.
        let coefficient = |line: &str| {
            let mut words = line.split_whitespace();
            Some((
                words.next()?.strip_prefix('B')?.parse::<usize>().ok()?,
                words.next()?.parse::<f64>().ok()?,
            ))
        };
        let certified = Vec::from_iter(text.lines().take(60).filter_map(coefficient));
        let rows = Vec::from_iter(text.lines().skip(60).map(numbers).filter(|row| !row.is_empty()));
        let a = Matrix::from_shape_fn([rows.len(), certified.len()], |(i, j)| {
            match (certified[j].0, &rows[i][..]) {
                (0, _) => Complex64::ONE,
                (power, &[_, x]) => (0..power).fold(1.0, |all, _| all * x).into(),
                (column, row) => row[column].into(),
            }
        });
        let b = Matrix::from_shape_fn([rows.len(), 1], |(i, _)| rows[i][0].into());
        let [x] = everywhere::<f64, 1>("lstsq", |device| {
            Ok([read(&linalg::lstsq(single::<f64>(device, &a)?, single::<f64>(device, &b)?)?)?])
        })?;
        let worst = x
            .iter()
            .zip(&certified)
            .map(|(got, (_, want))| ((got.re - want) / want).abs())
            .fold(0.0, f64::max);
        assert!(
            !x.sum().is_nan() && -worst.log10() >= digits - 1.0,
            "{name} has {} digits",
            -worst.log10()
        );
    }
    Ok(())
}

/// A file in Matrix Market's coordinate format.
fn market(text: &str) -> Matrix {
    let mut lines = text.lines().filter(|line| !line.starts_with('%')).map(numbers);
    let (header, sizes) = (text.lines().next().unwrap(), lines.next().unwrap());
    let mut a = Matrix::zeros([sizes[0] as usize, sizes[1] as usize]);
    for entry in lines {
        let (i, j) = (entry[0] as usize - 1, entry[1] as usize - 1);
        a[[i, j]] = Complex64::new(
            entry.get(2).copied().unwrap_or(1.0),
            entry.get(3).copied().unwrap_or(0.0),
        );
        if header.contains("symmetric") {
            a[[j, i]] = a[[i, j]];
        }
    }
    a
}

fn factor<T: Field>(name: &str, a: &Matrix, is_definite: bool) -> Verdict {
    let ((rows, columns), b) = (a.dim(), noise::<T>([a.nrows(), 1], 1));
    let [x, values] = everywhere::<T, 2>(name, |device| {
        let (a, b) = (stacked::<T>(device, std::slice::from_ref(a))?, single::<T>(device, &b)?);
        let x = match is_definite {
            true => linalg::Cholesky::new(&a)?.solve(b)?,
            false if rows == columns => linalg::solve(&a, b)?,
            false => linalg::lstsq(&a, b)?,
        };
        Ok([
            read::<T>(&x)?,
            read_parts::<T>(&linalg::svdvals(a.at(s![.., .., ..columns.min(100)]))?)?,
        ])
    })?;
    let (x, squares) =
        (nth(&x, 0), a.slice(s![.., ..columns.min(100)]).map(Complex64::norm_sqr).sum());
    // A tall system leaves a residual, which is orthogonal to its columns.
    let weights = if rows > columns { adjoint(a) } else { Matrix::eye(rows) };
    assert_small::<T>(
        name,
        &weights.dot(&(a.dot(&x) - &b)),
        norm(&weights) * (norm(a) * norm(&x) + norm(&b)),
        rows,
    );
    assert!(
        (values.map(Complex64::norm_sqr).sum() / squares - 1.0).abs()
            < THRESHOLD * T::EPSILON * rows as f64,
        "{name}"
    );
    Ok(())
}

#[apply(check)]
fn matrices_from_applications_are_solved_where_the_device_has_f64() -> Verdict {
    let larger =
        ["cage5", "west0067", "ash219", "lp_e226", "west0479", "494_bus", "olm500", "young1c"];
    for name in
        sizes(&["LFAT5"], &larger, &["rajat19"]).into_iter().filter(|_| device().supports::<f64>())
    {
        let Some(path) = test_data("the SuiteSparse matrices", &format!("matrices/{name}.mtx"))
        else {
            break;
        };
        let (a, is_definite) =
            (market(&fs::read_to_string(path)?), ["LFAT5", "494_bus"].contains(&name));
        if name == "young1c" {
            factor::<Complex64>(name, &a, false)
        } else {
            factor::<f64>(name, &a, is_definite)
        }?;
    }
    Ok(())
}
