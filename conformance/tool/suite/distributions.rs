//! Draws from distributions that have parameters, against the chances that define them.

use clarray::Result;
use clarray::prelude::*;
use clarray_conformance::differential::Verdict;
use clarray_conformance::subject::{device, max_elements};

use super::assert_names;
use super::linalg::host::{Field, everywhere, read};

/// The draws of the device, whose bits are the CPU backend's.
fn draws<T: Field + Float>(
    name: &str,
    draw: impl Fn(&mut Philox, &Device, usize) -> Expr<T>,
) -> Result<Vec<f64>, Box<dyn std::error::Error>> {
    let [all] = everywhere::<T, 1>(name, |device| {
        Ok([read(&draw(&mut Philox::new(5), device, max_elements() / 6).eval()?)?])
    })?;
    Ok(all.iter().map(|z| z.re).collect())
}

/// Kolmogorov's test, which a true distribution fails once in 10,000 times. `below` is the chance of at most a value.
#[track_caller]
fn assert_follows(name: &str, mut draws: Vec<f64>, below: impl Fn(f64) -> f64) {
    draws.sort_by(f64::total_cmp);
    let (count, mut seen) = (draws.len() as f64, 0.0);
    for run in draws.chunk_by(|a, b| a == b) {
        seen += run.len() as f64;
        let (share, want) = (seen / count, below(run[0]));
        assert!(
            (share - want).abs() < 2.23 / count.sqrt(),
            "{name}: {share} are at most {}, not {want}",
            run[0]
        );
    }
}

fn normal(z: f64) -> f64 {
    libm::erfc(-z / 2f64.sqrt()) / 2.0
}

/// The regularised incomplete gamma function, by its series.
fn gamma(shape: f64, x: f64) -> f64 {
    let first = (shape * x.ln() - x - libm::lgamma(shape + 1.0)).exp();
    (1..400)
        .scan(first, |term, k| Some(std::mem::replace(term, *term * x / (shape + f64::from(k)))))
        .sum()
}

/// Gives the generators' check a draw whose parameters are checked on the device.
pub fn sample(device: &Device) -> Result<()> {
    Philox::new(1).poisson(device, 2, Expr::full(device, 2, 1.0f32)).eval().map(drop)
}

fn floats_follow_their_distributions<T: Field + Float>() -> Verdict {
    assert_follows(
        "exponential",
        draws::<T>("exponential", |rng, device, n| rng.exponential(device, n))?,
        |x| 1.0 - (-x).exp(),
    );
    for shape in [0.1, 1.0, 2.5, 60.0, 1e9] {
        let below = |x: f64| {
            if shape < 100.0 { gamma(shape, x) } else { normal((x - shape) / shape.sqrt()) }
        };
        assert_follows(
            "gamma",
            draws::<T>("gamma", |rng, device, n| rng.gamma(device, n, shape))?,
            below,
        );
    }
    let beta = |a: f64, b: f64| draws::<T>("beta", move |rng, device, n| rng.beta(device, n, a, b));
    assert_follows("beta", beta(0.5, 0.5)?, |x| x.sqrt().asin() / std::f64::consts::FRAC_PI_2);
    assert_follows("beta", beta(3.0, 1.0)?, |x| x.powi(3));
    for tiny in [1e-20, T::min_positive_value().into()] {
        assert_follows("beta", beta(tiny, 3.0 * tiny)?, |x| if x == 0.0 { 0.75 } else { 1.0 });
    }
    Ok(())
}

#[apply(check)]
fn floats_follow_their_distributions_in_f32() -> Verdict {
    floats_follow_their_distributions::<f32>()
}

#[apply(check)]
fn floats_follow_their_distributions_in_f64_where_the_device_has_it() -> Verdict {
    if device().supports::<f64>() { floats_follow_their_distributions::<f64>() } else { Ok(()) }
}

/// Checks counts against the logarithm of the chance of each, or about a large mean against the normal distribution.
fn assert_counts(
    name: &str,
    [mean, variance]: [f64; 2],
    chance: impl Fn(f64) -> f64,
    draw: impl Fn(&mut Philox, &Device, usize) -> Expr<u64>,
) -> Verdict {
    let excesses = draws(name, |rng, device, n| {
        (draw(rng, device, n).cast::<i64>() - mean as i64).cast::<f32>()
    })?;
    assert_follows(name, excesses, |excess| match mean < 1e4 || variance < 1e4 {
        true => (0..600)
            .map(|back| mean.floor() + excess - f64::from(back))
            .take_while(|&k| k >= 0.0)
            .map(|k| chance(k).exp())
            .sum(),
        false => normal(excess / variance.sqrt()),
    });
    Ok(())
}

