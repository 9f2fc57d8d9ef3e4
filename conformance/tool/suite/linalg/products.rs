//! A product has the model's bits, whatever its shape, its strides and its schedule.

use clarray::Result;
use clarray::prelude::*;
use clarray_conformance::differential::{Verdict, for_all};
use clarray_conformance::identical::{is_excused, judge};
use clarray_conformance::model::product::{PIECE, dot};
use clarray_conformance::subject::{device, isolated, max_elements, runner};
use proptest::prelude::*;

use super::host::{Field, Matrix, difference, noise, read, stacked};

/// How an operand lies in memory.
#[derive(Clone, Copy, Debug)]
enum Order {
    Rows,
    Columns,
    /// Part of a larger array, with its terms and its lines backwards.
    Window,
    /// One matrix for the whole stack.
    Shared,
}
use Order::*;

/// The number of products, their rows, terms and columns, and the order of each operand.
type Case = ([usize; 4], [Order; 2]);

fn operand<T: Field>(device: &Device, all: &[Matrix], order: Order) -> Result<Array<T>> {
    let changed = |change: fn(&Matrix) -> Matrix| {
        stacked::<T>(device, &Vec::from_iter(all.iter().map(change)))
    };
    match order {
        Rows => stacked(device, all),
        Columns => changed(|a| a.t().to_owned())?.matrix_transpose(),
        Window => changed(|a| {
            let mut wider = Matrix::from_elem([a.nrows(), a.ncols() + 1], f64::NAN.into());
            wider.slice_mut(s![..;-1, 1..;-1]).assign(a);
            wider
        })?
        .slice(s![.., ..;-1, 1..;-1]),
        Shared => stacked(device, &all[..1])?.remove_axis(0),
    }
}

fn check<T: Field>(
    device: &Device,
    case @ &([count, rows, terms, columns], orders): &Case,
) -> Verdict {
    let stack = |side: usize, shape| {
        let seed = |number| if matches!(orders[side], Shared) { side } else { 2 * number + side };
        Vec::from_iter((0..count).map(|number| noise::<T>(shape, seed(number))))
    };
    let (a, b) = (stack(0, [rows, terms]), stack(1, [terms, columns]));
    let got = operand::<T>(device, &a, orders[0])?.matmul(operand::<T>(device, &b, orders[1])?)?;
    let got = read::<T>(&got.broadcast_to([count, rows, columns])?)?;
    let want = ndarray::Array3::from_shape_fn([count, rows, columns], |(at, i, j)| {
        dot(T::DTYPE, &Vec::from_iter((0..terms).map(|k| [a[at][[i, k]], b[at][[k, j]]])))
    });
    let bound = 2.0 * T::EPSILON * (terms * terms.min(PIECE)) as f64;
    assert!(
        got.iter().zip(&want).all(|(got, want)| (got - want).norm() <= bound),
        "{case:?} is wrong"
    );
    let difference = difference(&got, &want).map(|words| format!("for {case:?}, {words}"));
    judge(&format!("matmul of {}", T::DTYPE), difference, is_excused(device, T::DTYPE.part()))
}

/// Large and aligned, ragged, thin on either side, small, cut into pieces, and with long chains for few outputs.
const SCHEDULES: [Case; 15] = [
    ([1, 256, 36, 128], [Rows, Rows]),
    ([2, 67, 41, 45], [Columns, Columns]),
    ([1, 70, 132, 1], [Rows, Shared]),
    ([2, 1, 35, 70], [Window, Rows]),
    ([1, 3, 70, 44], [Window, Rows]),
    ([70, 8, 8, 8], [Rows, Rows]),
    ([3, 5, 3, 9], [Columns, Shared]),
    ([50, 7, 6, 11], [Window, Columns]),
    ([3, 301, 5, 13], [Rows, Window]),
    ([9, 1, 12, 24], [Shared, Rows]),
    ([1, 2, 2 * PIECE + 9, 1], [Rows, Columns]),
    ([1, 11, 300, 7], [Rows, Rows]),
    ([3, 5, 20, 300], [Rows, Columns]),
    ([2, 270, 40, 3], [Columns, Window]),
    ([1, 1030, 10, 3], [Rows, Rows]),
];

fn each_schedule_has_the_models_bits<T: Field>() -> Verdict {
    // A GPU takes its largest tiles only if it has one for each compute unit.
    let large = [[4, 1536], [2, 1000], [29, 500], [29, 200]]
        .map(|[terms, side]| ([1, side, 9 * terms, side], [Rows, Rows]));
    let large = large.iter().filter(|_| device().info().compute_units > 32);
    SCHEDULES.iter().chain(large).try_for_each(|case| check::<T>(&device(), case))
}
for_each_field!(each_schedule_has_the_models_bits);

