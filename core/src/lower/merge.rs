//! Several small maps as one kernel, in which a single work-group runs one after another.

use crate::dtype::{DType, Literal, Prim};
use crate::error::Result;
use crate::geometry::{Access, Geometry, LayoutClass};
use crate::ir::{
    Builder, GroupOp, KernelIr, Op, Pattern, Rule, Stream, Table, TableField, Unroll, Val,
    Verified, WorkGroup, verify,
};

/// The most instructions of a body, since a merged kernel has a copy for each of its steps.
const LONGEST_BODY: usize = 128;

/// A map that can be a step of a merged kernel.
pub(crate) struct Mergeable {
    kernel: KernelIr,
    /// The number of axes.
    rank: usize,
    /// The stride of each stream along the last, if its class fixes that.
    last_strides: Vec<Option<f64>>,
    numbers: Vec<Number>,
    /// The streams that are passed as tables, each with the type of its elements.
    pub buffers: Vec<(usize, DType)>,
    /// The arguments that it adds to the merged kernel.
    pub words: usize,
}

/// A `u32` that a step needs from its geometry.
#[derive(Clone, Copy, PartialEq)]
enum Number {
    Count,
    Len(usize),
    Offset(usize),
    Stride(usize, usize),
}

impl Mergeable {
    pub fn new(kernel: &KernelIr, class: &LayoutClass) -> Option<Mergeable> {
        let is_plain = matches!(kernel.pattern, Pattern::Map)
            && kernel.tables.is_empty()
            && kernel.body.code.len() <= LONGEST_BODY
            && !(kernel.can_fault() || kernel.has_loop() || class.wide);
        is_plain.then(|| {
            let fixed = |access| [Access::Fixed, Access::Unit].iter().position(|&it| it == access);
            let last_strides = class.access.iter().map(|&it| Some(fixed(it)? as f64)).collect();
            let has_buffer =
                |&at: &usize| kernel.twins[at] == at && kernel.streams[at] != Stream::Position;
            let buffers = (0..kernel.streams.len()).filter(has_buffer);
            let buffers = buffers.map(|at| (at, kernel.streams[at].dtype())).collect();
            let mut map = Mergeable {
                kernel: kernel.clone(),
                rank: class.kept,
                last_strides,
                numbers: Vec::new(),
                buffers,
                words: 0,
            };
            map.numbers = map.needed_numbers().collect();
            map.words = 2 * map.buffers.len() + map.numbers.len() + kernel.uniforms.len();
            map
        })
    }

    fn needed_numbers(&self) -> impl Iterator<Item = Number> {
        let of_stream = move |stream: usize| {
            let axes = self.rank - usize::from(self.last_strides[stream].is_some());
            let axes = if self.kernel.twins[stream] == stream { axes } else { 0 };
            (0..axes).map(move |axis| Number::Stride(stream, axis)).chain([Number::Offset(stream)])
        };
        let lens = (1..self.rank).map(Number::Len).chain([Number::Count]);
        lens.chain((0..self.kernel.streams.len()).flat_map(of_stream))
    }

    /// Adds the uniforms that come before its own in the merged kernel.
    pub fn pass(&self, geometry: &Geometry, uniforms: &mut Vec<Literal>) {
        self.numbers.iter().for_each(|&number| {
            let value = match number {
                Number::Count => geometry.size(0..self.rank) as isize,
                Number::Len(axis) => geometry.dims()[axis] as isize,
                Number::Offset(stream) => geometry.offset(stream),
                Number::Stride(stream, axis) => geometry.stride(stream, axis),
            };
            uniforms.push(Literal::from_bits(Prim::U32, value as u64));
        });
    }

