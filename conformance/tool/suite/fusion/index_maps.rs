//! Rolls, pads, joins and gathers, inside the kernels that read them.

use clarray::prelude::*;
use clarray::{concatenate, stack};
use clarray_conformance::subject::{device, isolated, max_elements};

use super::{bits, fused, noise};
use crate::suite::launches::cost_of;

#[apply(check)]
fn a_laplacian_of_rolls_is_one_launch_with_no_temporary() {
    let device = isolated(&device());
    for shape in [[2, 3], [9, 33], [3, max_elements().min(3000) / 3]] {
        let g = noise(&device, &shape, 0);
        let cost = fused(&device, |keep| {
            let [a, b, c, d] =
                [(0, 1), (0, -1), (1, 1), (1, -1)].map(|(axis, by)| keep(g.roll(axis, by)?));
            Ok(a? + b? + c? + d? - &g * 4.0)
        });
        assert_eq!(cost, (1, 0), "{shape:?}");
    }
}

#[apply(check)]
fn a_pad_and_its_shifted_slices_are_one_launch() {
    let device = isolated(&device());
    let g = noise(&device, &[4, 150], 0);
    for mode in [Pad::Constant(7.0), Pad::Edge, Pad::Wrap, Pad::Reflect, Pad::Symmetric] {
        let cost = fused(&device, |keep| {
            let p = keep(g.pad(&[(1, 1), (2, 2)], mode)?)?;
            Ok(p.at(s![..-2, ..-4]) - p.at(s![2.., 4..;-1]) + p.at(s![1..-1, 2..-2]))
        });
        assert_eq!(cost, (1, 0), "{mode:?}");
    }
}

#[apply(check)]
fn joins_repeats_and_gathers_are_computed_where_they_are_read() {
    let device = isolated(&device());
    let (a, b) = (noise(&device, &[3, 40], 0), noise(&device, &[3, 40], 1));
    let rows = Array::from_slice(&device, &[2, -3, 1, 1]).unwrap();
    let makers: [&dyn Fn() -> clarray::Result<Array<f32>>; 6] = [
        &|| concatenate(1, [a.at(s![.., 5..]), &b * 2.0]),
        &|| stack(1, [&a, &b, &a]),
        &|| a.tile([2, 3]),
        &|| a.repeat(1, 3),
        &|| a.roll(0, 1)?.roll(1, -7),
        &|| a.take_axis(0, &rows),
    ];
    for (number, make) in makers.into_iter().enumerate() {
        // A gather has a log for bad indices, which outlives its launch.
        assert_eq!(fused(&device, |keep| Ok(keep(make()?)?.t() + 1.0)), (1, 0), "number {number}");
    }
}

#[apply(check)]
fn moving_the_elements_of_an_expression_stores_it_only_if_that_is_quicker() -> clarray::Result<()> {
    let device = isolated(&device());
    let (a, row) = (noise(&device, &[5, 40], 0), noise(&device, &[40], 1));
    let expressions = || [&a * &row + 1.0, (a.sin() * &row).exp().tanh()];
    macro_rules! check {
        ($x:ident => $($moved:expr, $launches:expr;)*) => {$(
            for (expression, launches) in expressions().iter().zip($launches) {
                let ($x, before) = (expression, device.stats().launches);
                let got = ($moved + 1.0).eval()?;
                assert_eq!(device.stats().launches - before, launches, stringify!($moved));
                let $x = expression.eval()?;
                assert!(bits(got) == bits($moved + 1.0), stringify!($moved));
            }
        )*};
    }
    check! { x =>
        x.roll(1, 3)?, [1, 1];
        x.roll(0, 5)?, [1, 1];
        x.roll_axes([0, 1], [-1, 2])?, [1, 1];
        x.roll(0, 1)? + x.roll(0, -1)? + x.roll(1, 1)? + x.roll(1, -1)? - x, [1, 2];
        x.pad(&[(1, 0), (2, 2)], Pad::Reflect)?, [1, 1];
        x.pad(&[(1, 0), (2, 2)], Pad::Constant(3.0))?, [2, 2];
        x.tile([2, 2])?, [1, 2];
        x.repeat(0, 3)?, [1, 2];
        x.diff(1, 2), [1, 2];
    }
    let with_passes = || {
        Ok::<_, clarray::Error>(
            a.matmul(a.t())?.matmul(&a)? - a.max_axis(KeepDims(1))? + a.fft(1)?.re(),
        )
    };
    assert!(bits(with_passes()?.roll(1, 1)?) == bits(with_passes()?.eval()?.roll(1, 1)?));
    let error = (&a + a.t()).roll(0, 1).unwrap_err().to_string();
    assert!(error.contains("[5, 40]") && error.contains("[40, 5]"), "{error}");
    Ok(())
}

