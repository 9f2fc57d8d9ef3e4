//! One run of a text kernel: the checks of its arguments, and the operands that they become.

use clarray_array::argument::{AllPassed, Passed};
use clarray_array::external::Access;
use clarray_core::device::Device;
use clarray_core::dtype::DType;
use clarray_core::engine::{Graph, Indexer, Kind, Node, copy};
use clarray_core::error::{Error, Result, invalid};
use clarray_core::layout::Layout;
use clarray_core::lower::Func;
use clarray_core::shape::{Dims, checked_size, dims};
use ndarray::Slice;
use smallvec::{SmallVec, smallvec};

use crate::arguments::fit;
use crate::lower::{Operand, Parameter, Routine, Usage};
use crate::program::Program;

pub(super) struct Binding<'p> {
    operation: &'static str,
    program: &'p Program,
    pub device: Device,
    /// The value of `i` at each index of the kernel's shape.
    indices: Layout,
    /// The value of `n`.
    count: usize,
    /// Whether `i` leaves out any of `0..n`, or takes them in another order.
    is_partial: bool,
    /// For each parameter, its scalar or its whole array.
    values: SmallVec<[Graph; 4]>,
}

pub(super) fn refusal(operation: &'static str, parameter: &Parameter, reason: &str) -> Error {
    invalid(operation, format!("parameter `{}` ({parameter}) {reason}", parameter.name))
}

impl<'p> Binding<'p> {
    /// Checks every argument, and changes no array.
    pub fn check(
        operation: &'static str,
        program: &'p Program,
        args: &mut AllPassed<'_>,
        range: Option<Slice>,
    ) -> Result<Binding<'p>> {
        let parameters = &program.parameters;
        let (wanted, given) = (parameters.len(), args.len());
        if wanted != given {
            let counts =
                format!("the kernel takes {wanted} arguments {program}, and is given {given}");
            return Err(match parameters.get(given) {
                Some(first) => refusal(operation, first, &format!("has no argument: {counts}")),
                None => invalid(operation, counts),
            });
        }
        for (parameter, arg) in parameters.iter().zip(args.iter_mut()) {
            arg.graph().map_or(Ok(()), |graph| graph.check())?;
            fit(arg, parameter).map_err(|reason| refusal(operation, parameter, &reason))?;
        }

        let graph = |number: usize| args[number].graph().expect("scalars have become nodes");
        let arrays = (0..wanted).filter(|&number| parameters[number].is_array);
        let lead = arrays.min_by_key(|&number| match parameters[number].usage {
            Usage { plain: true, computed, .. } => u8::from(computed),
            _ => 2,
        });
        let lead = lead.expect("a kernel has an array");
        let (device, count) = (graph(lead).checked_device()?, graph(lead).layout.len());
        let indices = match range {
            Some(range) => {
                let extent = [count.max(range.end.unwrap_or(0).max(0) as usize)];
                checked_size(&extent, 1)?;
                Layout::contiguous(&extent).slice(&[range.into()])?
            }
            None => Layout::contiguous(graph(lead).shape()),
        };

