//! Products of floats overflow and underflow only where their true values do.

use clarray::prelude::*;
use clarray_conformance::differential::{Verdict, for_all};
use clarray_conformance::subject::{device, max_elements, runner};
use proptest::prelude::*;

use crate::suite::api::{values, vector};

#[apply(check)]
fn large_and_small_factors_that_alternate_cancel() {
    let x = vector(&[10.0f32, 0.1].repeat(500));
    let want = (f64::from(0.1f32) * 10.0).powi(500) as f32;
    let running = values(x.cumprod(0).unwrap());
    for got in [x.product().unwrap().item().unwrap(), running[999], running[998] / 10.0] {
        assert!((got - want).abs() < 1e-4, "{got}");
    }
}

#[apply(check)]
fn zero_infinity_and_true_overflow_show_in_a_product() {
    let counting = Array::arange(&device(), 0.0f32, 100.0, 1.0).unwrap();
    assert_eq!(counting.product().unwrap().item().unwrap(), 0.0);
    assert_eq!(values(counting.cumprod(0).unwrap()), [0.0; 100]);
    let running = |x: &[f32]| format!("{:?}", values(vector(x).cumprod(0).unwrap()));
    assert_eq!(running(&[-1e30, 1e30, f32::INFINITY, 0.0]), "[-1e30, -inf, -inf, NaN]");
    assert_eq!(running(&[1e-30, -1e-30, 2.0, 0.0]), "[1e-30, -0.0, -0.0, -0.0]");
    let lopsided = [Complex32::new(1e20, 1e-30), Complex32::ZERO];
    assert_eq!(values(vector(&lopsided).cumprod(0).unwrap()), lopsided);
    let nothing = Array::<Complex32>::zeros(&device(), 0).unwrap();
    assert_eq!(nothing.product().unwrap().item().unwrap(), Complex32::ONE);
}

#[apply(check)]
fn a_product_stays_infinite_however_far_it_overflows() {
    // With this many factors, the product's exponent exceeds 2^31.
    let len = if max_elements() < 10_000 { 1000 } else { 17_000_000 };
    let huge = Expr::full(&device(), len, f32::MAX);
    assert_eq!(huge.product().unwrap().item().unwrap(), f32::INFINITY);
    let running = huge.cumprod(0).unwrap().slice(s![1..]).unwrap();
    assert_eq!(running.min().unwrap().item().unwrap(), f32::INFINITY);
}

/// Factors whose running product jumps about, by up to `range` powers of two, and that product.
/// Each is a power of two times one of `units`, so every order of multiplying them is exact.
fn seesaw(len: usize, period: usize, range: i32, units: &[Complex64]) -> [Vec<Complex64>; 2] {
    let exponent = |i: usize| ((i % period * 7919 + i / 97) % range as usize) as i32 - range / 2;
    let product = |i: usize| units[i * i / 3 % units.len()] * 2f64.powi(exponent(i));
    let factor = |i: usize| {
        let inverse = |i: usize| units[i * i / 3 % units.len()].conj() * 2f64.powi(-exponent(i));
        if i == 0 { product(0) } else { product(i) * inverse(i - 1) }
    };
    [(0..len).map(factor).collect(), (0..len).map(product).collect()]
}

fn check_products<T: Inexact<Sum = T>>(
    device: &Device,
    [factors, products]: [Vec<Complex64>; 2],
    (columns, convert): (usize, fn(Complex64) -> T),
) -> Verdict {
    let [factors, products] =
        [factors, products].map(|all| Vec::from_iter(all.into_iter().map(convert)));
    let (len, x) = (factors.len(), Array::from_slice(device, &factors)?);
    let x = x.insert_axis(1)?.broadcast_to([len, columns])?.eval()?;
    assert_eq!(x.product_axis(0)?.to_vec()?, vec![products[len - 1]; columns]);
    assert!(x.cumprod(0)?.slice(s![.., -1])?.to_vec()? == products, "a running product is wrong");
    Ok(())
}

#[apply(check)]
fn no_partial_product_of_the_tree_leaves_the_range() {
    let cases = (1..max_elements() / 5, 2usize..40, prop::sample::select(&[1, 5][..]));
    let units = [Complex64::ONE, -Complex64::ONE, Complex64::I, -Complex64::I];
    for_all(runner(20, 4), cases, |device, &(len, period, columns)| {
        check_products(device, seesaw(len, period, 120, &units[..2]), (columns, |z| z.re as f32))?;
        let narrowed = |z: Complex64| Complex32::new(z.re as f32, z.im as f32);
        check_products(device, seesaw(len, period, 120, &units), (columns, narrowed))?;
        if device.supports::<f64>() {
            check_products(device, seesaw(len, period, 1000, &units), (columns, |z| z))?;
        }
        Ok(())
    });
}

#[apply(check)]
fn a_row_has_the_product_of_a_column_whichever_levels_leave_the_range() {
    let device = device();
    for len in [2, 49, 257, 1031] {
        // The exponents of a row's halves cancel, and each row has larger ones than the last.
        let factor = |at: usize| {
            let (row, own, mirrored) = (at / len, at % len, len - 1 - at % len);
            let size = (row * (own.min(mirrored).pow(2) % 13 + 1) / 3).min(127) as i32;
            let mantissa = 0.9 + (at.pow(2) % 17) as f64 / 80.0;
            (mantissa * 2f64.powi(size * own.cmp(&mirrored) as i32)) as f32
        };
        let factors = Vec::from_iter((0..40 * len).map(factor));
        let rows = Array::from_shape_slice(&device, [40, len], &factors).unwrap();
        let columns = rows.t().to_owned().unwrap();
        let [across, down] =
            [rows.product_axis(1), columns.product_axis(0)].map(|it| values(it.unwrap()));
        assert!(
            across == down && down[..20].iter().all(|it| it.is_normal()),
            "{across:?} {down:?}"
        );
    }
}
