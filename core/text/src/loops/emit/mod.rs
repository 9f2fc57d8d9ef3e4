//! From one launch of a nest to the IR of one work-item.
//!
//! A work-item has several lanes if it is inside `ilp` loops, and each statement is emitted for
//! all of them. A lane outside the domain goes on computing, so that all members of a group meet
//! each barrier and inner loops need no test. It only keeps away from arrays that are written.

mod faults;
mod index;
mod prefetch;
mod state;
mod sums;
mod terms;
mod types;

use std::sync::Arc;

use clarray_core::dtype::{Literal, Prim};
use clarray_core::engine::Indexer;
use clarray_core::error::{Result, invalid};
use clarray_core::ir::{Builder, Fault, GroupOp, Op, Val, WorkGroup};
use clarray_core::lower::Fragment;

use super::affine::{Affine, Symbol};
use super::nest::{Assign, Loop, Nest, Node, Tag, Update};
use super::plan::Launch;
use crate::lower::Calculator;
use crate::syntax::Source;

pub(super) use state::Need;
use state::{Emitter, Int, Lane, both};
pub(super) use types::Types;

/// The most instructions that unrolling may make of a launch, and the most lanes.
const MAX_INSTRUCTIONS: usize = 1 << 17;
const MAX_LANES: usize = 1024;

pub(super) struct Routine {
    pub fragment: Arc<Fragment>,
    pub needs: Vec<Need>,
}

/// `is_wide` says that a position in some array needs over 32 bits.
pub(super) fn emit(nest: &Nest, launch: &Launch, types: &Types, is_wide: bool) -> Result<Routine> {
    let (builder, source) = (&Builder::default(), &Source::new("instructions", &nest.text));
    let mut shared = Vec::new();
    let place = |tile: &super::tiles::Tile| {
        let first = shared.len();
        shared
            .extend(types.arrays[tile.array].prims().map(|prim| (prim, tile.layout().1 as usize)));
        (first, None)
    };
    let mut emitter = Emitter {
        builder,
        calculator: Calculator::new(builder, types.default_float),
        source,
        nest,
        launch,
        types,
        load: if is_wide || launch.members.is_none() { Indexer::load } else { Indexer::peek },
        needs: vec![Need::Nothing],
        scalars: vec![None; nest.symbols.len()],
        tables: nest.arrays.iter().map(|_| None).collect(),
        tiles: launch.tiles.iter().map(place).collect(),
        written: launch.root.sites().iter().map(|site| site.0.target.array).collect(),
        vars: launch.root.vars(),
        within_block: Vec::new(),
        faults: if launch.tiles.is_empty() { Vec::new() } else { faults::declare(builder) },
    };
    let mut lanes = [emitter.first_lane()];
    emitter.fetch(None, std::slice::from_ref(&launch.root), &lanes[0]);
    emitter.node(&launch.root, &mut lanes)?;
    emitter.report_kept_faults();

    let group = launch.group_size().map(|size| WorkGroup { size: size as usize, tiles: shared });
    let fragment = Fragment::in_group("loops", builder.finish(&[]), group);
    Ok(Routine { fragment, needs: emitter.needs })
}

