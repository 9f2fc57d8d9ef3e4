//! Runs a job of any size. A graph that is too large for one kernel is cut, by copying parts of it
//! into arrays first.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::budget::{Budget, Cost};
use super::job::Job;
use super::reindex::reindex;
use super::seams::best_cut;
use super::{Graph, Node};
use crate::device::{Device, Passes};
use crate::error::Result;
use crate::layout::Layout;
use crate::lower::Form;

impl Job<'_> {
    /// Runs a job that has been planned, as several kernels if it is too large for one.
    pub fn run_planned(self) -> Result<()> {
        self.run_piece(true)
    }

    /// The same for a piece of a job. Those between its seams count as one launch, which is the first's.
    fn run_piece(self, is_first: bool) -> Result<()> {
        if let [root] = self.roots
            && root.awaits.has(Passes::SEAM)
            && let Some(pieces) = self.at_a_seam()
        {
            return pieces.iter().zip([is_first, false]).try_for_each(
                |((root, part), is_first)| {
                    let outputs = &[(self.outputs[0].0, part)];
                    Job { shape: &part.shape, roots: &[root], outputs, ..self }.run_piece(is_first)
                },
            );
        }
        if self.is_empty() || self.launch_if_it_fits(is_first)? {
            return Ok(());
        }
        if self.outputs.len() > 1 {
            let half = self.outputs.len() / 2;
            Job { roots: &self.roots[..half], outputs: &self.outputs[..half], ..self }
                .run_planned()?;
            return Job { roots: &self.roots[half..], outputs: &self.outputs[half..], ..self }
                .run_planned();
        }
        let rest = cut(self.device, self.roots[0], self.budget().beside(&self.roots[1..]))?;
        let roots: Vec<&Graph> =
            [&rest].into_iter().chain(self.roots[1..].iter().copied()).collect();
        Job { roots: &roots, ..self }.run_or_refuse()
    }

    /// The two sides of a large map that has a seam, each with its part of the output.
    fn at_a_seam(&self) -> Option<[(Graph, Layout); 2]> {
        let (&[(_, place)], Form::Map) = (self.outputs, self.form) else { return None };
        let (axis, at) = best_cut(self.device, self.roots[0], place)?;
        let [front, back] = [0..at, at..self.shape[axis]].map(|range| {
            let view = Layout::contiguous(self.shape).narrow(axis, range.clone());
            Some((reindex(self.roots[0], self.shape, &view)?, place.narrow(axis, range)))
        });
        Some([front?, back?])
    }
}

/// Writes `source`, broadcast, to part of an array of which the caller has the sole use.
///
/// The source may read that memory only at the positions being written, or outside them.
pub fn store(array: &Node, part: &Layout, source: &Graph) -> Result<()> {
    let (device, outputs) = (array.checked_device()?, &[(&**array.storage()?, part)]);
    Job { device, shape: &part.shape, roots: &[source], outputs, form: Form::Map, axes: &[] }.run()
}

/// A new array in C order that holds `source`, broadcast to `shape`.
pub fn copy(device: &Device, shape: &[usize], source: &Graph) -> Result<Graph> {
    source.check()?;
    let array = Node::allocate(device, source.dtype, shape)?;
    store(&array, &array.layout, source)?;
    Ok(array)
}

/// What has become of a node of the original graph.
#[derive(Default)]
pub(super) struct Part {
    /// The uses by nodes that have not been rebuilt yet. At 0, a temporary array can be freed.
    pub uses: usize,
    /// The node that stands for it, and a bound on that node's cost.
    pub rebuilt: Option<(Graph, Cost)>,
}

pub(super) type Parts = FxHashMap<*const Node, Part>;

/// The nodes of some graphs, each once and after its operands, and how often each is an operand.
pub(super) fn in_order<'g>(roots: &[&'g Graph]) -> (Vec<&'g Graph>, Parts) {
    let (mut order, mut parts, mut path) = (Vec::new(), Parts::default(), Vec::new());
    for &root in roots {
        if let Entry::Vacant(part) = parts.entry(Arc::as_ptr(root)) {
            part.insert(Part::default());
            path.push((root, 0));
        }
        while let Some((node, visited)) = path.pop() {
            let Some(arg) = node.args().get(visited) else {
                order.push(node);
                continue;
            };
            path.push((node, visited + 1));
            let first_use = || {
                path.push((arg, 0));
                Part::default()
            };
            parts.entry(Arc::as_ptr(arg)).or_insert_with(first_use).uses += 1;
        }
    }
    (order, parts)
}

/// A graph with the same values that fits the budget, unless a single operation does not.
pub(super) fn cut(device: &Device, root: &Graph, budget: Budget) -> Result<Graph> {
    let (order, mut parts) = in_order(&[root]);
    for node in order {
        let rebuilt = rebuild(device, node, &mut parts, budget)?;
        parts.entry(Arc::as_ptr(node)).or_default().rebuilt = Some(rebuilt);
    }
    Ok(rebuilt(&parts, root).0.clone())
}

pub(super) fn rebuilt<'p>(parts: &'p Parts, node: &Graph) -> &'p (Graph, Cost) {
    parts[&Arc::as_ptr(node)].rebuilt.as_ref().expect("operands come before their users")
}

/// Rebuilds one node on its rebuilt operands, evaluating the largest of them until it fits.
fn rebuild(
    device: &Device,
    node: &Graph,
    parts: &mut Parts,
    budget: Budget,
) -> Result<(Graph, Cost)> {
    let own = budget.own_cost(node);
    let originals @ [_, ..] = node.args() else {
        return Ok((node.clone(), own));
    };
    let (args, cost) = loop {
        let args: Vec<Graph> = originals.iter().map(|arg| rebuilt(parts, arg).0.clone()).collect();
        // The sum counts shared nodes twice, so it is only a cheap first test.
        let mut cost = originals.iter().fold(own, |cost, arg| cost + rebuilt(parts, arg).1);
        if !budget.covers(cost) {
            cost = own + budget.measure(&args);
        }
        let largest = originals
            .iter()
            .filter(|arg| {
                !arg.is_call()
                    && (rebuilt(parts, arg).1.work > 0 || !rebuilt(parts, arg).0.maps().is_empty())
            })
            .max_by_key(|arg| rebuilt(parts, arg).1.work + rebuilt(parts, arg).1.words);
        let Some(largest) = largest.filter(|_| !budget.covers(cost)) else { break (args, cost) };
        let array = copy(device, largest.shape(), &rebuilt(parts, largest).0)?;
        let cost = budget.own_cost(&array);
        parts.entry(Arc::as_ptr(largest)).or_default().rebuilt = Some((array, cost));
    };
    release(parts, originals);
    Ok((node.with_args(args.into()), cost))
}

/// Records that the user of some operands has been rebuilt.
pub(super) fn release(parts: &mut Parts, operands: &[Graph]) {
    for operand in operands {
        let part = parts.entry(Arc::as_ptr(operand)).or_default();
        part.uses -= 1;
        if part.uses == 0 {
            part.rebuilt = None;
        }
    }
}
