//! Reductions that share a pass with one another, or with what uses them.

use clarray::prelude::*;
use clarray_conformance::subject::{device, isolated, max_elements, reference};

use super::{Keep, bits, fused, noise};
use crate::suite::launches::cost_of;

fn softmax(g: &Array<f32>, keep: Keep) -> clarray::Result<Expr<f32>> {
    let e = (g - keep(g.max_axis(KeepDims(1))?)?).exp();
    Ok(&e / keep(e.sum_axis(KeepDims(1))?)?)
}

/// Rows that are shorter than a packet, ragged, whole, and longer than a work-group holds.
fn matrices(device: &Device) -> impl Iterator<Item = Array<f32>> {
    let shapes = [[300, 2], [70, 7], [33, 24], [9, 100], [5, 256], [3, 1025], [1, 4096], [2, 9001]];
    // Of these, a work-item takes a row.
    let many = [[1030, 5], [1024, 16], [1100, 27], [1025, 37]];
    let fit = shapes.into_iter().chain(many).filter(|shape| shape[0] * shape[1] <= max_elements());
    fit.map(|shape| noise(device, &shape, 0))
}

#[apply(check)]
fn siblings_share_one_pass() {
    let device = isolated(&device());
    // So few that no size of group cuts them into parts, whose merge would be a second launch.
    let x = noise(&device, &[7], 0);
    let calls = [Array::min, Array::max, Array::mean, Array::norm_l2, |x: &Array<f32>| x.var(1)];
    let all = calls.map(|call| call(&x).unwrap());
    assert_eq!(cost_of(&device, || all[2].eval()).0, 1);
    assert_eq!(cost_of(&device, || eval_all(all.each_ref())).0, 0);
    for (together, call) in all.iter().zip(calls) {
        assert_eq!(bits(together), bits(call(&x).unwrap()));
    }
}

#[apply(check)]
fn two_pairs_of_siblings_may_each_need_one_of_the_other() -> clarray::Result<()> {
    let device = device();
    let (x, y) = (noise(&device, &[9, 5], 0), noise(&device, &[9, 5], 1));
    let sums = |keep: Keep| {
        let (of_x, of_y) = (keep(x.sum_axis(0)?)?, keep(y.sum_axis(0)?)?);
        let crossed = [keep((&y * &of_x).sum_axis(0)?)?, keep((&x * &of_y).sum_axis(0)?)?];
        clarray::Result::Ok([[of_x, of_y], crossed].concat())
    };
    let want = Vec::from_iter(sums(|array| array.eval()?.to_owned())?.into_iter().map(bits));
    for first in 0..4 {
        let all = sums(Ok)?;
        assert!(all[first].explain()?.contains("writes the result"));
        all[first].eval()?;
        assert!(all.into_iter().map(bits).eq(want.iter().cloned()), "from number {first}");
    }
    Ok(())
}

#[apply(check)]
fn a_softmax_is_one_launch_for_rows_of_any_length() {
    let device = isolated(&device());
    for g in matrices(&device) {
        assert_eq!(fused(&device, |keep| softmax(&g, keep)), (1, 0), "{:?}", g.shape());
    }
}

#[apply(check)]
fn standardising_and_log_sum_exp_are_one_launch() {
    let device = isolated(&device());
    for g in matrices(&device) {
        let standard = |keep: Keep| {
            Ok((&g - keep(g.mean_axis(KeepDims(1))?)?) / keep(g.std_axis(KeepDims(1), 0)?)?)
        };
        let bias = noise(&device, &g.shape()[..1], 1);
        let log_sum_exp = |keep: Keep| {
            let peak = keep(g.max_axis(1)?)?;
            Ok(keep((&g - peak.insert_axis(1)?).exp().sum_axis(1)?)?.ln() + peak + &bias)
        };
        assert_eq!(
            [fused(&device, standard), fused(&device, log_sum_exp)],
            [(1, 0); 2],
            "{:?}",
            g.shape()
        );
    }
}

