//! A sparse matrix times a dense one.
//!
//! An item sums one piece. Where pieces are long, neighbouring items would read memory far apart, so a work-group
//! first brings the terms of its pieces into local memory.

use clarray_core::device::DeviceKind;
use clarray_core::dtype::Prim;
use clarray_core::engine::{Graph, Node, sparse};
use clarray_core::error::Result;
use clarray_core::ir::{SPARSE_PIECE as PIECE, Val, WorkGroup};
use clarray_core::lower::Fields;

use super::pattern::{GROUP, Level, Pattern, STAGED};
use crate::routine::{
    Local, Memory, Signature, Variables, add_product, barrier, choose, group_and_item, word, zeros,
};
use crate::tensor::Tensor;
use crate::types::Tracer;

const OPERATION: &str = "sparse_product";

/// The terms whose loads are under way together.
const UNROLLED: u32 = 8;

/// The places in local memory, with those that [`spread`] leaves out.
const SLOTS: usize = STAGED + STAGED / PIECE as usize;

/// `x` has two axes, and a row for each column of the pattern.
pub fn product(pattern: &Pattern, values: &Graph, x: &Graph) -> Result<Graph> {
    let (device, dtype, width) = (pattern.pointers.device(), values.dtype, x.shape()[1]);
    let is_native = device.info().kind == DeviceKind::Host && dtype.part().is_float();
    if is_native && width > 0 && !values.layout.is_empty() {
        let lists = [&pattern.pointers.graph, &pattern.columns.graph, values, x];
        return sparse::times_dense(lists);
    }
    let (result, mut terms) =
        (Node::allocate(device, dtype, &[pattern.shape[0], width])?, x.in_memory()?);
    let entries = [&pattern.columns.graph.in_memory()?, &values.in_memory()?];
    for (number, level) in pattern.levels.iter().enumerate() {
        let partial = match level.partial_sums {
            0 => None,
            count => Some(Node::allocate(device, dtype, &[count, width])?),
        };
        let entries = (number == 0).then_some(entries);
        let sums =
            Sums { level, entries, terms: &terms, result: &result, partial: partial.as_ref() };
        match &level.groups {
            Some(groups) if sums.suit_groups() => sums.in_groups(&groups.graph)?,
            _ => sums.by_piece()?,
        }
        terms = partial.unwrap_or(terms);
    }
    Ok(result)
}

fn or_nowhere<'k>(condition: Val<'k>, position: Val<'k>) -> Val<'k> {
    let position = position.cast(Prim::U64);
    condition.select(position, position.with_bits(u64::MAX))
}

/// A gap after each piece's worth of terms puts those that neighbouring items read in different banks.
fn spread(slot: Val<'_>) -> Val<'_> {
    slot + (slot >> f64::from(PIECE.ilog2()))
}

/// Where a run starts and ends, from a list of starts.
fn pair<'k>(k: Tracer<'k>, starts: &Graph, run: Val<'k>) -> [Val<'k>; 2] {
    [run, run + 1.0].map(|at| Memory::read(k, starts).at(&[at])[0])
}

/// The sums of one level's pieces.
struct Sums<'a> {
    level: &'a Level,
    /// The columns and the values, unless the terms are partial sums.
    entries: Option<[&'a Graph; 2]>,
    terms: &'a Graph,
    result: &'a Graph,
    partial: Option<&'a Graph>,
}