    /// Adds its loop to a merged kernel for a group of `size`, in which its buffers are these tables.
    fn emit(&self, builder: &Builder, size: usize, uniforms: &mut Vec<Prim>, tables: &[u8]) {
        let (kernel, numbers, first_number) = (&self.kernel, &self.numbers, uniforms.len());
        let own = first_number + numbers.len();
        uniforms.extend(numbers.iter().map(|_| Prim::U32).chain(kernel.uniforms.iter().copied()));
        let uniform = |at: usize| builder.emit(Op::Uniform(at), &[], uniforms[at]);
        let number = |wanted| {
            uniform(
                first_number + numbers.iter().position(|&it| it == wanted).expect("it is passed"),
            )
        };

        let item = builder.emit(Op::Group(GroupOp::Item), &[], Prim::U32);
        let range = [item, number(Number::Count), item.constant(size as f64)];
        let mut rest = builder.open_range(range, Unroll::By(1));
        let mut at = Vec::from_iter((0..kernel.streams.len()).map(|it| number(Number::Offset(it))));
        for axis in (0..self.rank).rev() {
            let mut steps = rest;
            if axis > 0 {
                rest = steps / number(Number::Len(axis));
                steps = steps - rest * number(Number::Len(axis));
            }
            for (position, &twin) in at.iter_mut().zip(&kernel.twins) {
                let fixed = self.last_strides[twin].filter(|_| axis + 1 == self.rank);
                let stride = fixed
                    .map_or_else(|| number(Number::Stride(twin, axis)), |it| item.constant(it));
                *position = *position + steps * stride;
            }
        }
        let map_number = |at: usize| uniform(own + at).cast(Prim::U32);
        for map in &kernel.maps {
            let (coordinate, len) = (at[map.coordinate], map_number(map.uniforms));
            let steps = map.rule.shift(coordinate, len);
            at[map.stream] = at[map.stream] + steps * map_number(map.uniforms + 1);
        }

        let place = |stream: usize, field: usize| {
            let table = self.buffers.iter().position(|it| it.0 == kernel.twins[stream])?;
            Some(TableField { table: tables[table].into(), field })
        };
        let (mut inputs, mut outputs) = (Vec::<Val<'_>>::new(), Vec::new());
        for (stream, kind) in kernel.streams.iter().enumerate() {
            let position = at[stream].cast(Prim::U64);
            for (field, ty) in kind.dtype().prims().enumerate() {
                let read = match place(stream, field) {
                    Some(place) if kind.is_output() => {
                        outputs.push((place, position));
                        continue;
                    }
                    Some(place) => builder.emit(Op::Fetch(place), &[position], ty),
                    None => position,
                };
                let padding = kernel
                    .maps
                    .iter()
                    .filter(|it| (it.stream, it.rule) == (stream, Rule::Constant));
                inputs.push(padding.fold(read, |inner, map| {
                    let is_inside = at[map.coordinate].lt(map_number(map.uniforms));
                    is_inside.select(inner, uniform(own + map.uniforms + 2 + field))
                }));
            }
        }
        let mut body = kernel.body.clone();
        for inst in &mut body.code {
            if let Op::Uniform(number) = &mut inst.op {
                *number += own;
            }
        }
        for ((place, position), value) in
            outputs.into_iter().zip(builder.inline(&body, &inputs, &[]))
        {
            builder.emit(Op::Store(place), &[position, value], Prim::Bool);
        }
        builder.end();
    }
}

/// The kernel that runs some steps in a work-group of `size`. For each of their buffers in turn, `places`
/// has the number of its table. Those are numbered as they first appear.
pub(crate) fn merge(steps: &[&Mergeable], mut places: &[u8], size: usize) -> Result<Verified> {
    let (builder, mut uniforms, mut tables) = (Builder::default(), Vec::new(), Vec::new());
    for (number, step) in steps.iter().enumerate() {
        if number > 0 {
            builder.emit(Op::Group(GroupOp::GlobalBarrier), &[], Prim::Bool);
        }
        let own = places.split_off(..step.buffers.len()).expect("each buffer has a table");
        for (&table, &(_, dtype)) in own.iter().zip(&step.buffers) {
            if usize::from(table) == tables.len() {
                // Steps share buffers, so each counts as written and is read anew after a barrier.
                tables.push(Table { dtype, written: true });
            }
        }
        step.emit(&builder, size, &mut uniforms, own);
    }
    verify(KernelIr {
        name: format!("merged_{}_steps", steps.len()),
        streams: Vec::new(),
        twins: Vec::new(),
        maps: Vec::new(),
        uniforms,
        tables,
        body: builder.finish(&[]),
        pattern: Pattern::Groups(WorkGroup { size, tiles: Vec::new() }),
    })
}