impl<'a> Emitter<'a> {
    fn operand(&mut self, need: Need, ty: Prim) -> Val<'a> {
        self.needs.push(need);
        self.builder.arg(ty)
    }

    /// The lane that has the work-item's own values of the parallel loops.
    fn first_lane(&mut self) -> Lane<'a> {
        let (launch, builder) = (self.launch, self.builder);
        let mut values = vec![None; self.nest.symbols.len()];
        let mut group = launch
            .members
            .as_ref()
            .map(|_| builder.emit(Op::Group(GroupOp::Number), &[], Prim::U64));
        for (axis, &(var, _)) in launch.axes.iter().enumerate().rev() {
            let coordinate = match &mut group {
                None => self.operand(Need::Coordinate(axis), Prim::U64),
                Some(rest) if axis == 0 => *rest,
                Some(rest) => {
                    let count = self.operand(Need::Count(axis), Prim::U64);
                    let above = *rest / count;
                    std::mem::replace(rest, above) - above * count
                }
            };
            values[var] = Some(Int::of(
                self.operand(Need::Start(axis), Prim::I64) + coordinate.cast(Prim::I64),
            ));
        }
        if let Some(members) = &launch.members {
            let lens: Vec<i128> = members.iter().map(|&var| launch.span(var).1).collect();
            for (&var, coordinate) in members.iter().zip(index::unravel(self.member(), &lens)) {
                values[var] = Some(Int::of(coordinate) + launch.span(var).0);
            }
        }
        Lane {
            values,
            temporaries: vec![None; self.nest.arrays.len()],
            exists: None,
            takes_turn: None,
        }
    }

    fn nodes(&mut self, nodes: &'a [Node], lanes: &mut [Lane<'a>]) -> Result<()> {
        let mut is_wanted = None;
        for node in nodes {
            let branch = is_wanted.filter(|_| !self.has_barrier(std::slice::from_ref(node)));
            branch.inspect(|&is_wanted| self.builder.open_if(is_wanted));
            self.node(node, lanes)?;
            branch.inspect(|_| self.builder.end());
            is_wanted = self.is_next_wanted(node, lanes)?;
        }
        Ok(())
    }

    /// After the start of a reduction that stands in a branch, whether any lane needs its loops.
    fn is_next_wanted(&mut self, node: &'a Node, lanes: &[Lane<'a>]) -> Result<Option<Val<'a>>> {
        let Node::Assign(start @ Assign { update: Update::Neutral(_), .. }) = node else {
            return Ok(None);
        };
        let (target, mut any) = (&start.target, None::<Val<'a>>);
        for lane in lanes {
            let terms = self.terms(start, lane)?;
            let own = self.all_met(&target.conditions, &terms, target.mark)?;
            any = any.into_iter().chain(own).reduce(|a, b| a | b);
        }
        Ok(any)
    }

    fn node(&mut self, node: &'a Node, lanes: &mut [Lane<'a>]) -> Result<()> {
        if self.builder.size() > MAX_INSTRUCTIONS {
            let reason = "the kernel is too large, with its `unr` and `ilp` loops written out";
            return Err(invalid("run", reason.into()));
        }
        match node {
            Node::Block(body) => self.nodes(body, lanes),
            Node::Assign(assign) => {
                self.end_full_blocks(assign, lanes);
                lanes.iter_mut().try_for_each(|lane| self.assign(assign, lane))
            }
            Node::Loop(each) if self.nest.tag(each.var) == Some(Tag::Ilp) => {
                let (low, len) = self.launch.span(each.var);
                if len * lanes.len() as i128 > MAX_LANES as i128 {
                    let name = self.nest.name(each.var);
                    return Err(invalid(
                        "run",
                        format!("with `{name}`, `ilp` loops have over {MAX_LANES} turns in all"),
                    ));
                }
                let turns = |lane: &Lane<'a>| {
                    (low..low + len)
                        .map(|at| lane.with(each.var, Int::from(at)))
                        .collect::<Vec<_>>()
                };
                self.parallel(each, lanes.iter().flat_map(turns).collect())
            }
            Node::Loop(each) if lanes[0].values[each.var].is_some() => {
                self.parallel(each, lanes.to_vec())
            }
            Node::Loop(each) => self.sequential(each, lanes),
        }
    }

    /// The body of a loop whose value each lane has.
    fn parallel(&mut self, each: &'a Loop, mut lanes: Vec<Lane<'a>>) -> Result<()> {
        // The host has applied the bounds that it can work out, unless the loop stands twice.
        let is_exact =
            self.launch.axes.iter().any(|(var, ranges)| *var == each.var && ranges.len() == 1);
        let is_open = |bound: &&Affine| {
            !is_exact || bound.symbols().any(|s| s != each.var && self.vars.contains(&s))
        };
        let open: Vec<&Affine> = each.bounds.iter().filter(is_open).collect();
        for lane in &mut lanes {
            lane.exists = both(lane.exists, self.all_hold(&open, lane));
        }
        let branch = match &mut lanes[..] {
            [only] if !self.has_barrier(&each.body) => only.exists.take(),
            _ => None,
        };
        branch.inspect(|&exists| self.builder.open_if(exists));
        self.nodes(&each.body, &mut lanes)?;
        branch.inspect(|_| self.builder.end());
        Ok(())
    }

    fn sequential(&mut self, each: &'a Loop, lanes: &[Lane<'a>]) -> Result<()> {
        let (var, builder, launch) = (each.var, self.builder, self.launch);
        let has_barrier = self.has_barrier(&each.body) || self.is_anchor(var, &each.body);
        // Lanes share the loop, as do members that meet at a barrier in it. It takes in all
        // their turns, and each leaves out those that are not its own.
        let differs = |symbol| match self.nest.tag(symbol) {
            Some(Tag::Local(_)) => has_barrier,
            tag => tag == Some(Tag::Ilp),
        };
        let own: Vec<&Affine> =
            each.bounds.iter().filter(|bound| bound.symbols().any(differs)).collect();
        let mut shared: Vec<Affine> =
            each.bounds.iter().map(|bound| self.extreme(bound, differs, 1)).collect();
        if let Some((low, high)) = launch.fixed[var] {
            shared.extend([Affine::of(var) + -low, -Affine::of(var) + high]);
        }
        let shared = super::polyhedron::simplify(shared);

        let is_unrolled = self.nest.tag(var) == Some(Tag::Unroll) && !has_barrier;
        let ends = self.block_ends(each, lanes, differs);
        let ends = ends.filter(|ends| !(ends.by_blocks && is_unrolled));
        let turn = |emitter: &mut Self, at: Int<'a>| {
            let mut lanes: Vec<Lane<'a>> = lanes.iter().map(|lane| lane.with(var, at)).collect();
            for lane in &mut lanes {
                lane.takes_turn = both(lane.takes_turn, emitter.all_hold(&own, lane));
            }
            if let Some(ends) = ends.as_ref().filter(|ends| !ends.by_blocks) {
                emitter.begin_turn(ends, &lanes);
            }
            emitter.fetch(Some(var), &each.body, &lanes[0]);
            let around = emitter.within_block.len();
            emitter.within_block.extend(ends.as_ref().map(|ends| ends.array));
            emitter.nodes(&each.body, &mut lanes).map(|()| emitter.within_block.truncate(around))
        };
        if is_unrolled {
            // Only a ragged last tile is left to the loop below.
            let (low, len) = launch.span(var);
            let tightest: Vec<Affine> =
                shared.iter().map(|bound| self.extreme(bound, |s| s == var, -1)).collect();
            let is_full = self.all_hold(&tightest.iter().collect::<Vec<_>>(), &lanes[0]);
            is_full.inspect(|&is_full| builder.open_if(is_full));
            (low..low + len).try_for_each(|at| turn(self, Int::from(at)))?;
            if is_full.is_none() {
                return Ok(());
            }
            builder.open_else();
        }

        // A kernel with a fault log can tell of a driver that cuts loops short.
        let (never, zero) = (
            builder.literal(Literal::lowest(Prim::Bool)),
            builder.literal(Literal::lowest(Prim::U64)),
        );
        builder.emit(Op::Fault(Fault::Index), &[never, zero, zero], Prim::Bool);
        let all = self.ends(var, &shared, &lanes[0]);
        let blocks = ends.as_ref().filter(|ends| ends.by_blocks);
        let blocks = blocks.map(|ends| self.open_blocks(ends, each, all, lanes));
        let (first, last) = blocks.map_or(all, |blocks| blocks.1);
        let counter = builder.variable(first);
        let whole = builder.open_loop();
        let at = counter.get();
        whole.exit_if(last.lt(at));
        turn(self, Int::of(at))?;
        counter.set(at + 1.0);
        builder.end();
        blocks.inspect(|blocks| self.close_blocks(blocks.0));
        if is_unrolled {
            builder.end();
        }
        Ok(())
    }
}
