//! Expressions that are too deep or too wide for one kernel give the same values in several.

use clarray::prelude::*;
use clarray_conformance::subject::{device, isolated, max_elements};

use super::{assert_fails, assert_holds, counting, values, vector};

const START: [i32; 3] = [1, -2, 3];

/// `operations` operations on `x`, which holds [`START`], and the values that they give.
///
/// They repeat, so that the pieces they are cut into share a few kernels.
fn deep(x: &Array<i32>, operations: usize) -> (Expr<i32>, [i32; 3]) {
    let steps = 0..operations / 2;
    let on_host = |x: i32| steps.clone().fold(x, |value, _| value.wrapping_mul(3).wrapping_add(x));
    let three = Expr::full(x.device(), [], 3);
    (steps.clone().fold(x.into(), |value: Expr<i32>, _| value * &three + x), START.map(on_host))
}

/// A depth that needs several kernels on any device.
const SEVERAL_KERNELS: usize = 2_000;

#[apply(check)]
fn a_very_deep_expression_runs_in_few_kernels_and_little_memory() {
    let device = isolated(&device());
    let operations = 100_000;
    let (expr, want) = deep(&Array::from_slice(&device, &START).unwrap(), operations);
    let one_array = device.stats().bytes_in_use;
    assert_eq!(values(expr), want);
    let stats = device.stats();
    assert!((2..=operations as u64 / 100).contains(&stats.launches), "{stats:?}");
    assert!(stats.compiles <= 4 && stats.peak_bytes_in_use <= 4 * one_array, "{stats:?}");
}

#[apply(check)]
fn a_deep_expression_can_be_reduced() {
    let (expr, want) = deep(&vector(&START), SEVERAL_KERNELS);
    assert_eq!(expr.sum().unwrap().item().unwrap(), want.map(i64::from).iter().sum::<i64>());
    assert_eq!(want[expr.argmax().unwrap().item().unwrap() as usize], *want.iter().max().unwrap());
}

#[apply(check)]
fn a_deep_expression_can_be_written_to_the_array_that_it_reads() {
    let mut x = vector(&START);
    let (expr, want) = deep(&x, SEVERAL_KERNELS);
    x.assign(expr).unwrap();
    assert_eq!(values(x), want);

    let (mut mirrored, mut scattered) = (vector(&START), vector(&START));
    mirrored.assign_at(s![..;-1], deep(&mirrored, SEVERAL_KERNELS).0).unwrap();
    scattered.put(vector(&[2, 1, 0]), deep(&scattered, SEVERAL_KERNELS).0).unwrap();
    assert_eq!([values(mirrored), values(scattered)], [[want[2], want[1], want[0]]; 2]);
}

#[apply(check)]
fn deep_indices_are_still_checked() {
    let (x, table) = (vector(&START), counting(&[4]));
    let (indices, want) = deep(&x, SEVERAL_KERNELS);
    assert_eq!(values(table.take(&indices & 3).unwrap()), want.map(|index| index & 3));
    assert_fails(table.take(indices).unwrap().to_vec(), &["out of bounds"]);
}

#[apply(check)]
fn deep_expressions_that_share_their_depths_can_be_evaluated_together() {
    let x = vector(&START);
    let (shared, want) = deep(&x, SEVERAL_KERNELS);
    let (a, b, c) = eval_all((&shared ^ 1, &x + 1, shared.less(0))).unwrap();
    assert_eq!(values(a), want.map(|value| value ^ 1));
    assert_eq!(values(b), START.map(|value| value + 1));
    assert_eq!(values(c), want.map(|value| value < 0));
}

fn many_arrays() -> Vec<Array<i32>> {
    (0..500).map(|i| vector(&[i, 1])).collect()
}

#[apply(check)]
fn five_hundred_inputs_can_be_added_in_a_chain_or_a_tree() {
    let mut terms: Vec<Expr<i32>> = many_arrays().into_iter().map(Expr::from).collect();
    let chain = terms.iter().cloned().reduce(|sum, term| sum + term).unwrap();
    while terms.len() > 1 {
        terms = terms
            .chunks(2)
            .map(|pair| pair.iter().cloned().reduce(|a, b| a + b).unwrap())
            .collect();
    }
    assert_eq!([values(&chain), values(&terms[0])], [[124_750, 500]; 2]);
    assert_eq!(chain.min().unwrap().item().unwrap(), 500);
}

#[apply(check)]
fn five_hundred_outputs_can_be_evaluated_together() {
    let doubled: Vec<Expr<i32>> = many_arrays().iter().map(|array| array * 2).collect();
    for (i, array) in (0..).zip(eval_all(doubled).unwrap()) {
        assert_eq!(values(array), [2 * i, 2]);
    }
}

