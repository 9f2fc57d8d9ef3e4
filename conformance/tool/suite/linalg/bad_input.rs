//! Shapes that do not fit, matrices that have no answer, and empty ones.

use clarray::linalg::{self, Cholesky, Lu, Triangle};
use clarray::prelude::*;
use clarray::{Error, Result};
use clarray_conformance::subject::device;

fn ones(shape: &[usize]) -> Expr<f32> {
    Expr::full(&device(), shape, 1.0)
}

#[track_caller]
fn assert_says<T>(outcome: Result<T>, words: &[&str]) {
    let message = outcome.err().expect("it is an error").to_string();
    let place = format!("{}:{}", file!(), std::panic::Location::caller().line());
    assert!(words.iter().chain([&&*place]).all(|word| message.contains(word)), "{message}");
}

#[apply(check)]
fn a_shape_error_has_both_shapes_and_the_callers_line() {
    let (a, b, both) = (&ones(&[2, 3]), &ones(&[4, 5]), &["[2, 3]", "[4, 5]"]);
    assert_says(a.matmul(b), both);
    assert_says(linalg::solve(a, b), both);
    assert_says(linalg::lstsq(a, b), both);
    assert_says(linalg::solve_triangular(a, b, Triangle::Lower), both);
    assert_says(linalg::einsum("ij,jk", [a, b]), both);
    assert_says(linalg::tensordot(a, b, 1), both);
    assert_says(linalg::vecdot(a, b), both);
    assert_says(linalg::cross(a, b), both);
    assert_says(a.matmul(ones(&[])), &["[2, 3]", "[]"]);
    assert_says(ones(&[2, 1, 1]).matmul(ones(&[3, 1, 1])), &["[2, 1, 1]", "[3, 1, 1]"]);
    assert_says(Lu::new(ones(&[2, 2])).unwrap().solve(b), &["[2, 2]", "[4, 5]"]);
    assert_says(linalg::inv(a), &["[2, 3]", "not square"]);
    assert_says(linalg::cholesky(a), &["[2, 3]", "not square"]);
    assert_says(linalg::eigh(a), &["[2, 3]", "not square"]);
    assert_says(linalg::svd(ones(&[3])), &["[3]", "fewer than 2 axes"]);
    assert_says(linalg::pinv_with(a, f64::NAN), &["tolerance NaN"]);
    assert_says(linalg::matrix_power(Expr::<i32>::eye(&device(), 2), -1), &["`cast`"]);
    assert!(a.dot(a).unwrap_err().to_string().contains("`matmul`"));
    assert!(linalg::det(a + b).unwrap_err().to_string().contains("do not match"));
}

#[apply(check)]
fn a_mistake_in_subscripts_is_named() {
    let einsum = |text, words: &str| {
        let message = linalg::einsum(text, [ones(&[2, 3])]).unwrap_err().to_string();
        assert!(message.contains(words) && message.contains(file!()), "{message}");
    };
    einsum("ij,jk", "names 2 operands");
    einsum("ijk", "does not fit shape [2, 3]");
    einsum("i", "does not fit shape [2, 3]");
    einsum("ij->k", "'k' must stand in an operand");
    einsum("ij->ii", "only once");
    einsum("i→j", "'→'");
    einsum("..i", "'.'");
    einsum("...i->i", "the result needs");
    einsum("ii", "do not match");
    assert!(linalg::einsum("", Vec::<Expr<f32>>::new()).is_err());
}

