//! Fits a polynomial to a table by least squares.
//!
//! `cargo run --release --example regression -- FILE [DEGREE]`
//!
//! Each line has `y` and then one `x` or several, between spaces or commas. The first line may name them, and
//! `#` starts a comment. In NIST's files the table follows the last line that starts with `Data:`.

mod common;

use std::fmt::Write;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clarray::linalg;
use clarray::prelude::*;

/// The coefficients, and the standard deviation of the residuals. The constant comes first, and then the
/// powers of each `x`.
fn fit(table: &Array<f64>, degree: usize) -> clarray::Result<(Vec<f64>, f64)> {
    let (device, rows, variables) = (table.device(), table.shape()[0], table.shape()[1] - 1);
    let (y, x) = (table.at(s![.., 0]), table.at(s![.., 1.., NewAxis]));
    let powers = x.broadcast_to([rows, variables, degree])?.cumprod(2)?;
    let ones = Array::ones(device, [rows, 1])?;
    let design = clarray::concatenate(1, [ones, powers.reshape([rows, variables * degree])?])?;
    let coefficients = linalg::lstsq(&design, &y)?;
    let misfit = (design.matmul(&coefficients)? - y).norm_l2()?.item()?;
    Ok((coefficients.to_vec()?, misfit / ((rows - coefficients.len()) as f64).sqrt()))
}

fn rows_of(text: &str) -> Result<Vec<Vec<f64>>> {
    let lines = Vec::from_iter(text.trim_start_matches('\u{feff}').lines());
    let start = lines.iter().rposition(|line| line.starts_with("Data:")).map_or(0, |at| at + 1);
    let (mut rows, mut may_be_names) = (Vec::<Vec<f64>>::new(), true);
    for (line, number) in lines.into_iter().zip(1..).skip(start) {
        let words = line.split('#').next().unwrap_or(line).split([' ', '\t', ',']);
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        let parse = |word: &&str| word.parse().ok().filter(|value: &f64| value.is_finite());
        if words.is_empty()
            || std::mem::take(&mut may_be_names) && words.iter().all(|word| parse(word).is_none())
        {
            continue;
        }
        let value =
            |word| parse(word).with_context(|| format!("line {number}: {word:?} is no number"));
        let columns = rows.first().map_or(words.len().max(2), Vec::len);
        ensure!(words.len() == columns, "line {number} has {} of {columns} columns", words.len());
        rows.push(words.iter().map(value).collect::<Result<_>>()?);
    }
    ensure!(!rows.is_empty(), "it has no table");
    Ok(rows)
}

fn regress() -> Result<()> {
    let path =
        env::args_os().nth(1).context("a file is needed; usage: regression FILE [DEGREE]")?;
    let degree: u16 = common::number(env::args_os().nth(2), "the degree", "1")?;
    let read = |path: &Path| rows_of(&String::from_utf8_lossy(&fs::read(path)?));
    let rows = read(path.as_ref()).with_context(|| format!("{path:?}"))?;
    let (count, unknowns) = (rows.len(), 1 + (rows[0].len() - 1) * usize::from(degree));
    ensure!(count > unknowns, "{count} rows are too few for {unknowns} coefficients");

    let device = clarray::default_device()?;
    let table = Array::from_shape_slice(&device, [count, rows[0].len()], &rows.concat())?;
    let (coefficients, deviation) = fit(&table, degree.into())?;
    let mut report = String::new();
    for (number, coefficient) in coefficients.iter().enumerate() {
        writeln!(report, "B{number}: {coefficient:?}")?;
    }
    writeln!(report, "residual standard deviation: {deviation:?}")?;
    common::print(&report)
}

fn main() -> ExitCode {
    common::exit(regress())
}
