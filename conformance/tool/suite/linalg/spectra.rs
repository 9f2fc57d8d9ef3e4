//! Eigenvalues, singular values and least squares.

use clarray::linalg;
use clarray::prelude::*;
use clarray::{DeviceKind, Result};
use clarray_conformance::differential::Verdict;
use clarray_conformance::subject::{device, isolated};

use super::factors::{sizes, stack};
use super::host::*;

/// A size beyond one block, unless the device is a simulator, which would take minutes.
fn blocked() -> usize {
    if device().info().kind == DeviceKind::Simulator { 5 } else { 35 }
}

fn eigh_diagonalises<T: Field>() -> Verdict {
    for n in sizes(&[3, blocked()], &[8, 130], &[1, 2, 9, 32, 64, 65]) {
        // Every other matrix has negative values too.
        let shifted = |(at, (kind, a)): (usize, (Kind, Matrix))| {
            (kind, rounded::<T>(&a - Matrix::eye(n) * (a[[0, 0]] * (at % 2 == 0) as u8 as f64)))
        };
        let (kinds, all): (Vec<_>, Vec<_>) =
            stack::<T>([n; 2], true).into_iter().enumerate().map(shifted).unzip();
        let lower = |a: &Matrix| {
            Matrix::from_shape_fn([n; 2], |(i, j)| if j > i { f64::NAN.into() } else { a[[i, j]] })
        };
        let [values, vectors, alone] = everywhere::<T, 3>("eigh", |device| {
            let a = stacked::<T>(device, &Vec::from_iter(all.iter().map(lower)))?;
            let (values, vectors) = linalg::eigh(&a)?;
            Ok([
                read_parts::<T>(&values)?,
                read(&vectors)?,
                read_parts::<T>(&linalg::eigvalsh(&a)?)?,
            ])
        })?;
        assert_eq!(values, alone);
        for (at, a) in all.iter().enumerate() {
            let (what, values, vectors) =
                (format!("a {:?} matrix of {n}", kinds[at]), nth(&values, at), nth(&vectors, at));
            assert!(values.iter().is_sorted_by(|a, b| a.re <= b.re), "{what}");
            assert_small::<T>(&what, &(a.dot(&vectors) - &vectors * &values), norm(a), n);
            assert_orthonormal::<T>(&what, &vectors);
        }
    }
    Ok(())
}
for_each_field!(eigh_diagonalises);

/// The least that takes the steps for large matrices, which a simulator then checks for races.
#[apply(check)]
fn one_matrix_beyond_a_block_is_diagonalised_on_any_device() -> Verdict {
    let a = [Kind::Random.matrix::<f32>([33; 2], true)];
    let [values, vectors] = everywhere::<f32, 2>("eigh", |device| {
        let (values, vectors) = linalg::eigh(stacked::<f32>(device, &a)?)?;
        Ok([read_parts::<f32>(&values)?, read(&vectors)?])
    })?;
    let (values, vectors) = (nth(&values, 0), nth(&vectors, 0));
    assert_small::<f32>("it", &(a[0].dot(&vectors) - &vectors * &values), norm(&a[0]), 33);
    assert_orthonormal::<f32>("it", &vectors);
    Ok(())
}

/// The element in row `i` of the diagonal, and the one below it, of matrices whose values are equal, close or far apart in size.
type Band = fn(f64) -> [f64; 2];
const BANDS: [(&str, Band); 9] = [
    ("an identity", |_| [1.0, 0.0]),
    ("two values", |i| [i % 2.0, 1e-20]),
    ("a second difference", |_| [2.0, -1.0]),
    ("no diagonal", |_| [0.0, 1.0]),
    ("glued Wilkinson", |i| [(i % 21.0 - 10.0).abs(), if i % 21.0 == 20.0 { 1e-7 } else { 1.0 }]),
    ("a cluster at the roundoff of f32", |i| [1.0, 1e-7 * i.sin()]),
    ("a cluster at the roundoff of f64", |i| [1.0, 2e-16 * i.sin()]),
    ("falling", |i| [0.3f64.powf(i), 0.3f64.powf(i + 0.5)]),
    ("couplings of all sizes", |i| [(i * i).cos(), 0.1f64.powf(i * i % 23.0)]),
];

