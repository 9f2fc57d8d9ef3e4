//! A call of a loop kernel: its arguments, what they imply, and its outputs.

use std::fmt;

use clarray_array::argument::Passed;
use clarray_array::external::Access;
use clarray_array::{Argument, Array, Element, external};
use clarray_core::device::{Device, move_on};
use clarray_core::dtype::{DType, Literal, Prim};
use clarray_core::engine::{self, Graph, Kind, Node};
use clarray_core::error::{Error, Result, invalid};

use super::affine::LARGEST;
use super::kernel::LoopKernel;
use super::launch::{Run, Signature, default_float};
use super::nest::{Nest, Purpose, Role, listed};
use super::sizes;
use crate::lower::fits_f32;

/// A [`LoopKernel`] with some of its arguments.
#[must_use = "a call does nothing until it is run"]
pub struct Call<'a> {
    kernel: LoopKernel,
    arguments: Vec<(String, Box<dyn Argument + 'a>)>,
}

/// The arrays that a [`Call`] has written.
pub struct Outputs(Vec<(String, Graph)>);

/// The arguments of a call, by the numbers of what they are for.
struct Bound<'a> {
    arrays: Vec<Option<Passed<'a>>>,
    scalars: Vec<Option<(DType, Vec<Literal>)>>,
    sizes: Vec<Option<i128>>,
}

fn refusal(name: &str, reason: impl fmt::Display) -> Error {
    invalid("run", format!("`{name}` {reason}"))
}

impl LoopKernel {
    /// Starts a call with its first argument. See [`Call::bind`].
    pub fn bind<'a>(&self, name: &str, value: impl Argument + 'a) -> Call<'a> {
        self.call().bind(name, value)
    }

    /// Starts a call with no arguments yet.
    pub fn call<'a>(&self) -> Call<'a> {
        Call { kernel: self.clone(), arguments: Vec::new() }
    }
}

