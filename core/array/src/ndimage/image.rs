//! An image as a kernel reads it: at any index, also beyond its edges.

use std::mem::discriminant;

use clarray_core::device::Device;
use clarray_core::dtype::{Literal, Prim};
use clarray_core::engine::{Graph, Kind, Node};
use clarray_core::error::Result;
use clarray_core::few::Few;
use clarray_core::ir::{Rule, Val};
use clarray_core::lower::{self, Fields, Func};

use crate::array::Pad;
use crate::element::Element;
use crate::expr::ArrayLike;
use crate::routine::{Memory, Signature, choose, word};
use crate::tensor::Tensor;
use crate::types::Tracer;

/// An expression of more nodes is evaluated first, since a filter computes each element several times.
const MOST_NODES: usize = 12;

/// A smaller image is not worth a kernel for its size of window.
const LARGE: usize = 2048;

/// The operand of a call.
#[derive(Clone)]
pub struct Image {
    pub operation: &'static str,
    pub graph: Graph,
    pub rule: Rule,
    pub fill: Few<Literal, 2>,
}

impl Image {
    pub fn new<T: Element>(
        operation: &'static str,
        array: impl ArrayLike<Elem = T>,
        pad: Pad<T>,
    ) -> Result<Image> {
        let (graph, (rule, fill)) = (array.into_graph(), pad.rule());
        graph.check().map(|()| Image { operation, graph, rule, fill })
    }

    pub fn shape(&self) -> &[usize] {
        self.graph.shape()
    }

    pub fn device(&self) -> &Device {
        self.graph.device.as_ref().expect("it holds no error")
    }

    pub fn is_large(&self) -> bool {
        self.graph.layout.len() >= LARGE
    }

    pub fn is_periodic(&self) -> bool {
        !matches!(self.rule, Rule::Edge | Rule::Constant)
    }

    /// After how many elements the padded image repeats along an axis, if it does.
    pub fn period(&self, axis: usize) -> Option<usize> {
        let len = self.shape()[axis];
        let period = match self.rule {
            Rule::Wrap => len,
            Rule::Reflect => 2 * len.saturating_sub(1),
            Rule::Symmetric => 2 * len,
            _ => return None,
        };
        Some(period.max(1))
    }

    /// What a kernel computes an element from.
    pub fn source(&self) -> Result<Source> {
        match is_cheap(&self.graph, &mut { MOST_NODES }) {
            true => Source::of(&self.graph, self.shape()),
            false => self.graph.in_memory().map(Source::Array),
        }
    }
}

fn is_cheap(node: &Node, budget: &mut usize) -> bool {
    let Some(rest) = budget.checked_sub(1) else { return false };
    *budget = rest;
    let is_simple = match &node.kind {
        Kind::View(_) | Kind::Scalar(_) => true,
        Kind::Apply(Func::Unary(op), _) => op.max_ulp() == 0,
        Kind::Apply(Func::Binary(op), _) => op.max_ulp() == 0,
        Kind::Apply(func, _) => {
            matches!(func, Func::Cast | Func::Select | Func::MulAdd | Func::Literal(_))
        }
        _ => false,
    };
    is_simple && node.args().iter().all(|arg| is_cheap(arg, budget))
}

/// A small expression whose arrays are in memory, and have the image's shape.
pub enum Source {
    Array(Graph),
    /// A scalar or a function.
    Node(Graph, Vec<Source>),
}

impl Source {
    fn of(node: &Graph, shape: &[usize]) -> Result<Source> {
        if let Kind::View(_) = node.kind {
            return Ok(Source::Array(Tensor(node.in_memory()?).broadcast(shape).0));
        }
        let args = node.args().iter().map(|arg| Source::of(arg, shape));
        Ok(Source::Node(node.clone(), args.collect::<Result<_>>()?))
    }

    pub fn is_narrow(&self) -> bool {
        match self {
            Source::Array(array) => Memory::is_narrow(array),
            Source::Node(_, args) => args.iter().all(Source::is_narrow),
        }
    }