#[apply(check)]
fn rows_may_have_gaps_and_be_written_in_place() {
    let device = isolated(&device());
    let cube = noise(&device, &[3, 9, 14], 0);
    let part = cube.slice(s![.., 1.., ..;-2]).unwrap();
    assert_eq!(
        fused(&device, |keep| Ok(&part / keep(part.norm_l2_axis(KeepDims([1, 2]))?)?)),
        (1, 0)
    );

    let mut g = noise(&device, &[5, 70], 1);
    let want = bits(&g - g.mean_axis(KeepDims(1)).unwrap().eval().unwrap());
    device.trim();
    let (launches, _, allocations) = cost_of(&device, || g -= g.mean_axis(KeepDims(1)).unwrap());
    assert_eq!((launches, allocations, bits(g)), (1, 0, want));
}

#[apply(check)]
fn large_launches_hold_rows_of_each_size() {
    let device = isolated(&device());
    let shapes = [[42_000, 100], [700, 6000], [260, 16_384], [140, 30_000], [420, 10_001]];
    // Only a GPU is through these quickly, and only a device like it has a program for each.
    let count = if device.info().kind == clarray::DeviceKind::Gpu { shapes.len() } else { 2 };
    for shape in
        shapes[..count].iter().filter(|_| device.info().kind != clarray::DeviceKind::Simulator)
    {
        let g = noise(&device, shape, 0);
        assert_eq!(fused(&device, |keep| softmax(&g, keep)), (1, 0), "{shape:?}");
    }
}

#[apply(check)]
fn a_large_reduction_of_many_rows_has_the_bits_of_small_ones() -> clarray::Result<()> {
    let device = device();
    let total = 15 * max_elements();
    for len in [36, 300, 512, 1001, 4300] {
        let (g, v) = (noise(&device, &[total / len, len], 0), noise(&device, &[len], 1));
        let all = |g: &Array<f32>| {
            let sums = [
                (g * &v).sum_axis(1)?.eval()?,
                (g * 99.0).cast::<i32>().sum_axis(1)?.cast().eval()?,
                g.argmin_axis(1)?.cast().eval()?,
            ];
            clarray::Result::Ok(sums.map(bits))
        };
        let (whole, rows) = (all(&g)?, g.shape()[0]);
        let halves = [all(&g.slice(s![..rows / 2, ..])?)?, all(&g.slice(s![rows / 2.., ..])?)?];
        assert!(
            (0..3).all(|at| whole[at] == [&halves[0][at][..], &halves[1][at]].concat()),
            "rows of {len}"
        );
    }
    Ok(())
}

/// Their work-items pass elements to one another, of 1, 4 and 8 bytes.
#[apply(check)]
fn large_rows_without_aligned_vectors_have_the_bits_of_the_cpu_backend() -> clarray::Result<()> {
    let all = |device: &Device, len: usize| {
        let rows = 15 * max_elements() / len;
        let g = noise(device, &[rows, len + 2], 0).slice(s![.., 1..-1])?;
        let (gain, bias) = (noise(device, &[len], 1), noise(device, &[rows, 1], 2));
        let (bytes, long) = ((&g * 99.0).cast::<u8>().eval()?, (&g * 1e12).cast::<i64>().eval()?);
        let mixed = bytes.cast::<f32>() + long.cast::<f32>() * 1e-10;
        let mut scaled = (&g + Expr::indices(device, [rows, len], 1).cast::<f32>()).eval()?;
        scaled /= scaled.max_axis(KeepDims(1))?;
        let scores = (&g - g.mean_axis(KeepDims(1))?) / g.std_axis(KeepDims(1), 0)?;
        let results = [
            (scores * gain + bias).eval()?,
            (&mixed - mixed.sum_axis(KeepDims(1))?).eval()?,
            scaled,
            g.var_axis(1, 0)?.eval()?,
            mixed.sum_axis(1)?.eval()?,
            g.var(0)?.eval()?,
            g.sum()?.eval()?,
        ];
        clarray::Result::Ok(results.map(bits))
    };
    // Only a GPU has other programs for the rest.
    let count = if device().info().kind == clarray::DeviceKind::Gpu { 5 } else { 2 };
    for len in [64, 1001, 77, 4100, 9001].into_iter().take(count) {
        let (got, want) = (all(&device(), len)?, all(&reference(), len)?);
        let wrong = (0..got.len()).find(|&at| got[at] != want[at]);
        assert_eq!(wrong, None, "rows of {len}");
    }
    Ok(())
}

