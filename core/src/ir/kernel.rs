//! A kernel: scalar functions, the memory that they see, and the pattern that they run in.

use super::dense::Dense;
use super::function::{Function, Op, Value};
use super::group::WorkGroup;
use super::index_map::IndexMap;
use super::ops::BinaryOp;
use super::table::Table;
use super::transform::Transforms;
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
    /// The fields that a backend may have loops of its own for.
    pub shortcuts: Vec<Shortcut>,
}

/// Says that some fields of an accumulator are a known statistic of one float.
#[derive(Clone, Copy, Debug)]
pub struct Shortcut {
    /// The first of the fields.
    pub field: usize,
    /// The float, in the function that gives an element's accumulator.
    pub element: Value,
    /// The statistic.
    pub statistic: Statistic,
}

/// An accumulator of several fields, as `lower` defines it.
#[derive(Clone, Copy, Debug)]
pub enum Statistic {
    /// A count, a sum of squared deviations, a pivot, and the distance from that to the mean.
    Moments,
    /// The sums of the squares of small, other and large elements. The first are below the inverse of
    /// `limit` and are divided by `scale`, and the last are above it and are multiplied.
    Squares {
        /// A power of two.
        limit: f64,
        /// Another.
        scale: f64,
    },
    /// A mantissa, and an exponent of type `i64`.
    Product,
}

impl Statistic {
    /// The number of its fields.
    pub fn fields(self) -> usize {
        match self {
            Statistic::Moments => 4,
            Statistic::Squares { .. } => 3,
            Statistic::Product => 2,
        }
    }
}

/// Reductions along rows, whose results the elements of those rows then use.
///
/// The function of an element, in a stage and as the body, takes the inputs, and then for each earlier
/// stage its results and what it has kept. No function faults or writes to a table, and an element
/// that does not exist may be given the neutral accumulator.
#[derive(Clone, Debug)]
pub struct Rows {
    /// The reductions, in order.
    pub stages: Vec<Stage>,
    /// From the inputs at the start of a row and the results of every stage, to the outputs that have
    /// one element for each row. They come after those of the body.
    pub per_row: Function,
}

/// The reductions that need only the results of earlier stages.
#[derive(Clone, Debug)]
pub struct Stage {
    /// Gives an element's accumulator, and then values to keep, which would be dear to compute again.
    pub element: Function,
    /// Its `finish` takes the results of the earlier stages before the accumulator.
    pub reducer: Reducer,
}

impl Stage {
    /// The types of the values that it keeps for each element.
    pub fn kept(&self) -> Vec<Prim> {
        self.element.result_types().split_off(self.reducer.neutral.results.len())
    }
}

impl Reducer {
    /// One with no hints.
    pub fn new([neutral, combine, finish]: [Function; 3], is_exact: bool) -> Reducer {
        Reducer { neutral, combine, finish, is_exact, locates: None, shortcuts: Vec::new() }
    }

    /// The operation that `combine` applies to one field, if it treats that separately.
    pub fn operation(combine: &Function, field: usize) -> Option<(BinaryOp, Prim)> {
        let inst = &combine.code[combine.results[field].0];
        let Op::Binary(op) = inst.op else { return None };
        let operands = inst.args.iter().map(|arg| combine.code[arg.0].op);
        operands.eq([field, combine.results.len() + field].map(Op::Arg)).then_some((op, inst.ty))
    }

    /// The operation that `combine` applies to each field, if it treats them separately.
    pub fn fieldwise(combine: &Function) -> Option<Vec<(BinaryOp, Prim)>> {
        (0..combine.results.len()).map(|field| Reducer::operation(combine, field)).collect()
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

/// Sums of products along the one reduced axis, whose other axes end with rows and columns.
///
/// Each sum starts from zero, and takes in its terms in order with [`Self::parts`]. The body takes the
/// inputs and then the sum, and uses no input that moves from term to term.
#[derive(Clone, Debug)]
pub struct Product {
    /// From the inputs to the left factor, which is the same in every column, and to the right one,
    /// which is the same in every row. Each gives a `u32`, a `u64`, a float, or two floats that are a
    /// complex number.
    pub factors: [Function; 2],
}

/// One multiply-add of a product's term, which is rounded once.
#[derive(Clone, Copy)]
pub struct Part {
    /// The field of the sum that it goes to.
    pub sum: usize,
    /// The fields of the two factors.
    pub factors: [usize; 2],
    /// Whether their product is subtracted.
    pub is_negative: bool,
}

impl Product {
    /// The type of a factor's fields, and their number.
    pub fn fields(&self) -> (Prim, usize) {
        let types = self.factors[0].result_types();
        (types[0], types.len())
    }

    /// The multiply-adds of one term, in order.
    pub fn parts(&self) -> &'static [Part] {
        const COMPLEX: [Part; 4] = [
            Part { sum: 0, factors: [0, 0], is_negative: false },
            Part { sum: 0, factors: [1, 1], is_negative: true },
            Part { sum: 1, factors: [0, 1], is_negative: false },
            Part { sum: 1, factors: [1, 0], is_negative: false },
        ];
        &COMPLEX[..self.fields().1.pow(2)]
    }
}

/// The most terms of a sparse row that are summed in one chain. The sums of such pieces are summed in the same way.
pub const SPARSE_PIECE: u32 = 32;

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
    /// Stores them in the outputs, once the stages have gone through their row.
    Rows(Box<Rows>),
    /// Stores them in the one output, once the body has been given a sum of products.
    Product(Box<Product>),
    /// There are none. A step of a factorisation runs once for each index.
    Dense(Dense),
    /// There are none. The streams start whole lists: the pointers, columns and values of a sparse matrix, a dense one,
    /// and their product. The uniforms are the rows of the first, and the elements and columns of the second. Only the
    /// host is given one: elsewhere it is a map with a loop.
    Sparse,
    /// Stores them in the one output, once the body has been given an element of a transform.
    Transforms(Box<Transforms>),
}

/// A whole kernel.
#[derive(Clone, Debug)]
pub struct KernelIr {
    /// An identifier that tells a reader what it computes.
    pub name: String,
    /// The streams, with the outputs last.
    pub streams: Vec<Stream>,
    /// For each stream, the first that has the same buffer and the same strides.
    pub twins: Vec<usize>,
    /// What moves the streams besides their strides.
    pub maps: Vec<IndexMap>,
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

    /// The stages, if it has any.
    pub fn stages(&self) -> &[Stage] {
        if let Pattern::Rows(rows) = &self.pattern { &rows.stages } else { &[] }
    }

    /// Four functions for each stage, then the body, and then those of the pattern.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        let mut all = Vec::new();
        for Stage { element, reducer } in self.stages() {
            all.extend([element, &reducer.neutral, &reducer.combine, &reducer.finish]);
        }
        all.push(&self.body);
        all.extend(self.reducer().into_iter().flat_map(|r| [&r.neutral, &r.combine, &r.finish]));
        if let Pattern::Rows(rows) = &self.pattern {
            all.push(&rows.per_row);
        }
        if let Pattern::Product(product) = &self.pattern {
            all.extend(&product.factors);
        }
        if let Pattern::Transforms(transforms) = &self.pattern {
            all.extend(&transforms.inputs);
        }
        all.into_iter()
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
