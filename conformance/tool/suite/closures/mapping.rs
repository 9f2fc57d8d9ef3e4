//! Closures as expressions: broadcasting, fusion, indices, tables and helper functions.

use clarray::kernel::{self, Val};
use clarray::prelude::*;
use clarray_conformance::subject::{device, isolated};

use crate::suite::api::{counting, values, vector};

#[apply(check)]
fn a_closure_broadcasts_and_fuses_with_what_is_before_and_after_it() {
    let device = isolated(&device());
    let rows = Array::from_slice(&device, &[1, 2]).unwrap().reshape([2, 1]).unwrap();
    let columns = Array::from_slice(&device, &[10, 20, 30]).unwrap();
    let (sum, place) = kernel::map((&rows * 2, columns.flip(0).unwrap()), |k, (a, b)| {
        (a + b, k.index() * 100 + k.coordinate(0) * 10 + k.coordinate(Axis(1))).into()
    });
    let (sum, place) = eval_all((-sum, place)).unwrap();
    assert_eq!(device.stats().launches, 1);
    assert_eq!(sum.shape(), [2, 3]);
    assert_eq!(values(sum), [-32, -22, -12, -34, -24, -14]);
    assert_eq!(values(place), [0, 101, 202, 310, 411, 512]);
}

#[apply(check)]
fn an_index_counts_in_the_closures_own_shape_when_its_result_is_broadcast() {
    let numbers = Expr::from_fn(&device(), 3, |k| k.index().cast::<i32>());
    assert_eq!(values(counting(&[2, 3]) * 10 + numbers), [0, 11, 22, 30, 41, 52]);
}

#[apply(check)]
fn other_scalars_lengths_and_limits_build_no_other_kernel() {
    let device = isolated(&device());
    let power = |base: i32, len: usize, limit: u64| {
        let exponents = Array::from_slice(&device, &[3, 0, 2, 1][..len]).unwrap();
        values(kernel::map(&exponents, |k, exponent| {
            k.set_iteration_limit(limit);
            let product = k.var(1);
            k.for_range(0, exponent, |_| product.update(|product| product * base));
            product.get()
        }))
    };
    assert_eq!(power(2, 3, 100), [8, 1, 4]);
    let compiles = device.stats().compiles;
    assert_eq!(power(5, 4, 3), [125, 1, 25, 5]);
    assert_eq!(device.stats().compiles, compiles);
}

/// Horner's rule, which Rust's own loop unrolls.
fn polynomial<'k, T: Float>(x: Val<'k, T>, coefficients: &[f64]) -> Val<'k, T> {
    let mut sum = x.tracer().value(T::of(0.0));
    for &coefficient in coefficients {
        sum = T::of(coefficient) + sum * x;
    }
    sum
}

#[apply(check)]
fn a_generic_helper_with_hundreds_of_scalars_runs_as_one_kernel() {
    let coefficients: Vec<f64> = (0..300).map(|i| f64::from(i % 7)).collect();
    let plain = |x: f32| coefficients.iter().fold(0.0, |sum, &c| c as f32 + sum * x);
    let device = isolated(&device());
    let x = Array::from_slice(&device, &[0.5f32, -1.0]).unwrap();
    assert_eq!(values(x.map(|x| polynomial(x, &coefficients))), [plain(0.5), plain(-1.0)]);
    assert_eq!(device.stats().launches, 1);
}

#[apply(check)]
fn a_graph_of_closures_that_is_too_large_for_one_kernel_is_split() {
    let (mut a, mut b) = (Expr::from(vector(&[1u32, 2])), Expr::from(vector(&[3u32, 5])));
    let mut want = [[1u32, 3], [2, 5]];
    for _ in 0..12 {
        (a, b) = kernel::map((a, b), |_, (mut a, mut b)| {
            (0..30).for_each(|_| (a, b) = (b, a + b));
            (a, b).into()
        });
        (0..30).for_each(|_| want = want.map(|[a, b]| [b, a.wrapping_add(b)]));
    }
    assert_eq!(values(a ^ b), want.map(|[a, b]| a ^ b));
}

#[apply(check)]
fn a_table_may_be_any_view_or_expression_and_keeps_its_values() {
    let mut grid = counting(&[3, 4]);
    let turned = grid.t().slice(s![1..;-1, ..;2]).unwrap();
    let at = vector(&[0u8, 1, 2]);
    let read = kernel::map(&at, |k, i| {
        let (turned, scaled) = (k.table(&turned), k.table(&grid * 100));
        turned.at((i, 1)) + scaled.at([i, i]) + turned.len_of(0).cast::<i32>() * 10_000
    });
    grid.assign(0).unwrap();
    assert_eq!(values(read), [30_011, 30_510, 31_009]);
}

