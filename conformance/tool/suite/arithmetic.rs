//! Long runs of float arithmetic have the bits of one operation at a time, however their operands lie
//! and whatever takes their result.

use clarray::Result;
use clarray::prelude::*;
use clarray_conformance::identical::is_excused;
use clarray_conformance::subject::{device, max_elements, reference, runner};
use clarray_conformance::value::Prim;
use ndarray::{Array2, Zip};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

/// An operation, and the numbers that choose its operands.
type Step = (usize, [usize; 4]);

/// The sum by the tree of neighbouring pairs.
fn tree<T: Copy + std::ops::Add<Output = T>>(leaves: &[T]) -> T {
    let Some(level) = (leaves.len() - 1).checked_ilog2() else { return leaves[0] };
    tree(&leaves[..1 << level]) + tree(&leaves[1 << level..])
}

macro_rules! programs {
    ($name:ident, $float:ty) => {
        /// What a program gives on a device, and what it should.
        fn $name(device: &Device, [rows, columns]: [usize; 2], steps: &[Step], end: usize) -> Result<[Vec<$float>; 2]> {
            let value = |(i, j)| match (i * 131 + j * 17) % 211 {
                0 => -0.0,
                1 => <$float>::INFINITY,
                other => other as $float / 37.0 - 2.0,
            };
            let host = Array2::from_shape_fn([rows + 2, 3 * columns + 1], |at| value(at).min(if end < 4 { <$float>::INFINITY } else { 9.0 }));
            let large = Array::from_ndarray(device, &host)?;
            let parts = [
                s![..rows, ..columns],
                s![2.., 1..=columns],
                s![1..2, 1..=columns],
                s![..1, 1..;3],
                s![1..=rows, 2..3],
                s![1..2, 1..2],
                s![1..=rows;-1, 1..;3],
            ];
            let whole = |part| host.slice(part).broadcast([rows, columns]).unwrap().to_owned();
            let mut own = large.slice(parts[0])?.to_owned()?;
            let mut values = Vec::from_iter(parts.map(|part| (large.at(part), whole(part))));
            values.push(((&own).into(), whole(parts[0])));
            for &(operation, picks) in steps {
                // Half of the operands are recent results.
                let [(a, w), (b, x), (c, y), (d, z)] = picks.map(|pick| {
                    &values[values.len() - 1 - pick / 2 % if pick % 2 == 0 { 2 } else { values.len() }]
                });
                let each = |f: fn($float, $float, $float, $float) -> $float| Zip::from(w).and(x).and(y).and(z).map_collect(|&w, &x, &y, &z| f(w, x, y, z));
                let next = match operation {
                    0 => (a + b, w + x),
                    1 => (a - b, w - x),
                    2 => (a * b, w * x),
                    3 => (a / b, w / x),
                    4 => (a * 0.75, w * 0.75),
                    5 => (1.5 - a, 1.5 - w),
                    6 => (a + b * c, w + x * y),
                    7 => (a - b * 0.25, w - x * 0.25),
                    8 => (a * (b - c), w * (x - y)),
                    9 => (-a.abs().sqrt(), -w.abs().sqrt()),
                    10 => (a.floor() + b.trunc() * c.ceil(), w.floor() + x.mapv(<$float>::trunc) * y.ceil()),
                    11 => (a.minimum(b), each(|w, x, _, _| if w.is_nan() || x.is_nan() { w + x } else { std::cmp::min_by(w, x, <$float>::total_cmp) })),
                    12 => (a.maximum(b), each(|w, x, _, _| if w.is_nan() || x.is_nan() { w + x } else { std::cmp::max_by(w, x, <$float>::total_cmp) })),
                    13 => (a.less(b).select(c, d), each(|w, x, y, z| if w < x { y } else { z })),
                    14 => ((a.greater_equal(b) & c.not_equal(d)).select(a, 2.0), each(|w, x, y, z| if w >= x && y != z { w } else { 2.0 })),
                    15 => ((a.equal(b) | c.greater(0.5)).cast(), each(|w, x, y, _| u8::from(w == x || y > 0.5).into())),
                    16 => (a.mul_add(b, c), each(|w, x, y, _| w.mul_add(x, y))),
                    _ => {
                        let holds = a.less_equal(b);
                        let count = holds.cast::<i32>().cast::<$float>();
                        (holds.select(c, d) + count, each(|w, x, y, z| if w <= x { y + 1.0 } else { z + 0.0 }))
                    }
                };
                values.push(next);
            }
            let [(other, host_other), (last, want)] = [3, 1].map(|back| values[values.len() - back].clone());
            let last = last.broadcast_to([rows, columns])?;
            drop(values);
            let all = |values: &Array2<$float>| Vec::from_iter(values.iter().copied());
            Ok(match end {
                0 => [last.to_vec()?, all(&want)],
                1 => {
                    drop(other);
                    own.assign(last)?;
                    [own.to_vec()?, all(&want)]
                }
                2 => {
                    let (mut around, mut host) = (large.to_owned()?, host.clone());
                    around.assign_at(parts[1], last)?;
                    host.slice_mut(parts[1]).assign(&want);
                    [around.to_vec()?, all(&host)]
                }
                3 => {
                    let (last, other) = eval_all((last, other.broadcast_to([rows, columns])?))?;
                    [[last.to_vec()?, other.to_vec()?].concat(), [all(&want), all(&host_other)].concat()]
                }
                4 => [last.sum()?.to_vec()?, vec![tree(&all(&want)) + 0.0]],
                _ => [last.sum_axis(1)?.to_vec()?, all(&want).chunks(columns).map(|row| tree(row) + 0.0).collect()],
            })
        }
    };
}
programs!(singles, f32);
programs!(doubles, f64);

