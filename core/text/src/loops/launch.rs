//! Runs the plan of a kernel on arguments that have been checked.

use std::sync::Arc;

use clarray_core::device::{Device, Status};
use clarray_core::dtype::{DType, Literal, Prim};
use clarray_core::engine::reduce::Reduction;
use clarray_core::engine::{self, Graph, Indexer, Node};
use clarray_core::error::{Result, invalid, unsupported};
use clarray_core::ir::BinaryOp;
use clarray_core::lower::{Fold, Func};
use clarray_core::shape::{Over, checked_size};

use super::affine::Symbol;
use super::emit::{Need, Routine, Types, neutral};
use super::footprint::Footprints;
use super::nest::{Nest, listed};
use super::plan::{Launch, Plan, Stage, plan};

/// A nest, and the launches that it is cut into.
pub(super) struct Scheduled {
    pub nest: Nest,
    pub plan: Plan,
}

/// What the IR of a kernel depends on.
#[derive(Clone, PartialEq)]
pub(super) struct Signature {
    pub has_groups: bool,
    /// Whether the memory of an array has over 2^32 elements, or parts of complex ones.
    pub is_wide: bool,
    /// The type of each array that has been given one, and of each symbol.
    pub arrays: Vec<Option<DType>>,
    pub scalars: Vec<DType>,
    pub default_float: Prim,
}

pub(super) struct Lowered {
    pub types: Types,
    pub routines: Vec<Routine>,
}

/// The arguments of one run.
pub(super) struct Run<'a> {
    pub device: &'a Device,
    pub scheduled: &'a Scheduled,
    pub lowered: &'a Lowered,
    /// For each array that is in memory, its view. Those that are written are this run's alone.
    pub arrays: Vec<Option<Graph>>,
    pub scalars: Vec<Option<Graph>>,
    /// The sizes, and the iterations of the loops that the host runs.
    pub values: Vec<Option<i128>>,
}

impl Lowered {
    /// Whether an array is more than a temporary in registers.
    pub fn is_in_memory(&self, array: usize) -> bool {
        let mut needs = self.routines.iter().flat_map(|routine| &routine.needs);
        needs.any(|need| matches!(*need, Need::Table(table, _) if table == array))
    }
}

impl Scheduled {
    pub fn new(operation: &'static str, nest: Nest) -> Result<Scheduled> {
        Ok(Scheduled { plan: plan(&nest).map_err(|reason| invalid(operation, reason))?, nest })
    }

    pub fn plain(operation: &'static str, nest: Nest) -> Result<Arc<(Scheduled, Footprints)>> {
        let footprints = Footprints::of(&nest);
        Ok(Arc::new((Scheduled::new(operation, nest)?, footprints)))
    }

    /// Checks the work-groups and the tiles against a device's limits.
    pub fn check_fit(&self, device: &Device, types: &[Option<DType>]) -> Result<()> {
        let (info, nest) = (device.info(), &self.nest);
        let refuse = |feature| Err(unsupported(device.to_string(), feature));
        for launch in self.plan.launches.iter().filter(|_| info.max_work_group_size > 0) {
            let size = launch.group_size().unwrap_or(1);
            if size > info.max_work_group_size as i128 {
                let loops = listed(launch.local_loops.iter().flatten().map(|&var| nest.name(var)));
                let limit = info.max_work_group_size;
                return refuse(format!(
                    "the work-group of {size} that the loops {loops} make; its limit is {limit}"
                ));
            }
            let bytes = launch.tiles.iter().fold(0i128, |sum, tile| {
                let size = types[tile.array].map_or(1, DType::size) as i128;
                sum.saturating_add(
                    tile.layout().1.saturating_mul(size).saturating_add(15) / 16 * 16,
                )
            });
            if bytes > info.local_memory as i128 {
                let arrays =
                    listed(launch.tiles.iter().map(|tile| nest.arrays[tile.array].name.as_str()));
                let limit = info.local_memory;
                return refuse(format!(
                    "the {bytes} bytes of local memory that the tiles of {arrays} need; its limit is {limit}"
                ));
            }
        }
        Ok(())
    }
}

/// The type of a float that meets no other: the widest of the arrays' floats, or else of the
/// scalars', or else `f64`.
pub(super) fn default_float(
    arrays: &[Option<DType>],
    scalars: impl Iterator<Item = DType>,
) -> Prim {
    fn widest(types: impl Iterator<Item = DType>) -> Option<Prim> {
        types.map(DType::part).filter(|prim| prim.is_float()).max_by_key(|prim| prim.size())
    }
    widest(arrays.iter().flatten().copied()).or(widest(scalars)).unwrap_or(Prim::F64)
}

