//! The everyday calls, written as a user writes them: the prelude, bare literals, no annotations.

use clarray::prelude::*;

use crate::{assert_is, vector};

#[test]
fn a_first_program_runs() -> clarray::Result<()> {
    let device = clarray::device("cpu")?;
    let x = Array::linspace(&device, 0.0f32, 1.0, 1 << 20)?;
    let y = Array::from_slice(&device, &vec![0.5f32; 1 << 20])?;

    let z = ((-&x * &x).exp() * y.sin() + 0.5).eval()?;
    let distance = (&z - &y).powi(2).sum()?.item()?;
    // The mean is sin²(½) times the integral of exp(-2x²) from 0 to 1.
    assert!((distance / x.len() as f32 - 0.5f32.sin().powi(2) * 0.598_144).abs() < 1e-5);
    Ok(())
}

#[test]
fn devices_are_found_and_described() -> clarray::Result<()> {
    let (device, all): (Device, Vec<Device>) = (clarray::device("cpu")?, clarray::devices());
    let (name, has_f64): (&str, bool) = (device.name(), device.supports::<f64>());
    assert!(!name.is_empty() && has_f64);
    assert!(all.contains(&device) && all.contains(&clarray::default_device()?));
    Array::<u8>::ones(&device, 1)?;
    device.synchronize()?;
    let counters: [u64; 2] = [device.stats().launches, device.stats().compiles];
    assert!(!counters.contains(&0));
    Ok(())
}

#[test]
fn arrays_are_created_from_literals() -> clarray::Result<()> {
    let device = clarray::device("cpu")?;
    let (data, nd) = (Vec::from([1u8, 2]), clarray::ndarray::array![[1.0, 2.0]]);
    assert_is(Array::from_slice(&device, &data)?, &[1u8, 2]);
    assert_is(Array::from_ndarray(&device, &nd)?, &[1.0f64, 2.0]);
    assert_is(Array::from_ndarray(&device, &nd.t())?, &[1.0f64, 2.0]);
    assert_is(Array::from_ndarray(&device, &nd.slice(s![0, 1..]))?, &[2.0f64]);
    assert_is(Array::<f32>::zeros(&device, 2)?, &[0.0f32; 2]);
    assert_is(Array::<i64>::ones(&device, [1, 2])?, &[1i64; 2]);
    assert_is(Array::full(&device, nd.shape(), true)?, &[true; 2]);
    assert_is(Array::full(&device, nd.dim(), 7)?, &[7i32; 2]);
    assert_is(Array::full(&device, [], Complex::new(1.0f32, 0.0))?, &[Complex32::ONE]);
    assert_is(Array::arange(&device, 0, 2, 1)?, &[0i32, 1]);
    assert_is(Array::arange(&device, 0u64, 2, 1)? * 3, &[0u64, 3]);
    assert_is(Array::arange(&device, 0.0, 2.0, 1.0)?.sqrt(), &[0.0f64, 1.0]);
    assert_is(Array::linspace(&device, 0.0, 1.0, 2)? * 2.0, &[0.0f64, 2.0]);
    assert_is(2.0 * Array::linspace(&device, 0.0, 1.0, 2)?, &[0.0f64, 2.0]);
    assert_is(Array::from_slice(&device, &[1, 2])?.sum()?, &[3i64]);
    Ok(())
}

#[test]
fn views_are_arrays_and_writes_take_any_operand() -> clarray::Result<()> {
    let mut a = vector(&[1.0f32, 2.0, 3.0, 4.0]).reshape([2, 2])?;
    let (shape, _): (&[usize], Array<f32>) = (a.shape(), a.t());
    let row: Array<f32> = a.reshape(shape)?.reshape(4)?.slice(s![..2])?;
    a.assign(&a * 2.0)?;
    a.assign_at(s![0, ..], &row)?;
    a.assign_at(s![1, 0], 0.5)?;
    a.slice_mut(s![.., 1])?.assign(row.clone())?;
    a += 1;
    a *= &row;
    a -= a.sum_axis(0)?;
    assert_is(&a, &[-1.5f32, -6.0, -2.0, -4.0]);

    let mut data = vec![0.0; 4];
    a.copy_from_slice(&[4.0, 3.0, 2.0, 1.0])?;
    a.to_device(&clarray::device("cpu")?)?.copy_to_slice(&mut data)?;
    let (list, nd): (Vec<f32>, clarray::ndarray::ArrayD<f32>) = (a.to_vec()?, a.to_ndarray()?);
    assert_eq!((list, nd[[1, 0]]), (data, 2.0));
    Ok(())
}

