//! Cuts a graph that is too large for one kernel, by evaluating parts of it first.

use std::collections::hash_map::Entry;
use std::ops::Add;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::trace::{MAX_WORK, Trace, work};
use super::{Graph, Kind, Node, copy};
use crate::device::Device;
use crate::error::Result;

/// The bytes that a backend may need for each number or pointer it passes to a kernel.
const WORD: usize = 8;

/// The words that a backend may need for its schedule, scratch memory and fault log.
const SCHEDULE_WORDS: usize = 12;

/// A device may allow thousands, but NVIDIA's compiler takes minutes over that many streams.
const MAX_WORDS: usize = 320;

/// What a graph asks of a kernel.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    work: usize,
    words: usize,
}

impl Add for Cost {
    type Output = Cost;

    fn add(self, other: Cost) -> Cost {
        Cost { work: self.work + other.work, words: self.words + other.words }
    }
}

/// What one kernel can give to its inputs.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    words: usize,
    /// A pointer, an offset and the strides.
    stream_words: usize,
}

impl Budget {
    /// The budget of a kernel over `rank` axes, which has `reserved` other streams.
    pub fn new(device: &Device, rank: usize, reserved: usize) -> Budget {
        let stream_words = 2 + rank;
        let fixed = SCHEDULE_WORDS + rank + reserved * stream_words;
        let words = (device.info().max_parameter_bytes / WORD).min(MAX_WORDS).saturating_sub(fixed);
        Budget { words, stream_words }
    }

    /// What is left when the kernel has `others` in it as well.
    pub fn beside(self, others: &[&Graph]) -> Budget {
        let others: Vec<Graph> = others.iter().map(|&graph| graph.clone()).collect();
        Budget { words: self.words.saturating_sub(self.measure(&others).words), ..self }
    }

    pub fn admits(self, trace: &Trace<'_>) -> bool {
        let streams = trace.streams.len() * self.stream_words;
        let words = streams + trace.uniforms.len() + 2 * trace.tables.len();
        self.covers(Cost { work: trace.work, words })
    }

    pub fn covers(self, cost: Cost) -> bool {
        cost.work <= MAX_WORK && cost.words <= self.words
    }

    pub fn own_cost(self, node: &Node) -> Cost {
        let words = match &node.kind {
            Kind::View(_) | Kind::Ramp => self.stream_words,
            Kind::Scalar(fields) => fields.len(),
            Kind::Table { .. } => 2,
            Kind::Apply(..) | Kind::Failed(_) => 0,
        };
        Cost { work: work(node), words }
    }

    /// The cost of some graphs together, with each shared node counted once.
    pub fn measure(self, graphs: &[Graph]) -> Cost {
        let mut seen = FxHashSet::default();
        let mut pending: Vec<&Graph> = graphs.iter().collect();
        let mut cost = Cost::default();
        while let Some(node) = pending.pop() {
            if seen.insert(Arc::as_ptr(node)) {
                cost = cost + self.own_cost(node);
                pending.extend(node.args());
            }
        }
        cost
    }
}

/// By how many words some operands and outputs overfill the arguments of a kernel over `shape`,
/// once those operands that are expressions have been evaluated.
pub fn excess_words(
    device: &Device,
    shape: Option<&[usize]>,
    operands: &[Graph],
    outputs: usize,
) -> usize {
    let budget = Budget::new(device, shape.map_or(0, <[usize]>::len).max(2), outputs);
    let words = |node: &Graph| match node.args() {
        [] => budget.own_cost(node).words,
        _ => budget.stream_words,
    };
    operands.iter().map(words).sum::<usize>().saturating_sub(budget.words)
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
    let (Kind::Apply(func, _), originals @ [_, ..]) = (&node.kind, node.args()) else {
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
            .filter(|arg| rebuilt(parts, arg).1.work > 0 && !arg.is_call())
            .max_by_key(|arg| rebuilt(parts, arg).1.work + rebuilt(parts, arg).1.words);
        let Some(largest) = largest.filter(|_| !budget.covers(cost)) else { break (args, cost) };
        let array = copy(device, largest.shape(), &rebuilt(parts, largest).0)?;
        let cost = budget.own_cost(&array);
        parts.entry(Arc::as_ptr(largest)).or_default().rebuilt = Some((array, cost));
    };
    release(parts, originals);
    Ok((Node::apply("split", func.clone(), node.dtype, args), cost))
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
