//! What the subscripts reach: the shapes of new arrays, and the proof of bounds.

use clarray_core::error::{Result, invalid};

use super::affine::Affine;
use super::branches::{Temporaries, Tests};
use super::nest::{Access, Loop, Nest, Subscript, bounds_of};
use super::polyhedron::Range;

/// The value of each symbol that has one.
pub(super) type Values = [Option<i128>];

/// The footprints of the arrays of a nest.
pub(super) struct Footprints(Vec<Footprint>);

#[derive(Default)]
struct Footprint {
    /// For each axis, what each subscript there reaches.
    axes: Vec<Vec<Reach>>,
    /// The domains of the instructions that write whole boxes from the origin, and their sides.
    boxes: Vec<Vec<Range>>,
}

struct Reach {
    extent: Extent,
    is_written: bool,
    /// For an affine subscript that is written in a branch, its values in all iterations.
    unguarded: Option<Range>,
}

/// The values of a subscript. The kernel checks all but those that are certain.
enum Extent {
    /// It is affine, and the element is always needed.
    Certain(Range),
    /// It is affine, and takes these in the iterations that take its branch.
    InBranch(Range),
    /// It is a remainder, and this is the greatest that it could be.
    Below(Range),
    Unknown,
}

pub(super) fn refuse<T>(reason: String) -> Result<T> {
    Err(invalid("run", reason))
}

/// Whether each iteration of these loops writes another element of a box.
fn fills_box(access: &Access, loops: &[&Loop], nest: &Nest) -> bool {
    let is_own = |each: &&Loop| {
        let is_plain = |subscript: &&Subscript| subscript.affine() == Some(&Affine::of(each.var));
        access.subscripts.iter().filter(is_plain).count() == 1
            && each
                .bounds
                .iter()
                .flat_map(Affine::symbols)
                .all(|s| s == each.var || nest.is_size(s))
            && each.bounds.iter().all(|bound| bound.has(each.var))
    };
    let is_certain =
        access.conditions.is_empty() && !loops.iter().any(|each| each.has_filter(nest));
    is_certain && loops.len() == access.subscripts.len() && loops.iter().all(is_own)
}

impl Footprints {
    pub fn of(nest: &Nest) -> Footprints {
        let axes = |rank| (0..rank).map(|_| Vec::new()).collect();
        let mut all: Vec<Footprint> = nest
            .arrays
            .iter()
            .map(|array| Footprint { axes: axes(array.rank), boxes: Vec::new() })
            .collect();
        let mut temporaries = Temporaries::default();
        for site in nest.sites() {
            let (tests, (assign, loops)) = (Tests::of(nest, &site, &mut temporaries), site);
            let bounds = bounds_of(&loops);
            let range = |value: &Affine, more: &[Affine]| {
                Range::of(value, &[&bounds[..], more].concat(), |symbol| nest.is_size(symbol))
            };
            for (number, access) in assign.accesses().enumerate() {
                for (axis, subscript) in all[access.array].axes.iter_mut().zip(&access.subscripts) {
                    let extent = match subscript {
                        Subscript::Affine(index) if access.conditions.is_empty() => {
                            Extent::Certain(range(index, &[]))
                        }
                        Subscript::Affine(index) => {
                            match tests.iterations(&access.conditions, &temporaries) {
                                iterations if !iterations.determine(index, nest) => Extent::Unknown,
                                iterations => Extent::InBranch(range(index, &iterations.bounds)),
                            }
                        }
                        &Subscript::Computed(term) => match tests.modulus(term) {
                            Some(modulus) => Extent::Below(range(&(modulus.clone() + -1), &[])),
                            None => Extent::Unknown,
                        },
                    };
                    let is_guarded = number == 0 && !access.conditions.is_empty();
                    let unguarded =
                        subscript.affine().filter(|_| is_guarded).map(|index| range(index, &[]));
                    axis.push(Reach { extent, is_written: number == 0, unguarded });
                }
            }
            if fills_box(&assign.target, &loops, nest) {
                let sides = assign.target.subscripts.iter().filter_map(Subscript::affine);
                all[assign.target.array].boxes.push(sides.map(|side| range(side, &[])).collect());
            }
        }
        Footprints(all)
    }

    /// The ranges of the affine subscripts along an axis: those that must lie within it, and with
    /// `in_branches` those that a branch guards too.
    pub fn ranges(&self, array: usize, axis: usize, in_branches: bool) -> Vec<&Range> {
        let reaches = self.0[array].axes[axis].iter();
        let ranges = reaches.filter_map(|reach| match &reach.extent {
            Extent::Certain(range) => Some(range),
            Extent::InBranch(range) if in_branches => Some(range),
            _ => None,
        });
        ranges.collect()
    }

    /// The least shape that holds what is written to an array, and what is certain to be read.
    ///
    /// If only the data tells where a temporary is written, it is as long as its other
    /// subscripts need.
    pub fn shape(&self, nest: &Nest, array: usize, values: &Values) -> Result<Vec<usize>> {
        let datum = &nest.arrays[array];
        let len = |(axis, reaches): (usize, &Vec<Reach>)| {
            let is_open = reaches.iter().any(|reach| {
                reach.is_written
                    && reach.unguarded.is_none()
                    && matches!(reach.extent, Extent::Unknown)
            });
            let ranges = reaches.iter().filter_map(|reach| match &reach.extent {
                Extent::Certain(range) => Some(range),
                Extent::Below(range) if reach.is_written || is_open => Some(range),
                _ => reach.unguarded.as_ref(),
            });
            if is_open && (!datum.is_temporary || ranges.clone().next().is_none()) {
                let remedy = match datum.is_temporary {
                    true => "first set each of its elements in a loop",
                    false => "bind an array",
                };
                let name = &datum.name;
                return refuse(format!(
                    "only the data tells the length of axis {axis} of `{name}`; {remedy}"
                ));
            }
            let ends = ranges.filter_map(|range| range.ends(|size| values[size].unwrap_or(0)));
            let len = ends.map(|(_, high)| high + 1).max().unwrap_or(0);
            Ok(usize::try_from(len.max(0)).unwrap_or(usize::MAX))
        };
        self.0[array].axes.iter().enumerate().map(len).collect()
    }

    /// Proves that the affine subscripts of an array lie within `shape`.
    pub fn check(&self, nest: &Nest, array: usize, shape: &[usize], values: &Values) -> Result<()> {
        for (axis, &len) in shape.iter().enumerate() {
            let mut ranges = (self.ranges(array, axis, false).into_iter())
                .filter_map(|range| range.at(|size| values[size].unwrap_or(0)));
            if let Some((low, high)) = ranges.find(|&(low, high)| low < 0 || high >= len as i128) {
                let name = &nest.arrays[array].name;
                return refuse(format!(
                    "a subscript of `{name}` is out of range: it runs from {low} to {high} on axis {axis}, \
                     which is out of bounds for length {len}"
                ));
            }
        }
        Ok(())
    }

    /// Whether one instruction writes every element.
    pub fn is_filled(&self, array: usize, shape: &[usize], values: &Values) -> bool {
        let covers = |(range, &len): (&Range, &usize)| {
            range.at(|s| values[s].unwrap_or(0)) == Some((0, len as i128 - 1))
        };
        self.0[array].boxes.iter().any(|sides| sides.iter().zip(shape).all(covers))
    }
}
