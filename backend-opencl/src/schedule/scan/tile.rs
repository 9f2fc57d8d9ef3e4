//! The scan of one tile by a sub-group.
//!
//! Each work-item loads a few packets of the tile and folds each. The totals of the packets are
//! scanned in local memory, and each work-item then finishes its own elements.

use clarray_core::ir::{Space, Val};

use crate::schedule::code::{Counter, Record, Records};
use crate::schedule::design::Design;
use crate::schedule::draft::Callee;
use crate::schedule::index::Index;
use crate::schedule::streams::{Port, Positions, Streams};
use crate::schedule::sub_group::SubGroup;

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
        Row {
            streams,
            sub,
            start: streams.seek(&streams.offsets(), "row", 0..design.class.kept, number),
            end,
            is_aligned: is_aligned.ne(0),
            joined: code.accumulators("joined", Space::Local(2 * code.group_size())),
            side: code.counter("side", code.index(0)),
            cells: code.accumulators("cells", Space::Local(design.depth * code.group_size())),
            home: home.named("home"),
        }
    }

    /// What the last scan of the sub-group left with the work-item of this number in the group.
    pub fn joined(&self, item: Index<'b>) -> Vec<Val<'b>> {
        self.joined.read(self.side.get() * self.streams.code.group_size() + item)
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
                let has = |spans: usize| span.gt(0) & sub.id.ge(span * spans);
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
            let packet = code.accumulator("packet");
            code.unrolled("k", width, |k| {
                let element = || streams.element(&inputs.read(u * width + k));
                code.when((i + k).lt(self.end), || code.append(&packet, &element()));
                own.write(u * width + k, &packet.get());
            });
            self.cells.write(self.cell(u * sub.size + sub.id), &packet.get());
        });
        code.barrier();
        let mine = code.accumulator("mine");
        code.unrolled("u", depth, |u| {
            let cell = self.cell(sub.id * depth + u).named("cell");
            let packet = self.cells.read(cell);
            self.cells.write(cell, &mine.get());
            code.append(&mine, &packet);
        });
        Tile { first, inputs, own, total: self.scan_sub_group(&mine, sub.size) }
    }

    /// For each of the work-item's packets, what precedes it in the tile that was last folded.
    pub fn leads(&self) -> Records<'b> {
        let (code, sub, depth) = (self.streams.code, self.sub, self.streams.design.depth);
        let leads = code.accumulators("lead", Space::Private(depth));
        code.unrolled("u", depth, |u| {
            let packet = (u * sub.size + sub.id).named("packet");
            let leaf = (packet / depth).named("leaf");
            leads.write(u, &self.cells.read(self.cell(packet)));
            code.when(leaf.gt(0), || {
                leads.write(u, &code.combine(&self.joined(sub.item_of(leaf - 1)), &leads.read(u)));
            });
        });
        leads
    }

    /// Finishes each element of a tile that `carry` precedes.
    pub fn finish(&self, tile: &Tile<'b>, leads: &Records<'b>, carry: &[Val<'b>]) {
        let (streams, code, width) = (self.streams, self.streams.code, self.streams.design.width);
        self.for_packets(tile.first, |u, i| {
            let base = code.combine(carry, &leads.read(u));
            let after = Record::new(code, "after", &base);
            // Moves `after` past an element, and gives what finishes that.
            let pass = |k: Index<'b>| {
                let (before, held) = (after.get(), u * width + k);
                after.set(&code.combine(&base, &tile.own.read(held)));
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
