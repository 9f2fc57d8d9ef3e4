//! The typed intermediate representation that core hands to a backend.
//!
//! A [`KernelIr`] is scalar code inside a pattern. The backend walks the index space in whatever
//! order suits it, loads each input stream, runs the body, and stores or reduces the results.
//! Every value is primitive: an element with several fields is several values.

mod builder;
mod ops;
mod print;
mod verify;

use smallvec::SmallVec;

pub use builder::{Builder, Val};
pub use ops::{BinaryOp, Domain, UnaryOp};
pub use verify::{Verified, verify};

use crate::dtype::{DType, Literal, Prim};

/// The result of the instruction with this number in its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub usize);

/// What an instruction does with its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A constant.
    Const(Literal),
    /// One of the function's arguments.
    Arg(usize),
    /// One of the kernel's uniforms, which are the same for every element.
    Uniform(usize),
    /// A function of one value.
    Unary(UnaryOp),
    /// A function of two values of one type.
    Binary(BinaryOp),
    /// `a * b + c` of floats, rounded once.
    MulAdd,
    /// A float to the power of an `i32` uniform or constant, by repeated squaring from the
    /// lowest bit up, and then one division if the exponent is negative.
    Powi,
    /// The second operand if the first is true, otherwise the third.
    Select,
    /// A conversion as Rust's `as` does it. To `bool` it is a comparison with zero.
    Cast(Prim),
    /// The same bits as another number type of the same size.
    Bitcast(Prim),
    /// A field of the table's element at a `u64` position, or zero past the table's end.
    Load(TableField),
    /// Writes the second operand to a field of the table's element at a `u64` position. Past
    /// the table's end it does nothing.
    Store(TableField),
    /// If the first operand is true, reports the second (`i64` or `u64`) as an index out of
    /// bounds for the third (`u64`).
    Fault,
}

impl Op {
    /// Whether the instruction does something, in place of giving a value.
    pub fn is_effect(self) -> bool {
        matches!(self, Op::Store(_) | Op::Fault)
    }
}

/// One field of the elements of one table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TableField {
    /// The table's number.
    pub table: usize,
    /// The field's number.
    pub field: usize,
}

/// One instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    /// What it does.
    pub op: Op,
    /// Its operands, which come earlier in the function.
    pub args: SmallVec<[Value; 3]>,
    /// The type of its value. An effect has `Bool` here, and no value that can be used.
    pub ty: Prim,
}

/// Scalar code from arguments to results.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    /// The type of each argument.
    pub args: Vec<Prim>,
    /// The instructions, in order.
    pub code: Vec<Inst>,
    /// The values returned.
    pub results: Vec<Value>,
}

impl Function {
    /// The type of a value.
    pub fn ty(&self, value: Value) -> Prim {
        self.code[value.0].ty
    }

    /// The type of each result.
    pub fn result_types(&self) -> Vec<Prim> {
        self.results.iter().map(|&value| self.ty(value)).collect()
    }
}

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

/// A buffer that the body reads or writes at positions it computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    /// The type of its elements.
    pub dtype: DType,
    /// Whether it is written and not read.
    pub written: bool,
}

/// How the results of the body are combined along the reduced axes.
#[derive(Clone, Debug)]
pub struct Reducer {
    /// The accumulator that changes nothing when it is combined with another.
    pub neutral: Vec<Literal>,
    /// Two accumulators to one. It is commutative, and associative apart from rounding.
    pub combine: Function,
    /// The last accumulator to the fields of the outputs.
    pub finish: Function,
    /// Set to `Min` or `Max` if the accumulator is a value and its position, and `combine` keeps
    /// the first NaN or else the first extreme value. A backend may use that to go faster.
    pub locates: Option<BinaryOp>,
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
    /// Present for a reduction, and absent for a map.
    pub reducer: Option<Reducer>,
}

impl KernelIr {
    /// The body, and the functions of the reducer.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        let reducer = self.reducer.iter().flat_map(|r| [&r.combine, &r.finish]);
        std::iter::once(&self.body).chain(reducer)
    }

    /// Whether a value of this type appears anywhere.
    pub fn uses(&self, prim: Prim) -> bool {
        let stored = self.streams.iter().map(|s| s.dtype());
        let mut stored = stored.chain(self.tables.iter().map(|t| t.dtype));
        self.uniforms.contains(&prim)
            || stored.any(|dtype| dtype.fields().iter().any(|field| field.prim == prim))
            || self.functions().any(|f| f.code.iter().any(|inst| inst.ty == prim))
    }

    /// Whether a launch needs a fault log.
    pub fn can_fault(&self) -> bool {
        self.body.code.iter().any(|inst| inst.op == Op::Fault)
    }
}
