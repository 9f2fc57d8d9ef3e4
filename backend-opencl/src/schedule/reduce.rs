//! The schedule of a reduction.
//!
//! A sub-group shares a slot: one output, or a packet of outputs if memory runs along a kept axis.
//! Each work-item folds its steps through the reduced axes as a shallow tree, and the sub-group
//! joins its results in local memory. If the steps were cut into parts, `merge` joins those.

use std::ops::Range;

use clarray_core::geometry::{Access, Geometry, LayoutClass};
use clarray_core::ir::{BinaryOp, KernelIr, Op, Space, Stream, Val};

use super::accumulators::Partials;
use super::code::{Code, Records, entry};
use super::design::{Design, FAN_IN, items_for};
use super::draft::{Callee, Draft};
use super::grid::{Grid, Schedule, numbers};
use super::index::Index;
use super::streams::{Positions, Streams};
use super::sub_group::SubGroup;
use super::tuning::Tuning;

numbers! {
    /// How the work is cut up.
    Cut {
        /// The logarithm of the number of neighbouring work-items that go along the fast axis.
        shift,
        /// The packets along the fast axis.
        packets,
        slots,
        /// The groups that cover the slots once.
        slot_groups,
        /// The steps through the reduced axes, and the first so many that are whole vectors.
        steps,
        vectors,
        /// The parts that the steps are cut into, and the steps of one.
        parts,
        part_len,
    }
}

/// The steps. A serial reduction has `narrow` too, for a fast axis too short to fill a packet.
const STEPS: [&str; 4] = ["reduce", "merge", "narrow", "merge"];

pub struct Reduce(Design);

impl Reduce {
    pub fn new(kernel: &KernelIr, class: &LayoutClass, tuning: Tuning) -> Reduce {
        Reduce(Design::new(kernel, class, tuning, |_| ()))
    }

    fn is_narrow(&self, geometry: &Geometry) -> bool {
        self.0.tuning.serial && geometry.dims()[geometry.fast()] < self.0.width.min(32)
    }

    fn cut(&self, geometry: &Geometry) -> Cut {
        let design = &self.0;
        let (group, inner) = (design.tuning.group_size, geometry.dims()[geometry.fast()]);
        let (kept, reduced) = (geometry.size(geometry.kept()), geometry.size(geometry.reduced()));
        let width = if self.is_narrow(geometry) { 1 } else { design.width };
        let packets = inner.div_ceil(width);
        let in_packets = |size: usize| size / inner.max(1) * packets;
        let (slots, steps, along, sharing, mut vectors);
        if design.along_kept() {
            (slots, steps) = (in_packets(kept), reduced);
            along = design.across(slots, steps);
            (sharing, vectors) = (group / along, steps);
        } else {
            (slots, steps) = (kept, in_packets(reduced));
            sharing = items_for(steps.div_ceil(design.depth), group);
            // With one reduced axis only the last packet can be short, and otherwise every row's.
            (along, vectors) = (sharing, if inner % width == 0 { steps } else { inner / width });
        }
        vectors *= usize::from(design.is_aligned(geometry));

        let (slot_groups, round) = (slots.div_ceil(group / sharing), sharing * design.depth);
        let to_fill_device = (design.tuning.groups / slot_groups).min(steps / (4 * round));
        let to_keep_tree_shallow = steps.div_ceil(round * design.rounds.min(FAN_IN * FAN_IN));
        let wanted = to_fill_device.max(to_keep_tree_shallow).max(1);
        let part_len = steps.div_ceil(wanted).max(1).next_multiple_of(round);
        let (parts, shift) = (steps.div_ceil(part_len).max(1), along.ilog2() as usize);
        Cut { shift, packets, slots, slot_groups, steps, vectors, parts, part_len }
    }
}

impl Schedule for Reduce {
    fn tuning(&self) -> Tuning {
        self.0.tuning
    }

