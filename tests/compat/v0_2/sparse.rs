//! Sparse matrices and their solvers.

use clarray::prelude::*;
use clarray::sparse::{self, Csr, Operator, Options, Solution};
use clarray::{Error, Result};

use super::{near, vector};

#[test]
fn matrices_and_solvers() -> Result<()> {
    let (i, d) = (&vector(&[0, 1]), &vector(&[2.0, 3.0]));
    let a = Csr::from_triplets([2, 2], i, i, d)?;
    let a = Csr::from_parts(a.shape(), a.pointers(), a.columns(), a.values())?;
    let a = &Csr::from_dense(a.to_dense()?)?.transpose()?;
    assert!(a.nnz() == 2 && a.device() == d.device());
    near(
        a.with_values(d + 1)?.scaled(2.0)?.scaled_rows(d)?.scaled_columns(d)?.diagonal()?,
        &[24.0, 72.0],
    );
    near(a.matmul(d)? + Operator::apply(a, d)?, &[8.0, 18.0]);

    let options = || Options::new().tolerance(1e-9).check_every(1).start(d * 0);
    let exact = options().preconditioner(|r: &Array<f64>| (r / d).eval());
    for solution in [
        sparse::cg(a, d),
        sparse::cg_with(a, d, exact),
        sparse::bicgstab(a, d),
        sparse::bicgstab_with(a, d, options()),
    ] {
        let Solution { x, iterations, residual, .. } = solution?;
        assert!(iterations <= 2 && residual < 1e-9);
        near(x, &[1.0, 1.0]);
    }
    let error = sparse::cg_with(a, d, options().max_iterations(1)).unwrap_err();
    assert!(matches!(error, Error::NotConverged { iterations: 1, .. }));
    assert_eq!(Solution::<f64>::from_error(&error).unwrap().iterations, 1);
    Ok(())
}
