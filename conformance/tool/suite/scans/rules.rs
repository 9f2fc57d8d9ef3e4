//! The rules of scans that are easy to miss, and their errors.

use clarray::kernel;
use clarray::prelude::*;
use clarray_conformance::subject::{device, isolated, max_elements};

use crate::suite::api::{assert_fails, counting, values, vector};
use crate::suite::closures::gcd;

#[apply(check)]
fn a_sum_of_a_view_starts_at_the_view() {
    let x = vector(&[9, 9, 1, 2, 3]).slice(s![2..]).unwrap();
    assert_eq!(values(x.wrapping_cumsum(0).unwrap()), [1, 3, 6]);
}

#[apply(check)]
fn a_sum_keeps_negative_zero_and_passes_nan_on() {
    let sums = values(vector(&[-0.0f32, -0.0, 0.0, f32::NAN, 1.0]).cumsum(0).unwrap());
    assert_eq!(format!("{sums:?}"), "[-0.0, -0.0, 0.0, NaN, NaN]");
}

#[apply(check)]
fn an_operator_may_loop_and_use_scalars_and_tables() {
    // Relabels by a permutation that is its own inverse, and takes the greatest common divisor.
    let (labels, host) = (vector(&[0u32, 1, 3, 2]), [0u32, 60, 90, 45, 0, 6, 4]);
    let got =
        vector(&host).scan(Exclusive(0), 0, |a, b| gcd(a, b * a.tracer().table(&labels).at(1)));
    assert_eq!(values(got.unwrap()), [0, 0, 60, 30, 15, 15, 3]);
}

#[apply(check)]
fn an_input_is_fused_unless_it_is_too_large_for_one_kernel() {
    let device = isolated(&device());
    let x = Array::from_slice(&device, &[1i32, 2, 3]).unwrap();
    let launches = device.stats().launches;
    assert_eq!(values((&x * &x + 1).cumsum(0).unwrap()), [2, 7, 17]);
    assert_eq!(device.stats().launches, launches + 1);

    let large = (0..2000).fold(Expr::from(&x), |sum, _| sum + 1);
    let restarted = large.cumsum(Segmented(0, large.equal(2003))).unwrap();
    assert_eq!(values(restarted), [2001, 4003, 2003]);
    assert_eq!(values(large.compress(large.not_equal(2002)).unwrap()), [2001, 2003]);
}

#[apply(check)]
fn segments_of_several_masks_start_wherever_one_does() {
    let x = Array::<i32>::ones(&device(), 6).unwrap();
    let index = Expr::indices(&device(), 6, 0);
    let sums = x.cumsum(Segmented(Segmented(0, index.equal(2)), index.equal(5))).unwrap();
    assert_eq!(values(sums), [1, 2, 1, 2, 3, 1]);
}

/// Rows this long are cut into parts, whose totals must keep the order of their elements.
#[apply(check)]
fn segments_carry_over_from_one_part_of_a_long_row_to_the_next() -> clarray::Result<()> {
    for shape in [[4 * max_elements(), 1], [max_elements(), 5]] {
        let (steps, columns) = (Expr::indices(&device(), shape, 0), shape[1]);
        let starts = (&steps % 1000).equal(0);
        let counts = Array::<i32>::ones(&device(), shape)?.cumsum(Segmented(0, &starts))?;
        let want = (0..shape[0] * columns).map(|at| (at / columns) as i64);
        assert!(counts.to_vec()? == Vec::from_iter(want.clone().map(|step| step % 1000 + 1)));
        let peaks = (-steps.cast::<i64>()).cummax(Segmented(0, &starts))?;
        assert!(peaks.to_vec()? == Vec::from_iter(want.map(|step| step % 1000 - step)));
    }
    Ok(())
}

#[apply(check)]
fn a_failure_in_the_input_reaches_the_result() {
    let (x, indices) = (vector(&[1, 2]), vector(&[0, 1, 2]));
    let sums = kernel::map(&indices, |k, i| k.table(&x).at(i)).wrapping_cumsum(0).unwrap();
    assert_fails(sums.to_vec(), &["index 2 is out of bounds for length 2"]);
}

#[apply(check)]
fn bad_input_to_a_scan_is_named() {
    let (a, starts) = (counting(&[2, 3]), vector(&[true, false]));
    assert_fails(a.cumsum(2), &["cumsum", "axis 2", "[2, 3]"]);
    assert_fails(counting(&[]).cummax(0), &["cummax", "axis 0", "[]"]);
    assert_fails(a.cumprod(Segmented(0, &starts)), &["cumprod", "[2, 3]", "[2]", file!()]);
    assert_fails((&a + counting(&[4])).cummin(0), &["[2, 3]", "[4]"]);
    assert_fails(a.scan(0, 0, |a, _| a.tracer().index().cast()), &["scan", "no index"]);
    let elsewhere = Array::from_slice(&isolated(&device()), &[true]).unwrap();
    assert_fails(a.cumsum(Segmented(0, elsewhere)), &["cumsum", "different devices"]);
}
