//! LU, Cholesky, QR and triangles, by their scaled residuals on hard matrices and by their bits.

use clarray::linalg::{self, Cholesky, Lu, Triangle};
use clarray::prelude::*;
use clarray::{DeviceKind, Result};
use clarray_conformance::differential::Verdict;
use clarray_conformance::subject::{device, isolated};

use super::host::*;

/// One of each kind, and for a small size enough of them to be solved in registers.
pub fn stack<T: Field>(shape: [usize; 2], is_gram: bool) -> Vec<(Kind, Matrix)> {
    let count = match shape[0].max(shape[1]) {
        ..=3 => 66,
        ..=100 if device().info().kind != DeviceKind::Simulator => Kind::ALL.len(),
        _ => 2,
    };
    Kind::ALL
        .into_iter()
        .cycle()
        .take(count)
        .map(|kind| (kind, kind.matrix::<T>(shape, is_gram)))
        .collect()
}

/// The sizes for the device under test. Each new size may be new programs, which take a driver long.
pub fn sizes<T: Copy>(on_any: &[T], on_hardware: &[T], on_host: &[T]) -> Vec<T> {
    match device().info().kind {
        DeviceKind::Host => [on_any, on_hardware, on_host].concat(),
        DeviceKind::Gpu => [on_any, on_hardware].concat(),
        _ => on_any.to_vec(),
    }
}

/// The kinds that have an inverse.
fn regular<T: Field>(n: usize, is_gram: bool) -> (Vec<Kind>, Vec<Matrix>) {
    let mended = |(kind, a)| {
        if kind == Kind::HalfRank {
            (Kind::Random, Kind::Random.matrix::<T>([n; 2], is_gram))
        } else {
            (kind, a)
        }
    };
    stack::<T>([n; 2], is_gram).into_iter().map(mended).unzip()
}

/// Factors some of the matrices that the checks use.
pub fn sample(device: &Device) -> Result<()> {
    let a = stacked::<f32>(device, &regular::<f32>(3, true).1)?;
    linalg::inv(&a)?.to_vec()?;
    linalg::cholesky(&a)?.to_vec().map(drop)
}

fn assert_solves<T: Field>(what: &str, a: &Matrix, x: &Matrix, b: &Matrix) {
    assert_small::<T>(what, &(a.dot(x) - b), norm(a) * norm(x), a.nrows());
}

fn lu_solves_and_inverts<T: Field>() -> Verdict {
    for n in sizes(&[3, 37], &[8, 300], &[1, 2, 9, 31, 32, 33, 64, 256]) {
        let ((kinds, all), b) = (regular::<T>(n, false), noise::<T>([n, 2], 5));
        let [l, u, order, x, inverse, sign, logarithm] = everywhere::<T, 7>("LU", |device| {
            let lu = Lu::new(stacked::<T>(device, &all)?)?;
            let (sign, logarithm) = lu.slogdet()?;
            let order = lu.order()?.to_ndarray()?.mapv(|row| Complex64::from(row as f64));
            let x = lu.solve(single::<T>(device, &b)?)?;
            Ok([
                read(&lu.l()?)?,
                read(&lu.u()?)?,
                order,
                read(&x)?,
                read(&lu.inv()?)?,
                read(&sign)?,
                read_parts::<T>(&logarithm)?,
            ])
        })?;
        for (at, a) in all.iter().enumerate() {
            let (what, l, u) =
                (format!("a {:?} matrix of {n}", kinds[at]), nth(&l, at), nth(&u, at));
            let order = Vec::from_iter(nth(&order, at).iter().map(|row| row.re as usize));
            assert!(l.iter().all(|value| value.norm() <= 1.5), "{what} was not pivoted");
            assert_small::<T>(&what, &(l.dot(&u) - a.select(Axis(0), &order)), norm(a), n);
            assert_solves::<T>(&what, a, &nth(&x, at), &b);
            assert_solves::<T>(&what, a, &nth(&inverse, at), &Matrix::eye(n));
            let inversions = (0..n)
                .flat_map(|i| (0..i).map(move |j| (i, j)))
                .filter(|&(i, j)| order[j] > order[i])
                .count();
            let want = u
                .diag()
                .iter()
                .fold(Complex64::from((-1f64).powi(inversions as i32)), |all, it| {
                    all * it.unscale(it.norm())
                });
            assert_small::<T>(&what, &(nth(&sign, at) - want), 1.0, n);
            let logs = u.diag().mapv(|it| it.norm().ln());
            assert_small::<T>(
                &what,
                &(nth(&logarithm, at) - Complex64::from(logs.sum())),
                1.0 + logs.abs().sum(),
                n,
            );
        }
    }
    Ok(())
}
for_each_field!(lu_solves_and_inverts);

fn cholesky_factors_and_solves<T: Field>() -> Verdict {
    for n in sizes(&[3, 37], &[8, 300], &[1, 9, 32, 33, 256]) {
        let ((kinds, all), b) = (regular::<T>(n, true), noise::<T>([n, 2], 5));
        let lower = |a: &Matrix| {
            Matrix::from_shape_fn([n; 2], |(i, j)| if j > i { f64::NAN.into() } else { a[[i, j]] })
        };
        let [l, x] = everywhere::<T, 2>("cholesky", |device| {
            let kept =
                Cholesky::new(stacked::<T>(device, &Vec::from_iter(all.iter().map(lower)))?)?;
            Ok([read(&kept.l())?, read(&kept.solve(single::<T>(device, &b)?)?)?])
        })?;
        for (at, a) in all.iter().enumerate() {
            let (what, l) = (format!("a {:?} matrix of {n}", kinds[at]), nth(&l, at));
            assert!(
                l.indexed_iter().all(|((i, j), it)| j < i
                    || it.im == 0.0 && (it.re > 0.0) == (i == j) && it.re >= 0.0)
            );
            assert_small::<T>(&what, &(l.dot(&adjoint(&l)) - a), norm(a), n);
            assert_solves::<T>(&what, a, &nth(&x, at), &b);
        }
    }
    Ok(())
}
for_each_field!(cholesky_factors_and_solves);

