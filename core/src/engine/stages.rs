//! Evaluates many graphs that share their nodes and are too large for one kernel.
//!
//! The nodes are taken in order, as many at a time as a kernel holds. Each kernel stores the
//! results among its nodes, and whatever later ones still need. So nothing is computed twice, and
//! the stages of a regular chain are alike and share one program.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::budget::{Budget, Cost};
use super::job::Job;
use super::split::{Parts, in_order, rebuilt, release};
use super::{Graph, Kind, Node, copy};
use crate::error::Result;

/// The most results of one kernel. Drivers take long to compile many more.
const MAX_RESULTS: usize = 16;

struct Stage<'g> {
    job: Job<'g>,
    parts: Parts,
    /// The nodes whose cost counts so far, and that cost.
    counted: FxHashSet<*const Node>,
    cost: Cost,
    /// Each result so far: its node, what computes it, and its array.
    results: Vec<(&'g Graph, Graph, Graph)>,
    /// The other nodes so far that later ones take.
    needed: Vec<&'g Graph>,
}

/// Runs a map whose outputs are `arrays`.
pub(super) fn run_in_stages(job: Job<'_>, arrays: &[&Graph]) -> Result<()> {
    let (order, parts) = in_order(job.roots);
    let mut arrays_of = FxHashMap::<*const Node, Vec<&Graph>>::default();
    for (&root, &array) in job.roots.iter().zip(arrays) {
        arrays_of.entry(Arc::as_ptr(root)).or_default().push(array);
    }
    let (counted, cost) = Default::default();
    let mut stage = Stage { job, parts, counted, cost, results: Vec::new(), needed: Vec::new() };
    for node in order {
        if !stage.budget().covers(stage.cost + stage.cost_of(node)) {
            stage.run()?;
        }
        let arrays = arrays_of.remove(&Arc::as_ptr(node)).unwrap_or_default();
        stage.add(node, &arrays);
        // A stage that ends at a result has less to store, and is more often like another.
        let is_half_full = !stage.budget().covers(stage.cost + stage.cost);
        if !arrays.is_empty() && (is_half_full || stage.results.len() >= MAX_RESULTS) {
            stage.run()?;
        }
    }
    stage.run()
}

impl<'g> Stage<'g> {
    fn budget(&self) -> Budget {
        let outputs = self.results.len() + self.needed.len() + 1;
        Budget::new(self.job.device, self.job.rank().max(2), outputs)
    }

    /// What an operation would add to the cost, with those operands that do not count yet.
    fn cost_of(&self, node: &Graph) -> Cost {
        let new = node.args().iter().filter(|arg| !self.counted.contains(&Arc::as_ptr(arg)));
        let new: Vec<Graph> = new.map(|arg| rebuilt(&self.parts, arg).0.clone()).collect();
        let own =
            if node.args().is_empty() { Cost::default() } else { self.budget().own_cost(node) };
        own + self.budget().measure(&new)
    }

    fn add(&mut self, node: &'g Graph, arrays: &[&Graph]) {
        let value = match &node.kind {
            Kind::Apply(_, operands) if !operands.is_empty() => {
                self.cost = self.cost + self.cost_of(node);
                self.counted.extend(operands.iter().chain([node]).map(Arc::as_ptr));
                let args = operands.iter().map(|arg| rebuilt(&self.parts, arg).0.clone());
                let value = node.with_args(args.collect());
                release(&mut self.parts, operands);
                let can_be_stored = node.device.is_some() && !node.is_call();
                self.needed.extend((can_be_stored && arrays.is_empty()).then_some(node));
                self.needed.retain(|&node| self.parts[&Arc::as_ptr(node)].uses > 0);
                value
            }
            _ => node.clone(),
        };
        self.results.extend(arrays.iter().map(|&array| (node, value.clone(), array.clone())));
        self.stand_in(node, value);
    }

    fn stand_in(&mut self, node: &Graph, value: Graph) {
        let part = self.parts.entry(Arc::as_ptr(node)).or_default();
        part.rebuilt = (part.uses > 0).then_some((value, Cost::default()));
    }

    /// Launches what has been added, and starts the next stage.
    fn run(&mut self) -> Result<()> {
        let (device, mut results) = (self.job.device, std::mem::take(&mut self.results));
        for node in std::mem::take(&mut self.needed) {
            let value = rebuilt(&self.parts, node).0.clone();
            if node.shape() == self.job.shape {
                results.push((node, value, Node::allocate(device, node.dtype, node.shape())?));
            } else {
                self.stand_in(node, copy(device, node.shape(), &value)?);
            }
        }
        let roots: Vec<&Graph> = results.iter().map(|result| &result.1).collect();
        let outputs = results.iter().map(|(.., array)| Ok((&**array.storage()?, &array.layout)));
        if !roots.is_empty() {
            Job { roots: &roots, outputs: &outputs.collect::<Result<Vec<_>>>()?, ..self.job }
                .run_planned()?;
        }
        results.into_iter().for_each(|(node, _, array)| self.stand_in(node, array));
        (self.counted, self.cost) = Default::default();
        Ok(())
    }
}
