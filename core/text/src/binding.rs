//! One run of a text kernel: the checks of its arguments, and the operands that they become.

use clarray_array::argument::{AllPassed, Passed};
use clarray_array::external::Access;
use clarray_core::device::Device;
use clarray_core::dtype::DType;
use clarray_core::engine::{Graph, Indexer, Kind, Node, copy, run_once};
use clarray_core::error::{Error, Result, invalid};
use clarray_core::few;
use clarray_core::few::Few;
use clarray_core::layout::Layout;
use clarray_core::lower::Func;
use clarray_core::shape::{Dims, checked_size};
use ndarray::Slice;

use crate::arguments::fit;
use crate::lower::{Operand, Parameter, Routine, Usage};
use crate::program::Program;
use crate::types::Type;
use crate::vectors;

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
    values: Few<Graph, 4>,
    /// The copies that are written in place of some parameters' arrays.
    staged: Few<(usize, Graph), 1>,
    /// For the output statement of a scan, its results and then the flags of its segments.
    pub scanned: Vec<Graph>,
}

/// The values that `i` takes.
#[derive(Clone, Copy)]
pub(super) enum Extent {
    /// Those below `n`, in the shape of the array that gives that.
    Whole,
    Range(Slice),
    /// Those below a count, or else below the length of the first array. That is then `n`.
    First(Option<usize>),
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
        extent: Extent,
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
        let shape = |number: usize| vectors::shape(graph(number), &parameters[number].ty);
        let lead = arrays.min_by_key(|&number| match (extent, parameters[number].usage) {
            (Extent::Whole | Extent::Range(_), Usage { plain: true, computed, .. }) => {
                u8::from(computed)
            }
            _ => 2,
        });
        let lead = lead.expect("a kernel has an array");
        let (device, mut count) = (graph(lead).checked_device()?, shape(lead).iter().product());
        let indices = match extent {
            Extent::Whole => Layout::contiguous(shape(lead)),
            Extent::Range(range) => {
                let extent = [usize::max(count, range.end.unwrap_or(0).max(0) as usize)];
                checked_size(&extent, 1)?;
                Layout::contiguous(&extent).slice(&[range.into()])?
            }
            Extent::First(size) => {
                count = checked_size(&[size.unwrap_or(count)], 1)?;
                Layout::contiguous(&[count])
            }
        };

