//! Rows that have no aligned vectors. A few work-items read and write single elements side by side, and pass them on so
//! that each computes with neighbours, as it would with vectors.

use clarray_core::geometry::Access;
use clarray_core::ir::{Space, Stream, Val};

use crate::schedule::code::{Code, Memory, Records};
use crate::schedule::design::WARP;
use crate::schedule::exchange::{Exchange, Order};
use crate::schedule::index::Index;
use crate::schedule::streams::Streams;
use crate::schedule::sub_group::SubGroup;
use crate::schedule::tree::fold_first;

/// The tile from element `first` on, in a row of `len`.
#[derive(Clone, Copy)]
pub struct Span<'s, 'b> {
    pub row: &'s [Index<'b>],
    pub first: Index<'b>,
    pub len: Index<'b>,
}

#[derive(Clone, Copy)]
pub struct Passing<'b> {
    exchange: Exchange<'b>,
    words: Memory<'b>,
    /// Where in a tile the elements of the exchange start.
    start: Index<'b>,
    /// Whether it is a whole warp, which can skip a tile that has nothing for it.
    is_warp: bool,
}

impl<'b> Passing<'b> {
    /// For `lanes` neighbours of a sub-group. That is a constant, so each of their accesses has a constant offset.
    pub fn new(streams: &Streams<'b>, sub: SubGroup<'b>, lanes: usize) -> Passing<'b> {
        let (code, depth) = (streams.code, streams.design.depth);
        let own = SubGroup {
            id: sub.item % lanes,
            size: code.index(lanes),
            number: sub.item / lanes,
            ..sub
        };
        let exchange = Exchange { code, sub: own, depth, is_in_warp: code.has_warps() };
        let start = ((sub.id - own.id) * depth).named("passed");
        Passing {
            exchange,
            words: exchange.words(),
            start,
            is_warp: code.has_warps() && lanes == WARP,
        }
    }

    fn unless_idle(self, span: Span<'_, 'b>, body: impl FnOnce()) {
        if self.is_warp {
            self.exchange.code.when((span.first + self.start).lt(span.len), body)
        } else {
            body()
        }
    }

    /// This work-item's first element in some order, and how many the row has from there on.
    fn place(self, span: Span<'_, 'b>, order: Order) -> [Index<'b>; 2] {
        let i = (span.first + self.start + self.exchange.steps(order)[0]).named("i");
        [i, (span.len - span.len.min(i)).named("left")]
    }

    /// Visits the number of each of its elements that exists, with streams that reach it from some positions.
    fn for_each(
        self,
        streams: &Streams<'b>,
        (span, order): (Span<'_, 'b>, Order),
        visit: impl Fn(Index<'b>, &Streams<'b>, &[Index<'b>]),
    ) {
        let (Exchange { code, depth, .. }, [i, left]) = (self.exchange, self.place(span, order));
        let at = streams.along(span.row, i);
        code.unrolled("u", depth, |u| {
            let steps = (u * self.exchange.steps(order)[1]).named("steps");
            code.when(steps.lt(left), || visit(u, &streams.beyond(steps), &at));
        });
    }

    /// Fills `held` for the streams that are wanted. One that is the same along the row or is no memory is not passed.
    pub fn read(
        self,
        streams: &Streams<'b>,
        span: Span<'_, 'b>,
        held: &Records<'b>,
        is_wanted: &dyn Fn(usize) -> bool,
    ) {
        let is_passed = |stream: usize| {
            streams.design.class.access[stream] != Access::Fixed
                && streams.code.draft.kernel.streams[stream] != Stream::Position
        };
        let fields = || streams.inputs.iter().zip(&held.0).filter(|it| is_wanted(it.0.stream));
        self.unless_idle(span, || {
            for (order, passes) in [(Order::Interleaved, true), (Order::Neighbouring, false)] {
                self.for_each(streams, (span, order), |u, streams, at| {
                    for (&port, field) in fields().filter(|it| is_passed(it.0.stream) == passes) {
                        field.write(u, streams.read(&[port], at, None)[0]);
                    }
                });
            }
            for (_, &field) in fields().filter(|it| is_passed(it.0.stream)) {
                self.exchange.pass(self.words, field, [Order::Interleaved, Order::Neighbouring]);
            }
        });
    }

    /// Leaves the accumulator of this work-item's elements in the first of `nodes`.
    pub fn fold(
        self,
        code: Code<'b>,
        span: Span<'_, 'b>,
        nodes: &Records<'b>,
        element: &dyn Fn(Index<'b>) -> Vec<Val<'b>>,
    ) {
        let (depth, [_, left]) = (self.exchange.depth, self.place(span, Order::Neighbouring));
        nodes.write(code.index(0), &code.neutral());
        code.when(left.gt(0), || {
            code.unrolled("u", depth, |u| nodes.write(u, &element(u)));
            fold_first(code, nodes, depth, left);
        });
    }

    pub fn store(
        self,
        streams: &Streams<'b>,
        span: Span<'_, 'b>,
        element: &dyn Fn(Index<'b>) -> Vec<Val<'b>>,
    ) {
        let Exchange { code, depth, .. } = self.exchange;
        self.unless_idle(span, || {
            let types = code.draft.kernel.body.result_types();
            let results = Records::new(code, "results", &types, Space::Private(depth));
            code.unrolled("u", depth, |u| {
                results.write(u, &Vec::from_iter(types.iter().map(|&ty| code.zero(ty))))
            });
            // One that has no element has kept nothing.
            code.when(self.place(span, Order::Neighbouring)[1].gt(0), || {
                code.unrolled("u", depth, |u| results.write(u, &element(u)))
            });
            for &field in &results.0 {
                self.exchange.pass(self.words, field, [Order::Neighbouring, Order::Interleaved]);
            }
            self.for_each(streams, (span, Order::Interleaved), |u, streams, at| {
                streams.write(at, &results.read(u))
            });
        });
    }
}
