//! What a text kernel is run on: views, expressions, scalars, and arguments that are wrong.

use clarray::kernel::{ElementwiseKernel, ReductionKernel};
use clarray::ndarray::Slice;
use clarray::prelude::*;
use clarray_conformance::subject::{device, isolated, max_elements};

use super::{array, assert_says, kernel};

fn axpy() -> ElementwiseKernel {
    kernel("float a, const float *x, float *y", "y[i] += a*x[i]")
}

fn counting(len: usize) -> Array<i32> {
    array(&(0..len as i32).collect::<Vec<_>>())
}

/// The source of the last kernel that `work` launches.
fn source_of(device: &Device, work: impl FnOnce()) -> String {
    device.set_profiling(true);
    work();
    device.take_profile().kernels.pop().unwrap().source
}

#[apply(check)]
fn axpy_is_the_kernel_of_the_operator_form_and_runs_in_place() {
    let (device, len) = (isolated(&device()), max_elements());
    let x = Array::from_slice(&device, &vec![3.0f32; len]).unwrap();
    let mut y = Array::from_slice(&device, &vec![1.0f32; len]).unwrap();
    let text = source_of(&device, || axpy().run((2.0f32, &x, &mut y)).unwrap());
    let before = device.stats();
    axpy().run((0.5f32, &x, &mut y)).unwrap();
    let after = device.stats();
    assert_eq!(after.launches - before.launches, 1);
    assert_eq!((after.compiles, after.allocations), (before.compiles, before.allocations));
    let operators = source_of(&device, || y.assign(2.0 * &x + &y).unwrap());
    assert_eq!(text.lines().count(), operators.lines().count(), "{text}\n{operators}");
    assert_eq!(y.to_vec().unwrap(), vec![14.5; len]);
}

#[apply(check)]
fn any_view_is_counted_in_c_order() {
    let copy = kernel("int *x, int *y", "y[i] = x[i] + 100 * i");
    let x = counting(6).reshape([2, 3]).unwrap();
    let mut y = array(&[0; 6]);
    copy.run((x.t(), &mut y)).unwrap();
    assert_eq!(y.to_vec().unwrap(), [0, 103, 201, 304, 402, 505]);
    copy.run((&x * 2, y.slice_mut(s![..;-1]).unwrap())).unwrap();
    assert_eq!(y.to_vec().unwrap(), [510, 408, 306, 204, 102, 0]);

    let mut wide = array(&[-1; 8]).reshape([2, 4]).unwrap();
    copy.run((counting(6), &mut wide.slice_mut(s![.., 1..]).unwrap())).unwrap();
    assert_eq!(wide.to_vec().unwrap(), [-1, 0, 101, 202, -1, 303, 404, 505]);
}

#[apply(check)]
fn a_computed_subscript_reads_and_writes_any_view() {
    let reverse = kernel("const int *x, int *y", "y[n - 1 - i] = x[i] + 10 * x[0]");
    let x = (counting(6) + 1).eval().unwrap().reshape([2, 3]).unwrap();
    let mut wide = array(&[0; 8]).reshape([2, 4]).unwrap();
    reverse.run((x.t(), wide.slice_mut(s![.., ..3]).unwrap())).unwrap();
    assert_eq!(wide.to_vec().unwrap(), [16, 13, 15, 0, 12, 14, 11, 0]);
    let mut y = array(&[0; 6]);
    reverse.run((counting(3) + 1, y.slice_mut(s![..;2]).unwrap())).unwrap();
    assert_eq!(y.to_vec().unwrap(), [13, 0, 12, 0, 11, 0]);
}

#[apply(check)]
fn an_array_with_both_kinds_of_subscript_may_be_longer_and_sees_its_own_writes() {
    let step = kernel("int *x, int *d, int *e", "d[i] = x[i+1] - x[i]; e[i + 0*n] = 7; e[i]++");
    let (mut d, mut e) = (array(&[0; 3]), array(&[0; 4]));
    step.run((array(&[1, 4, 9, 16]), &mut d, &mut e)).unwrap();
    assert_eq!((d.to_vec().unwrap(), e.to_vec().unwrap()), (vec![3, 5, 7], vec![8, 8, 8, 0]));
    assert_says(step.run((counting(2), &mut d, &mut e)), &["`x`", "length 2", "`d`", "length 3"]);
}

