//! The steps of factorisations, each written once for any [`Workers`].
//!
//! The CPU backend compiles a step to native loops, and OpenCL gets it as IR for a work-group or for
//! one work-item. Each element sees the same operations in the same order, so all give the same bits.

mod elimination;
mod householder;
mod jacobi;
mod number;
mod secular;
mod tridiagonal;
mod workers;

pub use householder::CHAINS;
pub use jacobi::{NOTES, TOLERANCE, negligible};
pub use number::Number;
pub use secular::{COLUMNS as ROOT_NOTES, MOST_STEPS as MOST_ROOT_STEPS, VALUE as ROOT_VALUE};
pub use tridiagonal::WORKING as TRIDIAGONAL_WORKING;
pub use workers::{BLOCK, Matrix, Workers};

use crate::ir::{DenseStep, Secular};

/// Runs a step. `matrix` gives each of its operands.
#[inline(always)]
pub fn run<W: Workers>(
    workers: W,
    step: DenseStep,
    [rows, columns, count]: [W::Index; 3],
    matrix: impl Fn(usize) -> W::Matrix,
) {
    match step {
        DenseStep::Lu | DenseStep::LuOf => {
            let [first, _] = step.operands();
            let outputs = [matrix(first), matrix(first + 1), matrix(first + 2)];
            if step == DenseStep::LuOf {
                elimination::begin(workers, [rows, columns], matrix(0), outputs);
            }
            elimination::lu(workers, [rows, columns], outputs)
        }
        DenseStep::Exchange => elimination::exchange(workers, count, matrix(0), matrix(1)),
        DenseStep::Substitute { is_unit, is_conjugate } => elimination::substitute(
            workers,
            rows,
            [matrix(0), matrix(1)],
            [is_unit, is_conjugate],
            |k| k,
        ),
        DenseStep::Solve => {
            elimination::solve(workers, rows, [matrix(0), matrix(1), matrix(2), matrix(3)])
        }
        DenseStep::Cholesky => elimination::cholesky(workers, rows, matrix(0)),
        DenseStep::Householder => {
            householder::qr(workers, [rows, columns], [matrix(0), matrix(1), matrix(2)])
        }
        DenseStep::Jacobi => {
            jacobi::sweeps(workers, rows, count, [matrix(0), matrix(1), matrix(2)])
        }
        DenseStep::Tridiagonal => {
            tridiagonal::column(workers, rows, count, [matrix(0), matrix(1), matrix(2), matrix(3)])
        }
        // A backend that compiles every step for complex numbers too is spared these.
        DenseStep::Secular(_) if W::IS_COMPLEX => unreachable!("the notes are real"),
        DenseStep::Secular(Secular::Pole) => {
            secular::pole(workers, count, [matrix(0), matrix(1), matrix(2), matrix(3)])
        }
        DenseStep::Secular(Secular::Root(steps)) => {
            secular::root(workers, count, steps.into(), [matrix(0), matrix(1)])
        }
        DenseStep::Secular(Secular::Part) => secular::part(workers, count, [matrix(0), matrix(1)]),
        DenseStep::Secular(Secular::Vector) => {
            secular::vector(workers, count, [matrix(0), matrix(1), matrix(2)])
        }
    }
}

/// The rows and columns of a step's outputs, from those of the first.
pub fn shapes<W: Workers>(
    w: W,
    step: DenseStep,
    [rows, columns]: [W::Index; 2],
) -> Vec<[W::Index; 2]> {
    let one = w.index(1);
    let others = match step {
        DenseStep::Lu | DenseStep::LuOf => vec![[columns, one], [rows, one]],
        DenseStep::Householder => vec![[columns, one], [w.min(rows, w.index(CHAINS)), columns]],
        DenseStep::Jacobi => vec![[rows, rows], [rows / w.index(2), w.index(NOTES)]],
        _ => Vec::new(),
    };
    [vec![[rows, columns]], others].concat()
}