/// Runs `$check` with `$x` as an array and as an expression, each owned and borrowed.
macro_rules! in_each_form {
    ($x:ident = $array:expr => $check:expr) => {
        in_each_form!(@forms $x, $check, $array, &$array, Expr::from($array), &Expr::from($array))
    };
    (@forms $x:ident, $check:expr, $($form:expr),*) => {{$({
        let $x = $form;
        $check;
    })*}};
}

#[test]
fn every_form_of_operand_meets_every_other() {
    let (four, two) = (|| vector(&[4.0f32]), || vector(&[2.0f32]));
    in_each_form!(a = four() => in_each_form!(b = two() => assert_is(a.pow(b), &[16.0f32])));
    in_each_form!(a = four() => in_each_form!(b = two() => assert_is(a.dot(b).unwrap(), &[8.0f32])));
    in_each_form!(a = four() => in_each_form!(b = two() => assert_is(Clone::clone(&a) / b, &[2.0f32])));
    in_each_form!(a = four() => assert_is(-a, &[-4.0f32]));
    in_each_form!(a = four() => assert_is(1.0 - a, &[-3.0f32]));
    in_each_form!(i = vector(&[0u64]) => assert_is(four().take(i).unwrap(), &[4.0f32]));

    let mut whole = four();
    let part = whole.slice_mut(s![..]).unwrap();
    assert_is(2.0 * &part + part.sqrt() * &part - (&part + 1.0), &[11.0f32]);
}

#[test]
fn lazy_methods_and_reductions_exist_on_arrays_and_expressions() -> clarray::Result<()> {
    in_each_form!(x = vector(&[1.0f32, 3.0]) => {
        assert_is((x.ln() * 0.0).exp() + (x.abs() * 0.0).sin().sqrt(), &[1.0f32; 2]);
        assert_is(x.powi(2).maximum(2.0).pow(2), &[4.0f32, 81.0]);
        assert_is(x.greater(1.0) & x.less(4) | x.equal(0.0), &[false, true]);
        assert_is(x.cast::<u8>(), &[1u8, 3]);
        assert_is(x.sum()? + x.max()? + x.min()? + x.mean()?, &[10.0f32]);
        assert_is(x.var(1)? + x.std(0)? + x.var(0.0)?, &[4.0f32]);
        assert_is(x.sum_axis(0)? + x.sum_axis(Axis(0))?, &[8.0f32]);
        assert_is(x.argmax()? + x.greater(0).sum()?, &[3u64]);
        assert_eq!(x.dot(x.eval()?)?.item()?.sqrt(), 10.0f32.sqrt());
    });
    Ok(())
}

#[test]
fn every_elementary_function_keeps_its_type() {
    let x = vector(&[0.5f32]);
    macro_rules! like_std {
        ($($function:ident)*) => {$(
            let got: f32 = x.$function().eval().unwrap().item().unwrap();
            assert!((got - 0.5f32.$function()).abs() < 1e-6, stringify!($function));
        )*};
    }
    like_std!(acos asin asinh atan atanh cbrt cos cosh exp exp2 exp_m1 ln ln_1p log10 log2);
    like_std!(sin sinh sqrt tan tanh);
    let one = &x * 2;
    assert_is(one.acosh() + one.ln_gamma() + one.gamma(), &[1.0f32]);
    assert_is((&x * 0).erf() + (&x * 0).erfc(), &[1.0f32]);
}
