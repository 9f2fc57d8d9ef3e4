//! Axes that count from the end, open lengths and the ellipsis.

use clarray::prelude::*;
use clarray::{Result, WithInitial, concatenate, kernel, linalg, ndimage, stack};
use clarray_conformance::subject::device;

use crate::suite::assert_names;

fn sample() -> Result<Array<f32>> {
    Array::from_shape_slice(&device(), [2, 3], &[4.0, 1.0, 6.0, 2.0, 5.0, 3.0])
}

/// Checks that each call gives for axis -1 what it does for 1, and that an error for -7 names that and this line.
macro_rules! assert_from_the_end {
    ($axis:ident: $($call:expr;)*) => {$(
        let call = |$axis: i32| $call.and_then(|result| Ok(format!("{:?}", result.to_ndarray()?)));
        assert_eq!(call(-1)?, call(1)?, "{}", stringify!($call));
        assert_names(call(-7), &["axis -7", "[2, 3]", file!()]);
    )*};
}

#[apply(check)]
fn a_negative_axis_counts_from_the_end_and_a_bad_one_names_its_line() -> Result<()> {
    let a = sample()?;
    let (picks, row, pad) = (Array::from_slice(&device(), &[2, 0])?, a.slice(s![0])?, Pad::Edge);
    let (column, mask) = (picks.reshape([2, 1])?, row.greater(2));
    assert_from_the_end! { axis:
        a.sum_axis(axis);
        a.var_axis(KeepDims([axis]), 0);
        a.nan_var_axis(axis, 0);
        a.argmax_axis(axis);
        a.reduce_axis((0, axis), 0.0, |a, b| a + b);
        a.median_axis(axis);
        a.cumsum(WithInitial(axis));
        a.sorted_axis(Descending(axis));
        a.sorted_by_key_axis(axis, &row);
        a.top_k_axis(axis, 2).map(|both| both.1);
        a.flip(axis);
        a.swapped_axes(0, axis);
        a.permuted_axes([axis, 0]);
        a.moved_axis(axis, 0);
        a.split_at(axis, 1).map(|both| both.1);
        a.split(axis, 3).map(|parts| parts[1].clone());
        a.unstack(axis).map(|parts| parts[1].clone());
        a.roll(axis, 1);
        a.roll_axes([0, axis], [1, 2]);
        a.repeat(axis, 2);
        a.diff(axis, 1).eval();
        a.take_axis(axis, &picks);
        a.take_along_axis(axis, &column);
        a.compress_axis(axis, &mask);
        a.fft(axis);
        a.fftshift(axis);
        concatenate(axis, [&a, &a]);
        Expr::indices(&device(), [2, 3], axis).eval();
        kernel::map(&a, |k, _| k.coordinate(axis)).eval();
        linalg::tensordot_axes(&a, &a, axis, axis);
        ndimage::sobel(&a, axis, pad);
        ndimage::gradient(&a, axis, 1.0);
        ndimage::median_filter(&a, ndimage::Along(axis, 3), pad);
        Philox::new(1).shuffle(axis, &a);
        { let mut b = a.clone(); b.put_axis(axis, &picks, 9.0).map(|()| b) };
        { let mut b = a.clone(); b.scatter_add_along_axis(axis, &column, 9.0).map(|()| b) };
        { let mut b = a.clone(); b.slice_mut(s![..]).and_then(|all| all.flip(axis)?.assign(&row)).map(|()| b) };
    }
    assert_eq!(
        (a.insert_axis(-1)?.shape(), stack(-2, [&a; 4])?.shape()),
        (&[2, 3, 1][..], &[2, 4, 3][..])
    );
    assert_eq!(a.insert_axis(-3)?.remove_axis(-3)?.shape(), [2, 3]);
    assert_eq!(kernel::map(&row, |k, _| k.table(&a).len_of(-2)).to_vec()?, [2; 3]);
    assert_names(a.sum_axis([1, -1]), &["twice", "[1, -1]"]);
    assert_names(a.sum_axis(usize::MAX), &["out of range"]);
    Ok(())
}

#[apply(check)]
fn a_length_may_be_open_and_a_slice_may_have_an_ellipsis() -> Result<()> {
    let mut a = Array::arange(&device(), 0, 12, 1)?.reshape((2, .., 2))?;
    assert_eq!((a.shape(), (&a + 1).reshape((.., 4))?.shape()?), (&[2, 3, 2][..], &[3, 4][..]));
    assert_names(a.reshape((5, ..)), &["12 elements", "times 5", file!()]);
    assert_names(a.reshape([5, 2]), &["[5, 2]", file!()]);
    assert_names(a.at(s![..0]).reshape((0, ..)), &["times 0"]);

    assert_eq!(a.slice(s![1, Ellipsis, 0])?.to_vec()?, [6, 8, 10]);
    assert_eq!(a.slice(s![0, 0, 0, Ellipsis, NewAxis])?.shape(), [1]);
    assert_names(
        a.slice(s![Ellipsis, 0, Ellipsis]),
        &["s![Ellipsis, 0, Ellipsis]", "more than one"],
    );
    a.assign_at(s![Ellipsis, -1], 0)?;
    a.assign_at(s![0, 0], Array::from_shape_slice(&device(), [1, 1, 2], &[7, 7])?)?;
    assert_eq!(a.to_vec()?, [7, 7, 2, 0, 4, 0, 6, 0, 8, 0, 10, 0]);
    assert_names(a.assign_at(s![0, 0], Expr::full(&device(), [2, 2], 1)), &["[2]", "[2, 2]"]);
    Ok(())
}