#[apply(check)]
fn generated_shapes_on_both_sides_of_each_tile_have_the_models_bits() {
    let near = |sizes: &'static [usize]| {
        (prop::sample::select(sizes), 0usize..3).prop_map(|(size, more)| size + more - 1)
    };
    let side = || near(&[1, 2, 4, 6, 8, 16, 32, 64, 96, 128, 512]);
    let terms = near(&[1, 4, 8, 16, 32, 64, 128, 256, PIECE]);
    let order = || prop::sample::select(&[Rows, Columns, Window, Shared][..]);
    let shape = (prop::sample::select(&[1, 1, 3, 40][..]), side(), terms, side()).prop_map(
        |(count, rows, terms, columns)| {
            let mut shape = [count, rows, terms, columns];
            for axis in [0, 1, 3] {
                let is_too_much = shape.iter().product::<usize>() > 10 * max_elements();
                shape[axis] = if is_too_much { 1 + shape[axis] % 5 } else { shape[axis] };
            }
            shape
        },
    );
    for_all(runner(400, 6), (shape, [order(), order()], 0..4), |device, &(shape, orders, ty)| {
        let check = match ty % if device.supports::<f64>() { 4 } else { 2 } {
            0 => check::<f32>,
            1 => check::<Complex32>,
            2 => check::<f64>,
            _ => check::<Complex64>,
        };
        check(device, &(shape, orders))
    });
}

#[apply(check)]
fn vectors_and_stacks_follow_numpys_rules() -> Result<()> {
    let ones = |shape: &[usize]| Expr::full(&device(), shape, 1);
    let cases: [[&[usize]; 3]; 7] = [
        [&[3], &[3], &[]],
        [&[2, 3], &[3], &[2]],
        [&[3], &[4, 3, 2], &[4, 2]],
        [&[5, 1, 2, 3], &[4, 3, 1], &[5, 4, 2, 1]],
        [&[0, 3], &[3, 2], &[0, 2]],
        [&[0, 2, 3], &[3], &[0, 2]],
        [&[2, 0], &[0, 4], &[2, 4]],
    ];
    for [a, b, shape] in cases {
        let got = ones(a).matmul(ones(b))?;
        assert_eq!(
            (got.shape(), got.to_vec()?),
            (shape, vec![a[a.len() - 1] as i32; shape.iter().product()])
        );
    }
    Ok(())
}

#[apply(check)]
fn integers_wrap_in_their_common_type() -> Result<()> {
    let value = |at: usize| (at * at * 7919 % 251) as i64 - 125;
    for [rows, terms, columns] in [[3, 4, 5], [40, 33, 20], [2, PIECE + 1, 1]] {
        let [a, b] = [[rows, terms], [terms, columns]]
            .map(|shape| ndarray::Array2::from_shape_fn(shape, |(i, j)| value(i * 31 + j)));
        let [left, right] = [&a, &b].map(|it| Array::from_ndarray(&device(), it).unwrap());
        let want = a.dot(&b).into_dyn();
        assert_eq!(
            left.cast::<i8>().matmul(right.cast::<i16>())?.to_ndarray()?,
            want.mapv(|it| it as i16)
        );
        assert_eq!((left << 40i64).matmul(right)?.to_ndarray()?, want.mapv(|it| it << 40));
    }
    Ok(())
}

#[apply(check)]
fn what_pads_a_tile_changes_no_zero_and_no_infinity() -> Result<()> {
    let full = |shape, value: f32| Array::full(&device(), shape, value).unwrap();
    let infinite = full([33, 21], f32::INFINITY).matmul(full([21, 35], 2.0))?;
    assert_eq!(infinite.to_vec()?, [f32::INFINITY; 33 * 35]);
    if !is_excused(&device(), clarray_conformance::value::Prim::F32) {
        let vanished = full([33, 21], -1e-30).matmul(full([21, 35], 1e-30))?.to_vec()?;
        assert!(vanished.iter().all(|zero| zero.to_bits() == (-0.0f32).to_bits()));
    }
    Ok(())
}

#[apply(check)]
fn a_sum_of_many_ones_is_their_number() -> Result<()> {
    let count = if max_elements() < 10_000 { 3 * PIECE } else { 20_000_000 };
    let ones = Expr::full(&device(), count, 1.0f32);
    assert_eq!(ones.matmul(&ones)?.item()?, count as f32);
    Ok(())
}

#[apply(check)]
fn the_pieces_of_a_large_product_take_bounded_memory() -> Result<()> {
    // That is 2e10 terms, which only a GPU or the CPU backend gets through soon.
    let device = isolated(&device());
    let is_fast =
        matches!(device.info().kind, clarray::DeviceKind::Gpu | clarray::DeviceKind::Host);
    let side = if is_fast { 2200 } else { 9 };
    let [rows, columns] = [0, 1].map(|axis| {
        let shape = if axis == 0 { [side, PIECE + 1] } else { [PIECE + 1, side] };
        Expr::indices(&device, shape, axis).cast::<f32>()
    });
    let product = rows.minimum(3.0).matmul(columns.minimum(500.0))?;
    let beside = device
        .stats()
        .peak_bytes_in_use
        .saturating_sub((4 * side * (side + 2 * PIECE) / 8 * 9) as u64);
    assert!(
        beside < (40 << 20) + (device.info().compute_units as u64 * (3 << 20)),
        "{beside} bytes"
    );
    let [i, j] = [0, 1].map(|axis| Expr::indices(&device, [side; 2], axis).cast::<f32>());
    assert!(product.equal(i.minimum(3.0) * j.minimum(500.0) * (PIECE + 1) as f32).all()?.item()?);
    Ok(())
}
