//! Arrays and lazy expressions that are made from a rule.

use clarray::prelude::*;
use clarray_conformance::subject::{device, isolated, max_elements};
use proptest::strategy::Strategy;

use super::generate::{for_all, shapes};
use super::{assert_fails, assert_holds, tabulate, values};

fn arange<T: Real>(start: T, stop: T, step: T) -> Vec<T> {
    values(Array::arange(&device(), start, stop, step).unwrap())
}

fn linspace<T: Float>(start: T, end: T, n: usize) -> Vec<T> {
    values(Array::linspace(&device(), start, end, n).unwrap())
}

#[apply(check)]
fn constants_and_indices_fill_any_shape() {
    for_all((200, 8), shapes(), |shape| {
        let device = device();
        assert_holds(&Array::zeros(&device, &shape).unwrap(), &tabulate(&shape, |_| 0i16));
        assert_holds(&Array::ones(&device, &shape).unwrap(), &tabulate(&shape, |_| true));
        let i = Complex32::I;
        assert_holds(&Array::full(&device, &shape, i).unwrap(), &tabulate(&shape, |_| i));
        for axis in 0..shape.len() {
            let indices = Expr::indices(&device, &shape, axis).eval().unwrap();
            assert_holds(&indices, &tabulate(&shape, |index| index[axis] as u64));
        }
    });
}

#[apply(check)]
fn zeros_are_zero_in_memory_that_was_used_before() {
    let device = isolated(&device());
    drop(Array::full(&device, 100, -1).unwrap());
    assert_eq!(values(Array::<i32>::zeros(&device, 100).unwrap()), [0; 100]);
}

#[apply(check)]
fn full_keeps_the_bits_of_its_value() {
    for value in [-0.0, f32::NEG_INFINITY, f32::MAX] {
        let bits = Array::full(&device(), 3, value).unwrap().reinterpret::<u32>().unwrap();
        assert_eq!(values(bits), [value.to_bits(); 3]);
    }
}

#[apply(check)]
fn an_integer_range_counts_as_a_loop_does() {
    let steps = (i8::MIN..=i8::MAX).prop_filter("no step", |&step| step != 0);
    for_all((1000, 200), (i8::MIN..=i8::MAX, i8::MIN..=i8::MAX, steps), |(start, stop, step)| {
        let want: Vec<i8> = std::iter::successors(Some(start), |x| x.checked_add(step))
            .take_while(|&x| if step > 0 { x < stop } else { x > stop })
            .collect();
        assert_eq!(arange(start, stop, step), want);
    });
}

#[apply(check)]
fn an_integer_range_is_exact_at_the_ends_of_its_type() {
    assert_eq!(arange(i8::MIN, i8::MAX, 1), (i8::MIN..i8::MAX).collect::<Vec<_>>());
    assert_eq!(arange(i64::MIN, i64::MAX, i64::MAX), [i64::MIN, -1, i64::MAX - 1]);
    assert_eq!(arange(u64::MAX - 2, u64::MAX, 1), [u64::MAX - 2, u64::MAX - 1]);
    assert_eq!(arange(5u64, 2, 1), []);
}

#[apply(check)]
fn a_float_range_has_the_length_that_numpy_gives_it() {
    assert_eq!(arange(1.0f32, 0.0, -0.25), [1.0, 0.75, 0.5, 0.25]);
    assert_eq!(arange(0.0f32, 1.0, 0.1).len(), 10);
    assert_eq!(arange(0.0f32, 1.0, -1.0), []);
    assert_eq!(arange(1.0f32, 1.0, 1.0), []);
    assert_eq!(arange(0.0f32, 1e-30, 1e30), [0.0]);
    assert_eq!(arange(0.0f32, 1e-30, -1e30), []);
    if device().supports::<f64>() {
        assert_eq!(arange(1.0, 1.3, 0.1), [0.0, 1.0, 2.0, 3.0].map(|i| i * 0.1 + 1.0));
    }
}

#[apply(check)]
fn a_range_that_never_ends_is_an_error() {
    assert_fails(Array::arange(&device(), 1, 5, 0), &["arange", "from 1 to 5 by 0"]);
    assert_fails(Array::arange(&device(), 0.0, f32::INFINITY, 1.0), &["arange", "inf"]);
    assert_fails(Array::arange(&device(), 0.0, 1.0, f32::NAN), &["arange", "NaN"]);
    assert_fails(Array::arange(&device(), 0.0f32, 1e30, 1e-30), &["too large"]);
}

#[apply(check)]
fn linspace_has_exact_ends_and_even_steps() {
    for_all((300, 50), (-1e3..1e3f32, -1e3..1e3f32, 2..300usize), |(start, end, n)| {
        let points = linspace(start, end, n);
        assert_eq!((points.len(), points[0], points[n - 1]), (n, start, end));
        let (from, span) = (f64::from(start), f64::from(end) - f64::from(start));
        // Three roundings: of the step, of its multiple and of the sum.
        let bound = f64::from(f32::EPSILON) * (span.abs() + f64::from(start.abs().max(end.abs())));
        for (i, &point) in points.iter().enumerate() {
            assert!((f64::from(point) - from - span * i as f64 / (n - 1) as f64).abs() <= bound);
        }
    });
}

