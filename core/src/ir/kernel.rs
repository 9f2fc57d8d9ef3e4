//! A kernel: scalar functions, the memory that they see, and the pattern that they run in.

use super::function::{Function, Op, Value};
use super::group::WorkGroup;
use super::ops::BinaryOp;
use super::table::Table;
use crate::dtype::{DType, Prim};

/// Something that moves through the index space with an offset and strides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stream {
    /// Elements that are read.
    Input(DType),
    /// The position itself, as a `u64`, with no memory behind it.
    Position,
    /// Elements that are written.
    Output(DType),
}

impl Stream {
    /// The type of the stream's elements.
    pub fn dtype(self) -> DType {
        match self {
            Stream::Input(dtype) | Stream::Output(dtype) => dtype,
            Stream::Position => DType::INDEX,
        }
    }

    /// Whether the stream is written.
    pub fn is_output(self) -> bool {
        matches!(self, Stream::Output(_))
    }
}

/// How the results of the body are combined along the reduced axes.
///
/// They are the leaves of one tree, in C order: neighbouring pairs are combined, then pairs of
/// those, and one that is left over moves up as it is. So each node covers a power of two of them,
/// from a multiple of that power on, except at the end. A scan gives each element the root of the
/// tree that ends with it. A reduction combines the neutral accumulator with its root.
#[derive(Clone, Debug)]
pub struct Reducer {
    /// From nothing to the accumulator that changes no other when it is combined with it.
    pub neutral: Function,
    /// An earlier accumulator and a later one to one. It is associative apart from rounding.
    pub combine: Function,
    /// The last accumulator to the fields of the outputs.
    pub finish: Function,
    /// Whether every tree gives the same result, so that a backend may choose its own. In a
    /// reduction the order of the leaves is then free too.
    pub is_exact: bool,
    /// Set to `Min` or `Max` if the accumulator is a value and its position, and `combine` keeps
    /// the first NaN or else the first extreme value. A backend may use that to go faster.
    pub locates: Option<BinaryOp>,
}

impl Reducer {
    /// The operation that `combine` applies to each field, if it treats them separately.
    pub fn fieldwise(combine: &Function) -> Option<Vec<(BinaryOp, Prim)>> {
        let fields = combine.results.len();
        let operation = |(field, result): (usize, &Value)| {
            let inst = &combine.code[result.0];
            let Op::Binary(op) = inst.op else { return None };
            let operands = inst.args.iter().map(|arg| combine.code[arg.0].op);
            operands.eq([Op::Arg(field), Op::Arg(fields + field)]).then_some((op, inst.ty))
        };
        combine.results.iter().enumerate().map(operation).collect()
    }
}

/// Orders each row by the result of the body, and keeps the order of elements with equal results.
///
/// The body takes an element, which is an unsigned integer, to a key of the same type. There is
/// one input and one output. The geometry has a kept axis of rows and a reduced axis along them,
/// both streams are contiguous, and the output starts its buffer. If their elements have the same
/// size, they may be the same memory.
#[derive(Clone, Copy, Debug)]
pub struct Sorter {
    /// Set if the output is the `u64` position in its row that each element came from, in place
    /// of the element. It is the narrowest of `u32` and `u64` that holds those positions.
    pub positions: Option<Prim>,
    /// The number of a uniform that is an element whose key is all ones.
    pub last: usize,
}

/// What a backend does with the results of the body.
#[derive(Clone, Debug)]
pub enum Pattern {
    /// Stores them in the outputs.
    Map,
    /// There are none, since the body does its own writing.
    Groups(WorkGroup),
    /// Sorts the input by them.
    Sort(Sorter),
    /// Combines them along the reduced axes.
    Reduce(Box<Reducer>),
    /// Combines all but the first, in any order, with the bin of table 0 that the first numbers.
    /// A bin is as many neighbouring elements as there are such results, and one past the table's
    /// end is left out. The operation is `Add` of integers, or `Max` of `u32`. There is no output.
    ScatterAdd(BinaryOp),
    /// Combines them along the reduced axes, with a result for each. `finish`
    /// is called once for each element, and may write to tables. It takes the accumulator of the
    /// elements before that one, the accumulator that includes it, and the body's arguments.
    Scan(Box<Reducer>),
}

/// A whole kernel.
#[derive(Clone, Debug)]
pub struct KernelIr {
    /// An identifier that tells a reader what it computes.
    pub name: String,
    /// The streams, with the outputs last.
    pub streams: Vec<Stream>,
    /// The type of each uniform.
    pub uniforms: Vec<Prim>,
    /// The tables.
    pub tables: Vec<Table>,
    /// From the fields of the other streams to those of the outputs, or to an accumulator.
    pub body: Function,
    /// What becomes of the body's results.
    pub pattern: Pattern,
}

impl KernelIr {
    /// The reducer, if this is a reduction or a scan.
    pub fn reducer(&self) -> Option<&Reducer> {
        match &self.pattern {
            Pattern::Reduce(reducer) | Pattern::Scan(reducer) => Some(reducer),
            _ => None,
        }
    }

    /// The work-group, if the body is a work-item of one.
    pub fn work_group(&self) -> Option<&WorkGroup> {
        if let Pattern::Groups(group) = &self.pattern { Some(group) } else { None }
    }

    /// Whether this is a scan.
    pub fn is_scan(&self) -> bool {
        matches!(self.pattern, Pattern::Scan(_))
    }

    /// Roughly how often `combine` runs for an element, besides the once that folds it in. A scan
    /// that must follow the tree takes a step for each level.
    pub fn combinations(&self) -> usize {
        if matches!(&self.pattern, Pattern::Scan(reducer) if !reducer.is_exact) { 24 } else { 2 }
    }

    /// The body, and the functions of the pattern.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        let reducer = self.reducer().into_iter().flat_map(|r| [&r.neutral, &r.combine, &r.finish]);
        std::iter::once(&self.body).chain(reducer)
    }

    /// Whether a value of this type appears anywhere.
    pub fn uses(&self, prim: Prim) -> bool {
        let stored = self.streams.iter().map(|s| s.dtype());
        let mut stored = stored.chain(self.tables.iter().map(|t| t.dtype));
        self.uniforms.contains(&prim)
            || stored.any(|dtype| dtype.prims().any(|field| field == prim))
            || self.functions().any(|function| function.uses(prim))
    }

    /// Whether a launch needs a fault log.
    pub fn can_fault(&self) -> bool {
        self.functions().any(|function| function.has(Op::uses_fault_log))
    }

    /// Whether the time of an element depends on its data.
    pub fn has_loop(&self) -> bool {
        self.functions().any(Function::has_loop)
    }
}
