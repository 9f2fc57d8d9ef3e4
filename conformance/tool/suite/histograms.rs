//! `bincount`, `histogram` and `scatter_add`, against plain loops.

use clarray::Bins;
use clarray::prelude::*;
use clarray_conformance::differential::{Verdict, for_all};
use clarray_conformance::subject::{device, isolated, max_elements, reference, runner};
use proptest::prelude::*;

use crate::suite::api::{assert_fails, counting, values, vector};

/// Indices below `bins`, of which `run` neighbours are equal.
#[derive(Clone, Copy, Debug)]
struct Spread {
    len: usize,
    bins: usize,
    run: usize,
}

impl Spread {
    fn indices(self) -> Vec<i32> {
        (0..self.len).map(|i| ((i / self.run + 1) * 7919 % self.bins) as i32).collect()
    }

    /// Each bin's sum of `weight(i)`.
    fn sums<T: Number>(self, weight: impl Fn(usize) -> T) -> Vec<T> {
        let mut sums = vec![T::of(0.0); self.bins];
        for (i, bin) in self.indices().into_iter().enumerate() {
            sums[bin as usize] = sums[bin as usize] + weight(i);
        }
        sums
    }
}

/// Lengths and numbers of bins on either side of each power of two, which every block size is.
fn spreads() -> impl Strategy<Value = Spread> {
    let edge =
        |most: usize| (0..=most.ilog2(), 0usize..3).prop_map(|(bits, by)| (1 << bits) + by - 1);
    let lens = prop_oneof![3 => edge(max_elements()), 1 => 0..max_elements()];
    let runs = prop::sample::select(&[1, 3, 100, usize::MAX][..]);
    (lens, edge(max_elements().min(1 << 15)), runs).prop_map(|(len, bins, run)| Spread {
        len,
        bins: bins.max(1),
        run,
    })
}

#[apply(check)]
fn counts_and_weighted_sums_are_those_of_a_loop() {
    for_all(runner(120, 24), spreads(), |device, &spread| {
        let (len, bins) = (spread.len, spread.bins);
        let x = Array::from_slice(device, &spread.indices())?;
        assert_eq!(x.bincount(bins)?.to_vec()?, spread.sums(|_| 1u64));
        // Small whole numbers, whose sum is exact in any order.
        let weights = (Expr::indices(device, len, 0) % 7).cast::<f32>() - 2.0;
        let want = spread.sums(|i| (i % 7) as f32 - 2.0);
        assert_eq!(x.bincount_weighted(bins, weights)?.to_vec()?, want);
        let shift = i64::from(26.min(61 - 2 * (len + 1).ilog2()));
        let large = (Expr::indices(device, len, 0).cast::<i64>() - 9) << shift;
        let want = spread.sums(|i| (i as i64 - 9) << shift);
        assert_eq!(x.bincount_weighted(bins, large)?.to_vec()?, want);
        Ok(())
    });
}

#[apply(check)]
fn a_view_of_any_layout_is_counted_with_weights_that_broadcast() {
    let grid = (counting(&[37, 20]) % 3).eval().unwrap().t().slice(s![1.., ..;-1]).unwrap();
    let weights: Vec<Complex32> = (0..37).map(|i| Complex::new(i as f32, 1.0)).collect();
    let mut want = [Complex32::ZERO; 3];
    for (i, bin) in values(&grid).into_iter().enumerate() {
        want[bin as usize] += weights[i % 37];
    }
    assert_eq!(values(grid.bincount_weighted(3, vector(&weights)).unwrap()), want);
}

#[apply(check)]
fn counts_reach_each_part_of_bins_that_local_memory_holds_in_turn() {
    for bins in [4097, 5121, 10_000, 20_480, 20_481] {
        let at = Expr::indices(&device(), 2 * bins + 7, 0) * 3 % bins as u64;
        let mut want = vec![0; bins];
        (0..2 * bins + 7).for_each(|index| want[index * 3 % bins] += 1);
        assert_eq!(values(at.bincount(bins).unwrap()), want, "in {bins} bins");
    }
}

#[apply(check)]
fn a_long_sum_of_floats_is_rounded_once_whatever_the_number_of_bins() {
    let (device, n) = (device(), max_elements());
    let at = Expr::full(&device, n, 0u8);
    for bins in [1, 16_385, 8 * n + 70_000] {
        let sums = at.bincount_weighted(bins, Expr::full(&device, n, 0.1f32)).unwrap();
        let want = (f64::from(0.1f32) * n as f64) as f32;
        assert_eq!(sums.slice(s![0]).unwrap().item().unwrap(), want, "in {bins} bins");
    }
    let mut large = vector(&[16_777_216.0f32]);
    large.scatter_add(&at, 1.0).unwrap();
    assert_eq!(values(large), [16_777_216.0 + n as f32]);
}

