//! The examples of linear algebra.

use std::f64::consts::PI;
use std::process::Command;

use clarray_conformance::subject::test_data;

use crate::files::file;
use crate::process::{assert_digits, example, fails, has_f64, is_simulator, succeeds};

#[test]
fn the_string_has_its_known_modes_determinant_and_sag() {
    let beads: u32 = if is_simulator() { 6 } else { 200 };
    let printed = succeeds(example("vibrating_string").arg(beads.to_string()));
    let (walls, epsilon) =
        (f64::from(beads + 1), if has_f64() { f64::EPSILON } else { f32::EPSILON.into() });
    let bound = walls * epsilon;
    assert!((printed.number("lowest eigenvalue") - (2.0 - 2.0 * (PI / walls).cos())).abs() < bound);
    assert!(printed.number("largest departure from 2 - 2 cos") < bound, "{printed:?}");
    assert!(printed.number("largest residual") < bound, "{printed:?}");
    // The matrix's condition number grows as the square of its side.
    let digits = -(walls * bound).log10() as i32;
    assert_digits(printed.number("determinant"), walls, digits);
    assert_digits(printed.number("deepest sag"), f64::from(beads * (beads + 2) / 8), digits);
}

fn regression(path: impl AsRef<std::path::Path>, degree: &str) -> Command {
    let mut command = example("regression");
    command.arg(path.as_ref()).arg(degree);
    command
}

#[test]
fn regression_reads_a_table_as_a_spreadsheet_saves_it() {
    let table = file(b"\xef\xbb\xbfy,x\r\n1,0\r\n\r\n6, 1 # caf\xe9\r\n17\t2\r\n34,3");
    if !has_f64() {
        fails(&mut regression(&table, "2"), "f64");
        return;
    }
    let printed = succeeds(&mut regression(&table, "2"));
    for (name, want) in [("B0", 1.0), ("B1", 2.0), ("B2", 3.0)] {
        assert_digits(printed.number(name), want, 13);
    }
    assert!(printed.number("residual standard deviation") < 1e-13, "{printed:?}");
}

#[test]
fn regression_gives_nists_certified_values_where_the_device_has_f64() {
    let sets = [("Pontius", "2", 11), ("Longley", "1", 10), ("Filip", "10", 7)];
    for (name, degree, digits) in sets.into_iter().filter(|_| has_f64()) {
        let Some(path) = test_data("NIST's regressions", &format!("least-squares/{name}.dat"))
        else {
            return;
        };
        let (printed, text) =
            (succeeds(&mut regression(&path, degree)), std::fs::read_to_string(path).unwrap());
        for label in printed.labels() {
            let start = if label.starts_with('B') { label } else { "Standard Deviation" };
            let value = |line: &str| {
                line.trim_start()
                    .strip_prefix(&format!("{start} "))?
                    .split_whitespace()
                    .next()?
                    .parse()
                    .ok()
            };
            assert_digits(printed.number(label), text.lines().find_map(value).unwrap(), digits);
        }
    }
}

#[test]
fn regression_names_what_is_wrong_with_a_table() {
    fails(&mut example("regression"), "usage: regression FILE");
    for (text, cause) in [
        ("", "no table"),
        ("1 2\n3 four\n", "line 2: \"four\" is no number"),
        ("1 2\n3 nan\n", "line 2: \"nan\" is no number"),
        ("1 2 3\n\n4 5\n", "line 3 has 2 of 3 columns"),
        ("1\n2\n", "line 1 has 1 of 2 columns"),
        ("1 2\n3 4\n", "2 rows are too few for 2 coefficients"),
    ] {
        let table = file(text.as_bytes());
        fails(&mut regression(&table, "1"), cause);
    }
}
