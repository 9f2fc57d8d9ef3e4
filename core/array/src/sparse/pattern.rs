//! Where the entries of a matrix lie, and how its rows are cut so that each work-item has about as much to do.

use clarray_core::error::Result;
use clarray_core::ir::SPARSE_PIECE as PIECE;
use ndarray::s;

use crate::algorithms::{Exclusive, Side};
use crate::array::concatenate;
use crate::routine::most_sharers;
use crate::types::{Array, Expr};

/// The items of a work-group, and the terms that it has room for. More would leave too little of a GPU's cache.
pub const GROUP: usize = 128;
pub const STAGED: usize = 512;

/// Pieces of up to this many terms are summed sooner without a work-group.
const SHORT: u32 = 16;

pub struct Pattern {
    pub shape: [usize; 2],
    pub pointers: Array<u32>,
    pub columns: Array<u32>,
    /// The first sums pieces of the entries, and each other one pieces of the partial sums that are left.
    pub levels: Vec<Level>,
}

pub struct Level {
    /// The first term of each piece, and the end of the last.
    pub starts: Array<u32>,
    /// The terms of the longest piece.
    pub longest: u32,
    /// For each piece its row, or the number of rows plus that of its partial sum. Absent if each piece is its row.
    pub targets: Option<Array<u32>>,
    pub partial_sums: usize,
    /// The first piece of each work-group, and the end of the last. Absent where work-groups gain nothing.
    pub groups: Option<Array<u32>>,
}

impl Level {
    /// `terms` is the end of the last piece.
    fn new(
        starts: Array<u32>,
        (terms, longest): (usize, u32),
        targets: Option<Array<u32>>,
        partial_sums: usize,
    ) -> Result<Level> {
        let (device, pieces, share) = (starts.device(), starts.len() - 1, STAGED - PIECE as usize);
        let mut groups = None;
        if longest > SHORT && most_sharers(device) >= GROUP && terms + pieces < 1 << 30 {
            // A piece counts as a term, so that empty ones are shared out too.
            let numbers = |count| Expr::indices(device, count, 0).cast::<u32>();
            let before = (starts.at(s![..-1]) + numbers(pieces)).eval()?;
            let bounds = numbers((terms + pieces).div_ceil(share) + 1) * share as u32;
            groups = Some(before.searchsorted(bounds, Side::Left)?.cast::<u32>().eval()?);
        }
        Ok(Level { starts, longest, targets, partial_sums, groups })
    }
}

/// For each of so many entries, the run that it lies in. `starts` has the first entry of each run.
pub fn owners(starts: &Array<u32>, count: usize) -> Result<Expr<u64>> {
    Ok(starts.searchsorted(Expr::indices(starts.device(), count, 0).cast::<u32>(), Side::Right)?
        - 1)
}

/// Where runs of these lengths start, and where the last ends.
fn starts_of(lengths: Expr<u32>) -> Result<Array<u32>> {
    let end = Expr::full(lengths.device()?, 1, 0u32);
    concatenate(0, [lengths, end])?.wrapping_cumsum(Exclusive(0))
}

impl Pattern {
    /// The arrays have been checked. It waits for the device.
    pub fn new(shape: [usize; 2], pointers: Array<u32>, columns: Array<u32>) -> Result<Pattern> {
        let (device, mut levels) = (pointers.device(), Vec::new());
        let (mut runs, mut rows, mut terms) = (pointers.clone(), None, columns.len());
        loop {
            let lengths = runs.diff(0, 1);
            let longest = if runs.len() > 1 { lengths.max()?.item()? } else { 0 };
            if longest <= PIECE {
                levels.push(Level::new(runs, (terms, longest), rows, 0)?);
                return Ok(Pattern { shape, pointers, columns, levels });
            }
            let counts = ((lengths + (PIECE - 1)) / PIECE).maximum(1).eval()?;
            let (firsts, is_long) = (starts_of((&counts).into())?, counts.greater(1));
            let slots = starts_of(is_long.select(&counts, 0))?;
            let [pieces, partial_sums] =
                [firsts.at(s![-1]).item()?, slots.at(s![-1]).item()?].map(|count| count as usize);
            let owner = owners(&firsts, pieces)?;
            let within = Expr::indices(device, pieces, 0).cast::<u32>() - firsts.take(&owner)?;
            let starts = concatenate(0, [runs.take(&owner)? + &within * PIECE, runs.at(s![-1..])])?
                .eval()?;
            let all =
                rows.map_or_else(|| Expr::indices(device, shape[0], 0).cast::<u32>(), Expr::from);
            let slot = slots.take(&owner)? + within + shape[0] as u32;
            let targets = counts.take(&owner)?.greater(1).select(slot, all.take(&owner)?).eval()?;
            levels.push(Level::new(starts, (terms, PIECE), Some(targets), partial_sums)?);
            terms = partial_sums;
            (runs, rows) =
                (starts_of(counts.compress(&is_long)?.into())?, Some(all.compress(&is_long)?));
        }
    }

    /// The row of each entry.
    pub fn rows(&self) -> Result<Expr<u64>> {
        owners(&self.pointers, self.columns.len())
    }
}