#[apply(check)]
fn many_short_rows_may_have_gaps_and_be_written_in_place() {
    let device = isolated(&device());
    let mut g = noise(&device, &[1027, 6], 1);
    let want = bits(&g - g.mean_axis(KeepDims(1)).unwrap().eval().unwrap());
    g -= g.mean_axis(KeepDims(1)).unwrap();
    assert_eq!(bits(g), want);

    let all = noise(&device, &[35, 31, 3, 3], 0);
    let part = all.slice(s![.., 1.., ..;-2, ..]).unwrap();
    assert_eq!(
        fused(&device, |keep| Ok(&part / keep(part.norm_l2_axis(KeepDims([2, 3]))?)?)),
        (1, 0)
    );
}

#[apply(check)]
fn distances_are_never_stored() {
    let device = isolated(&device());
    for count in [30, 1100] {
        let (points, centres) = (noise(&device, &[count, 1, 5], 0), noise(&device, &[11, 5], 1));
        let nearest = |keep: Keep| keep((&points - &centres).square().sum_axis(2)?)?.argmin_axis(1);
        let (_, bytes) = fused(&device, |keep| Ok(nearest(keep)?.cast()));
        assert!(bytes < 11 * 4 * count as u64, "{bytes} bytes for {count} points");
    }
}

#[apply(check)]
fn a_short_reduction_with_few_results_is_written_out_only_if_it_is_cheap() {
    let device = isolated(&device());
    for (len, launches) in [(3, 1), (60, 2)] {
        let (x, y) = (noise(&device, &[10, len], 0), noise(&device, &[10], 1));
        let program = |keep: Keep| Ok(keep((&x * 3.0).sum_axis(1)?)? + &y);
        assert_eq!(fused(&device, program).0, launches, "rows of {len}");
    }
}

#[apply(check)]
fn a_reduction_that_is_assigned_goes_straight_to_its_place() -> clarray::Result<()> {
    let device = isolated(&device());
    let (a, column) = (noise(&device, &[9, 200], 0), noise(&device, &[1030, 1], 1));
    let left = noise(&device, &[33 * device.info().compute_units, 8, 1], 2);
    let right = noise(&device, &[8, 35], 3);
    let reductions: [&dyn Fn() -> clarray::Result<Array<f32>>; 6] = [
        &|| a.sum_axis(0),
        &|| a.max_axis(KeepDims(1)),
        &|| a.t().sum(),
        &|| (&a - a.mean_axis(KeepDims(1))?).square().sum_axis(1),
        &|| (&column * a.at(s![0, ..9])).sum_axis(1),
        &|| (&left * &right).sum_axis(1),
    ];
    for (number, reduce) in reductions.into_iter().enumerate() {
        let (alone, _, _) = cost_of(&device, || reduce()?.eval());
        let want = reduce()?.eval()?;
        let sides = [want.shape(), &[1, 1]].concat();
        let mut all = Array::full(&device, [2 * sides[0] + 1, sides[1] + 3], 7.0f32)?.eval()?;
        let (part, mut expected) = (s![1..;-2, 1..-2], all.to_owned()?);
        expected.slice_mut(part)?.reshape(want.shape())?.assign(&want)?;
        let (launches, _, _) = cost_of(&device, || {
            all.slice_mut(part).unwrap().reshape(want.shape()).unwrap().assign(reduce().unwrap())
        });
        assert!(bits(all) == bits(expected), "reduction {number}");
        assert_eq!(launches, alone, "reduction {number}");
    }

    // One that reads its target, or shares its pass, is stored first.
    let mut b = Array::from_slice(&device, &[1.0f32, 2.0, 4.0])?;
    b.assign_at(s![0], b.sum()?)?;
    let (least, most) = (a.min()?, a.max()?);
    b.assign_at(s![1], least)?;
    assert_eq!(cost_of(&device, || most.item()).0, 0);
    assert_eq!(b.to_vec()?, [7.0, a.min()?.item()?, 4.0]);
    Ok(())
}