#[apply(check)]
fn linspace_takes_no_points_one_point_and_equal_ends() {
    assert_eq!(linspace(2.0f32, 3.0, 0), []);
    assert_eq!(linspace(2.0f32, 3.0, 1), [2.0]);
    assert_eq!(linspace(0.1f32, 0.1, 3), [0.1; 3]);
}

fn spans_its_whole_type<T: Float>() {
    let max = T::max_value();
    assert_eq!(linspace(-max, max, 1), [-max]);
    assert_eq!(linspace(-max, max, 2), [-max, max]);
    assert_eq!(linspace(max, -max, 3), [max, T::of(0.0), -max]);
    assert!(linspace(-max, max, 100).windows(2).all(|pair| pair[0] < pair[1]));
}

#[apply(check)]
fn linspace_does_not_overflow_between_finite_ends() {
    spans_its_whole_type::<f32>();
    if device().supports::<f64>() {
        spans_its_whole_type::<f64>();
    }
}

#[apply(check)]
fn linspace_stays_between_its_ends_at_any_scale() {
    // The points are only reduced, so even many take no memory. A device without subnormals would
    // flush the tiny ranges to zero.
    let n = if max_elements() < 10_000 { 1001 } else { 10_000_001 };
    let tiny = device().info().f32_subnormals.then_some([(0.0, 1e-38), (1e-42, -1e-42)]);
    let ordinary = [(0.0, 0.7, 4 * n), (0.3, -0.4, 5 * n), (1e-36, 2e-36, n)];
    let tiny = tiny.into_iter().flatten().map(|(start, end)| (start, end, n));
    for (start, end, n) in tiny.chain(ordinary) {
        let points = Expr::<f32>::linspace(&device(), start, end, n);
        let ends = [points.min(), points.max()].map(|end| end.unwrap().item().unwrap());
        assert_eq!(ends, [start.min(end), start.max(end)]);
        let middle = Expr::indices(&device(), n, 0).equal(n as u64 / 2).select(points, -1.0f32);
        let middle = middle.max().unwrap().item().unwrap();
        let slack = (end - start).abs() / 500.0;
        assert!((middle - (start + end) / 2.0).abs() <= slack, "{middle} from {start} to {end}");
    }
}

#[apply(check)]
fn arange_does_not_overflow_between_finite_ends() {
    let got = arange(-3e38f32, 3e38, 1e38);
    assert_eq!(got.len(), 6);
    assert!(got.iter().zip(-3..).all(|(x, i)| (x - i as f32 * 1e38).abs() < 1e32), "{got:?}");
    assert_eq!(arange(f32::MAX, f32::MIN, f32::MIN), [f32::MAX, 0.0]);
}

#[apply(check)]
fn eye_is_the_identity_of_any_size() {
    for n in [0, 1, 2, 33] {
        let want = tabulate(&[n, n], |index| f32::from(index[0] == index[1]));
        assert_holds(&Array::eye(&device(), n).unwrap(), &want);
    }
    assert_eq!(values(Expr::<bool>::eye(&device(), 2)), [true, false, false, true]);
    assert_eq!(values(Expr::<Complex32>::eye(&device(), 1)), [Complex32::ONE]);
}

#[apply(check)]
fn lazy_forms_fuse_and_take_no_memory() {
    let (device, n) = (isolated(&device()), max_elements().isqrt());
    let ramp = Expr::arange(&device, 0, n as i64, 1);
    let evenly = Expr::linspace(&device, 0.0f32, (n - 1) as f32, n).cast::<i64>();
    let grid = Expr::<i64>::eye(&device, n) * (ramp + evenly) + Expr::full(&device, [n, n], 1i64);
    assert_eq!((device.stats().launches, device.stats().peak_bytes_in_use), (0, 0));
    assert_eq!(grid.sum().unwrap().item().unwrap() as usize, n * (n - 1) + n * n);
    assert!(device.stats().peak_bytes_in_use < (n * n) as u64);
    assert_eq!(Expr::full(&device, n, 2u8).sum().unwrap().item().unwrap(), 2 * n as u64);
}

#[apply(check)]
fn a_shape_comes_with_the_data_or_from_another_array() -> clarray::Result<()> {
    let a = Array::from_shape_slice(&device(), [2, 3], &[0, 1, 2, 3, 4, 5])?;
    assert_holds(&a, &tabulate(&[2, 3], |index| (3 * index[0] + index[1]) as i32));
    assert_holds(&a.t().zeros_like()?, &tabulate(&[3, 2], |_| 0));
    assert_holds(&a.less(2).ones_like()?, &tabulate(&[2, 3], |_| true));
    assert_fails(Array::from_shape_slice(&device(), [2, 3], &[0; 5]), &["5 elements", "[2, 3]"]);
    assert_fails((&a + a.t()).full_like(1), &["[2, 3]", "[3, 2]"]);
    Ok(())
}
