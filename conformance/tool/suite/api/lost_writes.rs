//! A write reaches the array that it was meant for, or is an error. Late errors can be taken.

use clarray::kernel::{self, ElementwiseKernel};
use clarray::loops::LoopKernel;
use clarray::prelude::*;
use clarray::{ArrayViewMut, Error, Result};
use clarray_conformance::subject::device;
use proptest::collection::vec;
use proptest::prelude::*;

use super::generate::{for_all, placements, shapes, slicings};
use super::{assert_fails, assert_holds, counting, values, vector};

/// A write to a view of `y`, and the line that it is on.
type Write = (fn(&Array<i32>) -> Result<()>, u32);

fn text() -> ElementwiseKernel {
    ElementwiseKernel::parse("int *y", "y[i] += 1").unwrap()
}

fn loops() -> LoopKernel {
    LoopKernel::parse("{ [i,j]: 0<=i<n and 0<=j<m }", "y[i,j] += 1").unwrap()
}

#[rustfmt::skip]
const WRITES: &[Write] = &[
    (|y| y.slice(s![1..])?.assign(0), line!()),
    (|y| y.t().flip(0)?.slice(s![0])?.assign_at(s![1], 0), line!()),
    (|y| y.t().flatten()?.copy_from_slice(&[0; 6]), line!()),
    (|y| y.diagonal(0)?.assign_where(true, 0), line!()),
    (|y| y.flatten()?.put(vector(&[1]), 0), line!()),
    (|y| y.flatten()?.scatter_add(vector(&[1]), 1), line!()),
    (|y| y.reinterpret::<f32>()?.scatter_add(vector(&[1]), 1.0), line!()),
    (|y| y.slice(s![0])?.slice_mut(s![1..])?.assign(0), line!()),
    (|y| y.slice(s![0]).map(|mut row| { row += 1; row *= 2 }), line!()),
    (|y| text().run(&mut y.slice(s![1])?), line!()),
    (|y| kernel::for_each(vector(&[1]), &mut y.slice(s![1])?, |_, i, row| row.set(i, i)), line!()),
    (|y| loops().bind("y", y.t().slice_mut(s![..])?).run().map(drop), line!()),
    (|y| loops().bind("y", y).run().map(drop), line!()),
];

#[apply(check)]
fn a_write_to_a_view_that_is_dropped_unread_is_an_error_of_the_original() {
    for &(write, line) in WRITES {
        let mut y = counting(&[2, 3]);
        let earlier = y.t();
        write(&y).unwrap();
        let place = format!("{}:{line}:", file!());
        assert_fails(y.to_vec(), &[&place, "`slice_mut`", "`&mut`"]);
        assert_fails((y.slice(s![0]).unwrap() + 1).sum(), &[&place]);
        assert_eq!(values(earlier), [0, 3, 1, 4, 2, 5]);
        assert!(matches!(y.take_error(), Ok(Some(Error::LostWrite { .. }))));
        assert_eq!(values(y), [0, 1, 2, 3, 4, 5]);
    }
}

#[apply(check)]
fn a_lost_write_is_found_through_a_borrowed_part_and_ends_with_a_whole_write() -> Result<()> {
    let mut y = counting(&[4]);
    y.slice_mut(s![1..])?.slice(s![1..])?.assign(0)?;
    assert_fails(y.assign_at(s![0], 1), &["was lost"]);
    y.assign(7)?;
    assert_eq!(values(y), [7; 4]);
    Ok(())
}

#[apply(check)]
fn a_view_that_is_written_and_then_used_is_a_value() -> Result<()> {
    let y = counting(&[2, 3]);
    let written = || {
        let mut row = y.slice(s![1])?;
        row.put(vector(&[0]), 9).map(|()| row)
    };
    assert_eq!(values(written()?), [9, 4, 5]);
    assert_eq!(values(written()?.flip(0)? + 1), [6, 5, 10]);
    let mut row = written()?;
    row.assign(1)?;
    assert_eq!(std::thread::scope(|scope| scope.spawn(|| values(&row)).join().unwrap()), [1; 3]);
    drop(row);
    let unused = written()?;
    assert_eq!(values(&y), [0, 1, 2, 3, 4, 5]);
    drop(unused);

    y.clone().assign(0)?;
    y.tile(2)?.assign(0)?;
    y.repeat(0, 1)?.assign(0)?;
    assert!(y.t().assign(counting(&[7])).is_err());
    assert_eq!(values(loops().bind("y", &y).run()?.get::<i32>("y")?), [1, 2, 3, 4, 5, 6]);
    assert_eq!(values(&y), [0, 1, 2, 3, 4, 5]);
    Ok(())
}