#[apply(check)]
fn counts_follow_their_distributions() -> Verdict {
    for rate in [0.01, 3.5, 9.99, 10.0, 31.25, 900.0, 1e9, 1e18] {
        let chance = |k: f64| k * f64::ln(rate) - rate - libm::lgamma(k + 1.0);
        assert_counts("poisson", [rate; 2], chance, |rng, device, n| rng.poisson(device, n, rate))?;
    }
    for (trials, p) in [
        (1u64, 0.5),
        (7, 0.9),
        (20, 0.5),
        (300, 0.77),
        (1 << 30, 1e-8),
        (1 << 30, 4e-9),
        (1 << 53, 0.3),
    ] {
        let (all, log) = (trials as f64, |k: f64| libm::lgamma(k + 1.0));
        let chance =
            |k: f64| log(all) - log(k) - log(all - k) + k * f64::ln(p) + (all - k) * f64::ln_1p(-p);
        assert_counts("binomial", [all * p, all * p * (1.0 - p)], chance, |rng, device, n| {
            rng.binomial(device, n, trials, p)
        })?;
    }
    let certain = [(0, 0.5), (9, 0.0), (9, 1.0)]
        .map(|(n, p)| Philox::new(1).binomial(&device(), 1, n, p).item());
    assert_eq!(certain.into_iter().collect::<Result<Vec<_>>>()?, [0, 0, 9]);
    Ok(())
}

#[apply(check)]
fn each_element_may_have_its_own_rate() -> Result<()> {
    let (device, rates) = (device(), [0.0f32, 2.5, 700.25]);
    let together =
        Philox::new(3).poisson(&device, [40, 3], Array::from_slice(&device, &rates)?).eval()?;
    for (column, rate) in rates.into_iter().enumerate() {
        let alone = Philox::new(3).poisson(&device, [40, 3], rate).eval()?;
        assert_eq!(
            together.slice(s![.., column])?.to_vec()?,
            alone.slice(s![.., column])?.to_vec()?
        );
    }
    assert_eq!(together.slice(s![.., 0])?.to_vec()?, [0; 40]);
    Ok(())
}

#[apply(check)]
fn a_choice_follows_its_weights_and_a_shuffle_keeps_the_rows() -> Result<()> {
    let weights = Array::from_slice(&device(), &[0.0f32, 1e38, 0.0, 3e38, 0.0])?;
    let chosen = Philox::new(1).choice(max_elements() / 6, weights)?.cast::<f32>().to_vec()?;
    assert!(chosen.iter().all(|index| [1.0, 3.0].contains(index)));
    assert_follows("choice", chosen.into_iter().map(f64::from).collect(), |index| {
        if index == 1.0 { 0.25 } else { 1.0 }
    });
    let rows = Expr::indices(&device(), [30, 2], 0);
    let order = Philox::new(2).permutation(&device(), 30)?.repeat(0, 2)?;
    assert_eq!(Philox::new(2).shuffle(0, rows)?.to_vec()?, order.to_vec()?);
    Ok(())
}

#[apply(check)]
fn a_parameter_out_of_range_is_an_error() -> Result<()> {
    let (device, mut rng) = (&device(), Philox::new(1));
    let bad = Array::from_slice(device, &[1.0f32, -2.5])?;
    assert_names(rng.poisson(device, 2, f64::NAN).eval(), &["rate is NaN"]);
    assert_names(rng.poisson(device, 3, &bad).eval(), &["[3]", "[2]"]);
    assert_names(rng.gamma::<f32>(device, 2, 1e-60).eval(), &["1e-60", "f32"]);
    assert_names(rng.beta::<f32>(device, 2, 1.0, 0.0).eval(), &["shape is 0.0"]);
    assert_names(rng.binomial(device, 2, 5, 1.5).eval(), &["1.5"]);
    assert_names(rng.choice(2, &bad), &["-2.5"]);
    assert_eq!(rng.position(), 0);
    assert_names(rng.poisson(device, 2, &bad).to_vec(), &["rate is -2.5"]);
    assert_names(rng.gamma::<f32>(device, 2, &bad).to_vec(), &["shape is -2.5"]);
    Ok(())
}
