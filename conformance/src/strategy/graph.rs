//! Random graphs of the catalog's operations, with shared nodes and mixed types.

use std::fmt;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{Flavour, Leaf, leaf};
use crate::catalog::{CATALOG, Operation};
use crate::value::{DType, Dynamic};

/// An operation, applied for a type to earlier values. The leaves are the first values.
#[derive(Clone)]
pub struct Node {
    /// The operation.
    pub operation: &'static Operation,
    /// The type that it is applied for.
    pub dtype: DType,
    /// The numbers of its operands.
    pub args: Vec<usize>,
    /// The type of its result.
    pub result: DType,
}

impl Node {
    /// Applies an operation, for a type that it takes.
    pub fn new(operation: &'static Operation, dtype: DType, args: Vec<usize>) -> Node {
        // The result's type is found by applying the operation, so that no table can disagree with
        // the API.
        let cpu = crate::subject::reference();
        let probe = |slot: &crate::catalog::Slot| {
            Dynamic::upload(
                &cpu,
                slot.dtype(dtype),
                &ndarray::ArrayD::from_elem(vec![0], false.into()),
            )
        };
        let operands: clarray::Result<Vec<Dynamic>> = operation.slots.iter().map(probe).collect();
        let result = (operation.apply)(dtype, &operands.expect("they are empty")).dtype;
        Node { operation, dtype, args, result }
    }
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let args: Vec<String> = self.args.iter().map(|arg| format!("v{arg}")).collect();
        write!(f, "{}<{}>({})", self.operation.name, self.dtype, args.join(", "))
    }
}

/// Leaves, and operations on them.
#[derive(Clone)]
pub struct Graph {
    /// The operands.
    pub leaves: Vec<(DType, Leaf)>,
    /// The operations.
    pub nodes: Vec<Node>,
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (i, (dtype, leaf)) in self.leaves.iter().enumerate() {
            write!(f, "\nv{i}: {dtype} = {leaf:?}")?;
        }
        self.nodes
            .iter()
            .zip(self.leaves.len()..)
            .try_for_each(|(node, i)| write!(f, "\nv{i} = {node:?}"))
    }
}

impl Graph {
    fn types(&self) -> Vec<DType> {
        self.leaves
            .iter()
            .map(|leaf| leaf.0)
            .chain(self.nodes.iter().map(|node| node.result))
            .collect()
    }

    fn push(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.leaves.len() + self.nodes.len() - 1
    }

    /// A value converted to a type, by further nodes if it needs any.
    fn convert(&mut self, mut value: usize, to: DType) -> usize {
        let mut from = self.types()[value];
        if from.is_complex() && !to.is_complex() {
            value = self.push(Node::new(Operation::named("re"), from, vec![value]));
            from = DType::Prim(from.part());
        }
        if from == to {
            return value;
        }
        let name =
            if to.is_complex() { format!("Complex{}", to.part().bits()) } else { to.to_string() };
        self.push(Node::new(Operation::named(&format!("cast {name}")), from, vec![value]))
    }

    /// Adds an operation on the latest value or the one before, and on any others.
    fn grow(&mut self, types: &[DType], skip: bool, choice: Index, others: [Index; 2]) {
        let known = self.types();
        let first = known.len().saturating_sub(1 + usize::from(skip));
        let dtype = known[first];
        let candidates = CATALOG.iter().filter(|operation| operation.takes(dtype));
        // Operations that join values are as likely as the far more numerous ones that do not.
        let weighted =
            candidates.flat_map(|o| std::iter::repeat_n(o, if o.slots.len() > 1 { 3 } else { 1 }));
        let operation = *choice.get(&weighted.collect::<Vec<_>>());
        let mut node = Node::new(operation, dtype, vec![first]);
        if types.contains(&node.result) {
            for (slot, other) in operation.slots[1..].iter().zip(others) {
                node.args.push(self.convert(other.index(known.len()), slot.dtype(dtype)));
            }
            self.push(node);
        }
    }
}

/// Graphs whose values all have one of `types`.
pub fn graph(types: Vec<DType>) -> impl Strategy<Value = Graph> {
    const FLAVOURS: &[Flavour] = &[Flavour::Small, Flavour::Ordinary, Flavour::Wild];
    let floats = types.iter().filter(|dtype| matches!(dtype, DType::Prim(prim) if prim.is_float()));
    let dtype = select([types.clone(), floats.copied().collect::<Vec<_>>().repeat(2)].concat());
    let leaves = vec((proptest::option::weighted(0.3, dtype.clone()), leaf(FLAVOURS, true)), 1..=4);
    let steps = vec((proptest::bool::weighted(0.2), any::<Index>(), any::<[Index; 2]>()), 1..=6);
    (dtype, leaves, steps).prop_map(move |(usual, leaves, steps)| {
        let leaves =
            leaves.into_iter().map(|(dtype, leaf)| (dtype.unwrap_or(usual), leaf)).collect();
        let mut graph = Graph { leaves, nodes: Vec::new() };
        steps
            .into_iter()
            .for_each(|(skip, choice, others)| graph.grow(&types, skip, choice, others));
        graph
    })
}