fn eigh_separates_clusters<T: Field>() -> Verdict {
    for n in sizes(&[blocked()], &[147], &[33, 64, 101, 300]) {
        let all = BANDS.map(|(_, band)| {
            let element = |(i, j): (usize, usize)| {
                band(i.min(j) as f64).get(i.abs_diff(j)).map_or(0.0, |&it| it).into()
            };
            rounded::<T>(Matrix::from_shape_fn([n; 2], element))
        });
        let [values, vectors] = everywhere::<T, 2>("eigh", |device| {
            let (values, vectors) = linalg::eigh(stacked::<T>(device, &all)?)?;
            Ok([read_parts::<T>(&values)?, read(&vectors)?])
        })?;
        assert!(nth(&values, 0).iter().all(|value| value.re == 1.0));
        for (at, a) in all.iter().enumerate() {
            let (what, values, vectors) =
                (format!("{} of {n}", BANDS[at].0), nth(&values, at), nth(&vectors, at));
            assert!(values.iter().is_sorted_by(|a, b| a.re <= b.re), "{what}");
            assert_small::<T>(&what, &(a.dot(&vectors) - &vectors * &values), norm(a), n);
            assert_orthonormal::<T>(&what, &vectors);
        }
    }
    Ok(())
}
for_each_field!(eigh_separates_clusters);

fn svd_has_orthonormal_vectors<T: Field>() -> Verdict {
    let on_host = [[1, 1], [1, 4], [7, 7], [32, 32], [65, 65], [40, 90], [2100, 6]];
    for shape @ [rows, columns] in
        sizes(&[[2, 3], [blocked() + 3, blocked()]], &[[8, 8], [130, 110]], &on_host)
    {
        let (kinds, all): (Vec<_>, Vec<_>) = stack::<T>(shape, false).into_iter().unzip();
        let [u, values, vt] = everywhere::<T, 3>("svd", |device| {
            let (u, values, vt) = linalg::svd(stacked::<T>(device, &all)?)?;
            Ok([read(&u)?, read_parts::<T>(&values)?, read(&vt)?])
        })?;
        assert_eq!(values.shape()[1], rows.min(columns));
        for (at, a) in all.iter().enumerate() {
            let (what, [u, values, vt]) = (
                format!("a {:?} matrix of {shape:?}", kinds[at]),
                [&u, &values, &vt].map(|it| nth(it, at)),
            );
            assert!(values.iter().is_sorted_by(|a, b| a.re >= b.re && b.re >= 0.0), "{what}");
            assert_small::<T>(&what, &((&u * &values).dot(&vt) - a), norm(a), rows.max(columns));
            assert_orthonormal::<T>(&what, &u);
            assert_orthonormal::<T>(&what, &adjoint(&vt));
        }
    }
    Ok(())
}
for_each_field!(svd_has_orthonormal_vectors);

