//! The examples whose answers are known.

use std::f64::consts::PI;
use std::io::Cursor;
use std::path::Path;

use clarray::prelude::Complex;

use crate::process::{assert_digits, ends_with, example, has_f64, is_simulator, succeeds};

/// The pixels of a grey picture, which must have this size.
fn picture(path: &Path, height: usize, width: usize) -> Vec<u8> {
    let (file, mut pixels) = (Cursor::new(std::fs::read(path).unwrap()), vec![0; height * width]);
    let frame = png::Decoder::new(file).read_info().unwrap().next_frame(&mut pixels).unwrap();
    assert_eq!((frame.height as usize, frame.width as usize), (height, width));
    pixels
}

#[test]
fn black_scholes_gives_the_known_prices_from_one_kernel() {
    let printed = succeeds(&mut example("black_scholes"));
    let known =
        [("call", 10.450583572185565), ("put", 5.573526022256971), ("delta", 0.6368306511756191)];
    for &(precision, digits) in &[("f32", 5), ("f64", 13)][..if has_f64() { 2 } else { 1 }] {
        assert_eq!(printed.number(&format!("{precision} launches")), 1.0);
        for (name, want) in known {
            assert_digits(printed.number(&format!("{precision} {name}")), want, digits);
        }
    }
}

#[test]
fn heat_decays_by_the_known_factor_and_soon_builds_and_allocates_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("heat.png");
    // Each step scales the wave by the same amount, so a simulator can take fewer.
    let steps = if is_simulator() { 4 } else { 98 };
    let printed = succeeds(example("heat").arg(&path).arg(steps.to_string()));
    let (factor, digits) =
        (0.8831598121971371f64.powf(f64::from(steps) / 98.0), if has_f64() { 13 } else { 5 });
    assert_digits(printed.number("factor"), factor, digits);
    assert!(printed.number("largest departure from it") < 10f64.powi(-digits), "{printed:?}");
    assert_eq!((printed.number("later builds"), printed.number("later allocations")), (0.0, 0.0));
    let crest = factor * (3.0 * PI * 25.0 / 149.0).sin() * (2.0 * PI * 32.0 / 130.0).sin();
    assert_eq!(picture(&path, 150, 131)[25 * 131 + 32], ((crest + 1.0) / 2.0 * 255.0) as u8);
}

/// What plain Rust gives in `f32`, whose rounding shows after thousands of steps.
fn escape_time(c: Complex<f32>) -> usize {
    let orbit = std::iter::successors(Some(Complex::ZERO), |z: &Complex<f32>| Some(z * z + c));
    orbit.take_while(|z| z.norm_sqr() <= 4.0).count()
}

#[test]
fn mandelbrot_gives_the_known_escape_times_and_a_picture() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("the set.png");
    let printed = succeeds(example("mandelbrot").arg(&path).arg("11"));
    let known = [("1+0i", 3), ("0.5+0i", 5), ("0.26+0i", 30), ("0+2i", 2), ("-0.75+1i", 3)];
    let last = match clarray::default_device().unwrap().supports::<f64>() {
        true => 3143,
        false => escape_time(Complex::new(-0.75, 0.001)),
    };
    let digits_of_pi = [("-0.75+0.1i", 33), ("-0.75+0.01i", 315), ("-0.75+0.001i", last)];
    for (c, steps) in known.into_iter().chain(digits_of_pi) {
        assert_eq!(printed.field(c), format!("{steps} steps"), "{printed:?}");
    }

    let pixels = picture(&path, 11, 11);
    // -2 + 1.25i is outside after one step, -1 is in the set, and the set is its own mirror image.
    assert_eq!((pixels[0], pixels[5 * 11 + 4]), (255 / 16, 0));
    assert!(pixels.chunks(11).eq(pixels.chunks(11).rev()));
}

#[test]
fn kmeans_finds_each_blob_with_the_bits_of_the_cpu_and_stores_no_distances() {
    let each: u32 = if is_simulator() { 8 } else { 4096 };
    let count = 32 * each;
    let printed = succeeds(example("kmeans").arg(count.to_string()));
    let on_cpu = succeeds(example("kmeans").arg(count.to_string()).env("CLARRAY_DEVICE", "cpu"));
    let is_exact = clarray::default_device().unwrap().info().f32_fma;
    for blob in 0..32 {
        let label = format!("blob {blob}");
        let words = Vec::from_iter(printed.field(&label).split(' '));
        for (word, place) in words.iter().zip([blob % 4, blob / 4]) {
            let error = word.parse::<f64>().unwrap() - f64::from(10 * place);
            assert!(error.abs() < 2.0 / f64::from(each).sqrt(), "{printed:?}");
        }
        assert_eq!(words[3], each.to_string());
        assert!(!is_exact || printed.field(&label) == on_cpu.field(&label), "{printed:?}");
    }
    // The distances alone would take 128 bytes for each point.
    assert!(printed.number("memory") < 100.0 * f64::from(count), "{printed:?}");
}