    fn write(&self, draft: &Draft<'_>) {
        let write = |name, design: &Design, body: for<'b> fn(&Streams<'b>, Index<'b>)| {
            entry(draft, name, |code| {
                code.for_tasks(design.tuning.serial, |task| {
                    body(&Streams::new(code, design), task)
                });
            });
        };
        write("reduce", &self.0, reduce);
        write("merge", &self.0, merge);
        if self.0.tuning.serial {
            write("narrow", &Design { width: 1, ..self.0.clone() }, reduce);
        }
    }

    fn steps(&self) -> Vec<&'static str> {
        STEPS[..if self.0.tuning.serial { 4 } else { 2 }].into()
    }

    fn plan(&self, geometry: &Geometry) -> (Range<usize>, usize) {
        let first = if self.is_narrow(geometry) { 2 } else { 0 };
        match self.cut(geometry).parts {
            1 => (first..first + 1, 0),
            parts => (first..first + 2, parts * geometry.size(geometry.kept()) * self.0.partial),
        }
    }

    fn grid(&self, step: usize, geometry: &Geometry) -> Grid {
        let cut = self.cut(geometry);
        let grid = if STEPS[step] == "merge" {
            let (slots, steps) = (geometry.size(geometry.kept()), cut.parts);
            let across = self.0.across(slots, steps);
            let numbers = Cut { shift: across.ilog2() as usize, slots, steps, ..cut }.values();
            let (groups, elements) = (slots.div_ceil(across), slots * steps);
            Grid { groups, elements, numbers, ..Grid::default() }
        } else {
            Grid::over(geometry, cut.slot_groups * cut.parts, cut.values())
        };
        self.0.batched(grid, geometry)
    }
}

/// A work-item's accumulators, `len` of them side by side. Each round folds a few steps into a
/// leaf. Leaves are combined into a branch, and branches into the total.
struct Tree<'b> {
    code: Code<'b>,
    len: usize,
    leaf: Records<'b>,
    branch: Records<'b>,
    total: Records<'b>,
}

impl<'b> Tree<'b> {
    fn new(code: Code<'b>, len: usize) -> Tree<'b> {
        let [leaf, branch, total] =
            ["leaf", "branch", "total"].map(|name| code.accumulators(name, Space::Private(len)));
        code.unrolled("k", len, |k| {
            [&leaf, &branch, &total].iter().for_each(|level| level.write(k, &code.neutral()));
        });
        Tree { code, len, leaf, branch, total }
    }

    /// Calls `round` with the first step of each round, and leaves the result in the total.
    fn fold(&self, [start, end, stride]: [Index<'b>; 3], round: impl FnOnce(Index<'b>)) {
        let code = self.code;
        let carry = |from, to| code.unrolled("k", self.len, |k| code.carry(from, to, k));
        let leaves = code.counter("leaves", code.word(0));
        code.range("first", start, end, stride, |first| {
            round(first);
            carry(&self.leaf, &self.branch);
            leaves.add(1);
            code.when((leaves.get() % FAN_IN).eq(0), || carry(&self.branch, &self.total));
        });
        carry(&self.branch, &self.total);
    }

    /// Leaves the first `outputs` totals of a sub-group with its first work-item. Each cell of
    /// local memory is written once, so one barrier a level is enough.
    fn join(&self, sub: SubGroup<'b>, outputs: usize) {
        let (code, group) = (self.code, self.code.group_size());
        if group == 1 {
            return;
        }
        let joined = code.accumulators("joined", Space::Local(outputs * group));
        let remaining = code.counter("remaining", sub.size / 2);
        code.loop_while(
            || remaining.get().gt(0),
            |_| {
                let rest = remaining.get();
                code.when(sub.id.ge(rest) & sub.id.lt(rest * 2), || {
                    code.unrolled("k", outputs, |k| {
                        joined.write(k * group + sub.item, &self.total.read(k))
                    });
                });
                code.barrier();
                code.when(sub.id.lt(rest), || {
                    let other = (sub.item + rest * sub.spacing).named("other");
                    code.unrolled("k", outputs, |k| {
                        code.append_at(&self.total, k, &joined.read(k * group + other));
                    });
                });
                remaining.set(rest / 2);
            },
        );
    }
}

fn finish<'b>(streams: &Streams<'b>, at: &[Index<'b>], total: &[Val<'b>]) {
    streams.write(at, &streams.code.call(Callee::Finish, "finished", total));
}

/// One work-item's walk through the steps of its slot.
struct Walk<'s, 'b> {
    streams: &'s Streams<'b>,
    sub: SubGroup<'b>,
    tree: Tree<'b>,
    row: Positions<'b>,
    /// Where the slot's packet starts along the fast axis, if that is a kept one.
    column: Option<Index<'b>>,
    /// The end of the steps, and of those whose packets are whole and aligned.
    end: Index<'b>,
    vector_end: Index<'b>,
}