#[apply(check)]
fn a_write_never_shows_through_another_array() {
    let swap = kernel("int *x, int *y", "int t = x[i]; x[i] = y[i]; y[i] = t + 1");
    let (mut x, mut y) = (counting(3), array(&[7, 8, 9]));
    swap.run((&mut x, &mut y)).unwrap();
    assert_eq!((x.to_vec().unwrap(), y.to_vec().unwrap()), (vec![7, 8, 9], vec![1, 2, 3]));
    let (kept, mut twin) = (x.clone(), x.clone());
    swap.run((&mut x, &mut twin)).unwrap();
    assert_eq!([kept, x, twin].map(|a| a.to_vec().unwrap()), [[7, 8, 9], [7, 8, 9], [8, 9, 10]]);

    let mut x = counting(4);
    kernel("int *x, int *y", "y[i] = x[(i + 1) % n]").run((x.clone(), &mut x)).unwrap();
    assert_eq!(x.to_vec().unwrap(), [1, 2, 3, 0]);
}

#[apply(check)]
fn an_element_that_a_path_does_not_write_keeps_its_value() {
    let parameters = "int *a, int *b, int *c, int *d, int *e, int *f";
    let body = "if (i) a[i] = 1;
        if (i) b[i] = 1; else b[i] = 2;
        for (int k = 0; k < i; k++) c[i] = 1;
        do { if (!i) break; d[i] = 1; } while (0);
        switch (i) { case 1: e[i] = 1; }
        if (!i) continue;
        f[i] = 1;";
    let original = array(&[9, 9]);
    let mut all = [(); 6].map(|()| original.clone());
    let [a, b, c, d, e, f] = &mut all;
    kernel(parameters, body).run((a, b, c, d, e, f)).unwrap();
    assert_eq!(all.map(|a| a.to_vec().unwrap()), [[9, 1], [2, 1], [9, 1], [9, 1], [9, 1], [9, 1]]);
}

#[apply(check)]
fn a_range_leaves_the_other_elements_alone() {
    let (mark, mut x) = (kernel("int *x", "x[i] = i"), array(&[-1; 8]));
    mark.run_range(Slice::new(1, Some(6), 2), &mut x).unwrap();
    mark.run_range(Slice::new(-2, None, -1), &mut x).unwrap();
    mark.run_range(4..4, &mut x).unwrap();
    assert_says(mark.run_range(..9, &mut x), &["`x`", "index 8", "out of bounds"]);
    assert_eq!(x.to_vec().unwrap(), [-1, 1, -1, 3, -1, 5, 6, 7]);
}

#[apply(check)]
fn a_scalar_is_converted_if_only_its_rounding_changes() {
    let (x, mut y) = (array(&[1.0f32, 2.0]), array(&[0.0f32; 2]));
    axpy().run((0.5, &x, &mut y)).unwrap();
    axpy().run((3, &x, &mut y)).unwrap();
    axpy().run((x.len(), &x, &mut y)).unwrap();
    axpy().run((x.sum().unwrap(), &x, &mut y)).unwrap();
    assert_eq!(y.to_vec().unwrap(), [8.5, 17.0]);
    assert_says(axpy().run((1e300, &x, &mut y)), &["`a`", "cannot hold 1e300"]);
    assert_says(axpy().run((Complex32::I, &x, &mut y)), &["`a`", "Complex<f32>"]);

    let (fill, mut z) = (kernel("uchar v, long w, long *z", "z[i] = v + w"), array(&[0i64]));
    fill.run((255, -3, &mut z)).unwrap();
    assert_says(fill.run((256, 0, &mut z)), &["`v`", "cannot hold 256"]);
    assert_says(fill.run((0, u64::MAX, &mut z)), &["`w`", "cannot hold"]);
    assert_says(fill.run((0, 2.0, &mut z)), &["`w`", "f64"]);
    assert_eq!(z.to_vec().unwrap(), [252]);
}

#[apply(check)]
fn a_wrong_argument_is_named_before_anything_runs() {
    let (axpy, device) = (axpy(), isolated(&device()));
    let x = Array::from_slice(&device, &[1.0f32, 2.0]).unwrap();
    let (mut y, short) = (x.clone(), x.slice(s![..1]).unwrap());
    assert_says(axpy.run((2.0f32, &x)), &["`y`", "takes 3 arguments", "given 2"]);
    assert_says(axpy.run((2.0f32, &x, &mut y, 1)), &["takes 3 arguments", "given 4"]);
    assert_says(axpy.run((2.0f32, x.cast::<i32>(), &mut y)), &["`x`", "float", "i32"]);
    assert_says(axpy.run((2.0f32, &short, &mut y)), &["`y`", "length 2", "`x`", "length 1"]);
    assert_says(axpy.run((2.0f32, &x, &y)), &["`y`", "&mut"]);
    assert_says(axpy.run((&x, &x, &mut y)), &["`a`", "is a scalar"]);
    assert_says(axpy.run((2.0f32, 1.0f32, &mut y)), &["`x`", "is an array"]);
    assert_says(axpy.run((2.0f32, array(&[1.0f32; 2]), &mut y)), &["`y`", "another device"]);
    assert_eq!((device.stats().launches, y.to_vec().unwrap()), (0, vec![1.0, 2.0]));
}

