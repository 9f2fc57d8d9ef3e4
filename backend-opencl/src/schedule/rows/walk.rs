//! One work-item's way through the stages of its row.

use clarray_core::ir::{Space, Val};

use super::join;
use crate::schedule::code::{Code, Record, Records};
use crate::schedule::design::{Design, WARP};
use crate::schedule::draft::Callee;
use crate::schedule::grid::numbers;
use crate::schedule::index::Index;
use crate::schedule::streams::{Positions, Streams};
use crate::schedule::sub_group::SubGroup;
use crate::schedule::tree::Stack;

numbers! {
    /// How the rows are shared out.
    Cut {
        /// The logarithm of the size of a sub-group.
        shift,
        rows,
        len,
        /// 1 if the packets are aligned, and otherwise 0.
        is_aligned,
    }
}

struct Row<'s, 'b> {
    streams: &'s Streams<'b>,
    sub: SubGroup<'b>,
    start: Positions<'b>,
    /// Its length, which is 0 for a sub-group that is left over.
    len: Index<'b>,
    has_warps: bool,
    /// For each stage so far: its results, and what it has kept if the row is held.
    stages: Vec<(Vec<Val<'b>>, Option<Records<'b>>)>,
}

/// The inputs of a work-item's elements, in the tile from element `first` on. A CPU reads each when it
/// needs it.
struct Tile<'b> {
    first: Index<'b>,
    inputs: Option<Records<'b>>,
}

pub fn walk<'b>(streams: &Streams<'b>, task: Index<'b>, is_held: bool, has_warps: bool) {
    let (code, cut, Design { width, depth, class, .. }) =
        (streams.code, Cut::of(streams.code), streams.design);
    let sub = SubGroup::new(code, cut.shift, false);
    let number = (task * sub.count + sub.number).named("row");
    let start = streams.seek(&streams.offsets(), "row", 0..class.kept, number);
    let len = cut.len.only_if(number.lt(cut.rows), 0).named("own_len");
    let mut row = Row { streams, sub, start, len, has_warps, stages: Vec::new() };
    let (zero, span) = (code.index(0), (sub.size * (width * depth)).named("tile"));
    let held = is_held.then(|| row.load(zero));

    for (number, stage) in code.draft.kernel.stages().iter().enumerate() {
        let code = Code { stage: number, ..code };
        let kept = is_held
            .then(|| Records::new(code, "kept", &stage.kept(), Space::Private(width * depth)));
        let root = Record::new(code, "root", &code.neutral());
        if let Some(tile) = &held {
            root.set(&row.fold(code, tile, kept.as_ref()).read(zero));
        } else {
            let (stack, tiles) = (Stack::single(code), code.counter("tiles", zero));
            code.range("first", zero, cut.len, span, |first| {
                code.barrier();
                let nodes = row.fold(code, &row.load(first), None);
                stack.push(&nodes, tiles.get(), Some((first + span).ge(cut.len)));
                root.set(&nodes.read(zero));
                tiles.add(1);
            });
        }
        let args = [row.results(), code.combine(&code.neutral(), &root.get())].concat();
        row.stages.push((code.call(Callee::Finish, "of_row", &args), kept));
    }

    let stored = code.draft.kernel.body.results.len();
    match &held {
        _ if stored == 0 => {}
        Some(tile) => row.store(tile),
        None => code.range("first", zero, len, span, |first| row.store(&row.load(first))),
    }
    if stored < streams.outputs.len() {
        code.when(sub.id.eq(0) & len.gt(0), || {
            let args = [streams.read(&streams.inputs, &row.start, None), row.results()].concat();
            streams.write_ports(
                &streams.outputs[stored..],
                &row.start,
                &code.call(Callee::PER_ROW, "result", &args),
            );
        });
    }
}

