//! Long sums of floats, which lose no digits.
//!
//! The terms are added one after another in blocks of [`BLOCK`]. At the start of each block, the
//! last one's sum joins the total, and the rounding error of that addition starts the new block.
//! So the error is that of one block, however many there are, and it costs one more register.

use clarray_core::dtype::Prim;
use clarray_core::ir::{BinaryOp, Builder, Val, Var};
use clarray_core::lower::Fields;

use super::state::{Earlier, Emitter, Instance, Int, Temporary, both};
use crate::loops::affine::{Affine, Symbol};
use crate::loops::nest::{Assign, BLOCK, Blocks, Loop, Node, Tag, Update};

/// How a loop finds the ends of a sum's blocks, so that no term has to test for one.
#[derive(Clone)]
pub(super) struct Ends {
    /// The sum's temporary.
    pub array: usize,
    /// The number of terms before the first of an iteration.
    number: Affine,
    /// Whether each iteration takes one term, and the loop runs a block at a time. Otherwise each
    /// iteration takes several, all of one block.
    pub by_blocks: bool,
}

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
        // With a sum for each of many instances, more registers would let fewer work-items run at
        // once.
        let has_instances = self.vars.iter().any(|&var| self.nest.tag(var) == Some(Tag::Ilp));
        let declare = if has_instances { Builder::cold_variable } else { Builder::variable };
        (is_sum && is_long && first[0].ty().is_float()).then(|| Earlier {
            totals: first.iter().map(|&zero| declare(self.builder, zero)).collect(),
            count: is_counted.then(|| self.builder.variable(self.constant(Prim::U32, 0))),
        })
    }

    /// Before the step of a sum, ends the block of each instance whose next term starts a new one.
    pub(super) fn end_full_blocks(&mut self, step: &Assign, instances: &[Instance<'a>]) {
        let array = step.target.array;
        if !matches!(step.update, Update::Combined(..)) || self.within_block.contains(&array) {
            return;
        }
        let mut due = Vec::new();
        for instance in instances {
            let Some(sum @ Temporary { earlier: Some(earlier), .. }) = &instance.temporaries[array]
            else {
                return;
            };
            let number = match (&step.blocks, earlier.count) {
                (_, Some(count)) => {
                    let before = count.get();
                    let taken = instance.is_active.map(|takes| takes.cast(Prim::U32));
                    count.set(before + taken.unwrap_or(before.constant(1.0)));
                    before
                }
                (Blocks::Numbered(number), _) if may_start_block(number, instance) => {
                    self.long(number, instance)
                }
                _ => continue,
            };
            due.extend(both(Some(place(number).eq(0.0)), instance.is_active).map(|now| (now, sum)));
        }
        for together in due.chunk_by(|a, b| a.0.is_same(b.0)) {
            self.builder.when(together[0].0, || together.iter().for_each(|due| due.1.end_block()));
        }
    }

    /// How a loop can find the ends of the blocks of the long sum that it belongs to. They must
    /// fall in the same iterations for every instance and work-item that shares the loop. `differs`
    /// says whether a loop has different values among those.
    pub(super) fn block_ends(
        &self,
        each: &Loop,
        instances: &[Instance<'a>],
        differs: impl Fn(Symbol) -> bool,
    ) -> Option<Ends> {
        let (mut inner, mut last) = (Vec::new(), each.body.last()?);
        while let Node::Loop(next) = last {
            inner.push(next.var);
            last = next.body.last()?;
        }
        let Node::Assign(Assign { target, blocks: Blocks::Numbered(number), .. }) = last else {
            return None;
        };
        let array = target.array;
        instances[0].temporaries[array].as_ref()?.earlier.as_ref()?;
        if self.within_block.contains(&array) || number.symbols().any(differs) {
            return None;
        }
        if inner.is_empty() {
            let is_short = self.launch.fixed[each.var].is_some_and(|(low, high)| high - low < 8);
            let by_blocks = number.coefficient(each.var) == 1 && !is_short;
            return by_blocks.then(|| Ends { array, number: number.clone(), by_blocks });
        }
        // The inner loops must add less than the step from which the rest can start a block.
        inner.iter().try_for_each(|&var| self.launch.fixed[var].map(drop))?;
        let [first, last] = [-1, 1].map(|sign| self.extreme(number, |s| inner.contains(&s), sign));
        let step = step_of(first.clone());
        let is_within = first.constant % step == 0 && last.constant - first.constant < step;
        is_within.then_some(Ends { array, number: first, by_blocks: false })
    }

    fn end_blocks(&self, ends: &Ends, instances: &[Instance<'a>]) {
        let sums =
            instances.iter().filter_map(|instance| instance.temporaries[ends.array].as_ref());
        sums.for_each(Temporary::end_block);
    }

    /// At the start of an iteration of several terms, ends the blocks if the first starts a new
    /// one.
    pub(super) fn begin_iteration(&mut self, ends: &Ends, instances: &[Instance<'a>]) {
        let is_due = place(self.long(&ends.number, &instances[0])).eq(0.0);
        self.builder.when(is_due, || self.end_blocks(ends, instances));
    }

    /// Opens a loop over the blocks that the iterations of `each` from `first` to `last` lie in,
    /// and gives its counter, and the first and the last iteration within a block.
    pub(super) fn open_blocks(
        &mut self,
        ends: &Ends,
        each: &Loop,
        (first, last): (Val<'a>, Val<'a>),
        instances: &[Instance<'a>],
    ) -> (Var<'a>, (Val<'a>, Val<'a>)) {
        // Unless the loop has been split, its first iteration has the first term.
        let mut lower = each.bounds.iter().filter(|bound| bound.coefficient(each.var) > 0);
        let is_aligned = lower.all(|bound| *bound == ends.number);
        let number = self.long(&ends.number, &instances[0].with(each.var, Int::of(first)));
        let start = if is_aligned { first } else { first - place(number).cast(Prim::I64) };

        let next = self.builder.variable(start);
        let blocks = self.builder.open_loop();
        let start = next.get();
        blocks.exit_if(last.lt(start));
        let first = if is_aligned {
            self.end_blocks(ends, instances);
            start
        } else {
            self.builder.when(first.le(start), || self.end_blocks(ends, instances));
            first.max(start)
        };
        (next, (first, last.min(start + (BLOCK - 1) as f64)))
    }

    /// Closes the loop of [`Self::open_blocks`].
    ///
    /// Each value of that loop is computed as late as it can be. NVIDIA's assembler (driver 580)
    /// keeps a plain matrix product within 32 registers, and with any fewer to spare it no longer
    /// overlaps the loads, which doubles the time.
    pub(super) fn close_blocks(&self, counter: Var<'a>) {
        counter.set(counter.get() + BLOCK as f64);
        self.builder.end();
    }
}

/// The greatest divisor of [`BLOCK`] that divides each term of an expression.
fn step_of(mut affine: Affine) -> i128 {
    affine.terms.push((Symbol::MAX, BLOCK));
    affine.divisor()
}

/// Whether a term's number can be a multiple of [`BLOCK`]. In most unrolled iterations it cannot.
fn may_start_block(number: &Affine, instance: &Instance<'_>) -> bool {
    let written_out = |symbol: Symbol| instance.values[symbol].filter(|int| int.computed.is_none());
    let step = step_of(number.part(|symbol| written_out(symbol).is_none()));
    number.value(|symbol| written_out(symbol).map_or(0, |int| int.constant)) % step == 0
}
