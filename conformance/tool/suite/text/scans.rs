//! Scans as text, and reductions that write.

use clarray::kernel::{ReductionKernel, ScanKernel};
use clarray_conformance::subject::max_elements;

use super::{array, assert_says};
use crate::suite::api::counting;

#[apply(check)]
fn a_scan_may_overwrite_its_input_and_sees_its_neighbours() -> clarray::Result<()> {
    let output = "x[i] = prev_item; if (i == N - 1) *total = last_item + item";
    let kernel =
        ScanKernel::<i32>::parse("int *x, int by, int *total", "x[i] * by", "a + b", "0", output)?;
    let len = max_elements().min(5000);
    let (mut x, mut total) = (counting(&[len]), array(&[0]));
    kernel.run((&mut x, 2, &mut total))?;
    let want = Vec::from_iter((0..len as i32).map(|i| i * (i - 1)));
    assert_eq!((x.to_vec()?, total.to_vec()?), (want, vec![2 * (len * (len - 1)) as i32]));

    let mut x = counting(&[2, 3]);
    kernel.run_first(4, (&mut x, 1, &mut total))?;
    kernel.run_first(0, (&mut x, 1, &mut total))?;
    assert_says(kernel.run_first(7, (&mut x, 1, &mut total)), &["`x`", "length 6"]);
    assert_says(kernel.run((&mut x, 1, &total)), &["`total`", "`&mut`"]);
    assert_eq!((x.to_vec()?, total.to_vec()?), (vec![0, 0, 1, 3, 4, 5], vec![12]));
    Ok(())
}

#[apply(check)]
fn a_scan_of_vectors_starts_afresh_in_each_segment() -> clarray::Result<()> {
    let (scan, output) = ("across_seg_boundary ? b : a + b", "x[i] = 100 * item.x + prev_item.y");
    let kernel = ScanKernel::<i32>::parse("int *x", "(int2)(1, x[i])", scan, "0", output)?;
    let mut x = array(&[3, 4, -1, 5, 6]);
    kernel.with_segments("a.y < 0")?.run(&mut x)?;
    assert_eq!(x.to_vec()?, [100, 203, 100, 199, 304]);
    assert_says(kernel.with_segments("item"), &["segments, line 1, column 1", "unknown name"]);
    let writing = ScanKernel::<i32>::parse("int *x", "x[i]++", "a + b", "0", "");
    assert_says(writing, &["input, line 1", "cannot write to `x`"]);
    Ok(())
}

#[apply(check)]
fn the_map_of_a_reduction_writes_each_element_once() -> clarray::Result<()> {
    let kernel = ReductionKernel::<i32>::parse("int *x", "++x[i] > 3", "a + b", "0")?;
    let mut x = counting(&[2, 3]);
    assert_says(kernel.run_axis(2, &mut x), &["axis 2"]);
    assert_eq!(kernel.run_axis(1, &mut x)?.to_vec()?, [0, 3]);
    assert_eq!(x.to_vec()?, [1, 2, 3, 4, 5, 6]);
    Ok(())
}