/// The engine's reduction for one that stands in no loop.
pub(super) fn reduction(op: BinaryOp) -> Reduction {
    let fold = match op {
        BinaryOp::Add => Fold::Sum,
        BinaryOp::Mul => Fold::Product,
        BinaryOp::Min => Fold::Min,
        _ => Fold::Max,
    };
    Reduction::new("run", fold)
}

impl Run<'_> {
    fn known(&self, symbol: Symbol) -> i128 {
        self.values[symbol].expect("the plan asks only for what the host knows")
    }

    /// Runs every stage. If one fails after another has run, what is written is neither old nor
    /// new, and so reports the error from then on.
    pub fn all(&mut self) -> Result<()> {
        let mut has_begun = false;
        self.stages(&self.scheduled.plan.stages, &mut has_begun).inspect_err(|error| {
            let arrays = self.scheduled.nest.arrays.iter().zip(&self.arrays);
            let written = arrays.filter(|(datum, _)| has_begun && datum.is_written);
            for memory in written.filter_map(|(_, view)| view.as_ref()?.memory()) {
                memory.set_status(&Status::failed(error.clone()));
            }
        })
    }

    fn stages(&mut self, stages: &[Stage], has_begun: &mut bool) -> Result<()> {
        for stage in stages {
            match stage {
                &Stage::Launch(number) => {
                    self.launch(number)?;
                    *has_begun = true;
                }
                Stage::Repeat(var, range, body) => {
                    let (first, last) = range.at(|symbol| self.known(symbol)).unwrap_or((1, 0));
                    for iteration in first..=last {
                        self.values[*var] = Some(iteration);
                        self.stages(body, has_begun)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn launch(&mut self, number: usize) -> Result<()> {
        let launch = &self.scheduled.plan.launches[number];
        let (axes, total) = (self.axes(launch)?, launch.root.total(&self.scheduled.nest));
        let call = axes
            .map(|axes| self.call(launch, &self.lowered.routines[number], &axes))
            .transpose()?;
        let Some((array, op, _)) = total else {
            return call
                .map_or(Ok(()), |(shape, call)| engine::run_once(self.device, &shape, &call, &[]));
        };
        let dtype = self.lowered.types.arrays[array];
        self.arrays[array] = Some(match call {
            // It is computed now, since a later launch may write what it reads.
            Some((_, terms)) => {
                engine::eval(&reduction(op).run(&terms.fields(0, dtype), Over::ALL)?)?
                    .in_memory()?
            }
            None => engine::copy(
                self.device,
                &[],
                &Node::from_literals(dtype, neutral(op, dtype).collect()),
            )?,
        });
        Ok(())
    }

    /// The start and the length of each axis of a launch, unless one is empty.
    fn axes(&self, launch: &Launch) -> Result<Option<Vec<(i128, usize)>>> {
        let mut axes = Vec::new();
        for (var, ranges) in &launch.axes {
            let ranges = ranges.iter().filter_map(|range| range.at(|symbol| self.known(symbol)));
            let Some((low, high)) = ranges.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) else {
                return Ok(None);
            };
            let too_long = |_| {
                invalid(
                    "run",
                    format!("`{}` has too many iterations", self.scheduled.nest.name(*var)),
                )
            };
            axes.push((low, usize::try_from(high - low + 1).map_err(too_long)?));
        }
        Ok(Some(axes))
    }

    /// The index space of a launch and its node, from the start and the length of each axis.
    pub fn call(
        &self,
        launch: &Launch,
        routine: &Routine,
        axes: &[(i128, usize)],
    ) -> Result<(Vec<usize>, Graph)> {
        let shape: Vec<usize> = axes.iter().map(|axis| axis.1).collect();
        checked_size(&shape, launch.group_size().unwrap_or(1) as usize)?;
        let mut operands = Vec::new();
        for &need in &routine.needs {
            operands.push(match need {
                Need::Table(array, written) => {
                    let view =
                        self.arrays[array].as_ref().expect("what is not in registers is in memory");
                    operands.extend(Indexer::operands(view, written)?);
                    continue;
                }
                Need::Nothing => Node::literal(Literal::lowest(Prim::U64)),
                Need::Symbol(symbol) => match &self.scalars[symbol] {
                    Some(scalar) => scalar.clone(),
                    None => Node::scalar(self.known(symbol) as i64),
                },
                Need::Start(axis) => Node::scalar(axes[axis].0 as i64),
                Need::Count(axis) => Node::scalar(shape[axis] as u64),
                Need::Coordinate(axis) => Node::coordinate(self.device, &shape, axis),
            });
        }
        let call = Node::apply("run", Func::Call(routine.fragment.clone()), DType::BOOL, operands);
        Ok((if launch.local_loops.is_some() { vec![shape.iter().product()] } else { shape }, call))
    }
}