fn reduce<'b>(streams: &Streams<'b>, task: Index<'b>) {
    let (code, design, cut) = (streams.code, streams.design, Cut::of(streams.code));
    let (class, along_kept, len) =
        (&design.class, design.along_kept(), streams.len(design.class.fast));
    let sub = SubGroup::new(code, cut.shift, along_kept);
    let part = (task / cut.slot_groups).only_if(cut.parts.gt(1), 0).named("part");
    let slot = ((task - part * cut.slot_groups) * sub.count + sub.number).named("slot");
    let has_slot = slot.lt(cut.slots).named("has_slot");
    let end = ((part + 1) * cut.part_len).min(cut.steps).only_if(has_slot, 0).named("end");
    let (mut number, mut column, mut vector_end) = (slot, None, end.min(cut.vectors));
    if along_kept {
        let packet;
        (number, packet) = slot.div_rem(cut.packets, ["row", "packet"]);
        let i = *column.insert((packet * design.width).named("i"));
        vector_end = vector_end.only_if((i + design.width).le(len), 0);
    }
    let row = streams.seek(&streams.offsets(), "row", 0..class.fast.min(class.kept), number);

    // On a CPU each element of a packet has its own accumulator, so that the loop vectorises.
    let outputs = if along_kept { design.width } else { 1 };
    let vectorises = design.tuning.serial && locates(code).is_none();
    let tree = Tree::new(code, if vectorises { design.width } else { outputs });
    let walk =
        Walk { streams, sub, tree, row, column, end, vector_end: vector_end.named("vector_end") };
    let (tree, start) = (&walk.tree, part * cut.part_len + sub.id);
    tree.fold([start, end, sub.size * design.depth], |first| {
        let is_whole = (first + sub.size * (design.depth - 1)).lt(walk.vector_end);
        let whole = if design.tuning.serial { Walk::serial_round } else { Walk::whole_round };
        code.branch(Some(is_whole), || whole(&walk, first), || walk.ragged_round(first));
    });
    if tree.len > outputs {
        let first = code.index(0);
        code.range("k", first + 1, tree.len, 1, |k| {
            code.append_at(&tree.total, first, &tree.total.read(k))
        });
    }

    tree.join(sub, outputs);
    code.unrolled("k", outputs, |k| {
        let (mut leads, mut index, mut at) = (sub.id.eq(0) & has_slot, slot, walk.row.clone());
        if let Some(i) = column {
            (leads, index) = (leads & (i + k).lt(len), number * len + i + k);
            at = streams.along(&at, i + k);
        }
        code.when(leads, || {
            let total = tree.total.read(k);
            let keep = || Partials::new(code).write(part * streams.kept_size() + index, &total);
            code.branch(Some(cut.parts.gt(1)), keep, || finish(streams, &at, &total));
        });
    });
}

/// `Min` or `Max`, if the reduction searches for the position of such a value.
fn locates(code: Code<'_>) -> Option<BinaryOp> {
    code.draft.kernel.reducer()?.locates
}