/// Sums of floats that are whole multiples of a unit for each bin, so that integers give the truth.
fn check_float_sums<T: Float + Into<f64>>(
    device: &Device,
    (spread, seed, is_sparse): (Spread, u64, bool),
    (digits, range): (u32, i32),
) -> Verdict {
    let mut state = seed | 1;
    let mut next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state >> 8
    };
    let units: Vec<f64> = (0..spread.bins)
        .map(|_| 2f64.powi((next() % range as u64) as i32 * 2 - range - 30))
        .collect();
    let mut term = || {
        let size = i128::from(next() >> (56 - digits)) << (next() % 40);
        if next() >> 20 & 3 == 0 { -size } else { size }
    };
    let (indices, first) = (spread.indices(), (0..spread.bins).map(|_| term()).collect::<Vec<_>>());
    let terms: Vec<i128> = indices.iter().map(|_| term()).collect();
    let float = |whole: i128, bin: usize| T::of(whole as f64 * units[bin]);
    let floats: Vec<T> =
        terms.iter().zip(&indices).map(|(&x, &bin)| float(x, bin as usize)).collect();
    let (mut sums, mut sizes) = (first.clone(), first.iter().map(|x| x.abs()).collect::<Vec<_>>());
    for (&bin, &term) in indices.iter().zip(&terms) {
        sums[bin as usize] += term;
        sizes[bin as usize] += term.abs();
    }

    let first: Vec<T> = first.iter().enumerate().map(|(bin, &x)| float(x, bin)).collect();
    let run = |device: &Device, step: isize, spare: usize| -> clarray::Result<Vec<T>> {
        let mut x = Array::<T>::zeros(device, spread.bins + spare)?;
        x.slice_mut(s![..spread.bins])?.copy_from_slice(&first)?;
        let at = Array::from_slice(device, &indices)?.slice(s![..;step])?;
        x.scatter_add(at, Array::from_slice(device, &floats)?.slice(s![..;step])?)?;
        x.slice(s![..spread.bins])?.to_vec()
    };
    let got = run(device, 1, if is_sparse { 8 * spread.len + 70_000 } else { 0 })?;
    assert!(got == run(&reference(), -1, 0)?, "the order, the size or the device changes a sum");
    for (bin, &got) in got.iter().enumerate() {
        let (want, epsilon) = (sums[bin] as f64, 0.5f64.powi(digits as i32 - 1));
        let bound = epsilon * (2.0 * want.abs() + sizes[bin] as f64 / 16.0);
        assert!((got.into() / units[bin] - want).abs() <= bound, "bin {bin} has {got}");
    }
    Ok(())
}

#[apply(check)]
fn sums_of_floats_of_any_size_are_accurate_in_each_bin_and_have_no_order() {
    for_all(runner(40, 8), (spreads(), any::<u64>(), any::<bool>()), |device, &case| {
        check_float_sums::<f32>(device, case, (24, 70))?;
        if device.supports::<f64>() {
            check_float_sums::<f64>(device, case, (53, 930))
        } else {
            Ok(())
        }
    });
}

#[apply(check)]
fn infinities_zeros_and_the_ends_of_the_range_add_up_as_in_a_loop() {
    let (max, inf, nan, tiny) = (f32::MAX, f32::INFINITY, f32::NAN, f32::MIN_POSITIVE);
    #[rustfmt::skip]
    let mut rows = vec![
        [1.0, inf, 2.0], [-inf, 1.0, -inf], [1.0, inf, -inf], [inf, 0.0, -inf], [1.0, nan, inf], [nan, 1.0, 1.0],
        [-0.0, -0.0, -0.0], [-0.0, 0.0, -0.0], [-0.0, 1.0, -1.0], [0.0, -0.0, -0.0], [-1.0, 1.0, -0.0],
        [-max, max, max], [max, max, 0.0], [1e8, -1e8, 1.0], [tiny, tiny, tiny],
    ];
    rows.extend(device().info().f32_subnormals.then_some([1e-45, tiny, -1e-40]));
    let all = vector(rows.as_flattened()).reshape([rows.len(), 3]).unwrap();
    let mut sums = all.slice(s![.., 0]).unwrap();
    let row = Expr::indices(&device(), [rows.len(), 2], 0);
    sums.scatter_add(row, all.slice(s![.., 1..]).unwrap()).unwrap();
    let want: Vec<f32> = rows.iter().map(|[a, b, c]| a + b + c).collect();
    assert_eq!(format!("{:?}", values(sums)), format!("{want:?}"));
}

