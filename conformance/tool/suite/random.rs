//! Random numbers: Philox's own words, the rules for positions, and the distributions.

use clarray::prelude::*;
use clarray_conformance::differential::{Verdict, for_all};
use clarray_conformance::subject::{device, isolated, max_elements, reference, runner};
use proptest::prelude::*;

use crate::suite::api::{assert_fails, values};
use crate::suite::samples;

/// Word `at` of Philox4x32-10 under a key, with the two highest words of the counter zero.
fn word(key: u64, at: u64) -> u32 {
    let mut x = [(at / 4) as u32, (at >> 34) as u32, 0, 0];
    for round in 0..10u32 {
        let k0 = (key as u32).wrapping_add(round.wrapping_mul(0x9E37_79B9));
        let k1 = ((key >> 32) as u32).wrapping_add(round.wrapping_mul(0xBB67_AE85));
        let ((low0, high0), (low1, high1)) =
            (x[0].carrying_mul(0xD251_1F53, 0), x[2].carrying_mul(0xCD9E_8D57, 0));
        x = [high1 ^ x[1] ^ k0, low1, high0 ^ x[3] ^ k1, low0];
    }
    x[at as usize % 4]
}

#[apply(check)]
fn a_zero_key_and_counter_give_the_published_words() {
    let words = values(Philox::new(0).bits::<u32>(&device(), 4));
    assert_eq!(words, [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
}

/// A seed, a first position, and the rows and columns of a draw.
type Draw = (u64, u64, usize, usize);

fn draws() -> impl Strategy<Value = Draw> {
    let starts = prop_oneof![0u64..9, (1u64 << 34) - 9..1 << 34, 0u64..1 << 61];
    (any::<u64>(), starts, 0usize..12, 0..max_elements().min(6000) / 12)
}

fn check_draw(device: &Device, &(seed, start, rows, columns): &Draw) -> Verdict {
    let mut rng = Philox::new(seed);
    rng.set_position(start);
    let len = rows * columns;
    let want = |at: usize| (word(seed, start + at as u64) >> 8) as f32 / (1 << 24) as f32;
    let first = rng.uniform::<f32>(device, [rows, columns]);
    // Into a transposed view, which walks the positions out of order.
    let mut transposed = Array::<f32>::zeros(device, [columns, rows])?.t();
    transposed.assign(&first)?;
    assert_eq!(values(transposed), (0..len).map(want).collect::<Vec<_>>());
    let next = values(rng.uniform::<f32>(device, len));
    assert_eq!(next, (len..2 * len).map(want).collect::<Vec<_>>());
    assert_eq!(rng.position(), start + 2 * len as u64);
    Ok(())
}

/// Checks a few draws on `device`.
pub fn sample(device: &Device) -> Verdict {
    samples(draws()).take(4).try_for_each(|draw| check_draw(device, &draw))
}

#[apply(check)]
fn a_value_depends_on_the_seed_and_its_position_alone() {
    for_all(runner(60, 8), draws(), check_draw);
}

#[apply(check)]
fn integers_and_doubles_have_the_same_bits_on_every_device_however_a_draw_is_cut() {
    let has_f64 = device().supports::<f64>();
    let draws = |device: &Device, cuts: &[usize]| {
        let mut rng = Philox::new(99).split();
        let mut all = (Vec::new(), Vec::new(), Vec::new());
        for &len in cuts {
            all.0.extend(values(rng.clone().bits::<i64>(device, len)));
            if has_f64 {
                all.1.extend(values(rng.clone().uniform::<f64>(device, len)));
            }
            all.2.extend(values(rng.integers(device, len, -1_000_000_007i64..1 << 62)));
        }
        all
    };
    assert_eq!(draws(&device(), &[301, 0, 2, 297]), draws(&reference(), &[600]));
}

#[apply(check)]
fn a_draw_fuses_into_a_reduction_and_the_next_builds_no_kernel() {
    let (device, n) = (isolated(&device()), max_elements());
    let mut rng = Philox::new(3);
    let first = rng.normal::<f32>(&device, n).square().sum().unwrap().item().unwrap();
    let stats = device.stats();
    assert!(stats.launches <= 2 && stats.peak_bytes_in_use < 2 * n as u64, "{stats:?}");
    let second = rng.normal::<f32>(&device, n).square().sum().unwrap().item().unwrap();
    assert_ne!(first, second);
    assert_eq!(device.stats().compiles, stats.compiles);
}

/// Checks the first four moments, each to within 4.5 standard errors, and the largest gap
/// between the samples' distribution and the right one, at a level of 0.1%.
fn assert_follows(mut samples: Vec<f64>, moment: impl Fn(i32) -> f64, cdf: impl Fn(f64) -> f64) {
    let n = samples.len() as f64;
    for power in 1..=4 {
        let mean = samples.iter().map(|x| x.powi(power)).sum::<f64>() / n;
        let error = ((moment(2 * power) - moment(power).powi(2)) / n).sqrt();
        assert!((mean - moment(power)).abs() < 4.5 * error, "moment {power} is {mean}");
    }
    samples.sort_by(f64::total_cmp);
    let gaps = samples.iter().enumerate().map(|(i, &x)| (cdf(x) - (i as f64 + 0.5) / n).abs());
    let statistic = (gaps.fold(0.0, f64::max) + 0.5 / n) * n.sqrt();
    assert!(statistic < 1.95, "the Kolmogorov-Smirnov statistic is {statistic}");
}

fn assert_uniform(samples: Vec<f64>) {
    assert!(samples.iter().all(|x| (0.0..1.0).contains(x)));
    assert_follows(samples, |power| 1.0 / f64::from(power + 1), |x| x);
}

fn check_floats<T: Float + Into<f64>>() {
    let (device, n, mut rng) = (device(), max_elements(), Philox::new(2024));
    let host = |draw: Expr<T>| values(draw).into_iter().map(T::into).collect::<Vec<f64>>();
    assert_uniform(host(rng.uniform(&device, n)));
    let moment =
        |power| if power % 2 == 1 { 0.0 } else { (1..power).step_by(2).product::<i32>().into() };
    let cdf = |x: f64| libm::erfc(-x / 2f64.sqrt()) / 2.0;
    assert_follows(host(rng.normal(&device, n)), moment, cdf);
}

#[apply(check)]
fn floats_follow_their_distributions() {
    check_floats::<f32>();
    if device().supports::<f64>() {
        check_floats::<f64>();
    }
}

#[apply(check)]
fn integers_fill_their_range_without_bias() {
    let (device, n, mut rng) = (device(), max_elements() / 2, Philox::new(5));
    // A remainder of 64 bits would make the lowest third twice as likely.
    let span = 3u64 << 62;
    let draws = values(rng.integers(&device, n, ..span));
    assert_uniform(draws.iter().map(|&x| x as f64 / span as f64).collect());
    // A product of 64 bits would do the same to every third value.
    let thirds = draws.iter().filter(|&x| x % 3 == 0).count() as f64;
    assert!((thirds - n as f64 / 3.0).abs() < 4.5 * (n as f64 * 2.0 / 9.0).sqrt(), "{thirds}");
    let whole = values(rng.integers::<u64>(&device, n, ..));
    assert_uniform(whole.iter().map(|&x| x as f64 / 2f64.powi(64)).collect());

    let mut seen = values(rng.integers(&device, 200, -128i8..=-124));
    seen.sort();
    seen.dedup();
    assert_eq!(seen, [-128, -127, -126, -125, -124]);
    assert_eq!(values(rng.integers(&device, 3, 127i8..)), [127; 3]);
}

#[apply(check)]
fn a_permutation_is_the_same_everywhere_and_each_is_as_likely() {
    let shuffled = |device| values(Philox::new(8).permutation(&device, 300).unwrap());
    let mut all = shuffled(device());
    assert_eq!(all, shuffled(reference()));
    all.sort();
    assert_eq!(all, (0..300).collect::<Vec<_>>());

    let (mut rng, mut counts) = (Philox::new(8), std::collections::BTreeMap::new());
    for _ in 0..1200 {
        *counts.entry(values(rng.permutation(&reference(), 3).unwrap())).or_insert(0) += 1;
    }
    assert!(
        counts.len() == 6 && counts.values().all(|count| (145..255).contains(count)),
        "{counts:?}"
    );
}

#[apply(check)]
fn split_generators_and_draws_of_other_widths_share_no_word() {
    let (cpu, mut parent) = (reference(), Philox::new(0));
    let (mut child, mut sibling) = (parent.split(), parent.split());
    let mut words = Vec::new();
    for rng in [&mut child.split(), &mut child, &mut sibling, &mut parent] {
        for _ in 0..2 {
            let long = rng.bits::<u64>(&cpu, 500).eval().unwrap();
            words.extend(values(long.reinterpret::<u32>().unwrap()));
            words.extend(values(rng.bits::<u32>(&cpu, 501)));
        }
    }
    assert_uniform(words.iter().map(|&word| f64::from(word) / 2f64.powi(32)).collect());
    words.sort();
    assert!(words.is_sorted_by(|a, b| a < b));
}

#[apply(check)]
fn a_draw_that_cannot_be_made_says_why_and_takes_no_position() {
    let (device, mut rng) = (device(), Philox::new(1));
    assert_fails(rng.integers(&device, 3, 5..5).eval(), &["the range 5..5 is empty"]);
    assert_fails(rng.integers(&device, 3, ..0u8).eval(), &["0..0 is empty"]);
    assert_fails(rng.uniform::<f32>(&device, [usize::MAX, 2]).eval(), &["too large"]);
    assert_eq!(rng.position(), 0);
    rng.set_position((1 << 62) - 2);
    assert_fails(rng.clone().normal::<f32>(&device, 3).eval(), &["3 values", "pass the last"]);
    assert_eq!(values(rng.bits::<u32>(&device, 2))[1], word(1, (1 << 62) - 1));
}
