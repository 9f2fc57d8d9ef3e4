//! A loop kernel as users hold it: its text, its transformations, and what follows from them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex};

use clarray_array::Primitive;
use clarray_core::device::{Device, lock};
use clarray_core::dtype::{DType, Literal, Prim};
use clarray_core::engine::{self, Node};
use clarray_core::error::{Result, invalid, unsupported};

use super::emit::{Routine, Types, emit};
use super::footprint::Footprints;
use super::launch::{Lowered, Run, Scheduled, Signature, default_float, reduction};
use super::nest::{Nest, Role};
use super::read::read;
use super::text::{Function, Text};
use crate::mistake::Mistake;

/// A loop nest in Loopy's notation, with a schedule that cannot change its answer.
///
/// Each transformation gives a new kernel, or an error if it cannot be proved harmless. The CPU
/// backend runs the nest as it was written, whatever the schedule.
///
/// ```
/// use clarray::loops::LoopKernel;
/// use clarray::prelude::*;
///
/// let kernel = LoopKernel::parse("{ [i]: 0<=i<n }", "out[i] = 2*a[i]")?
///     .split_iname("i", 8)?
///     .tag_inames("i_outer:g.0, i_inner:l.0")?;
/// let a = Array::from_slice(&clarray::default_device()?, &[1.0f32, 2.0, 3.0])?;
/// let out = kernel.bind("a", &a).run()?.get::<f32>("out")?;
/// assert_eq!(out.to_vec()?, [2.0, 4.0, 6.0]);
/// # Ok::<(), clarray::Error>(())
/// ```
///
/// Two kernels are equal if they have the same text, transformations and target.
#[doc(alias = "make_kernel", alias = "loopy")]
#[derive(Clone)]
pub struct LoopKernel(pub(super) Arc<Parts>);

pub(super) struct Parts {
    recipe: Recipe,
    /// The nest as it was written, and the footprints that it has in any schedule.
    pub plain: Arc<(Scheduled, Footprints)>,
    pub scheduled: Arc<Scheduled>,
    pub lowered: Mutex<Vec<(Signature, Arc<Lowered>)>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Recipe {
    text: Arc<Text>,
    /// The calls that made the kernel, as they would be written.
    calls: Vec<String>,
    target: Option<Device>,
}

impl LoopKernel {
    /// Reads a domain such as `{ [i,j]: 0<=j<=i<n }`, and instructions such as
    /// `out[i] = sum(j, a[i,j] * x[j])`, one to a line.
    pub fn parse(domain: &str, instructions: &str) -> Result<LoopKernel> {
        LoopKernel::parse_with(&[], domain, instructions)
    }

    /// As [`parse`](Self::parse), for instructions that call other kernels.
    ///
    /// Each has a name. Its inputs then come in alphabetical order, sizes included, and so do its
    /// outputs, as in Loopy. In place of the name, `"y = scale(n, x)"` gives another order. A kernel
    /// is written out at each call, without its schedule.
    ///
    /// ```
    /// # use clarray::{loops::LoopKernel, prelude::*};
    /// # let device = clarray::default_device()?;
    /// let reverse = LoopKernel::parse("{ [k]: 0<=k<n }", "y[k] = x[n-1-k]")?;
    /// let mirror = LoopKernel::parse_with(
    ///     &[("reverse", &reverse)],
    ///     "{ [i]: 0<=i<rows }",
    ///     "out[i, :] = reverse(columns, a[i, :])",
    /// )?;
    /// let a = Array::from_slice(&device, &[1, 2, 3, 4, 5, 6])?.reshape([2, 3])?;
    /// assert_eq!(mirror.bind("a", &a).run()?.get::<i32>("out")?.to_vec()?, [3, 2, 1, 6, 5, 4]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "make_function", alias = "merge")]
    pub fn parse_with(
        functions: &[(&str, &LoopKernel)],
        domain: &str,
        instructions: &str,
    ) -> Result<LoopKernel> {
        let call = match functions {
            [] => format!("LoopKernel::parse({domain:?}, {instructions:?})"),
            _ => format!("LoopKernel::parse_with(&{functions:?}, {domain:?}, {instructions:?})"),
        };
        let function = |(name, kernel): &(&str, &LoopKernel)| {
            Function::new(name, kernel.0.recipe.text.clone(), &kernel.0.plain.0.nest)
        };
        let functions = functions.iter().map(function).collect::<Result<_>>()?;
        let text =
            Arc::new(Text { domain: domain.into(), instructions: instructions.into(), functions });
        let nest = read(&text).map_err(Mistake::into_error)?;
        // Unknown functions and wrong numbers of arguments are found now, whatever the types are.
        Types::check_calls(&nest).map_err(Mistake::into_error)?;
        let (plain, scheduled) =
            (Scheduled::plain("parse", nest.clone())?, Scheduled::new("parse", nest)?);
        LoopKernel::checked(
            Recipe { text, calls: vec![call], target: None },
            plain,
            Arc::new(scheduled),
        )
    }