#[apply(check)]
fn each_operation_is_rounded_as_it_would_be_alone() {
    let device = device();
    let or_reference = |is_fit: bool| if is_fit { device.clone() } else { reference() };
    let devices = [!is_excused(&device, Prim::F32), device.info().f64].map(or_reference);
    let columns = prop_oneof![1..40usize, 40..220usize, select(vec![511, 1025, 2100, 4200])];
    let steps = vec((0..18usize, [0..64usize, 0..64, 0..64, 0..64]), 1..24);
    let cases = (1..30usize, columns, steps, 0..6usize, any::<bool>());
    let outcome = runner(3000, 6).run(&cases, |(rows, columns, steps, end, is_single)| {
        let columns = columns.min(max_elements() / 10);
        let shape = [rows.min(max_elements() / 10 / columns), columns];
        let [got, want] = match is_single {
            true => singles(&devices[0], shape, &steps, end)?
                .map(|all| all.into_iter().map(f64::from).collect()),
            false => doubles(&devices[1], shape, &steps, end)?,
        };
        let differs =
            |(a, b): (&f64, &f64)| a.to_bits() != b.to_bits() && !(a.is_nan() && b.is_nan());
        let difference = got.iter().zip(&want).position(differs).map(|at| (at, got[at], want[at]));
        prop_assert_eq!((got.len(), difference), (want.len(), None));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

#[apply(check)]
fn results_larger_than_the_caches_are_written_whole() -> Result<()> {
    let device = device();
    // On the CPU backend these are just enough for stores to go around the caches.
    for columns in [4800, 208, 201] {
        let rows = 29 * max_elements() / columns;
        let [down, along] = [rows, columns].map(|len| Vec::from_iter((0..len).map(|at| at as f32)));
        let (column, row) = (
            Array::from_shape_slice(&device, [rows, 1], &down)?,
            Array::from_slice(&device, &along)?,
        );
        let got = (column * columns as f32 + row).to_vec()?;
        assert!(got.into_iter().eq((0..rows * columns).map(|at| at as f32)), "{columns} columns");
    }
    Ok(())
}

#[apply(check)]
fn a_large_table_of_distances_has_the_bits_of_its_rows() -> Result<()> {
    let device = device();
    let value = |at: usize| (at * at % 1009) as f32 / 504.3;
    let (len, terms) = (max_elements() / 130, 11);
    let points = Array::from_shape_slice(
        &device,
        [len, terms],
        &Vec::from_iter((0..len * terms).map(value)),
    )?;
    let rows = len.min(31);
    let distances = || (points.at(s![..rows, NewAxis, ..]) - &points).square().sum_axis(2);
    let want =
        Vec::from_iter((0..rows * len).map(|at| {
            tree(&Vec::from_iter((0..terms).map(|term| {
                (value(at / len * terms + term) - value(at % len * terms + term)).powi(2)
            })))
        }));
    assert!(distances()?.to_vec()? == want);
    assert!((distances()? * 2.0).to_vec()?.into_iter().eq(want.iter().map(|each| each * 2.0)));
    Ok(())
}

/// The CPU backend divides through floats where the operands are short enough, and multiplies where the divisor is a scalar.
#[apply(check)]
fn quotients_next_to_a_multiple_are_exact() -> Result<()> {
    let device = device();
    macro_rules! check {
        ($($int:ty: $most:expr),*) => {$({
            let (most, mut pairs): ($int, Vec<[$int; 2]>) = ($most, Vec::new());
            for near in [0, 1, 3, 7, 10, most.isqrt(), most / 3, most / 2, most] {
                for b in [near, near.saturating_sub(1), near.wrapping_neg()] {
                    let multiple = most.checked_div(b).unwrap_or(0).wrapping_mul(b);
                    let all = [multiple, multiple.wrapping_sub(1), most, <$int>::MIN, multiple.wrapping_neg()];
                    pairs.extend(all.map(|a| [a, b]));
                }
            }
            pairs.retain(|pair| most == <$int>::MAX || pair.iter().all(|it| (0..=most).contains(it)));
            let both = Array::from_shape_slice(&device, [pairs.len(), 2], pairs.as_flattened())?;
            let (a, b) = (both.at(s![.., 0]), both.at(s![.., 1]));
            let want = |f: fn($int, $int) -> $int| Vec::from_iter(pairs.iter().map(|&[a, b]| if b == 0 { 0 } else { f(a, b) }));
            assert_eq!((&a / &b).to_vec()?, want(<$int>::wrapping_div), stringify!($int));
            assert_eq!((&a % &b).to_vec()?, want(<$int>::wrapping_rem), stringify!($int));
            for b in pairs.iter().map(|pair| pair[1]).filter(|&b| b != 0).step_by(5) {
                let want = Vec::from_iter(pairs.iter().map(|pair| pair[0].wrapping_div(b)));
                assert_eq!((&a / b).to_vec()?, want, "by {b}");
            }
        })*};
    }
    check!(i8: i8::MAX, u8: u8::MAX, i16: i16::MAX, u16: u16::MAX, i32: i32::MAX, u32: u32::MAX);
    check!(i64: i32::MAX.into(), u64: (1 << 31) - 1, i64: 1 << 31, i64: i64::MAX, u64: u64::MAX);
    Ok(())
}

/// A large array has a kernel for its exponent.
#[apply(check)]
fn whole_powers_have_the_same_bits_at_any_size() -> Result<()> {
    let device = device();
    let x =
        Array::from_slice(&device, &[1.1f32, -0.7, 3.0e-4, -0.0, f32::INFINITY, 251.3, 0.0, 1.0])?;
    let many = x.broadcast_to([1 << 17, 8])?;
    for n in [-16, -3, -1, 1, 2, 7, 16] {
        let [large, small] = [many.powi(n).at(s![-1]), x.powi(n)].map(|it| it.to_vec().unwrap());
        assert!(
            large.iter().zip(&small).all(|(a, b)| a.to_bits() == b.to_bits()),
            "{n}: {large:?}"
        );
    }
    Ok(())
}