#[apply(check)]
fn a_dear_expression_that_is_rolled_again_is_stored_and_keeps_its_values() -> clarray::Result<()> {
    let device = device();
    let dear = noise(&device, &[5, 40], 0).sin().exp().tanh();
    let (want, rolled) = (bits(dear.eval()?), [dear.roll(0, 1)?, dear.roll(0, 2)?]);
    let kernels = (&rolled[1] - &dear * 2.0).explain()?;
    assert!(!kernels.contains("sin") && !kernels.contains("kernel 2"), "{kernels}");
    let mut written = dear.roll(0, 0)?;
    let padded = written.pad(&[(1, 1); 2], Pad::Constant(0.0))?;
    written.assign_at(s![0], 9.0)?;
    assert!(
        bits(dear.roll(1, 1)?.roll(1, -1)?) == want && bits(padded.at(s![1..-1, 1..-1])) == want
    );
    assert_eq!(written.at(s![0, 0]).item()?, 9.0);
    Ok(())
}

#[apply(check)]
fn rolls_of_an_expression_one_after_another_store_nothing() {
    let device = isolated(&device());
    let dear = noise(&device, &[90], 0).sin().exp().tanh();
    for lag in 1..12 {
        assert_eq!(cost_of(&device, || (dear.roll(0, lag)? * 2.0).eval()).0, 1, "{lag}");
    }
}

#[apply(check)]
fn a_view_of_one_part_has_the_late_error_of_another() -> clarray::Result<()> {
    let x = Array::arange(&device(), 0i32, 8, 1)?;
    let joined = concatenate(0, [&x.take(&x + 1)?.eval()?, &x])?;
    assert!((joined.at(s![8..]) + 1).to_vec().is_err());
    Ok(())
}

#[apply(check)]
fn rolls_of_one_axis_add_up() {
    let device = isolated(&device());
    let g = noise(&device, &[7, 40], 0);
    for (axis, first, second) in [(0, 1, -1), (0, 3, 3), (1, 1, 1), (1, 20, 21), (1, -19, -19)] {
        let cost = fused(&device, |keep| {
            let slope = keep(g.roll(axis, first)?)? - keep(g.roll(1 - axis, 2)?)? * &g;
            Ok(keep(slope.roll(axis, second)?)? + 1.0)
        });
        assert_eq!(cost, (1, 0), "{first} and {second} along {axis}");
    }
    let square = noise(&device, &[6, 6], 1);
    for shifts in [[1, 0], [1, 2]] {
        fused(&device, |keep| {
            Ok(keep(square.roll_axes([0, 1], shifts)?)?.diagonal(0)?.roll(0, -1)?.into())
        });
    }
    for (part, width) in [(s![.., ..;-1], 0), (s![.., 1..], 0), (s![.., ..], 3)] {
        fused(&device, |keep| {
            let rolled =
                keep(keep(g.roll(1, 5)?)?.slice(part)?.pad(&[(0, 0), (width, 0)], Pad::Wrap)?)?;
            Ok(keep(rolled.roll(1, -2)?)?.into())
        });
    }
}

