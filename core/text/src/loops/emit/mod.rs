//! From one launch of a nest to the IR of one work-item.
//!
//! An instance is one iteration of the parallel loops. A work-item has one, or several inside `ilp`
//! loops, and each statement is emitted for all of them. An instance outside the domain goes on
//! computing, so that all work-items of a group meet each barrier and inner loops need no test. It
//! only keeps away from arrays that are written.

mod faults;
mod index;
mod prefetch;
mod ragged;
mod state;
mod sums;
mod terms;
mod types;

use std::sync::Arc;

use clarray_core::dtype::{Literal, Prim};
use clarray_core::engine::Indexer;
use clarray_core::error::invalid;
use clarray_core::ir::{Builder, Fault, GroupOp, Op, Val, WorkGroup};
use clarray_core::lower::Fragment;

use super::affine::Affine;
use super::nest::{Access, Assign, Loop, Nest, Node, Purpose, Tag, Update};
use super::plan::Launch;
use crate::lower::Calculator;
use crate::mistake::Result;

pub(super) use state::Need;
use state::{Emitter, Instance, Int, Temporary, both};
pub(super) use terms::neutral;
pub(super) use types::Types;

/// The most instructions that unrolling may make of a launch, and the most instances.
const MAX_INSTRUCTIONS: usize = 1 << 17;
const MAX_INSTANCES: usize = 1024;

pub(super) struct Routine {
    pub fragment: Arc<Fragment>,
    pub needs: Vec<Need>,
}

/// `is_wide` says that a position in some array needs over 32 bits.
pub(super) fn emit(nest: &Nest, launch: &Launch, types: &Types, is_wide: bool) -> Result<Routine> {
    let (builder, sources) = (&Builder::default(), &nest.sources()[..]);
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
        sources,
        nest,
        launch,
        types,
        load: if is_wide || launch.local_loops.is_none() { Indexer::load } else { Indexer::peek },
        needs: vec![Need::Nothing],
        scalars: vec![None; nest.symbols.len()],
        tables: nest.arrays.iter().map(|_| None).collect(),
        tiles: launch.tiles.iter().map(place).collect(),
        written: launch.root.sites().iter().map(|site| site.0.target.array).collect(),
        vars: launch.root.vars(),
        within_block: Vec::new(),
        ragged: Vec::new(),
        faults: if launch.tiles.is_empty() { Vec::new() } else { faults::declare(builder) },
    };
    let mut instances = [emitter.first_instance()];
    emitter.fetch(None, std::slice::from_ref(&launch.root), &instances[0]);
    emitter.node(&launch.root, &mut instances)?;
    emitter.report_kept_faults();

    let group = launch.group_size().map(|size| WorkGroup { size: size as usize, tiles: shared });
    let total =
        launch.root.total(nest).and_then(|total| instances[0].temporaries[total.0].as_ref());
    let term = total.map(Temporary::value).unwrap_or_default();
    let fragment = Fragment::in_group("loops", builder.finish(&term), group);
    Ok(Routine { fragment, needs: emitter.needs })
}