    fn checked(
        recipe: Recipe,
        plain: Arc<(Scheduled, Footprints)>,
        scheduled: Arc<Scheduled>,
    ) -> Result<LoopKernel> {
        let kernel =
            LoopKernel(Arc::new(Parts { recipe, plain, scheduled, lowered: Mutex::default() }));
        if let Some(device) = kernel.device() {
            kernel.0.scheduled.check_fit(device, &kernel.assumed(device).arrays)?;
        }
        Ok(kernel)
    }

    /// The kernel after a change to its nest, which is part of its meaning if `is_meant`.
    fn changed(
        &self,
        (operation, arguments): (&'static str, fmt::Arguments<'_>),
        is_meant: bool,
        change: &dyn Fn(&mut Nest) -> Result<()>,
    ) -> Result<LoopKernel> {
        let changed = |nest: &Nest| {
            let mut nest = nest.clone();
            change(&mut nest).map(|()| nest)
        };
        let (mut recipe, mut plain) = (self.0.recipe.clone(), self.0.plain.clone());
        let scheduled = Scheduled::new(operation, changed(&self.0.scheduled.nest)?)?;
        if is_meant {
            plain = Scheduled::plain(operation, changed(&plain.0.nest)?)?;
        }
        recipe.calls.push(format!("{operation}{arguments}"));
        LoopKernel::checked(recipe, plain, Arc::new(scheduled))
    }

    /// Makes two loops of one: `{name}_outer` over tiles, and `{name}_inner` over the `size`
    /// iterations of a tile. The last tile may be short.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let kernel = clarray::loops::LoopKernel::parse("{ [i]: 0<=i<n }", "out[i] = 2*a[i]")?
    ///     .split_iname("i", 2)?
    ///     .tag_inames("i_outer:g.0, i_inner:unr")?;
    /// let a = Array::from_slice(&device, &[1, 2, 3])?;
    /// assert_eq!(kernel.bind("a", &a).run()?.get::<i32>("out")?.to_vec()?, [2, 4, 6]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    pub fn split_iname(&self, name: &str, size: usize) -> Result<LoopKernel> {
        self.changed(("split_iname", format_args!("({name:?}, {size})")), false, &|nest| {
            nest.split(name, size)
        })
    }

    /// Says how loops run, as in `"i_outer:g.0, i_inner:l.0"`.
    ///
    /// | Tag | The iterations of the loop are |
    /// | --- | --- |
    /// | `g.0` to `g.2` | Work-groups. Those along `g.0` are neighbours. |
    /// | `l.0` to `l.2` | The work-items of a group. Those along `l.0` are neighbours. |
    /// | `ilp` | Made together by one work-item, each with its own temporaries in registers. |
    /// | `unr` | Written out one after another. |
    /// | `seq` | Made in order, even if they are independent. |
    ///
    /// The first three are refused unless the iterations are proved independent. `l`, `ilp` and
    /// `unr` need a loop of fixed length, such as the inner one of a split.
    pub fn tag_inames(&self, tags: &str) -> Result<LoopKernel> {
        self.changed(("tag_inames", format_args!("({tags:?})")), false, &|nest| nest.set_tags(tags))
    }

