//! The operations of code that knows its work-group: a schedule, or a loop kernel with tags.

use std::fmt;

use super::memory::{Array, ArrayField, Space};
use super::ops::BinaryOp;
use super::table::TableField;
use crate::dtype::{DType, Prim};

/// Runs the body for each work-item of as many groups as the geometry's one axis is long. There
/// are no streams, and only a device that has work-groups is given this.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WorkGroup {
    /// The number of work-items.
    pub size: usize,
    /// The type and the length of each array that they share.
    pub tiles: Vec<(Prim, usize)>,
}

impl WorkGroup {
    /// The tiles, as the arrays that the body's operations number.
    pub fn arrays(&self) -> Vec<Array> {
        let array = |(number, &(prim, len))| Array {
            name: format!("tile{number}"),
            dtype: DType::Prim(prim),
            space: Space::Local(len),
        };
        self.tiles.iter().enumerate().map(array).collect()
    }
}

/// An instruction of one vendor's devices.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Intrinsic {
    /// An identifier.
    pub name: &'static str,
    /// The type of its operands and results.
    pub ty: Prim,
    /// The number of its operands.
    pub arity: usize,
    /// The number of its results. Several are a vector, whose components [`GroupOp::Part`] gives.
    pub results: usize,
    /// What it does with the operands `a`, `b` and so on, in the backend's own language.
    pub code: &'static str,
}

/// What a work-item can do besides scalar code. Nothing checks an index into an [`Array`], so
/// whoever emits one has made sure that it is in bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GroupOp {
    /// The number of the work-group.
    Number,
    /// The number of the work-item in its group.
    Item,
    /// Waits for the group's other work-items, every one of which must get here. Its value stands
    /// for what local memory then holds.
    Barrier,
    /// A barrier that orders the group's accesses to global memory too.
    GlobalBarrier,
    /// The element at an index. If a condition and a value follow the index, it gives that value
    /// and touches no memory unless the condition is true.
    Read(ArrayField),
    /// What a local array held at a barrier, which is the first operand. The index is the second,
    /// an `i32`, plus `offset`. No work-item writes the array again before another barrier.
    ReadTile {
        /// The array's number.
        array: u32,
        /// The constant part of the index, which a device adds for nothing.
        offset: i32,
    },
    /// Reads numbers from an index on as one short vector, which must be aligned to its size.
    /// [`Part`](Self::Part) gives its components.
    ReadVector {
        /// The array's number.
        array: u32,
        /// The number of components.
        len: u32,
    },
    /// Tells the device that the element at an index of this input is soon to be read.
    Prefetch(u32),
    /// Writes the second operand at an index.
    Write(ArrayField),
    /// Writes the operands after the index to the array of this number, as one aligned vector.
    WriteVector(u32),
    /// Combines the second operand with the element at an index, in one indivisible step, and
    /// gives what was there.
    Atomic(BinaryOp, ArrayField),
    /// A field of an unwritten table's element at a `u32` position. Past the table's end it gives
    /// any value, which spares a GPU the branch of a checked load. The table holds at most 2^32
    /// numbers.
    Peek(TableField),
    /// The number of elements in a table, as a `u64`.
    TableLen(usize),
    /// Calls the module's function of this number. [`Part`](Self::Part) gives its results.
    Call(usize),
    /// One component of a vector, or one result of a call.
    Part(usize),
    /// A quotient, remainder or shift of `u32` or `u64` that needs no test, since the divisor is
    /// not 0 and the count is less than the type's bits.
    Unchecked(BinaryOp),
    /// The number of bits that are set in a `u32`.
    CountOnes,
    /// A vendor's instruction.
    Intrinsic(&'static Intrinsic),
}

impl GroupOp {
    /// Whether its value depends on its operands alone, and it does nothing else.
    pub fn is_pure(self) -> bool {
        !self.is_effect() && !matches!(self, GroupOp::Read(_) | GroupOp::ReadVector { .. })
    }

    /// Whether it does more than give a value.
    pub fn is_effect(self) -> bool {
        use GroupOp::*;
        self.is_barrier()
            || matches!(self, Prefetch(_) | Write(_) | WriteVector(_) | Atomic(..))
            || matches!(self, Call(_) | Intrinsic(_))
    }

    /// Whether it gives one value.
    pub fn has_value(self) -> bool {
        use GroupOp::*;
        match self {
            Intrinsic(intrinsic) => intrinsic.results == 1,
            _ => !matches!(
                self,
                ReadVector { .. } | Prefetch(_) | Write(_) | WriteVector(_) | Call(_)
            ),
        }
    }

    /// Whether it waits for the whole group.
    pub fn is_barrier(self) -> bool {
        matches!(self, GroupOp::Barrier | GroupOp::GlobalBarrier)
    }

    /// The array that it reads or writes.
    pub fn array(self) -> Option<usize> {
        use GroupOp::*;
        match self {
            Read(at) | Write(at) | Atomic(_, at) => Some(at.array as usize),
            ReadTile { array, .. }
            | ReadVector { array, .. }
            | Prefetch(array)
            | WriteVector(array) => Some(array as usize),
            _ => None,
        }
    }
}

impl fmt::Display for GroupOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            GroupOp::Intrinsic(intrinsic) => f.write_str(intrinsic.name),
            op => write!(f, "{op:?}"),
        }
    }
}