        let is_partial = !matches!(extent, Extent::Whole);
        let needed = if is_partial { indices.extent().end as usize } else { count };
        for (number, parameter) in parameters.iter().enumerate() {
            let (other, usage) = (&parameters[lead].name, parameter.usage);
            let (own, len) =
                (graph(number).device.as_ref(), shape(number).iter().product::<usize>());
            let reason = if let Some(own) = own.filter(|own| *own != device) {
                format!(
                    "is on {own}, and `{other}` on another device, {device}; move one with `to_device`"
                )
            } else if is_partial && usage.plain && len < needed {
                format!("has length {len}, so index {} of the range is out of bounds", needed - 1)
            } else if !is_partial && usage.plain && len != count && (len < count || !usage.computed)
            {
                format!("has length {len}, and `{other}` has length {count}")
            } else {
                continue;
            };
            return Err(refusal(operation, parameter, &reason));
        }
        program.check_precision(device)?;
        let (device, values, staged, scanned) = (device.clone(), few![], few![], Vec::new());
        Ok(Binding {
            operation,
            program,
            device,
            indices,
            count,
            is_partial,
            values,
            staged,
            scanned,
        })
    }

    pub fn shape(&self) -> &[usize] {
        &self.indices.shape
    }

    /// Takes the sole use of what is written, and copies what the kernel cannot reach as it lies.
    pub fn prepare(&mut self, args: &mut AllPassed<'_>) -> Result<()> {
        let main = &self.program.routines(&self.device)[0];
        for (number, (parameter, arg)) in self.program.parameters.iter().zip(args).enumerate() {
            let (usage, ty) = (parameter.usage, &parameter.ty);
            let as_it_lies = |array: &Graph| {
                Ok::<_, Error>(
                    vectors::grouped(array, ty)?.filter(|array| self.reaches(array, usage)),
                )
            };
            let is_read = usage.computed || main.operands.contains(&Operand::Stream(number));
            // The fourth number of a `float3` is the caller's too.
            let is_overwritten = !(is_read || self.is_partial || matches!(ty, Type::Vector(_, 3)));
            let mut is_replaced = false;
            if let (Passed::Array(Access::Write(target)), true) = (&mut *arg, usage.written) {
                is_replaced = is_overwritten && target.is_better_replaced();
                // A claim can change the strides, so it comes before they are looked at.
                if !is_replaced && as_it_lies(target.current())?.is_some() {
                    target.claim()?;
                }
            }
            let now = arg.graph().expect("scalars have become nodes");
            let fresh = if is_replaced {
                Node::allocate(&self.device, now.dtype, now.shape())?
            } else if let Some(value) = as_it_lies(now)? {
                self.values.push(value);
                continue;
            } else {
                copy(&self.device, now.shape(), now)?
            };
            self.values.push(vectors::grouped(&fresh, ty)?.expect("it is in C order"));
            self.staged.extend(usage.written.then_some((number, fresh)));
        }
        Ok(())
    }

    /// Runs the first routine, which gives its value to `result` if it has one, and hands the copies
    /// that it has written to their arguments.
    pub fn run(mut self, args: AllPassed<'_>, limit: u64, result: Option<&Graph>) -> Result<()> {
        {
            let call = self.call(&self.program.routines(&self.device)[0], limit, true)?;
            let usages =
                self.program.parameters.iter().map(|parameter| parameter.usage).enumerate();
            let written = usages.filter(|(_, usage)| usage.written && usage.is_stream());
            let streams: Few<Graph, 4> = written.map(|(at, _)| self.stream(at)).collect();
            let outputs: Few<&Node, 4> =
                result.into_iter().chain(&streams).map(|output| &**output).collect();
            run_once(&self.device, self.shape(), &call, &outputs)?;
        }
        self.values.clear();
        let mut staged = self.staged.into_iter().peekable();
        for (number, arg) in args.into_iter().enumerate() {
            if let (Passed::Array(Access::Write(target)), Some((_, copy))) =
                (arg, staged.next_if(|copy| copy.0 == number))
            {
                target.adopt(self.operation, copy)?;
            }
        }
        Ok(())
    }

    /// Whether a run would change any element.
    pub fn writes(&self) -> bool {
        !self.shape().contains(&0) && self.program.parameters.iter().any(|each| each.usage.written)
    }

    /// The neutral value of a reduction or a scan, and its way to combine two, for the engine.
    pub fn functions(&self, limit: u64) -> Result<[Graph; 2]> {
        let routines = self.program.routines(&self.device);
        Ok([self.call(&routines[2], limit, false)?, self.call(&routines[1], limit, false)?])
    }

    /// What the first routine of a reduction or a scan gives at each index.
    pub fn mapped(&self, limit: u64) -> Result<Graph> {
        self.call(&self.program.routines(&self.device)[0], limit, true)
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
    fn stream(&self, number: usize) -> Graph {
        let array = &self.values[number];
        if self.is_in_step(array) {
            return array.clone();
        }
        array.view(self.walk(&array.layout).expect("an array that cannot be walked is copied"))
    }

    /// The node that calls a routine at each index, or else that a fold calls.
    fn call(&self, routine: &Routine, limit: u64, has_index: bool) -> Result<Graph> {
        let mut operands: Few<Graph, 8> = Few::new();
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
                Operand::Items => operands.extend(Indexer::operands(&self.scanned[0], false)?),
                Operand::Starts => operands.push(self.scanned[1].clone()),
                Operand::Anchor => {
                    let shape =
                        if has_index { Dims::from_slice(self.shape()) } else { Dims::new() };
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