impl<'a> Emitter<'a> {
    fn operand(&mut self, need: Need, ty: Prim) -> Val<'a> {
        self.needs.push(need);
        self.builder.arg(ty)
    }

    /// The instance that has the work-item's own values of the parallel loops.
    fn first_instance(&mut self) -> Instance<'a> {
        let (launch, builder) = (self.launch, self.builder);
        let mut values = vec![None; self.nest.symbols.len()];
        let mut group = launch
            .local_loops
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
        if let Some(local_loops) = &launch.local_loops {
            let lens: Vec<i128> = local_loops.iter().map(|&var| launch.span(var).1).collect();
            for (&var, coordinate) in local_loops.iter().zip(index::unravel(self.local_id(), &lens))
            {
                values[var] = Some(Int::of(coordinate) + launch.span(var).0);
            }
        }
        Instance {
            values,
            temporaries: vec![None; self.nest.arrays.len()],
            exists: None,
            is_active: None,
        }
    }

    fn nodes(&mut self, nodes: &'a [Node], instances: &mut [Instance<'a>]) -> Result<()> {
        let mut is_wanted = None;
        for node in nodes {
            let branch = is_wanted.filter(|_| !self.has_barrier(std::slice::from_ref(node)));
            branch.inspect(|&is_wanted| self.builder.open_if(is_wanted));
            self.node(node, instances)?;
            branch.inspect(|_| self.builder.end());
            is_wanted = self.is_next_wanted(node, instances)?;
        }
        Ok(())
    }

    /// After the start of a reduction that stands in a branch, whether any instance needs its
    /// loops.
    fn is_next_wanted(
        &mut self,
        node: &'a Node,
        instances: &[Instance<'a>],
    ) -> Result<Option<Val<'a>>> {
        let Node::Assign(start @ Assign { update: Update::Neutral(_), .. }) = node else {
            return Ok(None);
        };
        let (target, mut any) = (&start.target, None::<Val<'a>>);
        for instance in instances {
            let terms = self.terms(start, instance)?;
            let own = self.all_met(&target.conditions, &terms, target.mark)?;
            any = any.into_iter().chain(own).reduce(|a, b| a | b);
        }
        Ok(any)
    }

    fn node(&mut self, node: &'a Node, instances: &mut [Instance<'a>]) -> Result<()> {
        if self.builder.size() > MAX_INSTRUCTIONS {
            let reason = "the kernel is too large, with its `unr` and `ilp` loops written out";
            return Err(invalid("run", reason.into()).into());
        }
        match node {
            Node::Block(body) => self.nodes(body, instances),
            Node::Assign(assign) => {
                self.end_full_blocks(assign, instances);
                instances.iter_mut().try_for_each(|instance| self.assign(assign, instance))
            }
            Node::Loop(each) if self.nest.tag(each.var) == Some(Tag::Ilp) => {
                let (low, len) = self.launch.span(each.var);
                if len * instances.len() as i128 > MAX_INSTANCES as i128 {
                    let name = self.nest.name(each.var);
                    return Err(invalid(
                        "run",
                        format!(
                            "with `{name}`, `ilp` loops have over {MAX_INSTANCES} iterations in all"
                        ),
                    )
                    .into());
                }
                let iterations = |instance: &Instance<'a>| {
                    (low..low + len)
                        .map(|at| instance.with(each.var, Int::from(at)))
                        .collect::<Vec<_>>()
                };
                self.parallel(each, instances.iter().flat_map(iterations).collect())
            }
            Node::Loop(each) if instances[0].values[each.var].is_some() => {
                self.parallel(each, instances.to_vec())
            }
            Node::Loop(each) => {
                let branch = self.is_any_guarded_in(node, instances)?;
                branch.inspect(|&is_wanted| self.builder.open_if(is_wanted));
                let instances = self.with_limits(each, instances)?;
                self.sequential(each, &instances)?;
                branch.inspect(|_| self.builder.end());
                Ok(())
            }
        }
    }

    /// For a loop inside `if` blocks, whether their tests hold for any instance.
    fn is_any_guarded_in(
        &mut self,
        node: &'a Node,
        instances: &[Instance<'a>],
    ) -> Result<Option<Val<'a>>> {
        let of_domain = |assign: &&Assign| {
            matches!(
                self.nest.arrays[assign.target.array].purpose,
                Purpose::Limit | Purpose::Filter
            )
        };
        let inside: Vec<&Assign> = node
            .sites()
            .into_iter()
            .map(|site| site.0)
            .filter(|assign| !of_domain(assign))
            .collect();
        let Some(first) = inside.first().filter(|_| !self.has_barrier(std::slice::from_ref(node)))
        else {
            return Ok(None);
        };
        let (mark, mut any) = (first.target.mark, None::<Val<'a>>);
        for instance in instances {
            let mut all = None;
            for guard in first
                .guards
                .iter()
                .filter(|guard| inside.iter().all(|each| each.guards.contains(guard)))
            {
                let test =
                    self.read(&Access::scalar(guard.0, mark), &[], instance)?[0].cast(Prim::Bool);
                all = both(all, Some(if guard.1 { test } else { !test }));
            }
            any = any.into_iter().chain(all).reduce(|a, b| a | b);
        }
        Ok(any)
    }

    /// The body of a loop whose value each instance has.
    fn parallel(&mut self, each: &'a Loop, mut instances: Vec<Instance<'a>>) -> Result<()> {
        // The host has applied the bounds that it can work out, unless the loop stands twice.
        let is_exact =
            self.launch.axes.iter().any(|(var, ranges)| *var == each.var && ranges.len() == 1);
        let is_open = |bound: &&Affine| {
            !is_exact || bound.symbols().any(|s| s != each.var && self.vars.contains(&s))
        };
        let open: Vec<&Affine> = each.bounds.iter().filter(is_open).collect();
        for instance in &mut instances {
            instance.exists = both(instance.exists, self.all_hold(&open, instance));
        }
        let branch = match &mut instances[..] {
            [only] if !self.has_barrier(&each.body) => only.exists.take(),
            _ => None,
        };
        branch.inspect(|&exists| self.builder.open_if(exists));
        self.nodes(&each.body, &mut instances)?;
        branch.inspect(|_| self.builder.end());
        Ok(())
    }

    fn sequential(&mut self, each: &'a Loop, instances: &[Instance<'a>]) -> Result<()> {
        let (var, builder, launch) = (each.var, self.builder, self.launch);
        let has_barrier = self.has_barrier(&each.body) || self.is_anchor(var, &each.body);
        // Instances share the loop, as do work-items that meet at a barrier in it. The loop runs
        // over the union of their iterations, and each is inactive in those that are not its own.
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
        let ends = self.block_ends(each, instances, differs);
        let ends = ends.filter(|ends| !(ends.by_blocks && is_unrolled));
        let iteration = |emitter: &mut Self, at: Int<'a>| {
            let mut instances: Vec<Instance<'a>> =
                instances.iter().map(|instance| instance.with(var, at)).collect();
            for instance in &mut instances {
                instance.is_active = both(instance.is_active, emitter.all_hold(&own, instance));
            }
            if let Some(ends) = ends.as_ref().filter(|ends| !ends.by_blocks) {
                emitter.begin_iteration(ends, &instances);
            }
            emitter.fetch(Some(var), &each.body, &instances[0]);
            let around = emitter.within_block.len();
            emitter.within_block.extend(ends.as_ref().map(|ends| ends.array));
            emitter
                .nodes(&each.body, &mut instances)
                .map(|()| emitter.within_block.truncate(around))
        };
        if is_unrolled {
            // Only a ragged last tile is left to the loop below.
            let (low, len) = launch.span(var);
            let tightest: Vec<Affine> =
                shared.iter().map(|bound| self.extreme(bound, |s| s == var, -1)).collect();
            let is_full = self.all_hold(&tightest.iter().collect::<Vec<_>>(), &instances[0]);
            is_full.inspect(|&is_full| builder.open_if(is_full));
            (low..low + len).try_for_each(|at| iteration(self, Int::from(at)))?;
            if is_full.is_none() {
                return Ok(());
            }
            builder.open_else();
        }

        // This fault never happens. It gives the kernel a fault log, in which the backend can
        // report a driver that cuts loops short.
        let (never, zero) = (
            builder.literal(Literal::lowest(Prim::Bool)),
            builder.literal(Literal::lowest(Prim::U64)),
        );
        builder.emit(Op::Fault(Fault::Index), &[never, zero, zero], Prim::Bool);
        let mut all = self.ends(var, &shared, &instances[0]);
        if self.nest.is_ragged(var) {
            self.open_ragged(&mut all, &instances[0]);
        }
        let blocks = ends.as_ref().filter(|ends| ends.by_blocks);
        let blocks = blocks.map(|ends| self.open_blocks(ends, each, all, instances));
        let (first, last) = blocks.map_or(all, |blocks| blocks.1);
        let counter = builder.variable(first);
        let whole = builder.open_loop();
        let at = counter.get();
        whole.exit_if(last.lt(at));
        iteration(self, Int::of(at))?;
        counter.set(at + 1.0);
        builder.end();
        blocks.inspect(|blocks| self.close_blocks(blocks.0));
        self.ragged.pop_if(|_| self.nest.is_ragged(var)).inspect(|_| builder.end());
        if is_unrolled {
            builder.end();
        }
        Ok(())
    }
}
