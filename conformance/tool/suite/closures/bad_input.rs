//! What a closure can get wrong, and the error that it then gives.

use clarray::kernel::{self, Val};
use clarray::prelude::*;
use clarray_conformance::subject::{device, isolated, max_elements};

use crate::suite::api::{assert_fails, counting, values, vector};

#[apply(check)]
fn an_index_outside_a_view_is_an_error_even_where_the_buffer_goes_on() {
    let inner = counting(&[4, 4]).slice(s![1..3, 1..3]).unwrap();
    let read = |row: i32, column: i32| {
        kernel::map(vector(&[0, row]), |k, row| k.table(&inner).at((row, column))).eval().unwrap()
    };
    assert_eq!(values(read(1, 1)), [6, 10]);
    assert_fails(read(2, 0).to_vec(), &["index 2 is out of bounds for length 2"]);
    assert_fails(read(-1, 0).to_vec(), &["index -1 is out of bounds"]);
    assert_fails(read(0, 2).sum().unwrap().item(), &["out of bounds"]);
    assert_eq!(values(inner), [5, 6, 9, 10]);
}

#[apply(check)]
fn a_write_out_of_bounds_spoils_its_target_alone() {
    let (indices, mut target) = (vector(&[0u64, 3, u64::MAX]), counting(&[3]));
    let before = target.clone();
    kernel::for_each(&indices, &mut target, |_, at, target| {
        target.set(at, 9);
    })
    .unwrap();
    assert_fails(target.to_vec(), &["out of bounds for length 3"]);
    assert_eq!(values(before), [0, 1, 2]);
    assert_eq!(values(indices)[1], 3);
}

#[apply(check)]
fn an_index_in_a_branch_that_is_not_taken_is_no_error() {
    let x = counting(&[100]);
    let sums = kernel::map(&x, |k, here| {
        let (all, sum) = (k.table(&x), k.var(0));
        k.for_range(here - 1, here + 2, |j| {
            k.continue_if(j.less(0));
            k.break_if(j.equal(100));
            sum.set(sum.get() + all.at(j));
        });
        sum.get()
    });
    let sums = values(sums);
    assert_eq!([sums[0], sums[50], sums[99]], [1, 150, 197]);
}

/// Makes `outer` iterations of a loop, with `inner` iterations of another in each.
fn nested(outer: &Array<u32>, inner: u32, limit: u64) -> clarray::Result<Vec<u32>> {
    let iterations = kernel::map(outer, |k, outer| {
        k.set_iteration_limit(limit);
        let iterations = k.var(0);
        k.for_range(0, outer, |_| {
            k.for_range(0, inner, |_| iterations.update(|iterations| iterations + 1))
        });
        iterations.get()
    });
    iterations.eval()?.to_vec()
}

#[apply(check)]
fn the_iteration_limit_counts_every_iteration_of_every_loop_exactly() {
    let outer = vector(&[1, 50, 2]);
    assert_eq!(nested(&outer, 99, 5000).unwrap(), [99, 4950, 198]);
    assert_fails(nested(&outer, 99, 4999), &["iteration limit of 4999", "set_iteration_limit"]);
    assert_eq!(nested(&outer, 1, u64::MAX).unwrap(), [1, 50, 2]);
    assert_eq!(nested(&vector(&[0, 0]), 1, 0).unwrap(), [0, 0]);
    assert_fails(nested(&outer, 0, 0), &["iteration limit of 0"]);
}

#[apply(check)]
fn a_long_loop_makes_every_iteration_or_the_driver_is_blamed() {
    match nested(&vector(&[1]), 70_000, 1 << 20) {
        Ok(iterations) => assert_eq!(iterations, [70_000]),
        cut_short => {
            assert_fails(cut_short, &["does not support loops of more than 65535 iterations"]);
            assert_eq!(device().info().platform, "rusticl");
        }
    }
}

#[apply(check)]
fn endless_loops_in_every_element_end_in_an_error() {
    let outer = vector(&vec![u32::MAX; max_elements() / 100]);
    assert_fails(nested(&outer, u32::MAX, 20_000), &["iteration limit of 20000"]);
}

#[apply(check)]
fn a_value_that_leaves_its_branch_or_loop_is_refused_with_the_remedy() {
    let x = counting(&[3]);
    let summed = kernel::map(&x, |k, x| {
        let mut sum = x;
        k.for_range(0, 3, |j| sum += j);
        sum
    });
    assert_fails(summed.eval(), &["used after it has ended", "`var`"]);
    let declared = kernel::map(&x, |k, x| {
        let mut kept = None;
        k.if_then(x.less(1), || kept = Some(k.var(x)));
        kept.unwrap().get() + 1
    });
    assert_fails(declared.eval(), &["used after it has ended"]);
}

#[apply(check)]
fn other_misuse_is_named() {
    let (x, grid) = (counting(&[3]), counting(&[2, 2]));
    let fails = |body: &dyn for<'k> Fn(Val<'k, i32>) -> Val<'k, i32>, phrases: &[&str]| {
        assert_fails(x.map(body).eval(), phrases);
    };
    fails(&|x| x.tracer().table(&grid).at(x), &["2 axes", "1 indices"]);
    fails(&|x| x.tracer().table(&grid).len_of(2).cast(), &["no axis 2"]);
    fails(&|x| x.tracer().coordinate(1).cast(), &["axis 1 is out of range", "[3]"]);
    fails(&|x| x.tracer().table(&grid + &counting(&[3])).at(x), &["[2, 2]", "[3]"]);
    let strays = |x: Val<i32>| x.tracer().break_if(x.less(0));
    fails(&|x| (strays(x), x).1, &["`break_if` is outside"]);
    assert_fails(x.reduce(0, |a, _| a.tracer().index().cast()), &["reduce", "have no index"]);
    assert_fails(x.reduce_axis(1, 0, |a, b| a + b), &["axis 1 is out of range"]);
    let mismatch = kernel::map((&x, &grid), |_, (a, b)| a + b);
    assert_fails(mismatch.eval(), &["[3]", "[2, 2]", file!()]);
}

#[apply(check)]
fn arrays_of_another_device_are_refused_before_anything_is_written() {
    let elsewhere = Array::from_slice(&isolated(&device()), &[1, 2, 3]).unwrap();
    let mut x = counting(&[3]);
    let differ = &["different devices"];
    assert_fails(x.map(|x| x.tracer().table(&elsewhere).at(x)).eval(), differ);
    assert_fails(x.reduce(0, |a, _| a.tracer().table(&elsewhere).at(a)), differ);
    assert_fails(kernel::for_each(&elsewhere, &mut x, |k, _, x| x.set(k.index(), 7)), differ);
    assert_eq!(values(x), [0, 1, 2]);
}
