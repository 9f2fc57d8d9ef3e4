//! Separates a graph into its structure, which keys the kernel cache, and its run-time values.

use std::slice;
use std::sync::Arc;

use super::recipe::address;
use super::walk::{Ahead, Notes, place};
use super::{Graph, Kind, Node};
use crate::device::Storage;
use crate::dtype::{DType, Literal, Prim};
use crate::few::Few;
use crate::ir::{IndexMap, Rule};
use crate::lower::{Func, Key, Source};

/// The most work that one kernel takes on, in units of one cheap operation. Drivers' compilers
/// take more than linear time, and registers run out.
pub(super) const MAX_WORK: usize = 512;

/// Steps that are no work, such as inputs, have a limit too.
const MAX_STEPS: usize = 4 * MAX_WORK;

pub(super) struct Trace<'g> {
    pub key: Key,
    /// The views and ramps, the scalars' fields and the tables, each in the order of the steps.
    pub streams: Few<Stream<'g>, 16>,
    pub uniforms: Few<Literal, 16>,
    pub tables: Few<&'g Node, 2>,
    pub work: usize,
    /// How many of the streams have the buffer and the strides of an earlier one.
    pub twins: usize,
    /// One of the folds, if there are any.
    pub fold: Option<&'g Node>,
    /// The matrix product, of which a kernel has at most one.
    pub product: Option<&'g Node>,
    /// The Fourier transforms, in any order.
    pub transforms: Vec<&'g Node>,
    steps: usize,
}

pub(super) struct Stream<'g> {
    pub node: &'g Node,
    /// A ramp has none.
    pub memory: Option<&'g Storage>,
    step: u16,
}

/// Whether two streams differ at most in where they start, and in their maps.
#[inline]
pub(super) fn are_twins(a: &Node, b: &Node) -> bool {
    a.has_memory_of(b) && a.dtype == b.dtype && a.layout.has_strides_of(&b.layout)
}

/// The work of a node without its operands.
#[inline]
pub(super) fn work(node: &Node) -> usize {
    match &node.kind {
        Kind::Apply(func, args) => {
            let first = args.first().map_or(node.dtype, |arg| arg.dtype);
            func.work(node.dtype.is_complex() || first.is_complex())
        }
        _ => 0,
    }
}

impl<'g> Trace<'g> {
    #[inline(always)]
    pub fn new() -> Trace<'g> {
        Trace {
            key: Key::new(),
            streams: Few::new(),
            uniforms: Few::new(),
            tables: Few::new(),
            work: 0,
            twins: 0,
            fold: None,
            product: None,
            transforms: Vec::new(),
            steps: 0,
        }
    }

    /// Adds the roots, which hold no error. Stops and returns false if they are too much work
    /// for one kernel, so its time is bounded however large the graph is.
    pub fn add(&mut self, roots: &[&'g Graph]) -> bool {
        let (mut shared, mut ahead) = (Notes::<u16>::new(), Ahead::new());
        roots.iter().rev().for_each(|&root| ahead.enter(slice::from_ref(root)));
        while let Some(node) = ahead.first() {
            // Only a node with several owners can be met twice, and a plain stream is found anyway.
            if !matches!(node.kind, Kind::View(_) | Kind::Ramp) && Arc::strong_count(node) > 1 {
                if let Some(&mut step) = shared.get(place(node)) {
                    self.key.add_again(step);
                    continue;
                }
                shared.add(place(node), self.steps as u16);
            }
            match &node.kind {
                Kind::Apply(func, args) => {
                    self.add_operation(node, func, args.len());
                    ahead.enter(args);
                }
                Kind::View(_) | Kind::Ramp => _ = self.stream(node),
                Kind::Mapped(..) => self.add_mapped(node),
                Kind::Scalar(fields) => self.add_uniform(node.dtype, fields),
                &Kind::Table { written, .. } => {
                    self.tables.push(node);
                    self.add_leaf(Source::Table { written }, node.dtype);
                }
                Kind::Viewed(_) => unreachable!("the planner moves a view to the leaves"),
                Kind::Failed(_) => unreachable!("an error replaces the whole graph above it"),
            }
            if self.work > MAX_WORK || self.steps > MAX_STEPS {
                return false;
            }
        }
        true
    }

    #[inline(always)]
    fn add_operation(&mut self, node: &'g Node, func: &Func, arity: usize) {
        self.work += if arity > 0 { work(node) } else { 0 };
        self.steps += 1;
        self.key.add_function(func, node.dtype, arity);
        match func {
            Func::Fold(_) => self.fold = Some(node),
            Func::Product => self.product = Some(node),
            Func::Fourier(_) => self.transforms.push(node),
            _ => {}
        }
    }

    #[inline(always)]
    fn add_leaf(&mut self, source: Source, dtype: DType) {
        self.steps += 1;
        self.key.add_leaf(source, dtype);
    }

    #[inline(always)]
    fn add_uniform(&mut self, dtype: DType, fields: &[Literal]) {
        fields.iter().for_each(|&field| self.uniforms.push(field));
        self.add_leaf(Source::Uniform, dtype);
    }

    /// Adds a stream, and gives its number. Equal views are one stream.
    #[inline]
    fn stream(&mut self, node: &'g Node) -> usize {
        let (memory, number) = (node.memory().map(|storage| &**storage), self.streams.len());
        let mut twin = number;
        for (earlier, other) in self.streams.iter().enumerate() {
            if other.memory.map(address) != memory.map(address) {
                continue;
            }
            let may_be_equal = other.node.layout.offset == node.layout.offset
                && other.node.maps().is_empty()
                && node.maps().is_empty();
            if (may_be_equal || twin == number) && are_twins(other.node, node) {
                if may_be_equal {
                    self.key.add_again(other.step);
                    return earlier;
                }
                twin = earlier;
            }
        }
        self.twins += usize::from(twin != number);
        self.streams.push(Stream { node, memory, step: self.steps as u16 });
        match memory {
            Some(_) => self.add_leaf(Source::Input(twin as u16), node.dtype),
            None => self.add_leaf(Source::Position(twin as u16), node.dtype),
        }
        number
    }

    #[inline(never)]
    fn add_mapped(&mut self, node: &'g Node) {
        let stream = self.stream(node);
        for map in node.maps() {
            let (coordinate, uniforms) = (self.stream(&map.coordinate), self.uniforms.len());
            self.key.set_aside();
            for number in [map.len as u64, map.stride as u64] {
                self.add_uniform(DType::INDEX, &[Literal::from_bits(Prim::U64, number)]);
                self.key.set_aside();
            }
            if !map.fill.is_empty() {
                self.add_uniform(node.dtype, &map.fill);
                self.key.set_aside();
            }
            let mut rule = map.rule;
            if let (Some(list), Rule::Listed { table, .. }) = (&map.list, &mut rule) {
                *table = self.tables.len() as u16;
                self.tables.push(list);
                self.add_leaf(Source::Table { written: false }, list.dtype);
                self.key.set_aside();
            }
            self.key.maps.push(IndexMap { stream, coordinate, rule, uniforms });
        }
    }
}
