//! The loops of a factorisation's step, for a work-group or for one work-item.

use std::marker::PhantomData;
use std::ops::Range;

use clarray_core::dense::{self, BLOCK, Matrix as _, Number};
use clarray_core::ir::{Space, Unroll, Val};
use clarray_core::math::{Real, Traced};

use super::matrices::{Matrix, fields, number, real};
use crate::quirks::warp::{SHUFFLE_XOR, WARP};
use crate::schedule::accumulators::shuffled;
use crate::schedule::code::{Code, Record, Records, choose};
use crate::schedule::index::Index;

#[derive(Clone, Copy)]
pub struct Workers<'h, 'b> {
    code: Code<'b>,
    /// How many they are, and the number of this one.
    count: usize,
    own: Index<'b>,
    held: PhantomData<&'h ()>,
}

/// The better of two sizes with their positions: the larger, or else the earlier.
pub fn better<'b>(a: &[Val<'b>], b: &[Val<'b>]) -> Vec<Val<'b>> {
    let is_second = a[0].lt(b[0]) | (a[0].eq(b[0]) & b[1].lt(a[1]));
    choose(is_second, b, a)
}

impl<'b> Workers<'_, 'b> {
    pub fn new(code: Code<'b>, is_shared: bool) -> Self {
        let (count, own) = match is_shared {
            true => (code.group_size(), code.item(code.index_type())),
            false => (1, code.index(0)),
        };
        Workers { code, count, own, held: PhantomData }
    }

    /// A loop, which is written out if its bounds are constants.
    fn walk(self, range: Range<Index<'b>>, step: usize, unroll: u8, body: &dyn Fn(Index<'b>)) {
        match (range.start.constant(), range.end.constant()) {
            (Some(start), Some(end)) => {
                (start..end).step_by(step).for_each(|at| body(self.code.index(at as usize)))
            }
            _ => self.code.range_with(
                "i",
                [range.start, range.end, self.code.index(step)],
                Unroll::By(unroll),
                body,
            ),
        }
    }

    /// This worker's iterations of a loop.
    fn own_part(self, range: Range<Index<'b>>, unroll: u8, body: &dyn Fn(Index<'b>)) {
        self.walk(range.start + self.own..range.end, self.count, unroll, body);
    }

    /// Shares out the copying of a matrix of these sides.
    pub fn copy(self, [rows, columns]: [Index<'b>; 2], from: Matrix<'_, 'b>, to: Matrix<'_, 'b>) {
        self.own_part(self.code.index(0)..rows * columns, 8, &|at| {
            let (column, row) = at.div_rem(rows, ["column", "row"]);
            to.set(row, column, from.get(row, column));
        });
    }

    /// [`dense::Workers::exchange`] in some columns. Each element that moves is traced back to where it
    /// starts, so that all can be read at once.
    pub fn exchange_in(
        self,
        matrix: Matrix<'_, 'b>,
        [count, columns]: [Index<'b>; 2],
        partner: &dyn Fn(Index<'b>) -> Index<'b>,
    ) {
        let (code, abreast) = (self.code, self.count.min(BLOCK));
        let own =
            (0..BLOCK).step_by(abreast).map(|first| (self.own % abreast + first).min(count - 1));
        let targets = Vec::from_iter(own.flat_map(|row| [row, partner(row)]));
        let sources = Vec::from_iter(targets.iter().map(|&row| code.counter("source", row)));
        self.walk(code.index(0)..count, 1, 8, &|step| {
            let (row, other) = (count - 1 - step, partner(count - 1 - step));
            for (source, at) in sources.iter().map(|source| (source, source.get())) {
                source.set(other.only_if(at.eq(row), row.only_if(at.eq(other), at)));
            }
        });
        self.walk(code.index(0)..columns, self.count / abreast, 1, &|first| {
            let column = (first + self.own / abreast).min(columns - 1);
            let values =
                Vec::from_iter(sources.iter().map(|source| matrix.get(source.get(), column)));
            dense::Workers::wait(self);
            targets.iter().zip(values).for_each(|(&row, value)| matrix.set(row, column, value));
        });
    }

    /// The best of every worker's size and position, for each of them. A barrier must come before it runs again.
    pub fn best_of_all(self, best: &Record<'b>) {
        let (code, own) = (self.code, self.own);
        let across = |spans: Range<usize>| {
            for span in (spans.start.ilog2()..spans.end.ilog2()).map(|level| code.index(1 << level))
            {
                best.set(&better(&best.get(), &shuffled(code, &SHUFFLE_XOR, &best.get(), span)));
            }
        };
        let (types, together) = (
            Vec::from_iter(best.get().iter().map(|it| it.ty())),
            if code.has_warps() { WARP } else { 1 },
        );
        let (parts, part) = (self.count / together, own / together);
        let cells = Records::new(code, "best", &types, Space::Local(parts));
        across(1..together);
        code.when((own % together).eq(0), || cells.write(part, &best.get()));
        code.barrier();
        if code.has_warps() {
            best.set(&cells.read(own % parts));
            return across(1..parts);
        }
        for half in (0..parts.ilog2()).rev().map(|level| 1 << level) {
            code.when(own.lt(half), || {
                cells.write(own, &better(&cells.read(own), &cells.read(own + half)))
            });
            code.barrier();
        }
        best.set(&cells.read(code.index(0)));
    }
}

impl<'h, 'b: 'h> dense::Workers for Workers<'h, 'b> {
    type Index = Index<'b>;
    type Float = Traced<'b>;
    type Matrix = Matrix<'h, 'b>;

    fn index(self, value: usize) -> Index<'b> {
        self.code.index(value)
    }

    fn min(self, a: Index<'b>, b: Index<'b>) -> Index<'b> {
        a.min(b)
    }

    fn to_float(self, index: Index<'b>) -> Real<Traced<'b>> {
        real(self.code, index.0.cast(self.code.draft.kernel.streams[0].dtype().part()))
    }

    fn to_index(self, float: Real<Traced<'b>>) -> Index<'b> {
        Index(float.0.val.cast(self.code.index_type()))
    }

    fn wait(self) {
        if self.count > 1 {
            self.code.global_barrier();
        }
    }

    fn repeat(self, range: Range<Index<'b>>, body: impl Fn(Index<'b>)) {
        self.walk(range, 1, 1, &body);
    }

    fn repeat_while(self, most: Index<'b>, test: impl Fn() -> Val<'b>, body: impl Fn()) {
        let count = self.code.counter("steps", self.code.index(0));
        self.code.loop_while(
            || count.get().lt(most) & test(),
            |_| {
                body();
                count.add(1);
            },
        );
    }

    fn fold(
        self,
        range: Range<Index<'b>>,
        first: Number<Traced<'b>>,
        body: impl Fn(Index<'b>, Number<Traced<'b>>) -> Number<Traced<'b>>,
    ) -> Number<Traced<'b>> {
        let sum = Record::new(self.code, "sum", &fields(first));
        self.walk(range, 1, 8, &|at| sum.set(&fields(body(at, number(self.code, &sum.get())))));
        number(self.code, &sum.get())
    }

    fn share(self, range: Range<Index<'b>>, body: impl Fn(Index<'b>)) {
        self.own_part(range, 1, &body);
    }

    fn exchange(
        self,
        column: Self::Matrix,
        count: Index<'b>,
        partner: impl Fn(Index<'b>) -> Index<'b>,
    ) {
        let zero = self.code.index(0);
        match self.count {
            1 => self.walk(zero..count, 1, 1, &|row| column.swap([row, partner(row)], zero)),
            _ => self.exchange_in(column, [count, self.code.index(1)], &partner),
        }
    }

    fn share_both<P: Copy>(
        self,
        outer: Range<Index<'b>>,
        prepare: impl Fn(Index<'b>) -> (Range<Index<'b>>, P),
        body: impl Fn(P, Index<'b>, Index<'b>),
    ) {
        // A warp's worth of neighbours share an inner loop.
        let abreast = self.count.min(WARP).min(self.count.div_ceil(2));
        self.walk(outer.start + self.own / abreast..outer.end, self.count / abreast, 1, &|at| {
            let (inner, common) = prepare(at);
            self.walk(inner.start + self.own % abreast..inner.end, abreast, 1, &|own| {
                body(common, at, own)
            });
        });
    }

    fn eliminate(
        self,
        matrix: Self::Matrix,
        rows: Range<Index<'b>>,
        column: Index<'b>,
        factor: impl Fn(Index<'b>) -> Number<Traced<'b>>,
        take: impl Fn(Number<Traced<'b>>, Number<Traced<'b>>, Number<Traced<'b>>) -> Number<Traced<'b>>,
    ) {
        self.share(rows, |row| {
            let term = |k, own| take(own, matrix.get(row, k), factor(k));
            matrix.set(
                row,
                column,
                self.fold(self.code.index(0)..column, matrix.get(row, column), term),
            );
        });
    }

    fn largest(
        self,
        range: Range<Index<'b>>,
        size: impl Fn(Index<'b>) -> Real<Traced<'b>>,
    ) -> Index<'b> {
        let zero = self.code.zero(self.code.draft.kernel.streams[0].dtype().part());
        let best = Record::new(self.code, "best", &[zero, range.start.0]);
        self.own_part(range, 4, &|at| {
            let (own, earlier) = ([size(at).0.val, at.0], best.get());
            best.set(&[0, 1].map(|field| earlier[0].lt(own[0]).select(own[field], earlier[field])));
        });
        if self.count > 1 {
            self.best_of_all(&best);
            self.wait();
        }
        Index(best.get()[1]).named("largest")
    }
}