#[apply(check)]
fn the_first_bad_matrix_is_a_late_error_or_a_flag() -> Result<()> {
    let mut a = Expr::<f32>::eye(&device(), 2).broadcast_to([2, 40, 2, 2])?.eval()?;
    a.assign_at(s![1, 3..;30], 1.0)?;
    let b = ones(&[2]);
    for result in [linalg::inv(&a)?, linalg::solve(&a, &b)?, Lu::new(&a)?.solve(&b)?] {
        let error = (result + 1.0).sum()?.item().unwrap_err();
        assert!(matches!(error, Error::Singular { matrix: 43, count: 80, .. }), "{error}");
    }
    let error = Cholesky::new(&a)?.solve(&b)?.to_vec().unwrap_err();
    assert_eq!(error.to_string(), "matrix 43 of a stack of 80 is not positive definite");
    let error =
        linalg::solve_triangular(ones(&[2, 2]) * 0.0, &b, Triangle::Upper)?.to_vec().unwrap_err();
    assert_eq!(error.to_string(), "the matrix is singular");

    let is_good = Vec::from_iter((0..80).map(|at| at != 43 && at != 73));
    for (result, flags) in
        [linalg::inv_flagged(&a)?, linalg::cholesky_flagged(&a)?, linalg::solve_flagged(&a, &b)?]
    {
        assert_eq!((flags.shape(), flags.to_vec()?), (&[2, 40][..], is_good.clone()));
        let sums = result.reshape([80, result.len() / 80])?.sum_axis(1)?.to_vec()?;
        assert!(sums.iter().zip(&is_good).all(|(&sum, &is_good)| if is_good {
            sum == 2.0
        } else {
            sum.is_nan()
        }));
    }
    let (sign, logarithm) = linalg::slogdet(a.at(s![1, 3]))?;
    assert_eq!(
        (linalg::det(&a)?.sum()?.item()?, sign.item()?, logarithm.item()?),
        (78.0, 0.0, f32::NEG_INFINITY)
    );
    Ok(())
}

#[apply(check)]
fn what_is_not_finite_ends_as_nan_and_stays_in_its_matrix() -> Result<()> {
    for bad in [f32::NAN, f32::INFINITY] {
        let mut a = (ones(&[2, 5, 5]) + Expr::<f32>::eye(&device(), 5)).eval()?;
        a.assign_at(s![0, 3, 1], bad)?;
        let (values, vectors) = linalg::eigh(&a)?;
        let (u, singular, _) = linalg::svd(&a)?;
        let solutions = [
            linalg::pinv(&a)?,
            linalg::lstsq(&a, ones(&[5]))?,
            linalg::qr(&a)?.0,
            linalg::inv(&a * &a - &a * 0.5)?,
        ];
        for (number, result) in
            [values, vectors, u, singular].into_iter().chain(solutions).enumerate()
        {
            let has_nan = result.reshape([2, result.len() / 2])?.is_nan().any_axis(1)?;
            assert_eq!(has_nan.to_vec()?, [true, false], "result {number} with {bad}");
        }
        assert_eq!(linalg::cholesky_flagged(&a)?.1.to_vec()?, [false, true]);
    }
    Ok(())
}

#[apply(check)]
fn empty_shapes_work() -> Result<()> {
    assert_says(linalg::vector_norm(ones(&[0]), -1.0), &["vector_norm", "[0] is empty"]);
    let least = linalg::MatrixNorm::MinusOne;
    assert_says(linalg::matrix_norm(ones(&[0, 0]), least), &["matrix_norm", "negative order"]);
    let shape = |result: Array<f32>| result.to_ndarray().unwrap().shape().to_vec();
    for whole @ [count, rows, columns] in [[2, 0, 0], [0, 3, 3], [2, 0, 3], [2, 3, 0]] {
        let (a, b, least) = (&ones(&whole), &ones(&[rows, 2]), rows.min(columns));
        let ((q, r), (u, values, vt)) = (linalg::qr(a)?, linalg::svd(a)?);
        assert_eq!(
            [q, u, r, vt].map(shape),
            [
                [count, rows, least],
                [count, rows, least],
                [count, least, columns],
                [count, least, columns]
            ]
        );
        assert_eq!(
            (shape(values), shape(linalg::pinv(a)?)),
            (vec![count, least], vec![count, columns, rows])
        );
        assert_eq!(linalg::lstsq(a, b)?.to_vec()?, vec![0.0; count * columns * 2]);
        assert_eq!(linalg::matrix_rank(a)?.to_vec()?, vec![0; count]);
        if rows == columns {
            assert_eq!(
                [linalg::inv(a)?, linalg::cholesky(a)?, linalg::eigh(a)?.1].map(shape),
                [whole; 3]
            );
            assert_eq!(
                (shape(linalg::solve(a, b)?), linalg::det(a)?.to_vec()?),
                (vec![count, rows, 2], vec![1.0; count])
            );
            assert_eq!(linalg::inv_flagged(a)?.1.to_vec()?, vec![true; count]);
        }
    }
    assert_eq!(shape(linalg::solve(Expr::<f32>::eye(&device(), 2), ones(&[2, 0]))?), [2, 0]);
    Ok(())
}