        let needed = if range.is_some() { indices.extent().end as usize } else { count };
        for (number, parameter) in parameters.iter().enumerate() {
            let (other, usage) = (&parameters[lead].name, parameter.usage);
            let (own, len) = (graph(number).device.as_ref(), graph(number).layout.len());
            let reason = if let Some(own) = own.filter(|own| *own != device) {
                format!(
                    "is on {own}, and `{other}` on another device, {device}; move one with `to_device`"
                )
            } else if range.is_some() && usage.plain && len < needed {
                format!("has length {len}, so index {} of the range is out of bounds", needed - 1)
            } else if range.is_none()
                && usage.plain
                && len != count
                && (len < count || !usage.computed)
            {
                format!("has length {len}, and `{other}` has length {count}")
            } else {
                continue;
            };
            return Err(refusal(operation, parameter, &reason));
        }
        program.check_precision(device)?;
        let (device, is_partial) = (device.clone(), range.is_some());
        Ok(Binding { operation, program, device, indices, count, is_partial, values: smallvec![] })
    }

    pub fn shape(&self) -> &[usize] {
        &self.indices.shape
    }

    /// Takes the sole use of what is written, and copies what the kernel cannot reach as it lies.
    /// Gives the parameters whose arguments must [adopt](Self::finish) such a copy.
    pub fn prepare(&mut self, args: &mut AllPassed<'_>) -> Result<SmallVec<[usize; 4]>> {
        let (mut staged, main) = (SmallVec::new(), &self.program.routines(&self.device)[0]);
        for (number, (parameter, arg)) in self.program.parameters.iter().zip(args).enumerate() {
            let usage = parameter.usage;
            let is_read = usage.computed || main.operands.contains(&Operand::Stream(number));
            let is_overwritten = !(is_read || self.is_partial);
            let mut is_replaced = false;
            if let (Passed::Array(Access::Write(target)), true) = (&mut *arg, usage.written) {
                is_replaced = is_overwritten && target.is_better_replaced();
                // A claim can change the strides, so it comes before they are looked at.
                if !is_replaced && self.reaches(target.current(), usage) {
                    target.claim()?;
                }
            }
            let now = arg.graph().expect("scalars have become nodes");
            let fresh = match is_replaced {
                true => Some(Node::allocate(&self.device, now.dtype, now.shape())?),
                false if self.reaches(now, usage) => None,
                false => Some(copy(&self.device, now.shape(), now)?),
            };
            staged.extend((usage.written && fresh.is_some()).then_some(number));
            self.values.extend(fresh.or_else(|| arg.graph().cloned()));
        }
        Ok(staged)
    }

    /// Hands the copies that the kernel has written to their arguments.
    pub fn finish(self, args: AllPassed<'_>, staged: &[usize]) -> Result<()> {
        for (number, (arg, value)) in args.into_iter().zip(self.values).enumerate() {
            if let (Passed::Array(Access::Write(target)), true) = (arg, staged.contains(&number)) {
                target.adopt(self.operation, value)?;
            }
        }
        Ok(())
    }

    fn reaches(&self, array: &Graph, usage: Usage) -> bool {
        let is_view = matches!(array.kind, Kind::View(_));
        let as_table = || is_view && flat(&array.layout).is_some();
        let as_stream = || self.is_in_step(array) || is_view && self.walk(&array.layout).is_some();
        (!usage.computed || as_table()) && (!usage.plain || as_stream())
    }

    fn is_in_step(&self, array: &Node) -> bool {
        !self.is_partial && array.shape() == self.shape()
    }

    /// Where the elements `[i]` of a view lie, if strides can say so.
    fn walk(&self, view: &Layout) -> Option<Layout> {
        if !self.is_partial && view.len() == self.count {
            return view.reshape(self.shape());
        }
        let (flat, mut walk) = (flat(view)?, self.indices.clone());
        walk.offset = flat.offset + walk.offset * flat.strides[0];
        walk.strides.iter_mut().for_each(|stride| *stride *= flat.strides[0]);
        Some(walk)
    }

    /// The elements `[i]` of a parameter's array, in the kernel's shape.
    pub fn stream(&self, number: usize) -> Graph {
        let array = &self.values[number];
        if self.is_in_step(array) {
            return array.clone();
        }
        array.view(self.walk(&array.layout).expect("an array that cannot be walked is copied"))
    }

    /// The node that calls a routine at each index, or else that a fold calls.
    pub fn call(&self, routine: &Routine, limit: u64, has_index: bool) -> Result<Graph> {
        let mut operands: SmallVec<[Graph; 8]> = SmallVec::new();
        for &operand in &routine.operands {
            match operand {
                Operand::Accumulator => {}
                Operand::Index => operands.push(Node::ramp(&self.device, self.indices.clone())),
                Operand::Count => operands.push(Node::scalar(self.count as u64)),
                Operand::Limit => operands.push(Node::scalar(limit)),
                Operand::Scalar(number) => {
                    if !has_index && !matches!(self.values[number].kind, Kind::Scalar(_)) {
                        let reason = "is used outside the map, and so cannot be given an array";
                        return Err(refusal(
                            self.operation,
                            &self.program.parameters[number],
                            reason,
                        ));
                    }
                    operands.push(self.values[number].clone());
                }
                Operand::Stream(number) => operands.push(self.stream(number)),
                Operand::Table(number) => {
                    let (array, usage) =
                        (&self.values[number], self.program.parameters[number].usage);
                    let layout = flat(&array.layout).expect("an array that is not flat is copied");
                    operands.extend(Indexer::operands(&array.view(layout), usage.written)?);
                }
                Operand::Anchor => {
                    let shape = if has_index { dims(self.shape()) } else { Dims::new() };
                    operands.push(Node::constant(&self.device, shape, 0u32)?);
                }
            }
        }
        let func = if has_index { Func::Call } else { Func::Deferred };
        Ok(Node::apply(self.operation, func(routine.fragment.clone()), DType::BOOL, operands))
    }
}

/// The view as one axis, if one stride walks it in C order.
fn flat(view: &Layout) -> Option<Layout> {
    view.reshape(&[view.len()])
}
