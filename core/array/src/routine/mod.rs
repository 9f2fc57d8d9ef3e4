//! What the library's own kernels are written with. They are traced as closures are, but have types that are known
//! only at run time, and indices that need no check.

mod groups;
mod signature;

use clarray_core::device::Device;
use clarray_core::dtype::{DType, Literal, Prim};
use clarray_core::engine::{self, Graph, Node};
use clarray_core::error::Result;
use clarray_core::ir::{Op, Val, Var};
use clarray_core::lower::Fields;

pub use self::groups::{Local, barrier, group_and_item, most_sharers};
pub use self::signature::Signature;
use crate::types::{Site, Tracer};

pub type Body<'a> = &'a dyn for<'k> Fn(Tracer<'k>) -> Fields<'k>;

/// A new array of what `body` gives at each index.
pub fn fill(
    operation: &'static str,
    device: &Device,
    dtype: DType,
    shape: &[usize],
    body: Body<'_>,
) -> Result<Graph> {
    let result = Node::allocate(device, dtype, shape)?;
    let site = Site { operation, device, shape: Some(shape) };
    let call = site.trace_as(operation, None, &[], |k, _| k.keep(body(k).into_iter()));
    engine::run_once(device, shape, &call, &[&result]).map(|()| result)
}

/// An integer that is passed to the kernel.
pub fn word(k: Tracer<'_>, ty: Prim, value: usize) -> Val<'_> {
    k.scalar(&[Literal::from_bits(ty, value as u64)])[0]
}

/// A zero in each field of a type.
pub fn zeros(k: Tracer<'_>, dtype: DType) -> Fields<'_> {
    dtype.prims().map(|prim| k.0.builder.literal(Literal::of(prim, 0.0))).collect()
}

/// `sum + factor * x`, where floats are rounded once for each product. The factor may be real where the rest is complex.
pub fn add_product<'k>(sum: &[Val<'k>], factor: &[Val<'k>], x: &[Val<'k>]) -> Fields<'k> {
    let add = |sum: Val<'k>, a: Val<'k>, b: Val<'k>| match sum.ty().is_float() {
        true => sum.builder().emit(Op::MulAdd, &[a, b, sum], sum.ty()),
        false => sum + a * b,
    };
    let sum: Fields<'k> = sum.iter().zip(x).map(|(&sum, &x)| add(sum, factor[0], x)).collect();
    match *factor {
        [_, im] => [add(sum[0], -im, x[1]), add(sum[1], im, x[0])].into(),
        _ => sum,
    }
}

/// One element or the other.
pub fn choose<'k>(condition: Val<'k>, a: &[Val<'k>], b: &[Val<'k>]) -> Fields<'k> {
    a.iter().zip(b).map(|(&a, &b)| condition.select(a, b)).collect()
}

/// A variable for each of some values.
pub struct Variables<'k>(Vec<Var<'k>>);

impl<'k> Variables<'k> {
    pub fn new(first: &[Val<'k>]) -> Self {
        Variables(first.iter().map(|&value| value.builder().variable(value)).collect())
    }

    pub fn get(&self) -> Fields<'k> {
        self.0.iter().map(|variable| variable.get()).collect()
    }

    pub fn set(&self, values: &[Val<'k>]) {
        self.0.iter().zip(values).for_each(|(variable, &value)| variable.set(value));
    }
}

/// An array as a table. Past the end of its buffer a load gives any value, and a store does nothing.
#[derive(Clone, Copy)]
pub struct Memory<'k> {
    k: Tracer<'k>,
    number: usize,
    dtype: DType,
}

impl<'k> Memory<'k> {
    pub fn read(k: Tracer<'k>, array: &Graph) -> Self {
        Memory { k, number: k.add_table(array.clone(), false), dtype: array.dtype }
    }

    /// Nobody else may have seen the array.
    pub fn written(k: Tracer<'k>, array: &Graph) -> Self {
        Memory { k, number: k.add_table(array.clone(), true), dtype: array.dtype }
    }

    /// Whether an array can be indexed with `u32`, which is less work.
    pub fn is_narrow(array: &Node) -> bool {
        array.layout.len() < 1 << 30
            && array
                .memory()
                .is_some_and(|storage| storage.bytes / array.dtype.part().size() < 1 << 31)
    }

    pub fn position(self, index: &[Val<'k>]) -> Val<'k> {
        self.k.indexer(self.number).position_inside(index)
    }

    pub fn at(self, index: &[Val<'k>]) -> Fields<'k> {
        self.load(self.position(index))
    }

    pub fn load(self, position: Val<'k>) -> Fields<'k> {
        let table = self.k.indexer(self.number);
        let load = |(field, prim)| match position.ty() {
            Prim::U32 if self.k.0.is_group => table.peek(position, field, prim),
            _ => table.load(position.cast(Prim::U64), field, prim),
        };
        self.dtype.prims().enumerate().map(load).collect()
    }

    pub fn store(self, position: Val<'k>, value: &[Val<'k>]) {
        for (field, &part) in value.iter().enumerate() {
            self.k.indexer(self.number).store(position.cast(Prim::U64), field, part);
        }
    }
}
