//! A sparse matrix times a dense one.

use clarray_core::device::DeviceKind;
use clarray_core::dtype::Prim;
use clarray_core::engine::{Graph, Node, sparse};
use clarray_core::error::Result;
use clarray_core::ir::Val;
use clarray_core::lower::Fields;

use super::pattern::{Level, Pattern};
use crate::routine::{self, Memory, Variables, add_product, choose, word, zeros};
use crate::tensor::Tensor;
use crate::types::Tracer;

/// The terms whose loads are under way together.
const UNROLLED: u32 = 8;

/// `x` has two axes, and a row for each column of the pattern.
pub fn product(pattern: &Pattern, values: &Graph, x: &Graph) -> Result<Graph> {
    let (device, dtype, width) = (pattern.pointers.device(), values.dtype, x.shape()[1]);
    let is_native = device.info().kind == DeviceKind::Host && dtype.part().is_float();
    if is_native && width == 1 && !values.layout.is_empty() {
        let lists = [&pattern.pointers.graph, &pattern.columns.graph, values, x];
        return Ok(Tensor(sparse::times_vector(lists)?).with_axis(1).0);
    }
    let (result, mut terms) =
        (Node::allocate(device, dtype, &[pattern.shape[0], width])?, x.in_memory()?);
    for (number, level) in pattern.levels.iter().enumerate() {
        let entries = (number == 0).then_some([&pattern.columns.graph, values]);
        let (sum, shape) = (Sum { level, entries, terms: &terms }, [level.starts.len() - 1, width]);
        let Some(targets) = &level.targets else {
            routine::run("sparse_product", (device, &shape), None, Some(&result), &|k| {
                sum.of_piece(k)
            })?;
            break;
        };
        let partial = Node::allocate(device, dtype, &[level.partial_sums.max(1), width])?;
        routine::run("sparse_product", (device, &shape), None, None, &|k| {
            let (value, column) = (sum.of_piece(k), k.coordinate(1).single());
            let target = k.operand(Tensor(targets.graph.clone()).with_axis(1).0)[0].cast(Prim::U64);
            let rows = word(k, Prim::U64, pattern.shape[0]);
            for (array, row, is_there) in
                [(&result, target, target.lt(rows)), (&partial, target - rows, target.ge(rows))]
            {
                let memory = Memory::written(k, array);
                memory.store(or_nowhere(is_there, memory.position(&[row, column])), &value);
            }
            Fields::new()
        })?;
        terms = partial;
    }
    Ok(result)
}

fn or_nowhere<'k>(condition: Val<'k>, position: Val<'k>) -> Val<'k> {
    condition.select(position, position.with_bits(u64::MAX))
}

struct Sum<'a> {
    level: &'a Level,
    /// The columns and the values, unless the terms are partial sums.
    entries: Option<[&'a Graph; 2]>,
    terms: &'a Graph,
}

impl Sum<'_> {
    fn of_piece<'k>(&self, k: Tracer<'k>) -> Fields<'k> {
        let (starts, column) = (Tensor(self.level.starts.graph.clone()), k.coordinate(1).single());
        let bound = |first| {
            k.operand(starts.narrow(1, first..first + starts.len(1) - 1).with_axis(1).0)[0]
                .cast(Prim::U64)
        };
        let (start, end, terms) = (bound(0), bound(1), Memory::read(k, self.terms));
        let entries = self.entries.map(|arrays| arrays.map(|array| Memory::read(k, array)));
        let add = |sum: Fields<'k>, at: Val<'k>| {
            let (is_live, one) = (at.lt(end), sum[0].constant(1.0));
            let (row, factor) = match entries {
                Some([columns, values]) => (columns.at(&[at])[0].cast(Prim::U64), values.at(&[at])),
                None => (at, [one][..].into()),
            };
            let term = terms.load(or_nowhere(is_live, terms.position(&[row, column])));
            choose(is_live, &add_product(&sum, &factor, &term), &sum)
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
}