    /// Nests some loops in this order, from the outside in, as in `"j, i"`.
    ///
    /// It is refused if it could change a result, even the rounding of a sum, or if an
    /// instruction lies between two loops that would swap.
    pub fn prioritize_loops(&self, order: &str) -> Result<LoopKernel> {
        self.changed(("prioritize_loops", format_args!("({order:?})")), false, &|nest| {
            nest.prioritize(order)
        })
    }

    /// Compiles a size into the kernel. The loops that it bounds then have a fixed length.
    #[doc(alias = "fix_parameters")]
    pub fn fix_parameter(&self, name: &str, value: usize) -> Result<LoopKernel> {
        self.changed(("fix_parameter", format_args!("({name:?}, {value})")), true, &|nest| {
            nest.fix(name, value)
        })
    }

    /// Makes each work-group copy a tile of an array into local memory, and read it there.
    ///
    /// The tile covers what the loops in `sweep` reach, as in `"i_inner, k_inner"`, and those
    /// tagged `l` or `ilp`. It is fetched anew, between barriers, whenever another loop moves it.
    /// A read that has none of the loops in `sweep` goes to the array itself.
    pub fn add_prefetch(&self, array: &str, sweep: &str) -> Result<LoopKernel> {
        self.changed(("add_prefetch", format_args!("({array:?}, {sweep:?})")), false, &|nest| {
            nest.prefetch(array, sweep)
        })
    }

    /// Declares the element type of an array. An output is then converted to it, and an argument
    /// must have it.
    #[doc(alias = "add_dtypes")]
    pub fn with_type<T: Primitive>(&self, array: &str) -> Result<LoopKernel> {
        self.changed(("with_type", format_args!("::<{}>({array:?})", T::DTYPE)), true, &|nest| {
            let array = nest.argument("with_type", array)?;
            nest.arrays[array].dtype = Some(T::DTYPE);
            Ok(())
        })
    }

    /// Ties the kernel to a device, and checks its work-groups and tiles against that, now and
    /// after each later transformation. An array of no [declared](Self::with_type) type counts as
    /// `f32` until it is bound.
    pub fn target(&self, device: &Device) -> Result<LoopKernel> {
        let recipe = Recipe { target: Some(device.clone()), ..self.0.recipe.clone() };
        LoopKernel::checked(recipe, self.0.plain.clone(), self.0.scheduled.clone())
    }

    /// The device that the kernel is [targeted](Self::target) at.
    pub fn device(&self) -> Option<&Device> {
        self.0.recipe.target.as_ref()
    }

    /// The OpenCL C that the [target](Self::target) runs on arrays in C order, or for the CPU
    /// backend its register program. Arrays of no declared type, and scalars, count as `f32`.
    #[doc(alias = "generate_code")]
    pub fn source(&self) -> Result<String> {
        let untargeted =
            || invalid("source", "the code depends on the device; call `target` first".into());
        self.source_on(self.device().ok_or_else(untargeted)?)
    }
}

impl LoopKernel {
    /// The nest that a device runs.
    pub(super) fn scheduled(&self, signature: &Signature) -> &Scheduled {
        if signature.has_groups { &self.0.scheduled } else { &self.0.plain.0 }
    }

