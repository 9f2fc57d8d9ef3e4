//! Bessel functions and the inverse of the error function.

use std::collections::BTreeMap;
use std::f64::consts::FRAC_2_PI;

use clarray::Result;
use clarray::kernel::ElementwiseKernel;
use clarray::prelude::*;
use clarray_conformance::differential::Verdict;
use clarray_conformance::subject::{device, test_data};

use super::assert_names;
use super::linalg::host::{Field, everywhere, read};

/// Checks values against a bound that is relative to each, or where a Bessel function oscillates to its envelope.
fn assert_values<T: Field + Float>(
    name: &str,
    order: i32,
    pairs: &[[f64; 2]],
    bound: f64,
) -> Verdict {
    let [got] = everywhere::<T, 1>(name, |device| {
        let x =
            Array::from_slice(device, &Vec::from_iter(pairs.iter().map(|pair| T::of(pair[0]))))?;
        let values = match name {
            "bessel_j" => x.bessel_j(order),
            "bessel_y" => x.bessel_y(order),
            _ => x.erf_inv(),
        };
        Ok([read(&values.eval()?)?])
    })?;
    for (&[x, want], got) in pairs.iter().zip(&got) {
        let envelope = if name != "erf_inv" && x.abs() > f64::from(order.abs().max(1)) {
            (FRAC_2_PI / x.abs()).sqrt()
        } else {
            0.0
        };
        assert!(
            (got.re - want).abs() <= bound * want.abs().max(envelope),
            "{name} {order} of {x:e} is {}, not {want:e}",
            got.re
        );
    }
    Ok(())
}

#[apply(check)]
fn boosts_values_are_met_where_the_device_has_f64() -> Verdict {
    let Some(path) = test_data("Boost's values of special functions", "vectors/special.csv") else {
        return Ok(());
    };
    let (text, mut all) = (std::fs::read_to_string(path)?, BTreeMap::<_, Vec<[f64; 2]>>::new());
    for line in text.lines().skip(1).filter(|_| device().supports::<f64>()) {
        let fields = Vec::from_iter(line.split(','));
        all.entry((fields[0], fields[1].parse()?))
            .or_default()
            .push([fields[2].parse()?, fields[3].parse()?]);
    }
    all.into_iter()
        .try_for_each(|((name, order), pairs)| assert_values::<f64>(name, order, &pairs, 1e-13))
}

#[apply(check)]
fn both_sides_of_each_switch_agree_with_libm() -> Verdict {
    for (name, reference) in [("bessel_j", libm::jn as fn(i32, f64) -> f64), ("bessel_y", libm::yn)]
    {
        for order in [0, 1, -3, 12, 30] {
            let xs =
                (0..45).map(|step| 1.5 + 0.75 * f64::from(step)).chain([100.0, 1e4, 2f64.powi(40)]);
            let pairs = Vec::from_iter(xs.map(|x| [x, reference(order, x)]));
            assert_values::<f32>(name, order, &pairs, 1e-5)?;
            if device().supports::<f64>() {
                assert_values::<f64>(name, order, &pairs, 1e-13)?;
            }
        }
    }
    let inverse = |y: f64| {
        (0..200).fold([0.0, 7.0], |[low, high], _| {
            let middle = (low + high) / 2.0;
            if if y < 0.5 { libm::erf(middle) < y } else { libm::erfc(middle) > 1.0 - y } {
                [middle, high]
            } else {
                [low, middle]
            }
        })[0]
    };
    let ys = |digits: i32| {
        let ends = (1..=digits).flat_map(|k| [0.5f64.powi(k), 1.0 - 0.5f64.powi(k)]);
        ends.chain((1..512).flat_map(|k| [f64::from(k) / 512.0, 1.0 - f64::from(k) / 131_072.0]))
    };
    assert_values::<f32>("erf_inv", 0, &Vec::from_iter(ys(24).map(|y| [-y, -inverse(y)])), 4e-7)?;
    if device().supports::<f64>() {
        assert_values::<f64>(
            "erf_inv",
            0,
            &Vec::from_iter(ys(53).map(|y| [y, inverse(y)])),
            1e-15,
        )?;
    }
    Ok(())
}