#[test]
fn minmax_agrees_with_min_and_max() {
    let printed = succeeds(&mut example("minmax"));
    assert_eq!(printed.field("one pass"), printed.field("two passes"));
    assert!((-7.0..-2.0).contains(&printed.number("one pass")), "{printed:?}");
}

#[test]
fn monte_carlo_gives_the_black_scholes_price_and_stores_no_path() {
    // The known bound is for 2^18 paths, and grows with the root of how many fewer there are.
    let (paths, bound) = if is_simulator() { (1 << 10, 0.115 * 16.0) } else { (1 << 18, 0.115) };
    let printed = succeeds(example("monte_carlo").arg(paths.to_string()));
    assert!((printed.number("price") - 10.450583572185565).abs() < bound, "{printed:?}");
    assert!((printed.number("standard error") / bound - 0.25).abs() < 0.03, "{printed:?}");
    assert!(printed.number("memory") < f64::from(paths), "{printed:?}");
}

#[test]
fn azimuthal_counts_the_pixels_within_each_radius_and_finds_the_ring() {
    let side = if is_simulator() { 24 } else { 256 };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rings.png");
    let printed = succeeds(example("azimuthal").arg(&path).arg(side.to_string()));
    let known = [(1, 5), (2, 13), (5, 81), (10, 317), (100, 31417)];
    for (radius, pixels) in known.into_iter().filter(|&(radius, _)| radius < side / 2) {
        assert_eq!(printed.number(&format!("radius {radius}")), f64::from(pixels));
    }
    assert_eq!(printed.number("brightest ring"), f64::from(side / 4));
    assert!(!printed.stdout.contains("NaN"), "{printed:?}");
    // The dead column is black in the image alone, and the brightest ring is white.
    let side = side as usize;
    let middle = &picture(&path, side, 2 * side)[side * side..][..2 * side];
    let (dead, ring) = (side / 2 + 3, side / 2 + side / 4);
    assert!(middle[dead] == 0 && middle[side + dead] > 0 && middle[side + ring] == 255);
}

#[test]
fn a_bad_argument_is_named() {
    let stderr = |command: &mut _| ends_with(1, command).stderr;
    assert!(stderr(example("monte_carlo").arg("0")).contains("\"0\" is no good as the paths"));
    assert!(stderr(example("azimuthal").args(["rings.png", "1"])).contains("is empty"));
    assert!(stderr(example("heat").args(["heat.png", "-1"])).contains("no good as the steps"));
    let folder = tempfile::tempdir().unwrap();
    let nowhere = folder.path().join("missing").join("set.png");
    assert!(stderr(example("mandelbrot").arg(nowhere).arg("1")).contains("cannot write"));
}

#[test]
fn poisson_recovers_the_function_from_its_laplacian() {
    // A simulator takes a grid that is too coarse for the shortest waves.
    let (side, bound) = if is_simulator() { (24, 1e-4) } else { (96, 1e-13) };
    let error = succeeds(example("poisson").arg(side.to_string())).number("largest error");
    assert!(error < if has_f64() { bound } else { 1e-5 }, "{error}");
}

#[test]
fn align_recovers_the_shift_that_made_the_second_frame() {
    let printed = succeeds(example("align").arg(if is_simulator() { "32" } else { "256" }));
    for (name, want) in [("rows", 2.3), ("columns", -1.6)] {
        assert!((printed.number(name) - want).abs() < 0.05, "{printed:?}");
    }
}

#[test]
fn conjugate_gradients_find_the_known_maximum() {
    let (side, want) = if is_simulator() { ("3", 0.0703125) } else { ("63", 0.07365718549079237) };
    let printed = succeeds(example("conjugate_gradients").arg(side));
    assert_digits(printed.number("maximum"), want, if has_f64() { 10 } else { 4 });
}

#[test]
fn turbulence_decays_by_the_known_factor_and_soon_builds_and_allocates_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (path, side, steps) =
        (folder.path().join("flow.png"), if is_simulator() { 4 } else { 48 }, 5);
    let printed =
        succeeds(example("turbulence").arg(&path).args([side, steps].map(|it| it.to_string())));
    assert_digits(
        printed.number("decay of the vortex"),
        0.9801986733067553,
        if has_f64() { 13 } else { 5 },
    );
    assert_eq!((printed.number("later builds"), printed.number("later allocations")), (0.0, 0.0));
    assert!((0.01..1.0).contains(&printed.number("mean square of the vorticity")), "{printed:?}");
    assert!(picture(&path, side, side).windows(2).any(|pair| pair[0] != pair[1]));
}
