//! Cuts a nest into launches, and spreads the loops of each over work-items.
//!
//! A launch takes the largest part of the nest whose parallel loops are independent throughout
//! it. Loops around that are run by the host.

use clarray_core::order::sort_numbers;

use super::affine::{Affine, Symbol};
use super::dependence::Region;
use super::nest::{Loop, Nest, Node, Tag, bounds_of};
use super::polyhedron::Range;
use super::tiles::{Tile, tiles};

/// The most iterations of a loop that is written out, or that is a side of a work-group or a tile.
const MAX_FIXED: i128 = 1 << 24;

#[derive(Default)]
pub(super) struct Plan {
    pub stages: Vec<Stage>,
    pub launches: Vec<Launch>,
}

pub(super) enum Stage {
    /// By its number.
    Launch(usize),
    Repeat(Symbol, Range, Vec<Stage>),
}

pub(super) struct Launch {
    pub root: Node,
    /// The loops over groups, or without groups over work-items, with the fastest last. Each has
    /// a range for every place where it stands.
    pub axes: Vec<(Symbol, Vec<Range>)>,
    /// The loops over the work-items of a group, with the fastest last, if there are groups.
    pub local_loops: Option<Vec<Symbol>>,
    /// For each symbol, its least and its greatest value, if those depend on nothing.
    pub fixed: Vec<Option<(i128, i128)>>,
    pub tiles: Vec<Tile>,
}

impl Launch {
    /// The least value and the number of values of a loop that is known to have fixed ones.
    pub fn span(&self, var: Symbol) -> (i128, i128) {
        let (low, high) = self.fixed[var].expect("the plan has checked that");
        (low, (high - low + 1).max(1))
    }

    pub fn group_size(&self) -> Option<i128> {
        Some(self.local_loops.as_ref()?.iter().map(|&var| self.span(var).1).product())
    }
}

impl Plan {
    /// The axis of an array that neighbouring work-items go along, if loops read each element many times.
    pub fn reread_along(&self, array: usize) -> Option<usize> {
        self.launches.iter().find_map(|launch| {
            let ((fastest, _), slower) = launch.axes.split_last()?;
            let sites = launch.root.sites();
            let in_loops = sites.iter().filter(|site| site.1.len() > launch.axes.len());
            in_loops.flat_map(|site| site.0.reads()).filter(|read| read.array == array).find_map(
                |read| {
                    let axis_of = |var| {
                        read.subscripts
                            .iter()
                            .position(|index| index.affine().is_none_or(|index| index.has(var)))
                    };
                    axis_of(*fastest).filter(|&axis| {
                        read.subscripts[axis].affine().is_some()
                            && slower.iter().any(|axis| axis_of(axis.0).is_none())
                    })
                },
            )
        })
    }
}

/// The plan of a nest, or why its tags cannot be honoured.
pub(super) fn plan(nest: &Nest) -> Result<Plan, String> {
    let mut plan = Plan::default();
    for each in nest.sites().flat_map(|site| site.1) {
        let has_side =
            |sign| each.bounds.iter().any(|bound| bound.coefficient(each.var).signum() == sign);
        if !has_side(1) || !has_side(-1) {
            return Err(format!(
                "the bounds of `{}` are too many or too large to work out",
                nest.name(each.var)
            ));
        }
    }
    for node in &nest.body {
        let stages = plan.place(nest, node, &[])?;
        plan.stages.extend(stages);
    }
    Ok(plan)
}

/// The loops that carry no dependence in all of a region, and that have no tag.
fn free_loops(nest: &Nest, root: &Node, outer: &[&Loop]) -> Vec<Symbol> {
    let region = Region::new(nest, outer, root);
    let mut vars = root.vars();
    vars.retain(|&var| nest.tag(var).is_none() && region.check_parallel(var).is_ok());
    vars
}

/// Whether something inside a loop has free loops of its own.
fn has_free_loops(nest: &Nest, each: &Loop, outer: &[&Loop]) -> bool {
    let mut found = false;
    for child in &each.body {
        child.walk(&mut [outer, &[each]].concat(), &mut |node, path| {
            found = found
                || (matches!(node, Node::Loop(_)) && !free_loops(nest, node, path).is_empty());
        });
    }
    found
}

