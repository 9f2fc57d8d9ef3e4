//! How much of a graph fits one kernel, in work and in arguments.

use std::ops::Add;

use super::trace::{MAX_WORK, Trace, are_twins, work};
use super::walk::nodes;
use super::{Graph, Kind, Node};
use crate::device::{Device, MAX_WORDS};

/// The words that a backend may need for its schedule, scratch memory and fault log.
const SCHEDULE_WORDS: usize = 12;

/// A stream that has a twin passes only its offset, but still takes a compiler some time.
const TWIN_WORDS: usize = 2;

/// What a graph asks of a kernel.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub work: usize,
    pub words: usize,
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
        let words = device.words().saturating_sub(fixed);
        Budget { words, stream_words }
    }

    /// What is left when the kernel has `others` in it as well.
    pub fn beside(self, others: &[&Graph]) -> Budget {
        let others: Vec<Graph> = others.iter().map(|&graph| graph.clone()).collect();
        Budget { words: self.words.saturating_sub(self.measure(&others).words), ..self }
    }

    pub fn admits(self, trace: &Trace<'_>) -> bool {
        let streams =
            (trace.streams.len() - trace.twins) * self.stream_words + trace.twins * TWIN_WORDS;
        let words = streams + trace.uniforms.len() + 2 * trace.tables.len();
        self.covers(Cost { work: trace.work, words })
    }

    pub fn covers(self, cost: Cost) -> bool {
        cost.work <= MAX_WORK && cost.words <= self.words
    }

    pub fn own_cost(self, node: &Node) -> Cost {
        let words = match &node.kind {
            Kind::View(_) | Kind::Ramp => self.stream_words,
            Kind::Mapped(_, maps) => maps.iter().fold(self.stream_words, |sum, map| {
                sum + self.stream_words + 2 + map.fill.len() + 2 * map.list.iter().len()
            }),
            Kind::Scalar(fields) => fields.len(),
            Kind::Table { .. } => 2,
            Kind::Apply(..) | Kind::Viewed(_) | Kind::Failed(_) => 0,
        };
        Cost { work: work(node), words }
    }

    /// The cost of some graphs together, with each shared node counted once.
    pub fn measure(self, graphs: &[Graph]) -> Cost {
        let (mut cost, mut firsts) = (Cost::default(), Vec::<&Node>::new());
        for node in nodes(graphs, |_| true) {
            cost = cost + self.own_cost(node);
            let is_stream = matches!(node.kind, Kind::View(_) | Kind::Ramp | Kind::Mapped(..));
            for stream in
                node.maps().iter().map(|map| &map.coordinate).chain(is_stream.then_some(node))
            {
                match firsts.iter().take(MAX_WORDS).any(|first| are_twins(first, stream)) {
                    true => cost.words -= self.stream_words - TWIN_WORDS,
                    false => firsts.push(stream),
                }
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