/// Checks the real axis against libm, and the plane by the Wronskian of the two kinds.
fn assert_hankel<T: Field + Inexact<Real: Float<Complex = T>>>(bound: f64) -> Verdict {
    let circle =
        |radius: f64| (-11..12).map(move |k| Complex64::from_polar(radius, f64::from(k) * 0.28));
    let points = [1e-5, 0.7, 1.99, 2.01, 3.0, 9.0].into_iter().flat_map(circle);
    let points = Vec::from_iter(points.chain([Complex64::new(5e3, 1.0)]).map(T::narrow));
    let [z, h0, h1, g0, g1] = everywhere::<T, 5>("hankel_01", |device| {
        let z = Array::from_slice(device, &points)?;
        let ([h0, h1], [g0, g1]) = (z.hankel_01(), z.conj().hankel_01());
        let [h0, h1, g0, g1] = [h0, h1, g0.conj(), g1.conj()].map(|it| read(&it.eval()?));
        Ok([read(&z)?, h0?, h1?, g0?, g1?])
    })?;
    for (at, &z) in z.iter().enumerate() {
        let (left, right) = (h0[at] * g1[at], h1[at] * g0[at]);
        let miss = left - right - Complex64::I * 2.0 * FRAC_2_PI / z;
        assert!(
            miss.norm() <= bound * (left.norm() + right.norm()),
            "the Wronskian at {z} is off by {miss}"
        );
        for (order, got) in [(0, h0[at]), (1, h1[at])].into_iter().filter(|_| z.im == 0.0) {
            let want = Complex64::new(libm::jn(order, z.re), libm::yn(order, z.re));
            assert!(
                (got - want).norm() <= bound * want.norm(),
                "order {order} at {z} is {got}, not {want}"
            );
        }
    }
    Ok(())
}

#[apply(check)]
fn hankel_functions_hold_in_the_whole_plane() -> Verdict {
    assert_hankel::<Complex32>(1e-5)?;
    if device().supports::<f64>() { assert_hankel::<Complex64>(1e-13) } else { Ok(()) }
}

#[apply(check)]
fn special_arguments_have_cs_values() -> Result<()> {
    let x = Array::from_slice(&device(), &[0.0f32, -0.0, f32::INFINITY, f32::NAN])?;
    let text = |values: Expr<f32>| values.to_vec().map(|values| format!("{values:?}"));
    assert_eq!(text(x.bessel_j(0))?, "[1.0, 1.0, 0.0, NaN]");
    assert_eq!(text(x.bessel_j(1))?, "[0.0, -0.0, 0.0, NaN]");
    assert_eq!(text(x.bessel_y(2))?, "[-inf, -inf, 0.0, NaN]");
    let x = Array::from_slice(&device(), &[-1.0f32, 1.0, -0.0, 2.0])?;
    assert_eq!(text(x.bessel_y(500))?, "[NaN, -inf, -inf, -inf]");
    assert_eq!(text(x.erf_inv())?, "[-inf, inf, -0.0, NaN]");
    assert_names(x.bessel_j(i32::MIN).eval(), &["-2147483648", "limit"]);
    Ok(())
}

#[apply(check)]
fn text_has_the_same_functions() -> Result<()> {
    let (x, mut y) =
        (Array::from_slice(&device(), &[0.5f32, 40.0])?, Array::<f32>::zeros(&device(), 2)?);
    let body = "y[i] = bessel_jn(2, x[i]) + bessel_yn(1, x[i]) + erfinv(x[i] / 64)";
    ElementwiseKernel::parse("float *y, const float *x", body)?.run((&mut y, &x))?;
    assert_eq!(y.to_vec()?, (x.hankel(2).re() + x.hankel(1).im() + (&x / 64).erf_inv()).to_vec()?);
    Ok(())
}

#[apply(check)]
fn text_has_pyopencls_headers_and_its_hankel_function() -> Result<()> {
    let z = Array::from_slice(&device(), &[Complex32::new(0.5, 0.25), Complex32::new(-7.0, -1.0)])?;
    let (mut h0, mut h1) = (z.zeros_like()?, z.zeros_like()?);
    let parse = |body: &str| {
        let headers = ["bessel-j", "bessel-y", "hankel-complex"]
            .map(|name| format!("#include <pyopencl-{name}.cl>\n"));
        ElementwiseKernel::parse_with(
            headers.concat(),
            "cfloat_t *h0, cfloat_t *h1, const cfloat_t *z",
            body,
        )
    };
    parse("cfloat_t own; hankel_01_complex(z[i], &own, &h1[i], 1); h0[i] = own")?
        .run((&mut h0, &mut h1, &z))?;
    let [want_0, want_1] = z.hankel_01();
    assert_eq!((h0.to_vec()?, h1.to_vec()?), (want_0.to_vec()?, want_1.to_vec()?));
    assert_names(parse("hankel_01_complex(z[i], h0 + i, h1 + i, 0)"), &["scaled Hankel"]);
    assert_names(parse("hankel_01_complex(1.0f, h0 + i, h1 + i, 1)"), &["complex number"]);
    Ok(())
}
