//! Views of expressions.

use clarray::prelude::*;
use clarray::{Error, Result};
use clarray_conformance::subject::{device, isolated};

use super::{bits, noise};
use crate::suite::launches::cost_of;

macro_rules! same_views {
    ($x:ident => $($view:expr),*) => {
        [$((|$x: Expr<f32>| Ok($view), |$x: Array<f32>| Ok($view))),*]
    };
}

type Views = (fn(Expr<f32>) -> Result<Expr<f32>>, fn(Array<f32>) -> Result<Array<f32>>);

#[apply(check)]
fn a_view_of_an_expression_is_that_view_of_its_values() -> Result<()> {
    let device = device();
    let (a, row) = (noise(&device, &[6, 4], 0).t(), noise(&device, &[6], 1));
    let drawn = Philox::new(3).uniform::<f32>(&device, [4, 6]);
    let counted = Expr::from_fn(&device, [4, 6], |k| k.index().cast::<f32>());
    let whole = (&a * &row + drawn + counted).map(|x| x + 1.0);
    let views: [Views; 10] = same_views! { x =>
        x.t(),
        x.slice(s![1..;2, NewAxis, ..;-1])?.squeeze(),
        x.slice(s![2..2])?,
        x.flatten()?.flip(0)?,
        x.t().reshape([2, 3, 4])?.permuted_axes([2, 0, 1])?,
        x.reshape([2, 2, 3, 2])?.swapped_axes(0, 2)?,
        x.diagonal(1)?.insert_axis(0)?.broadcast_to([2, 4])?,
        x.split(1, 6)?[4].remove_axis(1)?,
        x.split_at(0, 3)?.1,
        x.reinterpret::<u16>()?.flip(0)?.reinterpret()?
    };
    for (number, (lazy, stored)) in views.into_iter().enumerate() {
        let (lazy, stored) = (lazy(whole.clone())?, stored(whole.eval()?)?);
        assert_eq!((lazy.shape()?, bits(&lazy)), (stored.shape(), bits(&stored)), "view {number}");
    }
    Ok(())
}

#[apply(check)]
fn a_slice_of_an_expression_computes_only_its_own_elements() -> Result<()> {
    let device = device();
    let endless =
        Expr::indices(&device, [1 << 20, 1 << 20], 1) + Expr::indices(&device, [1 << 20, 1], 0) * 2;
    assert_eq!(endless.at(s![7, -2..]).to_vec()?, [(1 << 20) + 12, (1 << 20) + 13]);
    Ok(())
}

#[apply(check)]
fn a_bad_slice_is_an_error_with_the_line_of_its_call() {
    let x = noise(&device(), &[4], 0);
    let (bad, line) = (x.at(s![2..9]), line!());
    let error = (bad.t().at(s![0]) + &x).eval().unwrap_err();
    assert!(matches!(error, Error::InvalidSlice { .. }), "{error}");
    assert!(error.to_string().contains(&format!("{}:{line}:", file!())), "{error}");
}

#[apply(check)]
fn only_what_is_dear_is_stored_under_a_stencil() -> Result<()> {
    let device = isolated(&device());
    let x = noise(&device, &[100], 0);
    let stencil = |e: Expr<f32>| e.at(s![2..]) + e.at(s![1..-1]) + e.at(s![..-2]);
    let (cheap, dear) = (stencil(&x * 2.0), stencil(x.sin().exp()));
    let text = dear.explain()?;
    assert!(
        text.contains("kernel 1: sin_exp over [100]") && text.contains("is dear to compute"),
        "{text}"
    );
    assert!(text.contains("reads array 1: f32 [98], in several views"), "{text}");
    assert_eq!(device.stats().launches, 0);
    assert_eq!([cost_of(&device, || cheap.eval()).0, cost_of(&device, || dear.eval()).0], [1, 2]);
    Ok(())
}

#[apply(check)]
fn what_is_stored_makes_no_later_stencil_dear() -> Result<()> {
    let slopes = |e: Expr<f32>| e.at(s![1..]) - e.at(s![..-1]);
    let text = slopes(slopes(noise(&device(), &[100], 0).sin().exp())).explain()?;
    assert!(text.contains("kernel 2") && !text.contains("kernel 3"), "{text}");
    Ok(())
}

#[apply(check)]
fn something_dear_is_not_computed_for_each_element_of_a_broadcast() -> Result<()> {
    let device = device();
    let (column, row) = (noise(&device, &[1024, 1], 0), noise(&device, &[1024], 1));
    assert!((column.sin().exp() * &row).explain()?.contains("kernel 2"));
    assert!(!(column.abs() * &row).explain()?.contains("kernel 2"));
    Ok(())
}

#[apply(check)]
fn a_long_chain_of_views_runs_in_stages() -> Result<()> {
    let mut e = Expr::from(Array::from_slice(&device(), &[0, 1, 2])?);
    for _ in 0..5001 {
        e = e.flip(0)? + 1;
    }
    assert_eq!(e.to_vec()?, [5003, 5002, 5001]);
    Ok(())
}

#[apply(check)]
fn a_part_is_updated_in_place() -> Result<()> {
    let device = isolated(&device());
    let mut x = Array::from_slice(&device, &[1, 2, 3, 4])?;
    assert_eq!(cost_of(&device, || x.update_at(s![..;2], |old| old * 3).unwrap()), (1, 1, 0));
    assert_eq!(x.to_vec()?, [3, 2, 9, 4]);
    Ok(())
}