fn least_squares_gives_the_shortest_best_solution<T: Field>() -> Verdict {
    for shape @ [rows, columns] in
        sizes(&[[9, 4], [4, 6]], &[[2100, 7]], &[[6, 6], [90, 40], [34, 50]])
    {
        let (all, b) = (
            [Kind::Random, Kind::HalfRank].map(|kind| kind.matrix::<T>(shape, false)),
            noise::<T>([rows, 2], 3),
        );
        let [x, inverse, ranks] = everywhere::<T, 3>("lstsq", |device| {
            let a = stacked::<T>(device, &all)?;
            let ranks =
                linalg::matrix_rank(&a)?.to_ndarray()?.mapv(|rank| Complex64::from(rank as f64));
            Ok([
                read::<T>(&linalg::lstsq(&a, single::<T>(device, &b)?)?)?,
                read(&linalg::pinv(&a)?)?,
                ranks,
            ])
        })?;
        let (least, most) = (rows.min(columns), rows.max(columns));
        assert_eq!(Vec::from_iter(ranks.iter().map(|rank| rank.re as usize)), [least, least / 2]);
        for (at, a) in all.iter().enumerate() {
            let (what, x, p) =
                (format!("matrix {at} of {shape:?}"), nth(&x, at), nth(&inverse, at));
            let condition = norm(a) * norm(&p);
            // Penrose's four conditions make it the pseudo-inverse.
            assert_small::<T>(&what, &(a.dot(&p.dot(a)) - a), norm(a) * condition, most);
            assert_small::<T>(&what, &(p.dot(a).dot(&p) - &p), norm(&p) * condition, most);
            assert_small::<T>(&what, &(adjoint(&p.dot(a)) - p.dot(a)), condition, most);
            assert_small::<T>(
                &what,
                &(adjoint(&p).dot(&adjoint(a).dot(&b)) - a.dot(&p.dot(&b))),
                condition * norm(&b),
                most,
            );
            assert_small::<T>(&what, &(p.dot(&b) - x), norm(&p) * norm(&b) * condition, least);
        }
    }
    Ok(())
}
for_each_field!(least_squares_gives_the_shortest_best_solution);

#[apply(check)]
fn dependent_columns_of_any_length_leave_the_shortest_solution() -> Result<()> {
    // Each column is `a + b x`, and the right-hand side is `3 + 2 x`.
    let solves = |rows: usize, columns: &[[f32; 2]], want: &[f32]| {
        let (x, terms) =
            (Expr::indices(&device(), [rows, 1], 0).cast::<f32>() + 1.0, columns.as_flattened());
        let terms = Array::from_shape_slice(&device(), [columns.len(), 2], terms)?;
        let a = (terms.at(s![.., 0]) + terms.at(s![.., 1]) * &x).eval()?;
        let got = linalg::lstsq(&a, &x * 2.0 + 3.0)?;
        assert!(
            (a.matmul(&got)? - &x * 2.0 - 3.0).norm_max()?.item()? < 2e-5 * rows as f32,
            "{columns:?} has {got}"
        );
        let is_near = |(got, want): (f32, &f32)| (got - want).abs() <= 1e-4 * want.abs();
        assert!(got.to_vec()?.into_iter().zip(want).all(is_near), "{columns:?} has {got}");
        Result::Ok(())
    };
    for (rows, s) in sizes(&[(3, 1e8)], &[(2, 1e8), (6, 1e6)], &[(6, 1e-8), (40, 1e3)]) {
        solves(rows, &[[1.0, 0.0], [0.0, 0.0], [0.0, s]], &[3.0, 0.0, 2.0 / s])?;
        solves(rows, &[[1.0, 0.0], [0.0, s], [0.0, 2.0 * s]], &[3.0, 0.4 / s, 0.8 / s])?;
        solves(rows, &[[1.0, 0.0], [2.0, 0.0], [0.0, s], [0.0, s]], &[])?;
    }
    // One short column hardly depends on the others, and in the second system the shortest solution has terms that cancel.
    for (a, b, want) in [
        ([0.0f32, 1.0, 1.0, 1e-6, 0.0, 1e-3], [1.0f32, 0.01], [0.019, -9.0, 10.0]),
        ([1.0, 1.0, 0.0, 0.0, 1e-3, 1e-4], [0.0, 1.0], [-980.39, 980.39, 196.08]),
    ] {
        let (a, b) =
            (Array::from_shape_slice(&device(), [2, 3], &a)?, Array::from_slice(&device(), &b)?);
        let (got, want) = (linalg::lstsq(a, b)?, Array::<f32>::from_slice(&device(), &want)?);
        assert!(((&got - &want) / &want).norm_max()?.item()? < 1e-2, "{got} is not {want}");
    }
    solves(2, &[[3.0, 2.0], [3e10, 2e10], [0.0, 0.0]], &[1e-20, 1e-10, 0.0])
}