impl Plan {
    fn place(&mut self, nest: &Nest, root: &Node, outer: &[&Loop]) -> Result<Vec<Stage>, String> {
        if let Some((_, _, loops)) = root.total(nest) {
            self.launches.push(launch(nest, root, outer, loops.to_vec(), None)?);
            return Ok(vec![Stage::Launch(self.launches.len() - 1)]);
        }
        let mut tagged = root.vars();
        tagged.retain(|&var| nest.tag(var).is_some_and(Tag::is_hardware));
        sort_numbers(&mut tagged, &|&a, &b| nest.tag(b).cmp(&nest.tag(a)));
        let region = Region::new(nest, outer, root);
        let verdict = tagged.iter().try_for_each(|&var| region.check_parallel(var));
        let free = if tagged.is_empty() { free_loops(nest, root, outer) } else { Vec::new() };

        if let Node::Loop(each) = root
            && !nest.tag(each.var).is_some_and(Tag::is_parallel)
            && !nest.is_ragged(each.var)
            && !each.has_filter(nest)
            && (verdict.is_err()
                || (tagged.is_empty() && free.is_empty() && has_free_loops(nest, each, outer)))
        {
            let range = Range::within(each.var, each.bounds.iter());
            let (around, mut stages) = ([outer, &[each]].concat(), Vec::new());
            for child in &each.body {
                stages.extend(self.place(nest, child, &around)?);
            }
            return Ok(vec![Stage::Repeat(each.var, range, stages)]);
        }
        verdict?;
        if let Some(pair) = tagged.windows(2).find(|pair| nest.tag(pair[0]) == nest.tag(pair[1])) {
            return Err(format!(
                "`{}` and `{}` have the same tag",
                nest.name(pair[0]),
                nest.name(pair[1])
            ));
        }
        let (local_loops, groups): (Vec<Symbol>, Vec<Symbol>) =
            tagged.iter().partition(|&&var| matches!(nest.tag(var), Some(Tag::Local(_))));
        let (axes, local_loops) = if tagged.is_empty() {
            (by_memory(nest, root, free), None)
        } else {
            (groups, Some(local_loops))
        };
        self.launches.push(launch(nest, root, outer, axes, local_loops)?);
        Ok(vec![Stage::Launch(self.launches.len() - 1)])
    }
}

/// Puts last the loop that moves least far along the last axis of the first array written.
fn by_memory(nest: &Nest, root: &Node, mut vars: Vec<Symbol>) -> Vec<Symbol> {
    let sites = root.sites();
    let written = sites.iter().map(|site| &site.0.target).find(|a| nest.arrays[a.array].rank > 0);
    if let Some(last) = written.and_then(|access| access.subscripts.last()?.affine()) {
        let step = |var| last.coefficient(var).unsigned_abs().wrapping_sub(1);
        sort_numbers(&mut vars, &|&a, &b| step(b).cmp(&step(a)));
    }
    vars
}

fn launch(
    nest: &Nest,
    root: &Node,
    outer: &[&Loop],
    axes: Vec<Symbol>,
    local_loops: Option<Vec<Symbol>>,
) -> Result<Launch, String> {
    let mut places: Vec<(&Node, &Loop, Vec<&Loop>)> = Vec::new();
    root.walk(&mut outer.to_vec(), &mut |node, path| {
        if let Node::Loop(each) = node {
            places.push((node, each, path.to_vec()));
        }
    });
    let ranges = |var: Symbol, is_known: &dyn Fn(Symbol) -> bool| -> Vec<Range> {
        let own = places.iter().filter(|place| place.1.var == var);
        let range = |(_, each, path): &(_, &Loop, Vec<&Loop>)| {
            let implied =
                Range::of(&Affine::of(var), &bounds_of(&[path, &[*each][..]].concat()), is_known);
            let is_direct =
                |bound: &&Affine| bound.symbols().all(|symbol| symbol == var || is_known(symbol));
            implied.and(Range::within(var, each.bounds.iter().filter(is_direct)))
        };
        own.map(range).collect()
    };

    let mut fixed = vec![None; nest.symbols.len()];
    for var in root.vars() {
        // A loop that never runs has no ends, and any will do.
        let ends = |range: &Range| range.at(|_| 0).unwrap_or((0, 0));
        let all =
            ranges(var, &|_| false).iter().map(ends).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        fixed[var] = all.filter(|&(low, high)| low.abs().max(high.abs()) < MAX_FIXED);
    }
    for (node, Loop { var, .. }, path) in &places {
        let tag = nest.tag(*var);
        if tag == Some(Tag::Ilp) {
            Region::new(nest, path, node).check_parallel(*var)?;
        }
        if fixed[*var].is_none() && matches!(tag, Some(Tag::Local(_) | Tag::Ilp | Tag::Unroll)) {
            let name = nest.name(*var);
            return Err(format!(
                "`{name}` has no fixed length below 2^24, which its tag needs; split it, or fix a size"
            ));
        }
    }
    let is_known = |symbol| nest.is_size(symbol) || outer.iter().any(|each| each.var == symbol);
    let axes = axes.into_iter().map(|var| (var, ranges(var, &is_known))).collect();
    let tiles = if local_loops.is_some() { tiles(nest, root, &fixed)? } else { Vec::new() };
    // Work-items that share a loop, or instances that do, must agree on its iterations.
    let is_shared =
        !tiles.is_empty() || places.iter().any(|place| nest.tag(place.1.var) == Some(Tag::Ilp));
    if let Some(ragged) = places.iter().find(|place| is_shared && nest.is_ragged(place.1.var)) {
        let name = nest.name(ragged.1.var);
        return Err(format!(
            "the bounds of `{name}` depend on data, so its nest can have no `ilp` and no prefetch"
        ));
    }
    Ok(Launch { root: root.clone(), axes, local_loops, fixed, tiles })
}
