//! The answers of the `stats` example.

use std::fs;
use std::path::Path;

use clarray_conformance::subject::test_data;

use crate::files::{encode, file, header, npy, row};
use crate::process::{Printed, assert_digits, fails, has_f64, stats, succeeds};

/// Checks the report on a file of `values`, whose extremes must be printed as `min` and `max`.
#[track_caller]
fn assert_describes(path: &Path, values: &[f64], [min, max]: [&str; 2]) {
    let printed = succeeds(&mut stats(path));
    assert_eq!(printed.labels(), ["device", "count", "mean", "std", "min", "max"]);
    assert_eq!(printed.field("device"), clarray::default_device().unwrap().to_string());
    assert_eq!(printed.stderr.contains("mean and std are in f32"), !has_f64(), "{printed:?}");

    let n = values.len() as f64;
    let mean = values.iter().sum::<f64>() / n;
    let variance = values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / (n - 1.0);
    let digits = if has_f64() { 14 } else { 6 };
    assert_eq!(printed.number("count"), n);
    assert_digits(printed.number("mean"), mean, digits);
    assert_digits(printed.number("std"), variance.sqrt(), digits);
    assert_eq!([printed.field("min"), printed.field("max")], [min, max]);
}

fn figures(printed: &Printed) -> [&str; 5] {
    ["count", "mean", "std", "min", "max"].map(|label| printed.field(label))
}

macro_rules! every_type {
    ($($test:ident: $type:ty, $code:literal, $values:expr, fits_f32 = $fits:literal;)*) => {$(
        #[test]
        fn $test() {
            // The least comes first and the greatest last.
            let values: [$type; 4] = $values;
            let little = row(concat!("<", $code), &values.map(<$type>::to_le_bytes));
            let big = row(concat!(">", $code), &values.map(<$type>::to_be_bytes));
            let (min, max) = (format!("{:?}", values[0]), format!("{:?}", values[3]));
            for path in [little, big] {
                if $fits || has_f64() {
                    assert_describes(&path, &values.map(|x| x as f64), [&min, &max]);
                } else {
                    fails(&mut stats(&path), "has no f64");
                }
            }
        }
    )*};
}

every_type! {
    i16_is_read_in_both_byte_orders: i16, "i2", [i16::MIN, 9000, 7, i16::MAX], fits_f32 = true;
    u16_is_read_in_both_byte_orders: u16, "u2", [1, 300, 7, u16::MAX], fits_f32 = true;
    i32_is_read_in_both_byte_orders: i32, "i4", [-70_000, 300, 7, i32::MAX], fits_f32 = false;
    u32_is_read_in_both_byte_orders: u32, "u4", [1, 300, 7, u32::MAX], fits_f32 = false;
    f32_is_read_in_both_byte_orders: f32, "f4", [-0.1, 2.5, 1e-3, 7.3], fits_f32 = true;
    f64_is_read_in_both_byte_orders: f64, "f8", [-0.1, 2.5, 1e-300, 1e100], fits_f32 = false;
    small_i64_needs_no_f64: i64, "i8", [-5, 300, 7, (1 << 24) - 1], fits_f32 = true;
    extremes_of_i64_are_exact: i64, "i8", [i64::MIN + 1, 1 << 62, 7, i64::MAX], fits_f32 = false;
    extremes_of_u64_are_exact: u64, "u8", [1, 300, 7, u64::MAX - 1], fits_f32 = false;
}

#[test]
fn one_byte_is_read_as_bool_signed_or_unsigned() {
    assert_describes(&row("|b1", &[[1], [0], [1]]), &[1.0, 0.0, 1.0], ["false", "true"]);
    assert_describes(&row("|i1", &[[255], [127], [9]]), &[-1.0, 127.0, 9.0], ["-1", "127"]);
    assert_describes(&row("|u1", &[[255], [127], [9]]), &[255.0, 127.0, 9.0], ["9", "255"]);
}

#[test]
fn any_rank_order_and_format_version_is_read() {
    let data: Vec<u8> = (1..=24).collect();
    let values: Vec<f64> = data.iter().map(|&x| x.into()).collect();
    for (version, fortran, shape) in
        [(1, "True", "(4, 6)"), (2, "False", "(2, 3, 4)"), (3, "True", "(1, 2, 1, 3, 2, 2, 1)")]
    {
        let path = file(&encode(version, &header("'|u1'", fortran, shape), &data));
        assert_describes(&path, &values, ["1", "24"]);
    }
}

#[test]
fn what_follows_the_first_array_is_ignored() {
    assert_describes(&npy("|u1", "(2,)", &[1, 2, 200]), &[1.0, 2.0], ["1", "2"]);
}

#[test]
fn one_element_has_no_sample_deviation() {
    for shape in ["()", "(1,)", "(1, 1)"] {
        let path = npy("<f4", shape, &2.5f32.to_le_bytes());
        let printed = succeeds(&mut stats(&path));
        assert_eq!(figures(&printed), ["1", "2.5", "NaN", "2.5", "2.5"]);
    }
}

#[test]
fn nan_and_infinity_spread_as_in_numpy() {
    for (special, expected) in [
        (f32::NAN, ["3", "NaN", "NaN", "NaN", "NaN"]),
        (f32::INFINITY, ["3", "inf", "NaN", "1.0", "inf"]),
    ] {
        let path = row("<f4", &[1.0, special, 2.0].map(f32::to_le_bytes));
        assert_eq!(figures(&succeeds(&mut stats(&path))), expected);
    }
}

#[test]
fn nist_data_sets_give_their_certified_values() {
    let data = |name: &str| {
        test_data("nist_data_sets_give_their_certified_values", &format!("nist/{name}"))
    };
    let Some(table) = data("certified.csv") else { return };
    let table = fs::read_to_string(table).unwrap();
    // Rounding the decimal data to f64 already moves the exact deviation: by 1.4e-14 of itself
    // for michelso, and by 5.6e-9 for numacc4.
    for (name, std_digits) in [("michelso.npy", 13), ("lew.npy", 14), ("numacc4.npy", 8)] {
        let mut command = stats(data(name).unwrap());
        if !has_f64() {
            fails(&mut command, "has no f64");
            continue;
        }
        let line = table.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        let certified: Vec<f64> = line.split(',').skip(1).map(|x| x.parse().unwrap()).collect();
        let printed = succeeds(&mut command);
        assert_eq!(printed.number("count"), certified[0]);
        assert_digits(printed.number("mean"), certified[1], 14);
        assert_digits(printed.number("std"), certified[2], std_digits);
    }
}