#[apply(check)]
fn constant_columns_are_dependent_beyond_the_first_block() -> Result<()> {
    for [rows, columns] in sizes(&[[40, 33]], &[[1000, 33]], &[[100, 40], [4000, 40]]) {
        let column = Expr::indices(&device(), [rows, columns], 1);
        let is_constant = column.equal(0) | column.equal(columns as u64 - 1);
        let noise = Philox::new(1).normal::<f32>(&device(), [rows, columns]);
        let x =
            linalg::lstsq(is_constant.select(0.1, &noise), Expr::full(&device(), rows, 0.4f32))?;
        assert!(
            (x - is_constant.at(s![0]).select(2.0, 0.0f32)).norm_max()?.item()? < 1e-2,
            "{rows} rows"
        );
    }
    Ok(())
}

#[apply(check)]
fn a_matrix_that_is_not_finite_has_no_rank() -> Result<()> {
    let a = Array::from_shape_slice(&device(), [2, 2], &[f32::NAN, 0.0, 0.0, 1.0])?;
    crate::suite::api::assert_fails(linalg::matrix_rank(a), &["matrix_rank", "not finite"]);
    Ok(())
}

#[apply(check)]
fn matrices_of_ones_and_of_zeros_have_their_ranks_and_vectors() -> Result<()> {
    for (value, n) in [(0.0, 4), (1.0, 4), (1.0, blocked())] {
        let a = Array::full(&device(), [n, n], value as f32)?;
        assert_eq!(linalg::matrix_rank(&a)?.item()?, value as u64);
        let (u, _, vt) = linalg::svd(&a)?;
        for vectors in [u, vt, linalg::eigh(&a)?.1] {
            assert_orthonormal::<f32>(
                "a matrix of equal elements",
                &nth(&read(&vectors.insert_axis(0)?)?, 0),
            );
        }
        let x = linalg::lstsq(&a, Expr::full(&device(), n, n as f32))?;
        assert!((x - value as f32).norm_max()?.item()? < 1e-4);
    }
    Ok(())
}

#[apply(check)]
fn a_large_matrix_that_is_not_finite_spoils_no_other_of_its_stack() -> Result<()> {
    let n = blocked();
    let mut a = Philox::new(2).normal::<f32>(&device(), [3, n, n]).eval()?;
    a.assign_at(s![0, 4, 1], f32::NAN)?;
    a.assign_at(s![2, 2, 2], f32::INFINITY)?;
    let all = |a: &Array<f32>| -> Result<_> {
        let ((values, vectors), (u, s, vt)) = (linalg::eigh(a)?, linalg::svd(a)?);
        Ok([values, vectors, u, s, vt])
    };
    for (found, alone) in all(&a)?.into_iter().zip(all(&a.slice(s![1])?)?) {
        assert!(found.at(s![..;2]).is_nan().all()?.item()?);
        assert_eq!(found.at(s![1]).to_vec()?, alone.to_vec()?);
    }
    Ok(())
}

#[apply(check)]
fn the_missing_singular_values_of_equal_rows_are_far_below_the_tolerance_of_a_rank() -> Result<()> {
    for n in sizes(&[blocked()], &[325], &[100, 658]) {
        let values = linalg::svdvals(Array::full(&device(), [n, n], 0.3f32)?)?.to_vec()?;
        assert!(
            values[1] < 0.2 * n as f32 * f32::EPSILON * values[0],
            "{:?} for {n}",
            &values[..2]
        );
    }
    Ok(())
}

#[apply(check)]
fn one_matrix_is_factored_once_for_a_stack_of_right_hand_sides() -> clarray::Result<()> {
    let device = isolated(&device());
    let mut rng = Philox::new(3);
    let (a, x) = (
        rng.normal::<f32>(&device, [1, 30, 8]).eval()?,
        rng.normal::<f32>(&device, [5, 4, 8, 1]).eval()?,
    );
    let found = linalg::lstsq(&a, a.matmul(&x)?)?;
    assert!(found.shape() == x.shape() && (found - &x).norm_max()?.item()? < 1e-4);
    assert!(device.stats().peak_bytes_in_use < 2 * 20 * 30 * 8 * 4, "{:?}", device.stats());
    Ok(())
}