    /// The signature of a call that is not made.
    pub(super) fn assumed(&self, device: &Device) -> Signature {
        let (nest, float) = (&self.0.scheduled.nest, DType::Prim(Prim::F32));
        let arrays: Vec<_> = nest
            .arrays
            .iter()
            .map(|array| array.dtype.or((!array.is_written).then_some(float)))
            .collect();
        let scalar = |symbol: &super::nest::Name| {
            if symbol.role == Role::Scalar { float } else { DType::Prim(Prim::I64) }
        };
        let scalars: Vec<DType> = nest.symbols.iter().map(scalar).collect();
        Signature {
            has_groups: device.info().max_work_group_size > 0,
            is_wide: false,
            default_float: default_float(&arrays, scalars.iter().copied()),
            arrays,
            scalars,
        }
    }

    /// The IR for a signature, if the device can run it.
    pub(super) fn lowered(&self, device: &Device, signature: &Signature) -> Result<Arc<Lowered>> {
        self.scheduled(signature).check_fit(device, &signature.arrays)?;
        let lowered = self.lower_once(signature)?;
        let needs_f64 = |routine: &Routine| routine.fragment.function().uses(Prim::F64);
        if !device.info().f64 && lowered.routines.iter().any(needs_f64) {
            let feature = "f64, which a loop kernel computes in where nothing makes a float f32; \
                           ask for f32 with `with_type::<f32>` on an output, or with casts such as \
                           `(float) a[i]`, and use only numbers that f32 can hold";
            return Err(unsupported(device.to_string(), feature.into()));
        }
        Ok(lowered)
    }

    fn lower_once(&self, signature: &Signature) -> Result<Arc<Lowered>> {
        let Scheduled { nest, plan } = self.scheduled(signature);
        if let Some((_, lowered)) = lock(&self.0.lowered).iter().find(|known| known.0 == *signature)
        {
            return Ok(lowered.clone());
        }
        let types = Types::infer(
            nest,
            &signature.arrays,
            signature.scalars.clone(),
            signature.default_float,
        )
        .map_err(Mistake::into_error)?;
        let routine =
            |launch| emit(nest, launch, &types, signature.is_wide).map_err(Mistake::into_error);
        let routines = plan.launches.iter().map(routine).collect::<Result<_, _>>()?;
        let lowered = Arc::new(Lowered { types, routines });
        lock(&self.0.lowered).push((signature.clone(), lowered.clone()));
        Ok(lowered)
    }

    /// Builds each launch for small arrays, and runs none.
    pub(super) fn source_on(&self, device: &Device) -> Result<String> {
        let signature = self.assumed(device);
        let (scheduled, lowered) =
            (self.scheduled(&signature), &*self.lowered(device, &signature)?);
        let arrays = scheduled.nest.arrays.iter().zip(&lowered.types.arrays);
        let arrays = arrays
            .map(|(array, &dtype)| Node::allocate(device, dtype, &vec![2; array.rank]).map(Some));
        let zero = |dtype: &DType| Some(Node::primitive(Literal::of(dtype.part(), 0.0)));
        let scalars = signature.scalars.iter().map(zero).collect();
        let run = Run {
            device,
            scheduled,
            lowered,
            arrays: arrays.collect::<Result<_>>()?,
            scalars,
            values: Vec::new(),
        };
        let sources =
            scheduled.plan.launches.iter().zip(&lowered.routines).map(|(launch, routine)| {
                let (shape, call) = run.call(launch, routine, &vec![(0, 2); launch.axes.len()])?;
                match launch.root.total(&scheduled.nest) {
                    Some((array, op, _)) => {
                        reduction(op).source(&call.fields(0, lowered.types.arrays[array]))
                    }
                    None => engine::source_of(device, &shape, &call),
                }
            });
        Ok(sources.collect::<Result<Vec<_>>>()?.join("\n"))
    }
}

impl PartialEq for LoopKernel {
    fn eq(&self, other: &LoopKernel) -> bool {
        self.0.recipe == other.0.recipe
    }
}

impl Eq for LoopKernel {}

impl Hash for LoopKernel {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.recipe.hash(hasher);
    }
}

impl fmt::Debug for LoopKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.recipe.calls.join("."))?;
        self.device().map_or(Ok(()), |device| write!(f, ".target({device})"))
    }
}
