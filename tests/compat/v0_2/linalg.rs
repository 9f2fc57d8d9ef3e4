//! Products, systems and spectra.

use clarray::linalg::{self, Cholesky, Lu, MatrixNorm, Triangle};
use clarray::prelude::*;
use clarray::{Error, Result};

use super::{near, vector};

/// `[[4, 0], [0, 9]]`, and the vector of its diagonal.
fn system() -> (Array<f64>, Array<f64>) {
    (vector(&[4.0, 0.0, 0.0, 9.0]).reshape([2, 2]).unwrap(), vector(&[4.0, 9.0]))
}

#[test]
fn products() -> Result<()> {
    let (a, b) = &system();
    for product in [
        a.matrix_transpose()?.matmul(b)?,
        linalg::einsum("ij,j", [a, b])?,
        linalg::tensordot(a, b, 1)?,
        linalg::tensordot_axes(a, b, 0, 0)?,
        linalg::vecdot(a, b)?,
        linalg::matrix_power(a, 2)?.diagonal(0)?,
    ] {
        near(product, &[16.0, 81.0]);
    }
    near(linalg::trace(linalg::outer(b, b)?)?, &[97.0]);
    near(linalg::kron(b, b)?, &[16.0, 36.0, 36.0, 81.0]);
    near(linalg::cross(vector(&[1, 0, 0]), vector(&[0, 1, 0]))?, &[0.0, 0.0, 1.0]);
    near(linalg::cov(a)? - linalg::cov_with(a, 0)?, &[4.0, -9.0, -9.0, 20.25]);
    Ok(())
}

#[test]
fn systems() -> Result<()> {
    let (a, b) = &system();
    let (lu, cholesky) = (Lu::new(a)?, Cholesky::new(a)?);
    let solutions = [
        linalg::solve(a, b)?,
        linalg::solve_flagged(a, b)?.0,
        lu.solve(b)?,
        lu.solve_flagged(b)?.0,
        cholesky.solve(b)?,
        linalg::lstsq(a, b)?,
    ];
    solutions.iter().for_each(|x| near(x, &[1.0, 1.0]));
    for (triangle, want) in [
        (Triangle::Lower, [1.0, 1.0]),
        (Triangle::Upper, [1.0, 1.0]),
        (Triangle::UnitLower, [4.0, 9.0]),
        (Triangle::UnitUpper, [4.0, 9.0]),
    ] {
        near(linalg::solve_triangular(a, b, triangle)?, &want);
    }
    for inverse in [
        linalg::inv(a)?,
        linalg::inv_flagged(a)?.0,
        lu.inv()?,
        linalg::pinv(a)?,
        linalg::pinv_with(a, 0.1)?,
    ] {
        near(inverse.matmul(b)?, &[1.0, 1.0]);
    }
    for det in [
        linalg::det(a)?,
        lu.det()?,
        linalg::slogdet(a)?.1.exp().eval()?,
        lu.slogdet()?.1.exp().eval()?,
    ] {
        near(det, &[36.0]);
    }
    let root = (linalg::cholesky(a)?, linalg::cholesky_flagged(a)?.0.matmul(cholesky.l())?);
    near(root.0, &[2.0, 0.0, 0.0, 3.0]);
    for (left, right) in [(lu.l()?, lu.u()?), linalg::qr(a)?, linalg::qr_complete(a)?] {
        near(left.matmul(right)? - &root.1, &[0.0; 4]);
    }
    assert!(!lu.is_singular()?.item()?);
    assert!(matches!(
        linalg::inv(a * 0)?.to_vec(),
        Err(Error::Singular { matrix: 0, count: 1, .. })
    ));
    assert!(matches!(linalg::cholesky(-a)?.to_vec(), Err(Error::NotPositiveDefinite { .. })));
    Ok(())
}

#[test]
fn spectra_and_norms() -> Result<()> {
    use MatrixNorm::*;

    let (a, b) = &system();
    near(linalg::eigh(a)?.0 + linalg::eigvalsh(a)?, &[8.0, 18.0]);
    near(linalg::svd(a)?.1 + linalg::svdvals(a)?, &[18.0, 8.0]);
    near(linalg::matrix_rank(a)? + linalg::matrix_rank_with(a, 0.5)?, &[3.0]);
    let norms = [Frobenius, Nuclear, One, Two, Infinity, MinusOne, MinusTwo, MinusInfinity];
    for (norm, want) in norms.into_iter().zip([97f64.sqrt(), 13.0, 9.0, 9.0, 9.0, 4.0, 4.0, 4.0]) {
        near(linalg::matrix_norm(a, norm)?, &[want]);
    }
    near(linalg::vector_norm(b, 1.0)? + linalg::vector_norm_axis(a, 0, 3.0)?, &[17.0, 22.0]);
    Ok(())
}
