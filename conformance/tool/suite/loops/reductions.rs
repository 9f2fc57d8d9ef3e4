//! Reductions by Loopy's other names, those that give two values, and those that stand in no loop.

use clarray::loops::LoopKernel;
use clarray::prelude::*;
use clarray_conformance::subject::{device, max_elements};

use super::{out_of, parse};
use crate::suite::api::{assert_fails, values, vector};

const SQUARE: &str = "{ [i,j]: 0<=i,j<n }";

#[apply(check)]
fn an_extreme_comes_with_the_last_of_its_places() -> clarray::Result<()> {
    let kernel = parse(
        SQUARE,
        "top[i], at[i] = argmax(j, a[i,j], j); <> low, <> k = reduce(argmin, j, a[i,j]) {inames=i}; out[i] = k",
    );
    let a = vector(&[1.0, 5.0, 5.0, f32::NAN, -2.0, 0.0, f32::NAN, f32::NAN, f32::NAN])
        .reshape([3, 3])?;
    let outputs = kernel.bind("a", a).run()?;
    assert_eq!(values(outputs.get::<f32>("top")?), [5.0, 0.0, f32::NEG_INFINITY]);
    assert_eq!(
        [values(outputs.get::<i64>("at")?), values(outputs.get::<i64>("out")?)],
        [[2, 2, -1], [0, 1, -1]]
    );
    assert_fails(LoopKernel::parse(SQUARE, "out = argmax(i, a[i], i)"), &["a value and its index"]);
    assert_fails(
        LoopKernel::parse(SQUARE, "x, y, z = 1, 2"),
        &["2 values are assigned to 3 places"],
    );
    assert_fails(
        LoopKernel::parse(SQUARE, "out = reduce(mean, i, a[i])"),
        &["the reductions are `sum`"],
    );
    Ok(())
}

#[apply(check)]
fn a_tuple_is_computed_before_any_of_it_is_assigned() {
    let text = "for i \n <> x = a[i]; <> y = simul_reduce(sum, [j], a[j]) \n x, y = y, x \n out[i] = 10 * x + y + 100 * reduce(any, j, a[j] > a[i]) \n end";
    assert_eq!(out_of(&parse(SQUARE, text), &[1, 2]), [131, 32]);
}

#[apply(check)]
fn an_imaginary_literal_takes_the_arrays_precision() -> clarray::Result<()> {
    let outputs =
        parse(SQUARE, "out[i] = 1j * a[i] + 2.5jf + 3f").bind("a", vector(&[2.0f32])).run()?;
    assert_eq!(values(outputs.get::<Complex32>("out")?), [Complex32::new(3.0, 4.5)]);
    Ok(())
}

#[apply(check)]
fn a_reduction_in_no_loop_has_the_bits_of_the_arrays_own() -> clarray::Result<()> {
    let a = (Expr::indices(&device(), max_elements().min(100_000), 0).cast::<f32>() * 0.37)
        .sin()
        .eval()?;
    let kernel = parse(SQUARE, "<> total = sum(i, a[i] * a[i]); a[j] = a[j] / total; out = total");
    for kernel in
        [kernel.clone(), kernel.split_iname("i", 4)?.tag_inames("i_outer:g.0, i_inner:l.0")?]
    {
        let mut scaled = a.clone();
        let total = kernel.bind("a", &mut scaled).run()?.get::<f32>("out")?.item()?;
        assert_eq!(total, (&a * &a).sum()?.item()?);
        assert_eq!(scaled.to_vec()?, values(&a / total));
    }
    let triangle = parse("{ [i,j]: 0<=j<i<n }", "out[0] = max((i,j), a[i] - a[j])");
    assert_eq!([out_of(&triangle, &[9, 3, 2]), out_of(&triangle, &[])], [[-1], [i64::MIN]]);
    assert!(!triangle.target(&device())?.source()?.is_empty());
    Ok(())
}