impl<'b> Row<'_, 'b> {
    fn results(&self) -> Vec<Val<'b>> {
        self.stages.iter().flat_map(|stage| stage.0.clone()).collect()
    }

    /// Where packet `u` of this work-item starts in the row.
    fn packet(&self, first: Index<'b>, u: Index<'b>) -> Index<'b> {
        let (SubGroup { id, size, .. }, Design { width, depth, .. }) =
            (self.sub, self.streams.design);
        let lanes = if self.has_warps { size.min(WARP) } else { self.streams.code.index(1) };
        let lane = if self.has_warps { id & (lanes - 1) } else { self.streams.code.index(0) };
        (first + ((id - lane) * *depth + u * lanes + lane) * *width).named("i")
    }

    fn at(&self, i: Index<'b>) -> Positions<'b> {
        let class = &self.streams.design.class;
        self.streams.seek(&self.start, "at", class.kept..class.kept + class.reduced, i)
    }

    /// Whether the packet from `i` on is whole and aligned, if that makes a difference.
    fn is_vector(&self, i: Index<'b>) -> Option<Val<'b>> {
        let (design, cut) = (self.streams.design, Cut::of(self.streams.code));
        (!design.vectored.is_empty())
            .then(|| cut.is_aligned.ne(0) & (i + design.width).le(self.len))
    }

    fn load(&self, first: Index<'b>) -> Tile<'b> {
        let (streams, code, &Design { width, depth, tuning, .. }) =
            (self.streams, self.streams.code, self.streams.design);
        if tuning.serial {
            return Tile { first, inputs: None };
        }
        let held = streams.hold(&streams.inputs, width * depth);
        let whole = || {
            code.unrolled("u", depth, |u| {
                streams.load_packet(&held, u, &self.at(self.packet(first, u)))
            })
        };
        let ragged = || {
            code.unrolled("k", width * depth, |k| {
                let i = self.packet(first, k / width) + k % width;
                held.write(k, &streams.read(&streams.inputs, &self.at(i), Some(i.lt(self.len))));
            });
        };
        code.branch(self.is_vector(self.packet(first, code.index(depth - 1))), whole, ragged);
        Tile { first, inputs: Some(held) }
    }

    /// What the next function takes for element `k` of this work-item.
    fn args(&self, tile: &Tile<'b>, k: Index<'b>) -> Vec<Val<'b>> {
        let (streams, stages) = (self.streams, self.streams.code.draft.kernel.stages());
        let from_memory = || streams.read(&streams.inputs, &self.at(tile.first + k), None);
        let mut args = tile.inputs.as_ref().map_or_else(from_memory, |held| held.read(k));
        for (stage, (results, kept)) in self.stages.iter().enumerate() {
            let kept = match (kept, stages[stage].kept().len()) {
                (Some(kept), _) => kept.read(k),
                (None, 0) => Vec::new(),
                (None, count) => {
                    let mut again =
                        Code { stage, ..streams.code }.call(Callee::Element, "again", &args);
                    again.split_off(again.len() - count)
                }
            };
            args.extend(results.iter().copied().chain(kept));
        }
        args
    }

    /// The elements of a tile that exist, for a work-item that is alone.
    fn count(&self, tile: &Tile<'b>) -> Index<'b> {
        (self.len - tile.first).min(self.streams.design.depth).named("count")
    }

    /// Accumulators of which the first is the root of a tile, in every work-item.
    fn fold(&self, code: Code<'b>, tile: &Tile<'b>, kept: Option<&Records<'b>>) -> Records<'b> {
        let (&Design { width, depth, tuning, .. }, neutral) = (self.streams.design, code.neutral());
        let nodes = code.accumulators("node", Space::Private(depth));
        let element = |k: Index<'b>| {
            let mut item = code.call(Callee::Element, "item", &self.args(tile, k));
            let rest = item.split_off(neutral.len());
            kept.inspect(|kept| kept.write(k, &rest));
            item
        };
        if tuning.serial {
            code.range("k", code.index(0), self.count(tile), 1, |k| nodes.write(k, &element(k)));
            join::alone(code, &nodes, self.count(tile));
            return nodes;
        }
        code.unrolled("u", depth, |u| {
            let i = self.packet(tile.first, u);
            nodes.write(u, &neutral);
            code.when(i.lt(self.len), || {
                let leaf =
                    |k: usize| {
                        let (item, exists) = (element(u * width + k), (i + k).lt(self.len));
                        Vec::from_iter(item.into_iter().zip(&neutral).map(|(own, &none)| {
                            if k == 0 { own } else { exists.select(own, none) }
                        }))
                    };
                let mut level = Vec::from_iter((0..width).map(leaf));
                while level.len() > 1 {
                    level = level.chunks(2).map(|pair| code.combine(&pair[0], &pair[1])).collect();
                }
                nodes.write(u, &level[0]);
            });
        });
        let join = if self.has_warps { join::in_warps } else { join::in_local_memory };
        join(code, self.sub, &nodes, depth);
        nodes
    }

    fn store(&self, tile: &Tile<'b>) {
        let (streams, code, &Design { width, depth, tuning, .. }) =
            (self.streams, self.streams.code, self.streams.design);
        let element = |k: Index<'b>| streams.element(&self.args(tile, k));
        if tuning.serial {
            return code.range("k", code.index(0), self.count(tile), 1, |k| {
                streams.write(&self.at(tile.first + k), &element(k))
            });
        }
        code.unrolled("u", depth, |u| {
            let i = self.packet(tile.first, u);
            code.when(i.lt(self.len), || {
                let results = Vec::from_iter((0..width).map(|k| element(u * width + k)));
                let singly = || {
                    for (k, values) in results.iter().enumerate() {
                        code.when((i + k).lt(self.len), || streams.write(&self.at(i + k), values));
                    }
                };
                code.branch(
                    self.is_vector(i),
                    || streams.store_packet(&self.at(i), &results),
                    singly,
                );
            });
        });
    }
}
