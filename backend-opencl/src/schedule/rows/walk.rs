//! One work-item's way through the stages of its row.

use clarray_core::ir::{Function, Op, Space, Unroll, Val};

use super::join;
use super::passing::{Passing, Span};
use crate::schedule::code::{Code, Record, Records};
use crate::schedule::design::Design;
use crate::schedule::draft::Callee;
use crate::schedule::grid::numbers;
use crate::schedule::index::Index;
use crate::schedule::prefetch::Prefetch;
use crate::schedule::streams::{Port, Positions, Streams};
use crate::schedule::sub_group::SubGroup;
use crate::schedule::tree::{Stack, fold_round};

numbers! {
    /// How the rows are shared out.
    Cut {
        /// The logarithm of the size of a sub-group.
        shift,
        rows,
        /// The length of a row, which is a whole number of aligned packets.
        len,
        /// Those of a [`Prefetch`].
        lead,
        wanted,
    }
}

#[derive(Clone, Copy)]
pub struct Way {
    /// Whether a row is one tile.
    pub is_held: bool,
    /// Whether one work-item holds it.
    pub is_alone: bool,
    /// If a work-item has neighbouring elements, the number that read and write them for one another.
    pub passes: Option<usize>,
    /// On a device with warps, the neighbouring work-items that take neighbouring packets.
    pub lanes: Option<usize>,
}

struct Row<'s, 'b> {
    streams: &'s Streams<'b>,
    sub: SubGroup<'b>,
    way: Way,
    passing: Option<Passing<'b>>,
    start: Positions<'b>,
    /// Its length, which is 0 for a sub-group that is left over. A work-item that is alone has the last row again.
    len: Index<'b>,
    /// For each stage so far: its results, and what it has kept if the row is held.
    stages: Vec<(Vec<Val<'b>>, Option<Records<'b>>)>,
}

/// The inputs of a work-item's elements, in the tile from element `first` on. A CPU reads each when it
/// needs it.
struct Tile<'b> {
    first: Index<'b>,
    inputs: Option<Records<'b>>,
    /// The streams that have not been read yet.
    unread: Vec<usize>,
}

