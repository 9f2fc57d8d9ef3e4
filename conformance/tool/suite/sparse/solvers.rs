//! Conjugate gradients and BiCGSTAB.

use clarray::prelude::*;
use clarray::sparse::{self, Options, Solution};
use clarray::{Error, Result};
use clarray_conformance::differential::Verdict;
use clarray_conformance::subject::{device, max_elements};

use super::triplets::Triplets;
use crate::suite::assert_names;
use crate::suite::linalg::host::{Field, everywhere, noise, read};

/// A diagonal that dominates its two neighbours.
fn chain(n: usize, [below, above]: [Complex64; 2]) -> Triplets {
    let beside = (1..n).flat_map(|i| [(i, i - 1, below), (i - 1, i, above)]);
    Triplets {
        shape: [n, n],
        entries: (0..n).map(|i| (i, i, (3.0 + i as f64).into())).chain(beside).collect(),
    }
}

/// Solves with the diagonal as the preconditioner, and checks the residual on the host.
fn assert_solved<T: Field>(matrix: &Triplets, is_hermitian: bool, tolerance: f64) -> Verdict {
    let [b, _] = matrix.times(&noise::<T>([matrix.shape[0], 1], 3));
    let [x] = everywhere::<T, 1>("an iterative solver", |device| {
        let (a, b) = (
            matrix.upload::<T>(device)?,
            Array::from_ndarray(device, &b.column(0).mapv(T::narrow))?,
        );
        let diagonal = a.diagonal()?;
        let options = Options::new()
            .tolerance(tolerance)
            .check_every(3)
            .preconditioner(|r: &Array<T>| (r / &diagonal).eval());
        let solution = if is_hermitian {
            sparse::cg_with(&a, b, options)
        } else {
            sparse::bicgstab_with(&a, b, options)
        }?;
        assert!(solution.residual < 2.0 * tolerance && solution.iterations > 1, "{solution:?}");
        Ok([read(&solution.x)?])
    })?;
    let [product, _] = matrix.times(&x.into_shape_with_order(b.dim())?);
    let size =
        |all: &ndarray::Array2<Complex64>| all.iter().map(|z| z.norm_sqr()).sum::<f64>().sqrt();
    assert!(size(&(product - &b)) < 2.0 * tolerance * size(&b));
    Ok(())
}

#[apply(check)]
fn both_methods_solve_complex_systems() -> Verdict {
    let z = Complex64::new(1.0, 0.5);
    assert_solved::<Complex32>(&chain(20, [z, z.conj()]), true, 1e-5)?;
    assert_solved::<Complex32>(&chain(20, [z, -z]), false, 1e-5)
}

#[apply(check)]
fn suitesparses_systems_are_solved_where_the_device_has_f64() -> Verdict {
    for (name, is_symmetric, work) in
        [("LFAT5", true, 0), ("cage5", false, 0), ("494_bus", true, 200_000)]
    {
        if let Some(matrix) =
            Triplets::read(name).filter(|_| device().supports::<f64>() && work <= max_elements())
        {
            assert_solved::<f64>(&matrix, is_symmetric, 1e-10)?;
        }
    }
    Ok(())
}

#[apply(check)]
fn how_often_it_checks_and_the_size_of_b_change_nothing() -> Result<()> {
    let device = device();
    let (a, b) =
        (chain(12, [Complex64::ONE; 2]).upload::<f32>(&device)?, Array::<f32>::ones(&device, 12)?);
    let first = sparse::cg_with(&a, &b, Options::new().check_every(1))?;
    for (every, scale) in [(25, 1.0), (4, 2f32.powi(-100)), (4, 2f32.powi(100))] {
        let other = sparse::cg_with(&a, &b * scale, Options::new().check_every(every))?;
        assert_eq!(
            (other.iterations, (other.x / scale).to_vec()?),
            (first.iterations, first.x.to_vec()?)
        );
    }
    assert_eq!(
        sparse::cg_with(&a, &b, Options::new().tolerance(1e-4).start(&first.x))?.iterations,
        0
    );
    assert_eq!(sparse::cg(&a, &b * 0.0)?.x.to_vec()?, [0.0; 12]);
    Ok(())
}

#[apply(check)]
fn not_converging_is_an_error_that_keeps_the_last_iterate() -> Result<()> {
    let (a, b) = (
        chain(12, [Complex64::ONE; 2]).upload::<f32>(&device())?,
        Array::<f32>::ones(&device(), 12)?,
    );
    let error = sparse::cg_with(&a, &b, Options::new().max_iterations(2)).unwrap_err();
    assert!(
        matches!(error, Error::NotConverged { iterations: 2, residual: 0.01..0.9, .. }),
        "{error}"
    );
    let last = Solution::<f32>::from_error(&error).unwrap();
    let residual = ((&b - a.matmul(&last.x)?).norm_l2()? / b.norm_l2()?).item()?;
    assert!((f64::from(residual) - last.residual).abs() < 1e-6);

    let breakdown = sparse::cg(a.scaled(0.0)?, &b).unwrap_err();
    assert_eq!(Solution::<f32>::from_error(&breakdown).unwrap().x.to_vec()?, [0.0; 12]);
    assert_names(sparse::cg(&a, &b / 0.0), &["right-hand side", "inf"]);
    assert_names(sparse::cg(|x: &Array<f32>| x.sum(), &b), &["[12]", "[]"]);
    assert_names(
        sparse::bicgstab_with(&a, &b, Options::new().tolerance(-1.0)),
        &["tolerance", "-1"],
    );
    Ok(())
}

#[apply(check)]
fn success_is_judged_by_the_true_residual() -> Result<()> {
    let list = |values: &[f32]| Array::from_slice(&device(), values);
    let (a, b) = (list(&[4.0, 1.0, 1.0, 3.0])?.reshape([2, 2])?, list(&[1.0, 2.0])?);
    let far = sparse::cg_with(&a, &b, Options::new().start(list(&[1e8; 2])?))?;
    assert!(far.residual <= 1e-5 && (far.x.to_vec()?[0] - 1.0 / 11.0).abs() < 1e-4, "{far:?}");
    for scale in [1e20, 1e-24] {
        assert!(sparse::bicgstab((&a * scale).eval()?, &b)?.residual <= 1e-5);
    }
    // Near the answer, one step of an `f32` changes this product by more than the right-hand side's digits.
    let stiff = list(&[1.0, -1.0, -1.0, 1.0 + 2f32.powi(-22)])?.reshape([2, 2])?;
    let error = sparse::cg(&stiff, list(&[0.7, 0.6])?).unwrap_err();
    assert!(matches!(error, Error::NotConverged { residual: 0.01.., .. }), "{error}");
    for long in [list(&[1.0; 3])?, list(&[0.0; 3])?] {
        assert_names(sparse::cg(&a, long), &["[2, 2]", "[3]", file!()]);
    }
    Ok(())
}