/// The CPU backend cuts a large map where its parts meet, and where an index map starts to move elements.
#[apply(check)]
fn large_maps_are_right_on_both_sides_of_each_seam() -> clarray::Result<()> {
    let (device, side) = (isolated(&device()), max_elements().isqrt().min(400));
    let (a, b) = (noise(&device, &[side, side], 0), noise(&device, &[side, side], 1));
    let host = |x: &Array<f32>| x.to_ndarray().unwrap();
    let makers: [&dyn Fn() -> clarray::Result<Array<f32>>; 7] = [
        &|| concatenate(0, [a.at(s![-1.., ..]), &b * 2.0, a.at(s![..2, ..])]),
        &|| concatenate(1, [a.at(s![.., 5..]), &b * 2.0]),
        &|| stack(0, [&a + 1.0, &a * &b, -&b])?.reshape([3 * side, side]),
        &|| a.roll_axes([0, 1], [1, -2]),
        &|| a.roll_axes([0, 1], [side as isize / 2, side as isize / 3]),
        &|| a.pad(&[(3, 1), (2, side - 1)], Pad::Reflect),
        &|| a.pad(&[(side, 0), (1, 1)], Pad::Constant(0.5)),
    ];
    let views = [[s![2.., 1..], s![..-2, ..-1]], [s![1..;-1, ..;-2], s![..-1, ..;2]]];
    for (number, make) in makers.into_iter().enumerate() {
        let whole = host(&make()?.eval()?);
        for [first, second] in views {
            let moved = make()?;
            let got = (moved.at(first) - moved.at(second) * 0.5).t().eval()?;
            let want = &whole.slice(first) - &whole.slice(second) * 0.5;
            assert!(host(&got) == want.t().into_dyn(), "number {number}");
        }
        if number != 2 {
            assert_eq!(fused(&device, |keep| Ok(keep(make()?)? + 1.0)), (1, 0), "number {number}");
        }
    }
    let mut written = stack(0, [&b, &a])?.eval()?;
    written += stack(0, [&a * 2.0, &a - &b])?;
    assert!(bits(written) == bits(stack(0, [&b + &a * 2.0, &a + (&a - &b)])?));
    Ok(())
}

#[apply(check)]
fn the_stages_of_an_integrator_are_each_stored_once() {
    let device = isolated(&device());
    let y = noise(&device, &[50, 3], 0);
    let (launches, _) = fused(&device, |keep| {
        let slope = |y: Expr<f32>| {
            let [a, b, c] = [0, 1, 2].map(|axis| y.at(s![.., axis]));
            keep(stack(1, [&b - &a, &a * &c - &b, &a * &b - &c])?)
        };
        let first = slope((&y).into())?;
        let second = slope(&y + &first * 0.1)?;
        let third = slope(&y + &second * 0.1)?;
        Ok(&y + first + second + third)
    });
    assert_eq!(launches, 3);
}

#[apply(check)]
fn reductions_of_one_gather_share_its_pass_and_its_error() -> clarray::Result<()> {
    let device = isolated(&device());
    let (x, indices) = (noise(&device, &[50], 0), Array::arange(&device, 0i32, 50, 1)?);
    let spread = |taken: &Array<f32>| Ok::<_, clarray::Error>(taken.max()? - taken.min()?);
    assert_eq!(
        fused(&device, |keep| Ok(spread(&keep(x.take(49 - &indices)?)?)?.eval()?.into())).0,
        2
    );
    let taken = x.take(&indices + 1)?;
    let (least, most, clean) = (taken.min()?, taken.max()?, x.max()?);
    assert!(least.item().is_err() && most.item().is_err() && clean.item().is_ok());
    Ok(())
}

#[apply(check)]
fn maps_work_in_reductions_and_scans() {
    let device = device();
    let g = noise(&device, &[37, 41], 0);
    let padded = || g.pad(&[(2, 0), (1, 3)], Pad::Constant(0.5));
    fused(&device, |keep| Ok(keep(padded()?)?.sum_axis(0)?.into()));
    fused(&device, |keep| Ok(keep(padded()?)?.t().sum()?.into()));
    fused(&device, |keep| Ok(keep(g.roll(1, 5)?)?.cumsum(1)?.into()));
}

#[apply(check)]
fn a_stack_along_the_last_axis_is_stored_by_one_launch() {
    let device = isolated(&device());
    let (x, y) = (noise(&device, &[100], 0), noise(&device, &[100], 1));
    let both = stack(1, [&x, &y]).unwrap();
    assert_eq!(cost_of(&device, || both.eval()).0, 1);
    assert_eq!((bits(both.at(s![.., 0])), bits(both.at(s![.., 1]))), (bits(x), bits(y)));
}

#[apply(check)]
fn equal_views_are_one_stream() {
    let device = isolated(&device());
    let x = noise(&device, &[100], 0);
    let once = x.at(s![1..]);
    (&once * &once).eval().unwrap();
    assert_eq!(cost_of(&device, || (x.at(s![1..]) * x.at(s![1..])).eval()).1, 0);
}