#[apply(check)]
fn traced_methods_give_the_bits_that_expressions_do() {
    let x = vector(&[-2.5f32, -0.0, 0.3, 7.0, f32::INFINITY]);
    let y = vector(&[1.5f32, 2.0, -4.0, 0.25, 3.0]);
    macro_rules! formula {
        ($x:expr, $y:expr) => {{
            let (x, y) = ($x, $y);
            let z = x.with_im(y);
            let turned = (z.conj() * Complex32::I + 1).norm_sqr().minimum(50.0);
            let chosen = x.greater_equal(y).select(x.clamp(-1.0, 1.0), y.powi(3));
            (2.0 - y.floor_divide(0.5)) * x.sign() + turned + chosen + y.frexp().0.ldexp(2)
        }};
    }
    let traced = kernel::map((&x, &y), |_, (x, y)| formula!(x, y));
    let (traced, plain) = eval_all((traced, formula!(&x, &y))).unwrap();
    let bits = |array: Array<f32>| values(array.reinterpret::<u32>().unwrap());
    assert_eq!(bits(traced), bits(plain));
}

#[apply(check)]
fn a_complex_product_in_a_loop_keeps_its_infinities() {
    let (inf, nan) = (f32::INFINITY, f32::NAN);
    let z = [Complex::new(inf, nan), Complex::new(nan, 1.0), Complex::new(1.0, 2.0)];
    let (z, w) = (vector(&z), Complex::new(2.0f32, 3.0));
    let looped = kernel::map(&z, |k, z| {
        let z = k.var(z);
        k.for_range(0, 1, |_| z.update(|z| z * w));
        z.get()
    });
    let got = values(looped);
    assert_eq!(format!("{got:?}"), format!("{:?}", values(&z * w)));
    assert_eq!((got[0], got[2]), (Complex::new(inf, inf), Complex::new(-4.0, 7.0)));
}

#[apply(check)]
fn a_complex_square_is_the_same_whatever_a_condition_has_shown_of_it() {
    let parts = [f32::INFINITY, f32::NAN, 0.0, 1.5, -3e30];
    let z = vector(&parts.map(|re| parts.map(|im| Complex::new(re, im))).concat());
    let squares = format!("{:?}", values(&z * &z));
    for is_inverted in [false, true] {
        let got = kernel::map(&z, |k, z| {
            let is_number = z.norm_sqr().less_equal(f32::INFINITY);
            let condition = if is_inverted { !is_number } else { is_number };
            k.for_range(0, 1, |_| k.break_if(condition));
            k.if_else(condition, || z * z, || z * z)
        });
        assert_eq!(format!("{:?}", values(got)), squares);
    }
}

#[apply(check)]
fn a_loop_makes_every_iteration_once_across_the_renewals_of_its_allowance() {
    let ends = [0u32, 1, 1023, 1024, 1025, 4096, 4097];
    let sums = kernel::map(vector(&ends), |k, end| {
        let (iteration, sum) = (k.var(0u32), k.var(0u32));
        k.while_loop(
            || iteration.get().less(end),
            || {
                iteration.update(|iteration| iteration + 1);
                k.continue_if((iteration.get() & 1).equal(0));
                k.break_if(iteration.get().greater(4096));
                sum.update(|sum| sum + iteration.get());
            },
        );
        sum.get()
    });
    assert_eq!(values(sums), ends.map(|end| end.min(4096).div_ceil(2).pow(2)));
}

#[apply(check)]
fn what_a_loop_sets_last_survives_the_iterations_of_other_elements() {
    let seeds = Vec::from_iter(1..=200u32);
    let found = kernel::map(vector(&seeds), |k, seed| {
        let (state, last) = (k.var(seed), k.var(0u32));
        let draw = || {
            state.update(|state| state * 1_664_525 + 1_013_904_223);
            last.set(state.get() >> 8);
            (last.get() & 3).not_equal(0)
        };
        k.while_loop(draw, || {});
        k.while_loop(draw, || {});
        last.get()
    });
    let want = |&seed: &u32| {
        let next = |state: &u32| Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
        let draws = std::iter::successors(Some(seed), next).skip(1).map(|state| state >> 8);
        draws.filter(|draw| draw & 3 == 0).nth(1).unwrap()
    };
    assert_eq!(values(found), Vec::from_iter(seeds.iter().map(want)));
}

#[apply(check)]
fn an_assignment_from_a_closure_that_reads_the_array_elsewhere_sees_the_old_values() {
    let mut x = counting(&[600]);
    x.assign(kernel::map(&x, |k, here| here + k.table(&x).at(599 - k.index()))).unwrap();
    assert_eq!(values(x), [599; 600]);
}