impl<'a> Call<'a> {
    /// Gives a name in the kernel its value.
    ///
    /// | Name | Value |
    /// | --- | --- |
    /// | An array that is only read | An array, a view or an expression |
    /// | An array that is written | Nothing, for a new one of zeros; `&mut` an array, to write it in place; or any other, to start from a copy, which [`Outputs::get`] gives |
    /// | A size | An integer, or nothing if a shape settles it |
    /// | A scalar | A number. Beside arrays of `f32`, an `f64` becomes `f32` if that type can hold it. |
    pub fn bind(mut self, name: &str, value: impl Argument + 'a) -> Call<'a> {
        self.arguments.push((name.into(), Box::new(value)));
        self
    }

    /// Infers sizes and types, proves that the subscripts are in bounds, and queues the kernel.
    ///
    /// A subscript that is not affine, or that stands in a branch, is checked as the kernel runs.
    /// If it is out of bounds, the next read of an output is an error.
    #[track_caller]
    pub fn run(mut self) -> Result<Outputs> {
        let (kernel, footprints) = (&self.kernel, &self.kernel.0.plain.1);
        let nest = &kernel.0.scheduled.nest;
        let mut bound = Bound::new(nest, &mut self.arguments)?;
        let device = &bound.device(nest, kernel.device())?;
        let shapes: Vec<_> = bound.graphs().map(|graph| graph.map(|graph| graph.shape())).collect();
        let mut values = bound.sizes.clone();
        sizes::infer(nest, footprints, &shapes, &mut values)?;
        let mut checked = Vec::new();
        for (array, shape) in shapes.iter().enumerate() {
            checked.push(
                shape.map_or_else(|| footprints.shape(nest, array, &values), |s| Ok(s.to_vec()))?,
            );
            footprints.check(nest, array, &checked[array], &values)?;
        }
        let (signature, scalars) = bound.signature(nest, device);
        let (scheduled, lowered) =
            (kernel.scheduled(&signature), &*kernel.lowered(device, &signature)?);

        let mut arrays = Vec::new();
        for (array, (datum, passed)) in nest.arrays.iter().zip(&mut bound.arrays).enumerate() {
            let (dtype, shape) = (lowered.types.arrays[array], &checked[array][..]);
            arrays.push(match passed {
                None if !lowered.is_in_memory(array)
                    || matches!(datum.purpose, Purpose::Total(..)) =>
                {
                    None
                }
                None if !datum.is_read && footprints.is_filled(array, shape, &values) => {
                    Some(Node::allocate(device, dtype, shape)?)
                }
                None => {
                    let zero = Node::from_literals(
                        dtype,
                        dtype.prims().map(|prim| Literal::of(prim, 0.0)).collect(),
                    );
                    Some(engine::copy(device, shape, &zero)?)
                }
                Some(Passed::Array(Access::Write(target))) if datum.is_written => {
                    target.claim()?;
                    Some(target.current().clone())
                }
                Some(other) => match other.graph() {
                    Some(view) if !datum.is_written && matches!(view.kind, Kind::View(_)) => {
                        let axis =
                            scheduled.plan.reread_along(array).filter(|_| !signature.has_groups);
                        Some(with_fastest(view.in_memory()?, axis)?)
                    }
                    graph => graph.map(|graph| engine::copy(device, shape, graph)).transpose()?,
                },
            });
        }
        let is_wide = arrays.iter().flatten().any(|view| {
            view.memory()
                .is_some_and(|memory| (memory.bytes / view.dtype.part().size()) as u64 > 1 << 32)
        });
        let lowered = &*kernel.lowered(device, &Signature { is_wide, ..signature })?;
        let mut run = Run { device, scheduled, lowered, arrays, scalars, values };
        run.all()?;
        for ((datum, passed), copy) in nest.arrays.iter().zip(&bound.arrays).zip(&run.arrays) {
            if let (true, Some(Passed::Array(Access::Read(original))), Some(copy)) =
                (datum.is_written, passed, copy)
            {
                copy.watch(original.report_for_copy());
            }
        }
        let written = nest
            .arrays
            .iter()
            .zip(run.arrays)
            .filter(|(datum, _)| datum.is_written && !datum.is_temporary);
        Ok(Outputs(written.filter_map(|(datum, view)| Some((datum.name.clone(), view?))).collect()))
    }
}

impl<'a> Bound<'a> {
    #[track_caller]
    fn new(
        nest: &Nest,
        arguments: &'a mut [(String, Box<dyn Argument + '_>)],
    ) -> Result<Bound<'a>> {
        let (arrays, symbols) = (nest.arrays.iter().map(|_| None).collect(), nest.symbols.len());
        let mut bound = Bound { arrays, scalars: vec![None; symbols], sizes: vec![None; symbols] };
        for (name, argument) in arguments {
            bound.add(nest, name, argument.pass())?;
        }
        let needs_array = |&(datum, passed): &(&super::nest::Datum, &Option<_>)| {
            !datum.is_written && passed.is_none()
        };
        let array =
            nest.arrays.iter().zip(&bound.arrays).find(needs_array).map(|(datum, _)| &datum.name);
        let mut scalars = nest.symbols.iter().zip(&bound.scalars);
        let scalar = scalars.find(|(name, value)| name.role == Role::Scalar && value.is_none());
        array
            .or(scalar.map(|(name, _)| &name.text))
            .map_or(Ok(bound), |name| Err(refusal(name, "is not bound")))
    }

    fn add(&mut self, nest: &Nest, name: &str, passed: Passed<'a>) -> Result<()> {
        let refuse = |reason: String| Err(refusal(name, reason));
        let dtype = match &passed {
            Passed::Scalar(dtype, _) => *dtype,
            other => other
                .graph()
                .map_or(Ok(DType::BOOL), |graph| graph.check().map(|()| graph.dtype))?,
        };
        let symbol = nest.symbol(name).map(|symbol| (symbol, nest.symbols[symbol].role));
        let was_bound = match (symbol, &passed) {
            _ if dtype.is_struct() => {
                return refuse(format!("is given {dtype}, and a loop kernel takes numbers"));
            }
            (_, Passed::Scalar(_, fields)) if fields.len() != dtype.fields().len() => {
                return refuse("is given a vector, and a loop kernel takes numbers".into());
            }
            (Some((_, Role::Fixed(_))), _) => return refuse("has been fixed".into()),
            (Some((symbol, Role::Scalar)), Passed::Scalar(_, fields)) => {
                self.scalars[symbol].replace((dtype, fields.to_vec())).is_some()
            }
            (Some((symbol, Role::Size)), Passed::Scalar(_, fields)) => {
                if !dtype.part().is_integer() || fields[0].to_integer().abs() > LARGEST {
                    return refuse(format!(
                        "is a size, so it is an integer up to 2^48, and not {}",
                        fields[0]
                    ));
                }
                self.sizes[symbol].replace(fields[0].to_integer()).is_some()
            }
            (Some((_, Role::Size | Role::Scalar)), _) => {
                return refuse("is a scalar, and is given an array".into());
            }
            _ => {
                let array = nest.array(name).filter(|&array| !nest.arrays[array].is_temporary);
                let array = array.ok_or_else(|| unknown(nest, name))?;
                let datum = &nest.arrays[array];
                match passed.graph().map(|graph| graph.shape()) {
                    None => return refuse("is an array, and is given a scalar".into()),
                    Some(shape) if shape.len() != datum.rank => {
                        return refuse(format!(
                            "has {} subscripts, and is given shape {shape:?}",
                            datum.rank
                        ));
                    }
                    _ if let Some(declared) = datum.dtype.filter(|&declared| declared != dtype) => {
                        return refuse(format!("is declared {declared}, and is given {dtype}"));
                    }
                    _ => self.arrays[array].replace(passed).is_some(),
                }
            }
        };
        if was_bound { refuse("is bound twice".into()) } else { Ok(()) }
    }

    fn graphs(&self) -> impl Iterator<Item = Option<&Graph>> {
        self.arrays.iter().map(|passed| passed.as_ref()?.graph())
    }

    fn device(&self, nest: &Nest, target: Option<&Device>) -> Result<Device> {
        let devices = self
            .graphs()
            .zip(&nest.arrays)
            .filter_map(|(graph, datum)| Some((graph?.device.as_ref()?, datum)));
        let mut device = target;
        for (other, datum) in devices {
            if *device.get_or_insert(other) != other {
                let first = device.unwrap_or(other);
                return Err(refusal(
                    &datum.name,
                    format!(
                        "is on {other}, and the kernel runs on {first}; move it with `to_device`"
                    ),
                ));
            }
        }
        device
            .cloned()
            .ok_or_else(|| invalid("run", "no array tells the device; call `target` first".into()))
    }

    /// The types of the call, and each scalar as a node of its type.
    fn signature(&self, nest: &Nest, device: &Device) -> (Signature, Vec<Option<Graph>>) {
        let given = self
            .graphs()
            .zip(&nest.arrays)
            .map(|(graph, datum)| graph.map(|graph| graph.dtype).or(datum.dtype));
        let arrays: Vec<Option<DType>> = given.collect();
        let default_float =
            default_float(&arrays, self.scalars.iter().flatten().map(|scalar| scalar.0));
        let narrowed = |(dtype, fields): &(DType, Vec<Literal>)| {
            let fits = fields.iter().all(|part| fits_f32(part.to_f64()));
            if dtype.part() != Prim::F64 || !fits {
                return Node::from_literals(*dtype, fields[..].into());
            }
            let kind = if dtype.is_complex() { DType::Complex } else { DType::Prim };
            let parts = fields.iter().map(|part| Literal::of(default_float, part.to_f64()));
            Node::from_literals(kind(default_float), parts.collect())
        };
        let nodes: Vec<Option<Graph>> =
            self.scalars.iter().map(|scalar| scalar.as_ref().map(narrowed)).collect();
        let scalars =
            nodes.iter().map(|node| node.as_ref().map_or(i64::DTYPE, |node| node.dtype)).collect();
        (
            Signature {
                has_groups: device.info().max_work_group_size > 0,
                is_wide: false,
                arrays,
                scalars,
                default_float,
            },
            nodes,
        )
    }
}

