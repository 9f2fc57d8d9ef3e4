//! The sizes that the shapes of a call's arrays imply.
//!
//! An axis is as long as its subscripts need, unless they show that it may have elements at its
//! end that nothing reaches. With `1 <= i < n-1`, the axis of `u[i]` needs `n-1` elements and more
//! likely has `n`. Such an axis gives no size a value.

use clarray_core::error::Result;
use clarray_core::order::sort_by;

use super::affine::{Affine, LARGEST, Symbol};
use super::footprint::{Footprints, Values, refuse};
use super::nest::Nest;
use super::polyhedron::Range;

/// What a size that has no value yet counts as, to see how a subscript starts.
const TYPICAL: i128 = 1 << 20;

/// One axis of an argument.
struct Axis<'f> {
    array: usize,
    number: usize,
    len: i128,
    /// The length that its subscripts need.
    needed: Affine,
    ranges: Vec<&'f Range>,
    /// Whether subscripts in branches count.
    has_branches: bool,
}

/// The length that holds some ranges, if one expression in the sizes gives it.
fn needed(ranges: &[&Range]) -> Option<Affine> {
    let highest = ranges.iter().map(|range| range.highest()).collect::<Option<Vec<_>>>()?;
    let mut highest = highest.into_iter().filter(|end| !end.terms.is_empty());
    let first = highest.next()?;
    Some(highest.try_fold(first, |a, b| (a.terms == b.terms).then(|| a.max(b)))? + 1)
}

impl Axis<'_> {
    /// The elements at its start that no subscript reaches.
    fn margin(&self, values: &Values) -> i128 {
        let ends = self.ranges.iter().filter_map(|r| r.ends(|s| values[s].unwrap_or(TYPICAL)));
        ends.map(|ends| ends.0).min().unwrap_or(0).max(0)
    }

    /// What it needs besides its multiple of one size.
    fn rest(&self, size: Symbol, values: &Values) -> i128 {
        self.needed.without(size).value(|other| values[other].unwrap_or(0))
    }

    /// The one size in its length that has no value.
    fn unknown(&self, values: &Values) -> Option<Symbol> {
        let mut unknown = self.needed.symbols().filter(|&size| values[size].is_none());
        unknown.next().filter(|_| unknown.next().is_none())
    }

    /// Whether its subscripts end exactly at the size, or else both start at its start and go
    /// on to the size. A stride leaves elements between them in any case.
    fn settles(&self, size: Symbol, values: &Values) -> bool {
        let (rest, stride) = (self.rest(size, values), self.needed.coefficient(size).abs());
        rest == 0 || (rest > -stride && self.margin(values) < stride)
    }

    /// Whether its length suits the value that `source` has given to a size.
    fn agrees(&self, size: Symbol, source: &Axis<'_>, values: &Values) -> bool {
        let spare = self.len - self.needed.value(|size| values[size].unwrap_or(0));
        let has_both_margins = spare == self.margin(values);
        (0..self.needed.divisor()).contains(&spare)
            || match self.settles(size, values) {
                true => has_both_margins && self.len == source.len,
                false => has_both_margins || (spare > 0 && spare == -self.rest(size, values)),
            }
    }
}

/// The axes that say something about sizes, with the most reliable first.
fn axes<'f>(
    footprints: &'f Footprints,
    shapes: &[Option<&[usize]>],
    values: &Values,
) -> Vec<Axis<'f>> {
    let mut axes = Vec::new();
    for (array, shape) in shapes.iter().enumerate() {
        for (number, &len) in shape.iter().copied().flatten().enumerate() {
            let [certain, all] = [false, true].map(|more| footprints.ranges(array, number, more));
            let guarded = (all.len() > certain.len()).then_some((true, all));
            for (has_branches, ranges) in [(false, certain)].into_iter().chain(guarded) {
                let Some(needed) = needed(&ranges) else { continue };
                axes.push(Axis { array, number, len: len as i128, needed, ranges, has_branches });
            }
        }
    }
    let rank = |axis: &Axis<'_>| (axis.has_branches, axis.margin(values) > 0);
    sort_by(&mut axes, |a, b| rank(a).cmp(&rank(b)));
    axes
}

/// Gives each size that has no value the one that the shapes imply.
pub(super) fn infer(
    nest: &Nest,
    footprints: &Footprints,
    shapes: &[Option<&[usize]>],
    values: &mut Values,
) -> Result<()> {
    let axes = axes(footprints, shapes, values);
    let name =
        |axis: &Axis<'_>| format!("axis {} of `{}`", axis.number, nest.arrays[axis.array].name);
    let mut sources: Vec<(Symbol, &Axis<'_>)> = Vec::new();
    while let Some((size, axis)) = axes.iter().find_map(|axis| {
        axis.unknown(values).filter(|&size| axis.settles(size, values)).map(|size| (size, axis))
    }) {
        let factor = axis.needed.coefficient(size);
        let value = (axis.len - axis.rest(size, values)).div_euclid(factor.abs()) * factor.signum();
        values[size] = Some(value.clamp(-LARGEST, LARGEST));
        sources.push((size, axis));
    }
    if let Some(size) = (0..values.len()).find(|&size| nest.is_size(size) && values[size].is_none())
    {
        let doubt = axes.iter().find(|axis| axis.unknown(values) == Some(size)).map(|axis| {
            format!(", since {} may have elements at its end that no subscript reaches", name(axis))
        });
        let (size, doubt) = (nest.name(size), doubt.unwrap_or_default());
        return refuse(format!(
            "no shape tells the size `{size}`{doubt}; bind it, with `bind(\"{size}\", ..)`"
        ));
    }

    for axis in &axes {
        // The kernel checks a subscript in a branch, so its array may have any length, unless
        // such an array is all that has told the size.
        if let Some(&(size, source)) = sources.iter().find(|source| axis.needed.has(source.0))
            && (source.has_branches || !axis.has_branches)
            && !axis.agrees(size, source, values)
        {
            return refuse(format!(
                "the shapes disagree about `{}`: length {} on {} makes it {}, so {} should have \
                 length {}, and has {}",
                nest.name(size),
                source.len,
                name(source),
                values[size].unwrap_or(0),
                name(axis),
                axis.needed.value(|size| values[size].unwrap_or(0)),
                axis.len
            ));
        }
    }
    Ok(())
}