#[apply(check)]
fn a_few_floats_are_added_to_a_large_array_with_little_memory() {
    let device = isolated(&device());
    let mut x = Array::<f32>::ones(&device, [2, 50_000]).unwrap();
    let (held, at) =
        (device.stats().bytes_in_use, Array::from_slice(&device, &[3, -1, 3, 100_000]));
    x.slice_mut(s![..;-1, ..]).unwrap().scatter_add(at.unwrap(), 0.5).unwrap();
    assert!(device.stats().peak_bytes_in_use < held + held / 4, "{:?}", device.stats());
    assert!(x.take_error().unwrap().unwrap().to_string().contains("index 100000"));
    let changed = values(x).into_iter().enumerate().filter(|x| x.1 != 1.0);
    assert_eq!(changed.collect::<Vec<_>>(), [(49_999, 1.5), (50_003, 2.0)]);
}

#[apply(check)]
fn scatter_add_adds_every_value_and_wraps_in_the_arrays_own_type() {
    for_all(runner(40, 8), spreads(), |device, &spread| {
        let mut x = Array::full(device, [spread.bins, 2], 100i8)?;
        let before = x.clone();
        let indices = Array::from_slice(device, &spread.indices())? - spread.bins as i32;
        x.slice_mut(s![.., 1])?.scatter_add(indices, 3)?;
        let want = spread.sums(|_| 3i64).into_iter().flat_map(|sum| [100, (100 + sum) as i8]);
        assert_eq!(x.to_vec()?, want.collect::<Vec<_>>());
        assert!(before.to_vec()?.iter().all(|&x| x == 100));
        Ok(())
    });
}

#[apply(check)]
fn scatter_add_along_an_axis_leaves_other_elements_as_they_were() {
    let mut x = Array::full(&device(), [3, 2], -0.0f32).unwrap();
    let rows = vector(&[1.0f32, 2.0, 10.0, 20.0]).reshape([2, 2]).unwrap();
    x.scatter_add_axis(0, vector(&[2, 2]), rows).unwrap();
    x.scatter_add_along_axis(1, vector(&[1, 0, 1]).reshape([3, 1]).unwrap(), 0.5).unwrap();
    assert_eq!(format!("{:?}", values(x)), "[-0.0, 0.5, 0.5, -0.0, 11.0, 22.5]");
}

/// Whole numbers of a unit, whose sizes are at most `2^apart` from one another, have their exact sums rounded once.
fn check_exact_sums<T: Float + Into<f64>>(
    [len, bins]: [usize; 2],
    [digits, apart]: [u32; 2],
    round: fn(i128) -> T,
) -> clarray::Result<()> {
    let bits = Philox::new(apart.into()).bits::<u64>(&reference(), bins + len).to_vec()?;
    let term = |(at, &bits): (usize, &u64)| {
        // Every other bin has only the smallest terms, and many sums lie halfway between two floats.
        let shift = [0, apart, 0, 1, 0, bits as u32 % apart][at % bins % 2 + at / bins % 3 * 2];
        let size = i128::from((bits | 1 << 63) >> (64 - digits)) << shift;
        if bits & 2 == 0 { size } else { -size }
    };
    let terms = Vec::from_iter(bits.iter().enumerate().map(term));
    let mut want = vec![0; bins];
    terms.iter().enumerate().for_each(|(at, term)| want[at % bins] += term);
    let terms = vector(&Vec::from_iter(terms.into_iter().map(round)));
    let mut sums = terms.slice(s![..bins])?;
    sums.scatter_add(Expr::indices(&device(), len, 0) % bins as u64, terms.at(s![bins..]))?;
    assert!(sums.to_vec()? == Vec::from_iter(want.into_iter().map(round)), "{len} in {bins}");
    Ok(())
}

/// A long input first looks for one scale that serves all bins, which these sizes only just have or lack.
#[apply(check)]
fn a_sum_of_floats_of_like_size_is_correctly_rounded_at_any_scale() -> clarray::Result<()> {
    let large = if max_elements() > 10_000 { 1 << 21 } else { 1000 };
    for sizes in [[300, 100], [max_elements(), 10], [large, large / 200]] {
        for apart in [3, 38] {
            check_exact_sums(sizes, [24, apart], |sum| sum as f32)?;
            if device().supports::<f64>() {
                check_exact_sums(sizes, [53, apart + 2], |sum| sum as f64)?;
            }
        }
    }
    let at = Expr::indices(&device(), large, 0);
    let least = (2.0 - f32::EPSILON) * 0.5f32.powi(39);
    for (first, other) in [(0.0, least), (-0.0, -0.0), (least, 0.0), (0.0, f32::INFINITY)] {
        let is_other = at.equal(7);
        let mut sums = is_other.select(first, 0.0f32).eval()?;
        sums.scatter_add(&at, is_other.select(other, 1.0f32))?;
        let want = [1.0, first + other].map(f32::to_bits);
        assert_eq!(Vec::from_iter(sums.at(s![6..8]).to_vec()?.into_iter().map(f32::to_bits)), want);
    }
    let mut sums = Array::<f32>::zeros(&device(), large)?;
    sums.scatter_add(&at + 1u64, 2.0)?;
    assert!(sums.take_error()?.unwrap().to_string().contains(&format!("index {large}")));
    assert_eq!(sums.sum()?.item()?, 2.0 * (large - 1) as f32);
    Ok(())
}