impl<'b> Walk<'_, 'b> {
    /// The number of step `u` of a round, its start along the fast axis, and its positions.
    fn seek(&self, first: Index<'b>, u: Index<'b>) -> (Index<'b>, Index<'b>, Positions<'b>) {
        let (streams, design) = (self.streams, self.streams.design);
        let (class, step) = (&design.class, (first + u * self.sub.size).named("step"));
        let (axes, line, i) = match self.column {
            Some(i) => (class.reduced, step, i),
            None if class.reduced == 1 => (0, step, step * design.width),
            None => {
                let (line, packet) =
                    step.div_rem(Cut::of(streams.code).packets, ["line", "packet"]);
                (class.reduced - 1, line, packet * design.width)
            }
        };
        let line = streams.seek(&self.row, "line", class.kept..class.kept + axes, line);
        (step, i.named("i"), streams.along(&line, i))
    }

    /// The accumulator that takes element `k` of a packet.
    fn own(&self, k: Index<'b>) -> Index<'b> {
        if self.tree.len == 1 { self.streams.code.index(0) } else { k }
    }

    /// A round of whole packets on a CPU.
    fn serial_round(&self, first: Index<'b>) {
        let (streams, code, Tree { leaf, branch, .. }) =
            (self.streams, self.streams.code, &self.tree);
        code.unrolled("u", streams.design.depth, |u| {
            let (_, _, at) = self.seek(first, u);
            code.unrolled("k", streams.design.width, |k| {
                let (next, own) = (streams.element_at(&streams.along(&at, k)), self.own(k));
                let Some(op) = locates(code) else { return code.append_at(leaf, own, &next) };
                // Nearly every element is worse than the best so far, which a CPU predicts.
                let best = branch.0[0].read(own);
                let is_worse =
                    if op == BinaryOp::Min { next[0].gt(best) } else { next[0].lt(best) };
                code.when(!is_worse, || code.append_at(branch, own, &next));
            });
        });
    }

    /// A round of whole packets on a GPU, which loads them all before it uses any.
    fn whole_round(&self, first: Index<'b>) {
        let (streams, code, leaf) = (self.streams, self.streams.code, &self.tree.leaf);
        let Design { width, depth, .. } = *streams.design;
        let held = streams.hold(&streams.inputs, depth * width);
        code.unrolled("u", depth, |u| streams.load_packet(&held, u, &self.seek(first, u).2));
        code.unrolled("u", depth, |u| {
            code.unrolled("k", width, |k| {
                let (next, own) = (streams.element(&held.read(u * width + k)), self.own(k));
                let later = || match self.ordered_search() {
                    Some(op) => leaf.write(own, &keep_earlier(op, &leaf.read(own), &next)),
                    None => code.append_at(leaf, own, &next),
                };
                let is_first = if self.column.is_some() { u.eq(0) } else { (u + k).eq(0) };
                code.branch(Some(is_first), || leaf.write(own, &next), later);
            });
        });
    }

    /// A round in which some steps are missing, or some packets are short or not aligned.
    fn ragged_round(&self, first: Index<'b>) {
        let (streams, code, design) = (self.streams, self.streams.code, self.streams.design);
        let len = streams.len(design.class.fast);
        // NVIDIA's compiler (driver 580) writes a counted loop out here, and then has fewer loads
        // of a whole round under way at once.
        let u = code.counter("u", code.index(0));
        let goes_on = || u.get().lt(design.depth) & (first + u.get() * self.sub.size).lt(self.end);
        code.loop_while(goes_on, |_| {
            let (step, i, at) = self.seek(first, u.get());
            let held = streams.hold(&streams.inputs, design.width);
            let singly = || {
                code.unrolled("k", design.width, |k| {
                    let inside = Some((i + k).lt(len));
                    held.write(k, &streams.read(&streams.inputs, &streams.along(&at, k), inside));
                });
            };
            // Short rows never make a whole round, so they too must get vectors.
            let is_vector = (!design.vectored.is_empty()).then(|| step.lt(self.vector_end));
            code.branch(is_vector, || streams.load_packet(&held, code.index(0), &at), singly);
            code.unrolled("k", design.width, |k| {
                code.when((i + k).lt(len), || {
                    code.append_at(&self.tree.leaf, self.own(k), &streams.element(&held.read(k)));
                });
            });
            u.add(1);
        });
    }

    /// What [`locates`] gives, if a work-item meets the positions in their order.
    fn ordered_search(&self) -> Option<BinaryOp> {
        let (kernel, class) = (self.streams.code.draft.kernel, &self.streams.design.class);
        let Op::Arg(arg) = kernel.body.code[kernel.body.results.last()?.0].op else { return None };
        let stream = self.streams.inputs[arg].stream;
        let counts_up =
            kernel.streams[stream] == Stream::Position && class.access[stream] == Access::Unit;
        locates(self.streams.code)
            .filter(|_| counts_up && class.reduced == 1 && self.column.is_none())
    }
}

/// A cheaper `combine` for a search. Ties go to the earlier element, so positions need no comparing.
fn keep_earlier<'b>(op: BinaryOp, earlier: &[Val<'b>], later: &[Val<'b>]) -> Vec<Val<'b>> {
    let (best, next) = (earlier[0], later[0]);
    let keeps = if op == BinaryOp::Min { next.ge(best) } else { next.le(best) } | best.is_nan();
    earlier.iter().zip(later).map(|(&earlier, &later)| keeps.select(earlier, later)).collect()
}

fn merge<'b>(streams: &Streams<'b>, task: Index<'b>) {
    let (code, depth) = (streams.code, streams.design.depth);
    let (Cut { shift, slots, steps, .. }, zero) = (Cut::of(code), code.index(0));
    let sub = SubGroup::new(code, shift, true);
    let slot = (task * sub.count + sub.number).named("slot");
    let end = steps.only_if(slot.lt(slots), 0).named("end");
    let tree = Tree::new(code, 1);
    tree.fold([sub.id, end, sub.size * depth], |first| {
        let loaded = code.accumulators("loaded", Space::Private(depth));
        code.unrolled("u", depth, |u| {
            let step = (first + u * sub.size).named("step");
            loaded.write(u, &code.neutral());
            code.when(step.lt(end), || {
                loaded.write(u, &Partials::new(code).read(step * slots + slot))
            });
        });
        code.unrolled("u", depth, |u| code.append_at(&tree.leaf, zero, &loaded.read(u)));
    });
    tree.join(sub, 1);
    code.when(sub.id.eq(0) & slot.lt(slots), || {
        let at = streams.seek(&streams.offsets(), "row", 0..streams.design.class.kept, slot);
        finish(streams, &at, &tree.total.read(zero));
    });
}