pub fn walk<'b>(streams: &Streams<'b>, task: Index<'b>, way: Way) {
    let (code, cut, Design { width, depth, class, .. }) =
        (streams.code, Cut::of(streams.code), streams.design);
    let sub =
        if way.is_alone { SubGroup::single(code) } else { SubGroup::new(code, cut.shift, false) };
    let kernel = code.draft.kernel;
    let number = (task * sub.count + sub.number).named("row");
    let start = streams.seek(&streams.offsets(), "row", 0..class.kept, number.min(cut.rows - 1));
    let len = cut.len.only_if(number.lt(cut.rows), 0).named("row_len");
    let mut row = Row {
        streams,
        sub,
        way,
        passing: way.passes.map(|lanes| Passing::new(streams, sub, lanes)),
        start,
        len: if way.is_alone { code.index(*depth) } else { len },
        stages: Vec::new(),
    };
    let (zero, span) = (code.index(0), (sub.size * (width * depth)).named("tile"));
    let mut held = way.is_held.then(|| row.tile(zero));

    for (number, stage) in kernel.stages().iter().enumerate() {
        let code = Code { stage: number, ..code };
        let kept = way
            .is_held
            .then(|| Records::new(code, "kept", &stage.kept(), Space::Private(width * depth)));
        let root = Record::new(code, "root", &code.neutral());
        if let Some(tile) = &mut held {
            root.set(&row.fold(code, tile, kept.as_ref()).read(zero));
        } else {
            let (stack, tiles) = (Stack::single(code), code.counter("tiles", zero));
            code.range("first", zero, cut.len, span, |first| {
                code.barrier();
                let nodes = row.fold(code, &mut row.tile(first), None);
                stack.push(&nodes, tiles.get(), Some((first + span).ge(cut.len)));
                root.set(&nodes.read(zero));
                tiles.add(1);
            });
        }
        let args = [row.results(), code.combine(&code.neutral(), &root.get())].concat();
        row.stages.push((code.call(Callee::Finish, "of_row", &args), kept));
    }

    let stored = kernel.body.results.len();
    match &mut held {
        _ if stored == 0 => {}
        Some(tile) if way.is_alone => row.store_together(tile, task * sub.count, cut.rows),
        Some(tile) => row.store(tile),
        None => {
            let end = if way.passes.is_some() { cut.len } else { len };
            code.range("first", zero, end, span, |first| row.store(&mut row.tile(first)))
        }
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

/// Asks for the rows of a later group.
pub fn prefetch(streams: &Streams<'_>, prefetch: &Prefetch) {
    let (code, cut, class) = (streams.code, Cut::of(streams.code), &streams.design.class);
    code.when(cut.lead.ne(0), || {
        let (sub, reach) = (SubGroup::new(code, cut.shift, false), prefetch.reach());
        let number = (code.later_group(cut.lead) * sub.count + sub.number).named("later");
        let start = streams.seek(&streams.offsets(), "later", 0..class.kept, number);
        let steps = [sub.id * reach, cut.len.only_if(number.lt(cut.rows), 0), sub.size * reach];
        code.range_with("i", steps, Unroll::By(1), |i| {
            let at = streams.seek(&start, "at", class.kept..class.kept + class.reduced, i);
            prefetch.ask(streams, cut.wanted, &at);
        });
    });
}

impl<'b> Row<'_, 'b> {
    fn results(&self) -> Vec<Val<'b>> {
        self.stages.iter().flat_map(|stage| stage.0.clone()).collect()
    }

    /// Where packet `u` of this work-item starts in the row.
    fn packet(&self, first: Index<'b>, u: Index<'b>) -> Index<'b> {
        let (Design { width, depth, .. }, lanes) =
            (self.streams.design, self.way.lanes.unwrap_or(1));
        let lane = self.sub.id % lanes;
        (first + ((self.sub.id - lane) * *depth + u * lanes + lane) * *width).named("i")
    }

    fn at(&self, i: Index<'b>) -> Positions<'b> {
        let class = &self.streams.design.class;
        self.streams.seek(&self.start, "at", class.kept..class.kept + class.reduced, i)
    }

    fn span(&self, tile: &Tile<'b>) -> Span<'_, 'b> {
        Span { row: &self.start, first: tile.first, len: self.len }
    }

    fn tile(&self, first: Index<'b>) -> Tile<'b> {
        let (streams, Design { width, depth, tuning, .. }) = (self.streams, self.streams.design);
        let inputs = (!tuning.serial).then(|| streams.hold(&streams.inputs, width * depth));
        for array in inputs.iter().flat_map(|held| &held.0) {
            streams
                .code
                .unrolled("k", width * depth, |k| array.write(k, streams.code.zero(array.ty)));
        }
        Tile { first, inputs, unread: streams.inputs.iter().map(|port| port.stream).collect() }
    }

    /// Reads the streams that some functions use, and no others, which would take registers too early.
    fn read<'f>(&self, tile: &mut Tile<'b>, functions: impl Iterator<Item = &'f Function> + Clone) {
        let (streams, &Design { depth, .. }) = (self.streams, self.streams.design);
        let is_used = |&(arg, port): &(usize, &Port)| {
            tile.unread.contains(&port.stream)
                && functions.clone().any(|function| function.has(|op| op == Op::Arg(arg)))
        };
        let wanted = Vec::from_iter(
            streams.inputs.iter().enumerate().filter(is_used).map(|(_, port)| port.stream),
        );
        let is_wanted = &|stream| wanted.contains(&stream);
        match (&tile.inputs, self.passing) {
            (None, _) => {}
            (Some(held), Some(passing)) => passing.read(streams, self.span(tile), held, is_wanted),
            (Some(held), None) => streams.code.unrolled("u", depth, |u| {
                let i = self.packet(tile.first, u);
                streams
                    .code
                    .when(i.lt(self.len), || streams.load_some(held, u, &self.at(i), is_wanted));
            }),
        }
        tile.unread.retain(|stream| !wanted.contains(stream));
    }

    /// The function of an element in the next stage, and those that it needs to run again.
    fn functions(&self) -> impl Iterator<Item = &'b Function> + Clone {
        let (kernel, next) = (self.streams.code.draft.kernel, self.stages.len());
        let again = kernel.stages()[..next]
            .iter()
            .filter(|stage| !self.way.is_held && !stage.kept().is_empty());
        let own = kernel.stages().get(next).map_or(&kernel.body, |stage| &stage.element);
        again.map(|stage| &stage.element).chain([own])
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
    fn fold(&self, code: Code<'b>, tile: &mut Tile<'b>, kept: Option<&Records<'b>>) -> Records<'b> {
        self.read(tile, self.functions());
        let (&Design { width, depth, tuning, .. }, neutral) = (self.streams.design, code.neutral());
        let nodes = code.accumulators("node", Space::Private(depth.next_power_of_two()));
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
        if let Some(passing) = self.passing {
            passing.fold(code, self.span(tile), &nodes, &element);
            join::in_sub_group(code, self.sub, &nodes, 1, self.way.lanes.map(|_| 1));
            return nodes;
        }
        code.unrolled("u", depth, |u| {
            nodes.write(u, &neutral);
            code.when(self.packet(tile.first, u).lt(self.len), || {
                let mut level = Vec::from_iter((0..width).map(|k| element(u * width + k)));
                while level.len() > 1 {
                    level = level.chunks(2).map(|pair| code.combine(&pair[0], &pair[1])).collect();
                }
                nodes.write(u, &level[0]);
            });
        });
        if self.way.is_alone {
            fold_round(code, &nodes, [depth.next_power_of_two(), 1], Some(self.len));
        } else {
            join::in_sub_group(code, self.sub, &nodes, depth, self.way.lanes);
        }
        nodes
    }

    /// Stores the group's rows, from number `first` on, by way of local memory. Neighbouring work-items then
    /// write neighbouring elements.
    fn store_together(&self, tile: &mut Tile<'b>, first: Index<'b>, rows: Index<'b>) {
        self.read(tile, self.functions());
        let (streams, code, Design { depth, class, .. }) =
            (self.streams, self.streams.code, self.streams.design);
        let (item, group, pitch) = (self.sub.item, self.sub.count, depth | 1);
        let types = code.draft.kernel.body.result_types();
        let cells = Records::new(code, "results", &types, Space::Local(pitch * code.group_size()));
        code.unrolled("k", *depth, |k| {
            cells.write(item * pitch + k, &streams.element(&self.args(tile, k)));
        });
        // The output may be an input, which other work-items have read.
        code.global_barrier();
        // A work-item keeps to one column, unless a row is longer than the group.
        let across = self.len.min(group).named("across");
        let (down, (top, left)) =
            ((group / across).named("down"), item.div_rem(across, ["top", "left"]));
        let end = (rows - first).min(group).only_if(top.lt(down), 0).named("end");
        code.range("column", left, self.len, across, |column| {
            let at = streams.seek(
                &streams.offsets(),
                "top",
                class.kept..class.kept + class.reduced,
                column,
            );
            code.range("line", top, end, down, |line| {
                streams.write(
                    &streams.seek(&at, "to", 0..class.kept, first + line),
                    &cells.read(line * pitch + column),
                );
            });
        });
    }

    fn store(&self, tile: &mut Tile<'b>) {
        self.read(tile, self.functions());
        let (streams, code, &Design { width, depth, tuning, .. }) =
            (self.streams, self.streams.code, self.streams.design);
        let element = |k: Index<'b>| streams.element(&self.args(tile, k));
        if tuning.serial {
            return code.range("k", code.index(0), self.count(tile), 1, |k| {
                streams.write(&self.at(tile.first + k), &element(k))
            });
        }
        if let Some(passing) = self.passing {
            return passing.store(streams, self.span(tile), &element);
        }
        code.unrolled("u", depth, |u| {
            let i = self.packet(tile.first, u);
            code.when(i.lt(self.len), || {
                streams.store_packet(
                    &self.at(i),
                    &Vec::from_iter((0..width).map(|k| element(u * width + k))),
                );
            });
        });
    }
}