#[apply(check)]
fn an_index_out_of_bounds_fails_the_next_read_until_the_array_is_overwritten() {
    let take = kernel("int *x, int *k, int *y", "y[i] = x[k[i]]");
    let (x, mut y) = (counting(9).slice(s![3..6]).unwrap(), array(&[0; 2]));
    for index in [3, -1, i32::MIN] {
        take.run((&x, array(&[0, index]), &mut y)).unwrap();
        assert_says(y.to_vec(), &[&format!("index {index} is out of bounds for length 3")]);
    }
    take.run((&x, array(&[2, 0]), &mut y)).unwrap();
    assert_eq!(y.to_vec().unwrap(), [5, 3]);
    take.run((counting(0), array(&[0, 0]), &mut y)).unwrap();
    assert_says(y.to_vec(), &["out of bounds for length 0"]);

    let local = kernel("int *k, int *y", "int t[2] = {1, 2}; y[i] = t[k[i]]");
    local.run((array(&[1, 2]), &mut y)).unwrap();
    assert_says(y.to_vec(), &["index 2 is out of bounds for length 2"]);
}

#[apply(check)]
fn a_loop_stops_at_the_iteration_limit() {
    let mut spin = kernel("int *x", "for (int k = 0; k != x[i]; k++); x[i] = 1");
    spin.set_iteration_limit(2000);
    let (mut within, mut beyond) = (array(&[2000, 3]), array(&[3, 2001]));
    spin.run(&mut within).unwrap();
    spin.run(&mut beyond).unwrap();
    assert_eq!(within.to_vec().unwrap(), [1, 1]);
    assert_says(beyond.to_vec(), &["iteration limit of 2000"]);
}

#[apply(check)]
fn empty_and_single_elements_work() {
    axpy().run((1, array::<f32>(&[]), &mut array::<f32>(&[]))).unwrap();
    let mut y = array(&[1.0f32]).reshape([]).unwrap();
    axpy().run((2, y.clone(), &mut y)).unwrap();
    assert_eq!(y.item().unwrap(), 3.0);
}

#[apply(check)]
fn a_reduction_sees_scalars_tables_and_its_index() {
    let parameters = "int floor, const int *a, const int *b";
    let highest =
        ReductionKernel::<i64>::parse(parameters, "a[i] * b[i % 2] + i", "max(a, b)", "floor");
    let (highest, weights) = (highest.unwrap(), array(&[1, -1]));
    let x = counting(6).reshape([2, 3]).unwrap();
    assert_eq!(highest.run((-5, &x, &weights)).unwrap().item().unwrap(), 8);
    assert_eq!(highest.run_axis(0, (1, &x, &weights)).unwrap().to_vec().unwrap(), [1, 8, 4]);
    assert_eq!(highest.run((-5, counting(0), &weights)).unwrap().item().unwrap(), -5);
    assert_says(highest.run((0, &x, counting(1))).unwrap().item(), &["out of bounds"]);
    assert_says(highest.run((x.max().unwrap(), &x, &weights)), &["`floor`", "outside the map"]);

    let count = ReductionKernel::<u32>::parse("int *x", "1", "a + b", "0").unwrap();
    assert_eq!(count.run(counting(2000)).unwrap().item().unwrap(), 2000);
}

#[apply(check)]
fn a_kernel_is_shared_between_threads() {
    fn shared<T: Clone + Send + Sync + 'static>(_: Option<T>) {}
    shared::<ReductionKernel<f32>>(None);
    let (kernel, mut y) = (axpy(), array(&[1.0f32]));
    let worker = std::thread::spawn(move || kernel.run((2, y.clone(), &mut y)).and(y.to_vec()));
    assert_eq!(worker.join().unwrap().unwrap(), [3.0]);
}

#[apply(check)]
fn a_part_of_a_permuted_array_that_shares_its_memory_is_written() -> clarray::Result<()> {
    let host = ndarray::Array::from_shape_fn([2, 3, 4], |(i, j, k)| (100 * i + 10 * j + k) as i32);
    let shared = Array::from_ndarray(&device(), &host)?.swapped_axes(0, 1)?;
    let mut want = host.permuted_axes([1, 0, 2]);
    want.slice_mut(s![.., 1, ..]).mapv_inplace(|y| y + 1000);
    // One stride walks this part, but not the same part of a copy in C order.
    for (text, has_range) in [("y[n-1-i] += 1000", false), ("y[i] += 1000", true)] {
        let (add, mut y) = (kernel("int *y", text), shared.clone());
        let part = y.slice_mut(s![.., 1, ..])?;
        if has_range { add.run_range(.., part) } else { add.run(part) }?;
        assert_eq!(y.to_ndarray()?, want.view().into_dyn());
    }
    Ok(())
}