#[apply(check)]
fn hundreds_of_scalars_each_keep_their_value() {
    let x = vector(&[3u64, 5]);
    let horner = (0..400).fold(Expr::from(&x), |sum, coefficient| sum * &x + coefficient);
    let on_host =
        |x: u64| (0..400).fold(x, |sum, coefficient| sum.wrapping_mul(x).wrapping_add(coefficient));
    assert_eq!(values(horner), [3, 5].map(on_host));
}

#[apply(check)]
fn a_shared_node_is_computed_once_however_many_paths_lead_to_it() {
    let device = isolated(&device());
    let mut x = Array::from_slice(&device, &[1u64, 3]).unwrap();
    x.assign((0..60).fold(Expr::from(&x), |sum, _| &sum + &sum)).unwrap();
    assert_eq!((values(&x), device.stats().launches), (vec![1 << 60, 3 << 60], 1));

    let tripled = (0..1000).fold(Expr::from(&x) + 1, |sum, _| &sum + &sum + &sum);
    assert_eq!(
        values(tripled),
        [1u64, 3].map(|x| ((x << 60) + 1).wrapping_mul(3u64.wrapping_pow(1000)))
    );
}

#[apply(check)]
fn many_axes_that_cannot_be_merged_leave_room_for_many_inputs() {
    let rank = max_elements().ilog2().min(14) as usize;
    let cube = counting(&vec![2; rank]);
    let host = cube.to_ndarray().unwrap();
    let (mut sum, mut want) = (Expr::from(cube.t()), host.t().to_owned());
    for axis in 0..rank {
        sum = sum + cube.flip(axis).unwrap();
        want += &host.slice_axis(Axis(axis), ndarray::Slice::new(0, None, -1));
    }
    assert_holds(&sum.eval().unwrap(), &want);
    assert_holds(&sum.sum_axis(1).unwrap(), &want.mapv(i64::from).sum_axis(Axis(1)));
}

#[apply(check)]
fn a_very_deep_graph_is_checked_and_dropped_on_a_small_stack() {
    let x = vector(&START);
    let on_small_stack = move || {
        let (left_leaning, _) = deep(&x, 200_000);
        let right_leaning = (0..100_000).fold(Expr::from(&x), |rest, _| &x - rest);
        let doubled = (0..100_000).fold(Expr::from(&x), |sum, _| &sum + &sum);
        let whole = left_leaning + right_leaning + doubled;
        assert_eq!(whole.shape().unwrap(), [3]);
        assert_fails((whole + counting(&[2])).eval(), &["[3] and [2]"]);
    };
    std::thread::Builder::new()
        .stack_size(128 << 10)
        .spawn(on_small_stack)
        .unwrap()
        .join()
        .unwrap();
}

#[apply(check)]
fn every_step_of_a_long_chain_is_evaluated_by_a_few_programs() {
    let device = isolated(&device());
    let (x, row) = (Array::from_slice(&device, &START).unwrap(), Expr::full(&device, [], 3) + 2);
    let steps: Vec<Expr<i32>> =
        std::iter::successors(Some(Expr::from(&x)), |last| Some(last * &row + &x))
            .take(1000)
            .collect();
    let step =
        |last: &[i32; 3]| Some([0, 1, 2].map(|i| last[i].wrapping_mul(5).wrapping_add(START[i])));
    let want: Vec<[i32; 3]> = std::iter::successors(Some(START), step).take(1000).collect();
    let got = eval_all(&steps[..]).unwrap();
    assert!(got.iter().zip(&want).all(|(got, want)| values(got) == want));
    let stats = device.stats();
    assert!(stats.compiles <= 4 && stats.launches <= 200, "{stats:?}");

    // The results hang off the chain, come last first, and one is asked for twice.
    let flipped: Vec<Expr<i32>> = steps[..100].iter().rev().map(|step| !step).collect();
    let got = eval_all([&flipped[..], &flipped[..1]].concat()).unwrap();
    let want = want[..100].iter().rev().chain([&want[99]]);
    assert!(got.iter().zip(want).all(|(got, want)| values(got) == want.map(|x| !x)));
    assert!(device.stats().compiles <= 14, "{:?}", device.stats());
}

#[apply(check)]
fn a_difference_of_high_order_takes_few_programs_and_of_nothing_takes_none() {
    let device = isolated(&device());
    let mut want: Vec<i32> = (0..310).map(|i| i * i % 17).collect();
    let x = Array::from_slice(&device, &want).unwrap();
    for _ in 0..301 {
        want = want.windows(2).map(|pair| pair[1].wrapping_sub(pair[0])).collect();
    }
    assert_eq!(values(x.diff(0, 301)), want);
    let empty = Array::<f32>::zeros(&device, [0, 1 << 41]).unwrap().diff(1, 1 << 40);
    assert_eq!(empty.eval().unwrap().shape(), [0, 1 << 40]);
    assert_eq!(values(x.diff(0, usize::MAX)), []);
    assert!(device.stats().compiles <= 2, "{:?}", device.stats());
}