/// The counts by the definition.
fn histogram<T: Real>(data: &[T], edges: &[T]) -> Vec<u64> {
    let (mut counts, last) = (vec![0; edges.len() - 1], edges.len() - 2);
    for x in data.iter().filter(|&x| (&edges[0]..=&edges[last + 1]).contains(&x)) {
        counts[(edges.partition_point(|edge| edge <= x) - 1).min(last)] += 1;
    }
    counts
}

#[apply(check)]
fn a_value_on_or_beside_an_edge_falls_on_the_right_side_of_it() {
    let ranges =
        (-1e3f32..1e3, prop_oneof![0.02f32..1.0, 1e30f32..3e38], 1usize..150, any::<bool>());
    for_all(runner(100, 10), ranges, |device, &(low, width, count, is_even)| {
        let mut bins = Bins::even(count, low..=low + width)?;
        assert_eq!((bins.count(), bins.edges()[0], bins.edges()[count]), (count, low, low + width));
        if !is_even {
            let kept = (0..=count).map(|i| bins.edges()[i * i / count]).chain([f32::INFINITY]);
            bins = Bins::from_edges(&kept.collect::<Vec<_>>())?;
        }
        let near = bins.edges().iter().flat_map(|&edge| [edge.next_down(), edge, edge.next_up()]);
        let inside = bins
            .edges()
            .windows(2)
            .flat_map(|pair| [1e-5, 0.5, 0.99999].map(|part| pair[0] + part * (pair[1] - pair[0])));
        let special = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0, f32::MIN];
        let data: Vec<f32> =
            near.chain(inside).chain(special).filter(|x| !x.is_subnormal()).collect();
        let counts = Array::from_slice(device, &data)?.histogram(&bins)?.to_vec()?;
        assert_eq!(counts, histogram(&data, bins.edges()));
        Ok(())
    });
}

#[apply(check)]
fn integers_are_binned_exactly_and_a_mask_weighs_one() {
    let edges = [i64::MIN, -1, -1, (1 << 60) + 1, i64::MAX];
    let x = vector(&[i64::MIN, -2, -1, 1 << 60, (1 << 60) + 1, i64::MAX]);
    let bins = Bins::from_edges(&edges).unwrap();
    assert_eq!(values(x.histogram_weighted(&bins, x.not_equal(-2)).unwrap()), [1, 0, 2, 2]);
}

#[apply(check)]
fn bad_bins_and_weights_are_named() {
    let x = vector(&[0, 3, 1]);
    assert_fails(x.bincount(3).unwrap().to_vec(), &["index 3 is out of bounds for length 3"]);
    assert_fails(x.bincount(0).unwrap().to_vec(), &["out of bounds for length 0"]);
    assert_fails(vector(&[1, -1]).bincount(3).unwrap().to_vec(), &["index -1 is out of bounds"]);
    for bins in [0, 3] {
        assert_fails(
            x.bincount_weighted(bins, vector(&[1.0f32])).unwrap().to_vec(),
            &["out of bounds"],
        );
    }
    assert_eq!(values(counting(&[0]).bincount(0).unwrap()), []);
    assert_fails(x.bincount(usize::MAX), &["too large"]);
    assert_fails(x.bincount_weighted(4, counting(&[2])), &["bincount_weighted", "[3]", "[2]"]);
    assert_fails(x.bincount_weighted(4, counting(&[2, 3])), &["[3]", "[2, 3]", file!()]);
    let mut target = counting(&[2]);
    assert_fails(target.scatter_add(&x, counting(&[2])), &["scatter_add", "[3]", "[2]"]);
    assert_eq!(values(&target), [0, 1]);

    assert_fails(Bins::from_edges(&[0, 5, 3]), &["out of order", "edge 1 is 5", "next is 3"]);
    assert_fails(Bins::from_edges(&[0.0, f32::NAN]), &["out of order", "NaN"]);
    assert_fails(Bins::from_edges(&[1u8]), &["at least 2 edges"]);
    assert_fails(Bins::even(3, 1.0..=1.0f32), &["1..=1 is empty"]);
    assert_fails(Bins::even(3, 0.0..=f64::INFINITY), &["not finite"]);
    assert_fails(Bins::even(0, 0.0..=1.0f32), &["at least one bin"]);
    assert_fails(Bins::even(100, 1e8..=1.000001e8f32), &["f32 cannot tell 100 bins apart"]);
    assert_eq!(Bins::even(2, f64::MIN..=f64::MAX).unwrap().edges(), [f64::MIN, 0.0, f64::MAX]);
}