/// The same values, in a copy if that is what puts neighbours along an axis side by side. The CPU
/// backend can then read a run of them where it lies.
fn with_fastest(view: Graph, axis: Option<usize>) -> Result<Graph> {
    let layout = &view.layout;
    let Some(axis) = axis.filter(|&axis| {
        layout.shape[axis] > 1 && layout.strides[axis].abs() > 1 && !layout.is_broadcast()
    }) else {
        return Ok(view);
    };
    let swapped = |view: &Graph| {
        view.layout.swapped_axes(axis, layout.shape.len() - 1).map(|layout| view.view(layout))
    };
    let turned = swapped(&view)?;
    swapped(&engine::copy(view.checked_device()?, turned.shape(), &turned)?)
}

fn unknown(nest: &Nest, name: &str) -> Error {
    let arrays =
        nest.arrays.iter().filter(|array| !array.is_temporary).map(|array| array.name.as_str());
    let scalars =
        nest.symbols.iter().filter(|symbol| matches!(symbol.role, Role::Size | Role::Scalar));
    let names = listed(arrays.chain(scalars.map(|symbol| symbol.text.as_str())));
    refusal(name, format!("is no argument of the kernel; its arguments are {names}"))
}

impl Outputs {
    /// The output of this name. It is an error if its elements are not of type `T`.
    pub fn get<T: Element>(&self, name: &str) -> Result<Array<T>> {
        move_on();
        match self.0.iter().find(|output| output.0 == name) {
            Some((_, array)) if array.dtype == T::DTYPE => Ok(external::array(array.clone())),
            Some((_, array)) => {
                let reason = format!(
                    "`{name}` has type {}, not {}; choose one with `with_type`",
                    array.dtype,
                    T::DTYPE
                );
                Err(invalid("get", reason))
            }
            None => {
                let names = listed(self.0.iter().map(|output| output.0.as_str()));
                Err(invalid("get", format!("there is no output `{name}`; the outputs are {names}")))
            }
        }
    }
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:?} with {}",
            self.kernel,
            listed(self.arguments.iter().map(|argument| argument.0.as_str()))
        )
    }
}

impl fmt::Debug for Outputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outputs = self
            .0
            .iter()
            .map(|(name, array)| (name, format!("{} {:?}", array.dtype, array.shape())));
        f.debug_map().entries(outputs).finish()
    }
}
