//! The parts of arrays that a work-group copies into local memory, and when it does.

use super::affine::{Affine, Symbol};
use super::nest::{Access, Nest, Node, Tag};

/// A box in an array that holds whatever some reads can reach while its loops are swept.
pub(super) struct Tile {
    pub array: usize,
    /// The tile is fetched at the start of each iteration of this loop, or else just once.
    pub anchor: Option<Symbol>,
    /// The numbers of the reads that it serves.
    pub reads: Vec<usize>,
    pub sides: Vec<Side>,
    /// Whether neighbouring work-items go down its columns, which a spare column puts in
    /// different banks.
    is_padded: bool,
}

/// One axis of a tile. It starts at `base + low` and ends at `base + high`.
pub(super) struct Side {
    pub base: Affine,
    pub low: i128,
    pub high: i128,
}

impl Side {
    pub fn len(&self) -> i128 {
        self.high - self.low + 1
    }
}

impl Tile {
    /// The distance between neighbours along each axis, and the length of the whole.
    pub fn layout(&self) -> (Vec<i128>, i128) {
        let (mut strides, mut len) = (vec![0; self.sides.len()], 1i128);
        for (axis, side) in self.sides.iter().enumerate().rev() {
            strides[axis] = len;
            len = len.saturating_mul(side.len() | i128::from(self.is_padded && len == 1));
        }
        (strides, len)
    }
}

/// The tiles of a launch that has work-groups. Reads that differ only by what the swept loops
/// add, as those of a stencil do, share one. `fixed` has the ends of each loop of fixed length.
pub(super) fn tiles(
    nest: &Nest,
    root: &Node,
    fixed: &[Option<(i128, i128)>],
) -> Result<Vec<Tile>, String> {
    let (mut tiles, vars) = (Vec::<Tile>::new(), root.vars());
    for (array, sweep) in &nest.prefetches {
        let is_named = |var| sweep.iter().any(|&whole| nest.is_part(var, whole));
        let is_swept = |var| {
            let is_own = matches!(nest.tag(var), Some(Tag::Local(_) | Tag::Ilp));
            vars.contains(&var) && (is_own || is_named(var))
        };
        for (assign, loops) in root.sites() {
            for access in assign.reads().filter(|access| access.array == *array) {
                let Some(indices) = affine_subscripts(access) else { continue };
                let has = |var| indices.iter().any(|index| index.has(var));
                if !sweep.is_empty() && !vars.iter().any(|&var| is_named(var) && has(var)) {
                    continue;
                }
                let sides = indices.iter().map(|index| side(nest, fixed, index, is_swept));
                let sides = sides.collect::<Result<Vec<Side>, Symbol>>().map_err(|var| {
                    let (array, var) = (&nest.arrays[*array].name, nest.name(var));
                    format!("a tile of `{array}` cannot cover `{var}`, which has no fixed length or is a loop over groups; split it")
                })?;
                let moves = |var: &Symbol| {
                    has(*var) && !is_swept(*var) && !matches!(nest.tag(*var), Some(Tag::Group(_)))
                };
                let anchor = loops.iter().map(|each| each.var).rfind(moves);
                let is_first = |var| nest.tag(var) == Some(Tag::Local(0));
                let is_padded =
                    indices.iter().rev().skip(1).any(|index| index.symbols().any(is_first));
                let tile =
                    Tile { array: *array, anchor, reads: vec![access.number], sides, is_padded };
                match tiles.iter_mut().find(|other| other.can_absorb(&tile)) {
                    Some(other) => other.absorb(tile),
                    None => tiles.push(tile),
                }
            }
        }
    }
    Ok(tiles)
}

fn affine_subscripts(access: &Access) -> Option<Vec<&Affine>> {
    access.subscripts.iter().map(|subscript| subscript.affine()).collect()
}

/// What a subscript reaches, or a swept loop that leaves that open.
fn side(
    nest: &Nest,
    fixed: &[Option<(i128, i128)>],
    index: &Affine,
    is_swept: impl Fn(Symbol) -> bool,
) -> Result<Side, Symbol> {
    let mut side =
        Side { base: index.part(|var| !is_swept(var)), low: index.constant, high: index.constant };
    for &(var, factor) in index.terms.iter().filter(|term| is_swept(term.0)) {
        let is_group = matches!(nest.tag(var), Some(Tag::Group(_)));
        let (low, high) = fixed[var].filter(|_| !is_group).ok_or(var)?;
        side.low += (low * factor).min(high * factor);
        side.high += (low * factor).max(high * factor);
    }
    Ok(side)
}

impl Tile {
    fn can_absorb(&self, other: &Tile) -> bool {
        (self.array, self.anchor) == (other.array, other.anchor)
            && self.sides.iter().zip(&other.sides).all(|(a, b)| a.base == b.base)
    }

    fn absorb(&mut self, other: Tile) {
        self.reads.extend(other.reads);
        self.is_padded |= other.is_padded;
        for (own, other) in self.sides.iter_mut().zip(other.sides) {
            (own.low, own.high) = (own.low.min(other.low), own.high.max(other.high));
        }
    }
}