#[apply(check)]
fn a_product_that_is_written_as_a_sum_has_the_bits_of_any_other_sum() {
    let device = device();
    let rows = 33 * device.info().compute_units;
    for terms in [8, 37] {
        let (a, b) = (noise(&device, &[rows, terms, 1], 0), noise(&device, &[terms, 35], 1));
        let sums =
            |all: Expr<f32>| [all.sum_axis(1).unwrap(), all.var_axis(1, 0).unwrap()].map(bits);
        assert_eq!(sums(&a * &b), sums((&a * &b).eval().unwrap().into()), "{terms}");
    }
}

#[apply(check)]
fn columns_have_the_bits_of_the_same_terms_in_rows() -> clarray::Result<()> {
    let device = device();
    // Windows of an image, so that neither the two reduced axes nor the two kept ones are one run.
    for [high, wide, rows, columns] in
        [[1, 8, 1, 16], [3, 7, 5, 19], [9, 3, 2, 530], [1, 70, 3, 33]]
    {
        let whole = noise(&device, &[high, wide + 1, rows, columns + 2], 0);
        let x = whole.slice(s![.., 1.., .., 1..-1])?;
        if x.len() > max_elements() {
            continue;
        }
        let in_rows = |terms: Expr<f32>| {
            terms.permuted_axes([2, 3, 0, 1])?.reshape([rows, columns, high * wide])?.eval()
        };
        let others = [[high, wide, 1, 1], [high, wide, rows, 1], [high, wide, 1, columns]];
        for factors in others.map(|shape| noise(&device, &shape, 1)) {
            let want = in_rows(&x * &factors)?.sum_axis(2)?;
            assert!(bits((&factors * &x).sum_axis([0, 1])?) == bits(want), "{:?}", factors.shape());
        }
        let stored = in_rows(x.clone().into())?;
        let want = [stored.mean_axis(2)?, stored.var_axis(2, 0)?].map(bits);
        for x in [x.to_owned()?, x] {
            let got = [x.mean_axis([0, 1])?, x.var_axis([0, 1], 0)?].map(bits);
            assert!(got == want, "{:?} with strides {:?}", x.shape(), x.strides());
        }
    }
    Ok(())
}

#[apply(check)]
fn the_first_few_are_those_of_a_whole_sort() {
    let device = device();
    let mut values = noise(&device, &[40_003], 0).to_vec().unwrap();
    (values[5], values[40_002], values[77]) = (f32::NAN, 9.0, -0.0);
    let x = Array::from_slice(&device, &values).unwrap();
    let columns = x.slice(s![3..]).unwrap().reshape([20_000, 2]).unwrap();
    for (x, k) in
        [(&x, 1), (&x, 70), (&columns, 9)].into_iter().filter(|case| case.0.len() <= max_elements())
    {
        let first = |order: Array<u64>| order.at(s![..k]).to_vec().unwrap();
        let (largest, positions) = x.top_k_axis(0, k).unwrap();
        assert_eq!(positions.to_vec().unwrap(), first(x.argsort_axis(Descending(0)).unwrap()));
        assert_eq!(bits(largest), bits(x.take_along_axis(0, positions).unwrap()));
        assert_eq!(
            x.top_k_axis(Ascending(0), k).unwrap().1.to_vec().unwrap(),
            first(x.argsort_axis(0).unwrap())
        );
    }
}