fn qr_is_orthonormal_times_triangular<T: Field>() -> Verdict {
    let on_host = [[1, 1], [1, 5], [5, 1], [32, 32], [20, 70], [9000, 3], [2100, 40]];
    for shape @ [rows, columns] in
        sizes(&[[3, 2], [40, 34]], &[[8, 8], [2100, 5], [130, 100]], &on_host)
    {
        let (kinds, all): (Vec<_>, Vec<_>) = stack::<T>(shape, false).into_iter().unzip();
        for is_complete in [false, true].into_iter().take(if rows < 200 { 2 } else { 1 }) {
            let [q, r] = everywhere::<T, 2>("qr", |device| {
                let a = stacked::<T>(device, &all)?;
                let (q, r) = if is_complete { linalg::qr_complete(a) } else { linalg::qr(a) }?;
                Ok([read(&q)?, read(&r)?])
            })?;
            assert_eq!(r.shape()[1], if is_complete { rows } else { rows.min(columns) });
            for (at, a) in all.iter().enumerate() {
                let (what, q, r) =
                    (format!("a {:?} matrix of {shape:?}", kinds[at]), nth(&q, at), nth(&r, at));
                assert!(
                    r.indexed_iter()
                        .all(|((i, j), it)| j > i || it.im == 0.0 && (i == j || it.re == 0.0))
                );
                assert_small::<T>(&what, &(q.dot(&r) - a), norm(a), rows);
                assert_orthonormal::<T>(&what, &q);
            }
        }
    }
    Ok(())
}
for_each_field!(qr_is_orthonormal_times_triangular);

#[apply(check)]
fn a_triangle_is_solved_without_the_rest_of_its_matrix() -> Verdict {
    let (n, b) = (41, noise::<f32>([41, 3], 1));
    let a = noise::<f32>([n; 2], 2) * Complex64::from(0.25) + Matrix::eye(n) * Complex64::from(2.0);
    let triangles = [Triangle::Lower, Triangle::Upper, Triangle::UnitLower, Triangle::UnitUpper];
    for (number, triangle) in triangles.into_iter().enumerate() {
        let filled = |outside: f64, diagonal: f64| {
            rounded::<f32>(Matrix::from_shape_fn([n; 2], |(i, j)| match i == j {
                true if number >= 2 => diagonal.into(),
                false if (j > i) == (number % 2 == 0) => outside.into(),
                _ => a[[i, j]],
            }))
        };
        let [x] = everywhere::<f32, 1>("solve_triangular", |device| {
            let (a, b) =
                (stacked::<f32>(device, &[filled(f64::NAN, 0.0)])?, single::<f32>(device, &b)?);
            Ok([read(&linalg::solve_triangular(a, b, triangle)?)?])
        })?;
        assert_solves::<f32>(&format!("{triangle:?}"), &filled(0.0, 1.0), &nth(&x, 0), &b);
    }
    Ok(())
}

#[apply(check)]
fn stacks_broadcast_and_the_operands_stay_as_they_are() -> Result<()> {
    let a = (Expr::<f32>::eye(&device(), 2)
        * Array::from_shape_slice(&device(), [2, 1, 1, 1], &[1.0f32, 2.0])?)
    .flip(2)?
    .eval()?;
    let b = Array::arange(&device(), 0.0f32, 12.0, 2.0)?.reshape([3, 2, 1])?;
    let (before, x) = ((a.to_vec()?, b.to_vec()?), linalg::solve(&a, &b)?);
    assert_eq!(x.shape(), [2, 3, 2, 1]);
    assert_eq!(x.to_vec()?, [2.0, 0.0, 6.0, 4.0, 10.0, 8.0, 1.0, 0.0, 3.0, 2.0, 5.0, 4.0]);
    assert_eq!(linalg::solve(&a, b.at(s![1, .., 0]))?.to_vec()?, [6.0, 4.0, 3.0, 2.0]);
    assert_eq!(
        (linalg::det(&a)?.to_vec()?, (a.to_vec()?, b.to_vec()?)),
        (vec![-1.0, -4.0], before)
    );
    Ok(())
}

#[apply(check)]
fn a_factorisation_takes_a_small_multiple_of_its_input() -> Result<()> {
    let (device, n) = (isolated(&device()), sizes(&[40], &[], &[1500]).pop().unwrap());
    let a = (Expr::<f32>::eye(&device, n) * n as f32 + 1.0).eval()?;
    linalg::solve(&a, a.at(s![0]))?.to_vec()?;
    linalg::cholesky(&a)?.to_vec()?;
    let scratch =
        if device.info().kind == DeviceKind::Host { device.info().compute_units << 20 } else { 0 };
    assert!(
        device.stats().peak_bytes_in_use as usize <= 4 * 4 * n * n + scratch + 8192,
        "{:?}",
        device.stats()
    );
    Ok(())
}