/// One of the views that an `Array` and an `ArrayViewMut` both have.
macro_rules! view {
    ($of:expr, $kind:expr) => {{
        let (rank, len) = ($of.ndim(), $of.len());
        match $kind {
            0 => Ok($of.t()),
            1 => Ok($of.squeeze()),
            2 => $of.flip((0..rank).step_by(2).collect::<Vec<_>>()),
            3 => $of.insert_axis(rank / 2)?.insert_axis(0)?.remove_axis(0),
            4 => $of.permuted_axes((1..rank).chain(0..rank.min(1)).collect::<Vec<_>>()),
            5 if rank > 1 => $of.swapped_axes(0, 1),
            6 if rank > 1 => $of.diagonal(1),
            7 if len % 2 == 0 => $of.reshape([2, len / 2]),
            _ => $of.flatten(),
        }
    }};
}

#[apply(check)]
fn views_of_a_borrowed_part_write_to_the_array() {
    let cases = (shapes(), placements(), slicings(), vec(0..9, 1..4), any::<bool>());
    for_all((1000, 12), cases, |(shape, placement, slicing, kinds, is_shared)| {
        let mut array = placement.twins(&device(), &shape, 0).0;
        let (mut want, slice) = (array.to_ndarray().unwrap(), slicing.fit(&shape));
        let witness = is_shared.then(|| (array.clone(), want.clone()));
        // The same views of the elements' numbers tell which of them a write must reach.
        let numbers = counting(&shape).slice(&slice);
        let numbers = kinds.iter().fold(numbers, |of, kind| of.and_then(|of| view!(of, kind)));
        let numbers = numbers.unwrap();
        let part: Result<ArrayViewMut<'_, i32>> = array.slice_mut(&slice);
        match kinds.iter().fold(part, |of, kind| of.and_then(|of| view!(of, kind))) {
            Ok(mut part) => {
                part.assign(-&numbers - 1).unwrap();
                let all = want.as_slice_mut().unwrap();
                values(numbers).into_iter().for_each(|at| all[at as usize] = -at - 1);
            }
            refused => assert_fails(refused, &["reshape", "`slice_mut`", "would lose writes"]),
        }
        assert_holds(&array, &want);
        witness.into_iter().for_each(|(witness, old)| assert_holds(&witness, &old));
    });
}

#[apply(check)]
fn a_part_without_gaps_takes_any_shape_whatever_the_arrays_strides() -> Result<()> {
    let mut y = counting(&[2, 3]).t();
    y.slice_mut(s![1..])?.flatten()?.flip(0)?.assign(vector(&[10, 20, 30, 40]))?;
    assert_eq!(values(y), [0, 3, 40, 30, 20, 10]);
    Ok(())
}

#[apply(check)]
fn a_bad_index_can_be_taken_off_an_array_with_every_other_write_in_place() -> Result<()> {
    let mut x = counting(&[3]);
    assert!(x.take_error()?.is_none());
    x.put(vector(&[7, 0]), 9)?;
    // There are so many checked writes that the host reads their fault logs before the last is
    // queued.
    let last = vector(&[2]);
    (0..100).try_for_each(|_| x.scatter_add(&last, 1))?;
    let clone = x.clone();
    assert!(matches!(x.take_error()?, Some(Error::IndexOutOfBounds { index: 7, len: 3, .. })));
    assert_eq!(values(&x), [9, 1, 102]);
    assert_fails(clone.to_vec(), &["index 7"]);
    assert!(x.take_error()?.is_none());

    let mut endless = ElementwiseKernel::parse("int *x", "while (x[i] != -1) x[i] |= 1")?;
    endless.set_iteration_limit(10);
    endless.run(&mut x)?;
    assert_fails(x.take_error(), &["iteration limit"]);
    assert_fails(x.to_vec(), &["iteration limit"]);
    Ok(())
}

#[apply(check)]
fn an_operator_that_cannot_run_leaves_the_elements_to_be_taken_back() -> Result<()> {
    let (mut x, spoilt) = (counting(&[2]), counting(&[2]));
    let clone = x.clone();
    spoilt.t().assign(0)?;
    x += &spoilt;
    x *= 2;
    assert_fails(x.to_vec(), &["was lost"]);
    assert!(x.take_error()?.is_some());
    assert_eq!((values(x), values(clone)), (vec![0, 1], vec![0, 1]));
    Ok(())
}
