//! The scan of one tile by a sub-group.
//!
//! Each work-item loads a few packets of the tile and folds each. The totals of the packets are
//! scanned in local memory, and each work-item then finishes its own elements.
//!
//! If any tree will do, all that precedes a packet is combined into one accumulator. Otherwise
//! local memory holds the largest node that ends at each packet, as a Fenwick tree does, and each
//! element is combined with the nodes before it one at a time, from the nearest on.

use clarray_core::dtype::Prim;
use clarray_core::ir::{Op, Space, Val};

use crate::schedule::code::{Counter, Memory, Record, Records};
use crate::schedule::design::Design;
use crate::schedule::draft::Callee;
use crate::schedule::index::Index;
use crate::schedule::streams::{Port, Positions, Streams};
use crate::schedule::sub_group::SubGroup;
use crate::schedule::tree::for_siblings;

/// The positions that lie `step` elements along a row.
pub fn seek_step<'b>(streams: &Streams<'b>, row: &[Index<'b>], step: Index<'b>) -> Positions<'b> {
    let class = &streams.design.class;
    streams.seek(row, "step", class.kept..class.kept + class.reduced, step)
}

/// The outputs of one element, from the accumulators before and after it and the body's arguments.
pub fn finish<'b>(streams: &Streams<'b>, parts: [&[Val<'b>]; 3]) -> Vec<Val<'b>> {
    streams.code.call(Callee::Finish, "finished", &parts.concat())
}

/// One row, as a work-item of its sub-group sees it.
pub struct Row<'s, 'b> {
    pub streams: &'s Streams<'b>,
    pub sub: SubGroup<'b>,
    pub start: Positions<'b>,
    /// The end of the steps that the sub-group takes.
    end: Index<'b>,
    is_aligned: Val<'b>,
    /// Two cells for each work-item, and which of the two holds the last scan of the sub-group.
    joined: Records<'b>,
    side: Counter<'b>,
    /// A cell for each packet of a tile, and where the sub-group's own begin.
    cells: Records<'b>,
    home: Index<'b>,
}

/// A tile whose elements have been loaded and folded.
pub struct Tile<'b> {
    first: Index<'b>,
    inputs: Records<'b>,
    /// The scan of each of the work-item's packets.
    own: Records<'b>,
    /// What precedes each packet, and whether anything does yet.
    leads: Records<'b>,
    has_lead: Memory<'b>,
    pub total: Vec<Val<'b>>,
}

impl<'s, 'b> Row<'s, 'b> {
    /// The row of this number.
    pub fn new(
        streams: &'s Streams<'b>,
        sub: SubGroup<'b>,
        [number, end, is_aligned]: [Index<'b>; 3],
    ) -> Row<'s, 'b> {
        let (code, design) = (streams.code, streams.design);
        let home =
            if design.along_kept() { sub.number } else { sub.number * sub.size * design.depth };
        let shared =
            |len| if code.group_size() == 1 { Space::Private(len) } else { Space::Local(len) };
        Row {
            streams,
            sub,
            start: streams.seek(&streams.offsets(), "row", 0..design.class.kept, number),
            end,
            is_aligned: is_aligned.ne(0),
            joined: code.accumulators("joined", shared(2 * code.group_size())),
            side: code.counter("side", code.index(0)),
            cells: code.accumulators("cells", shared(design.depth * code.group_size())),
            home: home.named("home"),
        }
    }

    /// What the last scan of the sub-group left with the work-item of this number in the group.
    fn joined(&self, item: Index<'b>) -> Vec<Val<'b>> {
        self.joined.read(self.side.get() * self.streams.code.group_size() + item)
    }

    /// Calls `visit` with the nodes that cover the first `count` work-items in the last scan of the
    /// sub-group, from the last node to the first.
    pub fn for_nodes_before(&self, count: Index<'b>, visit: impl FnOnce(&[Val<'b>])) {
        self.for_node_ends(count, |end| visit(&self.joined(self.sub.item_of(end - 1))));
    }

    /// The same with the number of leaves up to the end of each node.
    fn for_node_ends(&self, count: Index<'b>, visit: impl FnOnce(Index<'b>)) {
        let code = self.streams.code;
        if code.is_exact() {
            return code.when(count.gt(0), || visit(count));
        }
        let end = code.counter("node_end", count);
        code.loop_while(
            || end.get().gt(0),
            |_| {
                visit(end.get());
                end.set(end.get() & (end.get() - 1));
            },
        );
    }

    /// Scans an accumulator of each of the first `size` work-items, and gives the last work-item's
    /// result. If they are the whole sub-group, that is a perfect binary tree of them. A round
    /// climbs two levels of it, and writes the other side, so that it needs only one barrier.
    pub fn scan_sub_group(&self, mine: &Record<'b>, size: Index<'b>) -> Vec<Val<'b>> {
        let (code, sub) = (self.streams.code, self.sub);
        let reach = code.counter("span", code.index(0));
        code.loop_while(
            || reach.get().lt(size),
            |_| {
                let span = reach.get();
                let gap = (span * sub.spacing).named("gap");
                let has = |spans: usize| match code.is_exact() {
                    true => span.gt(0) & sub.id.ge(span * spans),
                    false => span.gt(0) & ((sub.id + 1) & (span * (2 * spans) - 1)).eq(0),
                };
                let before = |spans: usize| self.joined(sub.item - gap * spans);
                code.when(has(1), || mine.set(&code.combine(&before(1), &mine.get())));
                code.when(has(2), || {
                    let earlier = Record::new(code, "earlier", &before(2));
                    code.when(sub.id.ge(span * 3), || {
                        earlier.set(&code.combine(&before(3), &earlier.get()))
                    });
                    mine.set(&code.combine(&earlier.get(), &mine.get()));
                });
                self.side.set(self.side.get() ^ 1);
                self.joined.write(self.side.get() * code.group_size() + sub.item, &mine.get());
                code.barrier();
                reach.set((span * 4).max(1));
            },
        );
        self.joined(sub.item_of(sub.size - 1))
    }

    /// Runs `body` with the number and the first step of each of the work-item's packets.
    fn for_packets(&self, first: Index<'b>, body: impl FnOnce(Index<'b>, Index<'b>)) {
        let Design { width, depth, .. } = *self.streams.design;
        self.streams.code.unrolled("u", depth, |u| {
            body(u, (first + (u * self.sub.size + self.sub.id) * width).named("i"));
        });
    }

    /// Whether the steps before `end` can move as vectors, if those of some ports ever can.
    fn are_vectors(&self, ports: &[Port], end: Index<'b>) -> Option<Val<'b>> {
        let has_vectors = ports.iter().any(|port| self.streams.is_vector(port));
        has_vectors.then(|| self.is_aligned & end.le(self.end))
    }

    fn cell(&self, packet: Index<'b>) -> Index<'b> {
        self.home + packet * self.sub.spacing
    }

    fn load(&self, first: Index<'b>) -> Records<'b> {
        let (streams, code, inputs) = (self.streams, self.streams.code, &self.streams.inputs);
        let Design { width, depth, .. } = *streams.design;
        let held = streams.hold(inputs, width * depth);
        let as_vectors = |u, i| streams.load_packet(&held, u, &streams.along(&self.start, i));
        let singly = |u: Index<'b>, i: Index<'b>| {
            code.unrolled("k", width, |k| {
                let (at, inside) = (seek_step(streams, &self.start, i + k), (i + k).lt(self.end));
                held.write(u * width + k, &streams.read(inputs, &at, Some(inside)));
            });
        };
        let ragged = |u, i: Index<'b>| {
            code.branch(self.are_vectors(inputs, i + width), || as_vectors(u, i), || singly(u, i));
        };
        // With no branch between them, the loads of a whole tile are all under way together.
        code.branch(
            self.are_vectors(inputs, first + self.sub.size * (width * depth)),
            || self.for_packets(first, as_vectors),
            || self.for_packets(first, ragged),
        );
        held
    }

    /// Loads the tile from step `first` on, and finds its total. A work-item scans each of its
    /// packets, and then a run of cells, which are one leaf of the sub-group's tree.
    pub fn fold(&self, first: Index<'b>) -> Tile<'b> {
        let (streams, code, sub) = (self.streams, self.streams.code, self.sub);
        let Design { width, depth, .. } = *streams.design;
        let inputs = self.load(first);
        let own = code.accumulators("own", Space::Private(width * depth));
        self.for_packets(first, |u, i| {
            let (packet, start) = (code.accumulator("packet"), u * width);
            code.unrolled("k", width, |k| {
                code.when((i + k).lt(self.end), || {
                    let element = streams.element(&inputs.read(start + k));
                    if code.is_exact() {
                        code.append(&packet, &element)
                    } else {
                        packet.set(&element)
                    }
                });
                own.write(start + k, &packet.get());
            });
            for_siblings(code, if code.is_exact() { 1 } else { width }, None, &|_, right, span| {
                let node = own.read(start + right - 1);
                code.unrolled("k", span, |k| code.prepend_at(&node, &own, start + right + k));
            });
            self.cells.write(self.cell(u * sub.size + sub.id), &own.read(start + (width - 1)));
        });
        code.barrier();
        let (mine, cell) = (code.accumulator("mine"), |u: Index<'b>| self.cell(sub.id * depth + u));
        if code.is_exact() {
            code.unrolled("u", depth, |u| {
                let packet = self.cells.read(cell(u));
                self.cells.write(cell(u), &mine.get());
                code.append(&mine, &packet);
            });
        } else {
            let nodes = code.accumulators("node", Space::Private(depth));
            code.unrolled("u", depth, |u| nodes.write(u, &self.cells.read(cell(u))));
            for_siblings(code, depth, None, &|_, right, span| {
                code.prepend_at(&nodes.read(right - 1), &nodes, right + (span - 1));
            });
            code.unrolled("u", depth, |u| self.cells.write(cell(u), &nodes.read(u)));
            mine.set(&nodes.read(code.index(depth - 1)));
        }
        let total = self.scan_sub_group(&mine, sub.size);
        let leads = code.accumulators("lead", Space::Private(depth));
        let has_lead = code.array("has_lead", Prim::Bool, Space::Private(depth));
        Tile { first, inputs, own, leads, has_lead, total }
    }

    /// Gives each packet of the tile that was last folded what precedes it there.
    pub fn spread(&self, tile: &Tile<'b>) {
        let (code, sub, depth) = (self.streams.code, self.sub, self.streams.design.depth);
        let packet = |u: Index<'b>| (u * sub.size + sub.id).named("packet");
        if code.is_exact() {
            return code.unrolled("u", depth, |u| {
                tile.leads.write(u, &self.cells.read(self.cell(packet(u))));
                let leaf = (packet(u) / depth).named("leaf");
                self.for_nodes_before(leaf, |node| self.precede_packet(tile, u, node));
            });
        }
        self.cells.write(self.cell(sub.id * depth + (depth - 1)), &self.joined(sub.item));
        code.barrier();
        code.unrolled("u", depth, |u| {
            tile.leads.write(u, &code.neutral());
            tile.has_lead.write(u, code.zero(Prim::Bool));
            self.for_node_ends(packet(u), |end| {
                self.precede_packet(tile, u, &self.cells.read(self.cell(end - 1)));
            });
        });
        code.barrier();
    }

    /// Puts a node before all that the tile has been given so far.
    pub fn precede(&self, tile: &Tile<'b>, node: &[Val<'b>]) {
        let depth = self.streams.design.depth;
        self.streams.code.unrolled("u", depth, |u| self.precede_packet(tile, u, node));
    }

    fn precede_packet(&self, tile: &Tile<'b>, u: Index<'b>, node: &[Val<'b>]) {
        let (code, width) = (self.streams.code, self.streams.design.width);
        if code.is_exact() {
            return code.prepend_at(node, &tile.leads, u);
        }
        code.unrolled("k", width, |k| code.prepend_at(node, &tile.own, u * width + k));
        let finish = &code.draft.kernel.reducer().expect("a scan has one").finish;
        if finish.has(|op| matches!(op, Op::Arg(arg) if arg < node.len())) {
            let (later, first) =
                (|| code.prepend_at(node, &tile.leads, u), || tile.leads.write(u, node));
            code.branch(Some(tile.has_lead.read(u)), later, first);
            tile.has_lead.write(u, !code.zero(Prim::Bool));
        }
    }

    /// Finishes each element of a tile that has been given all that precedes it.
    pub fn finish(&self, tile: &Tile<'b>) {
        let (streams, code, width) = (self.streams, self.streams.code, self.streams.design.width);
        self.for_packets(tile.first, |u, i| {
            let base = tile.leads.read(u);
            let after = Record::new(code, "after", &base);
            // Moves `after` past an element, and gives what finishes that.
            let pass = |k: Index<'b>| {
                let (before, held) = (after.get(), u * width + k);
                let own = tile.own.read(held);
                after.set(&if code.is_exact() { code.combine(&base, &own) } else { own });
                let after = after.get();
                move || finish(streams, [&before, &after, &tile.inputs.read(held)])
            };
            let as_vectors = || {
                let results = Vec::from_iter((0..width).map(|k| pass(code.index(k))()));
                streams.store_packet(&streams.along(&self.start, i), &results);
            };
            let singly = || {
                code.unrolled("k", width, |k| {
                    let results = pass(k);
                    code.when((i + k).lt(self.end), || {
                        streams.write(&seek_step(streams, &self.start, i + k), &results());
                    });
                });
            };
            code.branch(self.are_vectors(&streams.outputs, i + width), as_vectors, singly);
        });
    }
}