impl<'a> Sums<'a> {
    fn arrays(&self) -> impl Iterator<Item = &'a Graph> {
        let targets = self.level.targets.as_ref().map(|targets| &targets.graph);
        let always = [&self.level.starts.graph, self.terms, self.result];
        always
            .into_iter()
            .chain(self.entries.into_iter().flatten())
            .chain(targets)
            .chain(self.partial)
    }

    fn signature(&self, schedule: &str) -> Signature<'a> {
        let mut signature = Signature::default();
        let present =
            [self.entries.is_some(), self.level.targets.is_some(), self.partial.is_some()];
        signature.add((schedule, self.level.longest, present));
        self.arrays().for_each(|array| signature.add_array(array));
        signature
    }

    /// The row of the terms that entry `at` is for, and its value.
    fn entry<'k>(&self, k: Tracer<'k>, at: Val<'k>) -> (Val<'k>, Option<Fields<'k>>) {
        let Some(entries) = self.entries else { return (at, None) };
        let [column, value] = entries.map(|array| Memory::read(k, array).at(&[at]));
        (column[0].cast(at.ty()), Some(value))
    }

    /// Stores the sum of a piece in its row, or among the partial sums.
    fn store<'k>(&self, k: Tracer<'k>, [piece, column]: [Val<'k>; 2], sum: &[Val<'k>]) {
        let target = self.level.targets.as_ref().map_or(piece, |targets| {
            Memory::read(k, &targets.graph).at(&[piece])[0].cast(piece.ty())
        });
        let rows = word(k, piece.ty(), self.result.shape()[0]);
        let partial = self.partial.map(|partial| (partial, target - rows, target.ge(rows)));
        for (array, row, is_there) in
            [(self.result, target, target.lt(rows))].into_iter().chain(partial)
        {
            let memory = Memory::written(k, array);
            memory.store(or_nowhere(is_there, memory.position(&[row, column])), sum);
        }
    }

    fn by_piece(&self) -> Result<()> {
        let (starts, pieces) =
            (Tensor(self.level.starts.graph.clone()), self.level.starts.len() - 1);
        let bounds = [0, 1].map(|first| starts.narrow(1, first..first + pieces).with_axis(1).0);
        let mut signature = self.signature("pieces");
        bounds.iter().for_each(|bound| signature.add_array(bound));
        let output = self.level.targets.is_none().then_some(&**self.result);
        let place = (self.level.starts.device(), &[pieces, self.result.shape()[1]][..]);
        signature.run(OPERATION, place, None, output, &|k| {
            let [start, end] = bounds.clone().map(|bound| k.operand(bound)[0].cast(Prim::U64));
            let column = k.coordinate(1).single();
            let sum = self.of_piece(k, [start, end], column);
            if output.is_some() {
                return sum;
            }
            self.store(k, [k.coordinate(0).single(), column], &sum);
            Fields::new()
        })
    }

    fn of_piece<'k>(
        &self,
        k: Tracer<'k>,
        [start, end]: [Val<'k>; 2],
        column: Val<'k>,
    ) -> Fields<'k> {
        let terms = Memory::read(k, self.terms);
        let add = |sum: Fields<'k>, at: Val<'k>| {
            let (is_live, (row, factor)) = (at.lt(end), self.entry(k, at));
            let term = terms.load(or_nowhere(is_live, terms.position(&[row, column])));
            choose(is_live, &add_term(&sum, factor, &term), &sum)
        };
        let steps = self.level.longest.min(UNROLLED);
        let run = |sum, first: Val<'k>| {
            (0..steps).fold(sum, |sum, step| add(sum, first + f64::from(step)))
        };
        let zero = zeros(k, self.terms.dtype);
        if self.level.longest <= UNROLLED {
            return run(zero, start);
        }
        let (sum, count) = (
            Variables::new(&zero),
            (end - start + f64::from(UNROLLED - 1)) >> f64::from(UNROLLED.ilog2()),
        );
        count.times(|round| sum.set(&run(sum.get(), start + round * f64::from(UNROLLED))));
        sum.get()
    }

    fn suit_groups(&self) -> bool {
        self.result.shape()[1] == 1
            && 2 * SLOTS * self.terms.dtype.size() <= self.level.starts.device().info().local_memory
            && self.arrays().all(|array| Memory::is_narrow(array))
    }

    fn in_groups(&self, groups: &'a Graph) -> Result<()> {
        let (mut tiles, dtype, mut signature) =
            (Vec::new(), self.terms.dtype, self.signature("groups"));
        let kept_terms = Local::new(&mut tiles, dtype, SLOTS);
        let kept_factors = self.entries.map(|_| Local::new(&mut tiles, dtype, SLOTS));
        signature.add_array(groups);
        let place = (self.level.starts.device(), &[groups.layout.len() - 1][..]);
        signature.run(OPERATION, place, Some(WorkGroup { size: GROUP, tiles }), None, &|k| {
            let [group, item] = group_and_item(k);
            let ([first, last], column) = (pair(k, groups, group), item.constant(0.0));
            let starts = &self.level.starts.graph;
            let [base, end] = [first, last].map(|piece| Memory::read(k, starts).at(&[piece])[0]);
            for slot in (0..STAGED).step_by(GROUP).map(|slot| item + slot as f64) {
                let (row, factor) = self.entry(k, (base + slot).min(end - 1.0));
                kept_terms.write(spread(slot), &Memory::read(k, self.terms).at(&[row, column]));
                kept_factors.zip(factor).inspect(|(kept, factor)| kept.write(spread(slot), factor));
            }
            let barrier = barrier(k);
            ((last - first + (GROUP - 1) as f64 - item) >> f64::from(GROUP.ilog2())).times(
                |round| {
                    let piece = first + item + round * GROUP as f64;
                    let ([start, end], sum) =
                        (pair(k, starts, piece), Variables::new(&zeros(k, dtype)));
                    (end - start).times(|step| {
                        let read = |kept: Local| kept.read(barrier, spread(start - base + step), 0);
                        sum.set(&add_term(&sum.get(), kept_factors.map(read), &read(kept_terms)));
                    });
                    self.store(k, [piece, column], &sum.get());
                },
            );
            Fields::new()
        })
    }
}

fn add_term<'k>(sum: &[Val<'k>], factor: Option<Fields<'k>>, term: &[Val<'k>]) -> Fields<'k> {
    add_product(sum, &factor.unwrap_or_else(|| [sum[0].constant(1.0)][..].into()), term)
}