    pub fn sign<'a>(&'a self, signature: &mut Signature<'a>) {
        signature.add(discriminant(self));
        let (node, args) = match self {
            Source::Array(array) => return signature.add_array(array),
            Source::Node(node, args) => (node, args),
        };
        signature.add((node.dtype, discriminant(&node.kind), args.len()));
        match &node.kind {
            Kind::Scalar(fields) => signature.add(fields),
            Kind::Apply(func, _) => signature.add(func),
            _ => unreachable!("nothing else is cheap"),
        }
        args.iter().for_each(|arg| arg.sign(signature));
    }

    fn bind<'k>(&self, k: Tracer<'k>) -> Term<'k> {
        match self {
            Source::Array(array) => Term::Array(Memory::read(k, array)),
            Source::Node(node, args) => match &node.kind {
                Kind::Scalar(fields) => Term::Scalar(k.scalar(fields).into()),
                _ => Term::Function(node.clone(), args.iter().map(|arg| arg.bind(k)).collect()),
            },
        }
    }
}

enum Term<'k> {
    Array(Memory<'k>),
    Scalar(Fields<'k>),
    Function(Graph, Vec<Term<'k>>),
}

impl<'k> Term<'k> {
    fn at(&self, k: Tracer<'k>, index: &[Val<'k>]) -> Fields<'k> {
        match self {
            Term::Array(memory) => memory.at(index),
            Term::Scalar(value) => value.clone(),
            Term::Function(node, args) => {
                let Kind::Apply(func, _) = &node.kind else { unreachable!("it is a function") };
                let args = Vec::from_iter(args.iter().map(|arg| arg.at(k, index)));
                lower::apply(k.0.builder, func, node.dtype, &args, &[])
            }
        }
    }
}

/// How far an index may lie beyond an edge.
#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Reach {
    Inside,
    /// By less than the axis is long.
    Near,
    Far,
}

/// An index inside an axis, and for a constant pad whether the element counts.
#[derive(Clone, Copy)]
pub struct Place<'k> {
    pub index: Val<'k>,
    pub counts: Option<Val<'k>>,
}

/// An image in a kernel. Indices are unsigned, and a negative one has wrapped.
pub struct Reader<'k> {
    pub k: Tracer<'k>,
    pub lens: Vec<Val<'k>>,
    pub fill: Fields<'k>,
    term: Term<'k>,
    rule: Rule,
}

impl<'k> Reader<'k> {
    pub fn new(k: Tracer<'k>, image: &Image, source: &Source, ty: Prim) -> Self {
        let lens = image.shape().iter().map(|&len| word(k, ty, len)).collect();
        Reader {
            k,
            lens,
            fill: k.scalar(&image.fill).into(),
            term: source.bind(k),
            rule: image.rule,
        }
    }

    pub fn place(&self, axis: usize, at: Val<'k>, reach: Reach) -> Place<'k> {
        let len = self.lens[axis];
        let period = match (reach, self.rule) {
            (Reach::Inside, _) => return Place { index: at, counts: None },
            (Reach::Far, Rule::Wrap) => Some(len),
            (Reach::Far, Rule::Reflect) => Some((len + len - 2.0).max(1.0)),
            (Reach::Far, Rule::Symmetric) => Some(len + len),
            _ => None,
        };
        let at =
            period.map_or(at, |period| at.lt(!at).select(at % period, period - 1.0 - !at % period));
        Place {
            index: self.rule.source(at, len),
            counts: (self.rule == Rule::Constant).then(|| at.lt(len)),
        }
    }

    pub fn read(&self, places: &[Place<'k>]) -> Fields<'k> {
        let value = self.term.at(self.k, &Vec::from_iter(places.iter().map(|place| place.index)));
        match places.iter().filter_map(|place| place.counts).reduce(|a, b| a & b) {
            Some(counts) => choose(counts, &value, &self.fill),
            None => value,
        }
    }
}
