//! Long sums of floats, which lose no digits.
//!
//! The terms are added one after another in blocks of [`BLOCK`]. At the start of each block, the
//! last one's sum joins the total, and the rounding error of that addition starts the new block.
//! So the error is that of one block, however many there are, and it costs one more register.

use super::index::Int;
use super::{Emitter, Lane, Temporary, both};
use crate::dtype::Prim;
use crate::ir::{BinaryOp, Val, Var};
use crate::loops::affine::{Affine, Symbol};
use crate::loops::nest::{Assign, BLOCK, Blocks, Loop, Node, Update};
use crate::lower::Fields;

/// In a loop of fewer turns, a test in each costs less than cutting the loop at a block's end.
const MIN_RUN: i128 = 8;

/// What a sum knows of the terms before its current block.
#[derive(Clone)]
pub(super) struct Earlier<'a> {
    totals: Vec<Var<'a>>,
    /// The number of terms so far, if the kernel has to count them. It may wrap.
    count: Option<Var<'a>>,
}

/// The temporary of a sum, and the number of its terms before the current one.
pub(super) type NumberedSum<'a> = (usize, &'a Affine);

impl<'a> Temporary<'a> {
    pub fn value(&self) -> Fields<'a> {
        let parts = self.parts.iter().map(|part| part.get());
        match &self.earlier {
            None => parts.collect(),
            Some(earlier) => parts.zip(&earlier.totals).map(|(x, total)| total.get() + x).collect(),
        }
    }

    /// Adds the current block to the total by Knuth's two-sum, which also gives the error.
    fn end_block(&self) {
        for (block, total) in self.parts.iter().zip(self.earlier.iter().flat_map(|e| &e.totals)) {
            let (a, b) = (total.get(), block.get());
            let sum = a + b;
            let b_taken = sum - a;
            let error = (a - (sum - b_taken)) + (b - b_taken);
            total.set(sum);
            block.set(error.is_finite().select(error, 0.0));
        }
    }
}

/// Where in its block the term with this number lies.
fn place(number: Val<'_>) -> Val<'_> {
    number.cast(Prim::U32) & (BLOCK - 1) as f64
}

impl<'a> Emitter<'a> {
    /// What a temporary needs besides its first value, if `start` begins a long sum of floats.
    pub(super) fn earlier(&self, start: &Assign, first: &[Val<'a>]) -> Option<Earlier<'a>> {
        let is_sum = matches!(start.update, Update::Neutral(BinaryOp::Add));
        let is_long = !matches!(start.blocks, Blocks::Single);
        let is_counted = matches!(start.blocks, Blocks::Counted);
        (is_sum && is_long && first[0].ty().is_float()).then(|| Earlier {
            totals: first.iter().map(|&zero| self.builder.variable(zero)).collect(),
            count: is_counted.then(|| self.builder.variable(self.constant(Prim::U32, 0))),
        })
    }

    /// Before the step of a sum, ends the block of each lane whose next term starts a new one.
    pub(super) fn end_full_blocks(&mut self, step: &Assign, lanes: &[Lane<'a>]) {
        let array = step.target.array;
        if !matches!(step.update, Update::Combined(..)) || self.within_block == Some(array) {
            return;
        }
        let mut due = Vec::new();
        for lane in lanes {
            let Some(sum @ Temporary { earlier: Some(earlier), .. }) = &lane.temporaries[array]
            else {
                return;
            };
            let number = match (&step.blocks, earlier.count) {
                (_, Some(count)) => {
                    let before = count.get();
                    let taken = lane.takes_turn.map(|takes| takes.cast(Prim::U32));
                    count.set(before + taken.unwrap_or(before.constant(1.0)));
                    before
                }
                (Blocks::Numbered(number), _) if may_start_block(number, lane) => {
                    self.long(number, lane)
                }
                _ => continue,
            };
            due.extend(both(Some(place(number).eq(0.0)), lane.takes_turn).map(|now| (now, sum)));
        }
        for together in due.chunk_by(|a, b| a.0.is_same(b.0)) {
            self.builder.when(together[0].0, || together.iter().for_each(|due| due.1.end_block()));
        }
    }

    /// The long sum that takes one term in each turn of a loop, if its blocks start in the same
    /// turns for all who share the loop. `differs` tells the loops that they disagree about.
    pub(super) fn numbered_sum(
        &self,
        each: &'a Loop,
        lanes: &[Lane<'a>],
        differs: impl Fn(Symbol) -> bool,
    ) -> Option<NumberedSum<'a>> {
        let Node::Assign(Assign { target, blocks: Blocks::Numbered(number), .. }) =
            each.body.last()?
        else {
            return None;
        };
        lanes[0].temporaries[target.array].as_ref()?.earlier.as_ref()?;
        let is_shared = number.coefficient(each.var) == 1 && !number.symbols().any(differs);
        let is_long =
            self.launch.fixed[each.var].is_none_or(|(low, high)| high - low + 1 >= MIN_RUN);
        (is_shared && is_long).then_some((target.array, number))
    }

    /// Ends the blocks if the turn `at` starts a new one, and gives the last turn of its block.
    pub(super) fn begin_run(
        &mut self,
        (array, number): NumberedSum<'a>,
        (var, at): (Symbol, Val<'a>),
        lanes: &[Lane<'a>],
    ) -> Val<'a> {
        let place = place(self.long(number, &lanes[0].with(var, Int::of(at))));
        let sums = lanes.iter().filter_map(|lane| lane.temporaries[array].as_ref());
        self.builder.when(place.eq(0.0), || sums.for_each(Temporary::end_block));
        at + ((BLOCK - 1) as f64 - place).cast(Prim::I64)
    }
}

/// Whether a term's number can be a multiple of [`BLOCK`]. In most unrolled turns it cannot.
fn may_start_block(number: &Affine, lane: &Lane<'_>) -> bool {
    let written_out = |symbol: Symbol| lane.values[symbol].filter(|int| int.computed.is_none());
    let mut steps = number.part(|symbol| written_out(symbol).is_none());
    steps.terms.push((Symbol::MAX, BLOCK));
    number.value(|symbol| written_out(symbol).map_or(0, |int| int.constant)) % steps.divisor() == 0
}
