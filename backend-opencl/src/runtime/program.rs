//! Builds what a schedule writes, and runs its steps.
//!
//! A driver may allow a kernel less than it allows the device, and say so when the kernel is built,
//! when it is created, or only at its first launch. Each time the program is built again with less.

use std::sync::{Arc, OnceLock};

use clarray_core::backend::{self, Launch, Progress};
use clarray_core::error::{Error, Result};
use clarray_core::geometry::{Geometry, LayoutClass};
use clarray_core::ir::KernelIr;

use super::buffer::buffer_of;
use super::cost;
use super::handle::{Handle, all_of};
use super::opened::Opened;
use crate::driver::codes::{
    CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE, CL_OUT_OF_RESOURCES,
};
use crate::driver::{Failure, Outcome};
use crate::print::print;
use crate::schedule::{self, Schedule, Tuning};

/// The feeder reads it, so it shares no cache line with a count of references.
#[repr(align(128))]
pub struct Program {
    built: Arc<Built>,
    steps: Vec<Step>,
}

/// What the steps of a program share.
struct Built {
    opened: Arc<Opened>,
    kernel: Arc<KernelIr>,
    class: LayoutClass,
    schedule: Box<dyn Schedule>,
    source: String,
    is_cached: bool,
    /// One for each entry point.
    handles: Vec<Handle>,
    /// The largest work-group that the driver says every entry point allows.
    limit: usize,
    /// The program with smaller work-groups, once the driver has refused a launch of this one.
    replacement: OnceLock<Program>,
}

struct Step {
    built: Arc<Built>,
    number: usize,
    name: &'static str,
    handle: usize,
}

impl Program {
    /// Builds with the largest work-groups, up to the tuning's, that every entry point allows.
    pub fn build(
        opened: &Arc<Opened>,
        kernel: &Arc<KernelIr>,
        class: &LayoutClass,
        mut tuning: Tuning,
    ) -> Result<Program> {
        let (device, target) = (&opened.device, opened.device.target);
        // Some drivers print warnings, and a user's pointless comparison is no news to them.
        let (quiet, pragma) = target.driver.silencer();
        let exact =
            if target.divides_exactly { " -cl-fp32-correctly-rounded-divide-sqrt" } else { "" };
        let (mut is_cached, mut refused) = (true, None);
        loop {
            let schedule = schedule::choose(kernel, class, tuning, target);
            let (module, bindings) = schedule::module_of(&*schedule, kernel, target)?;
            bindings
                .iter()
                .try_for_each(|entry| check_count(opened, entry.own.len() + entry.packed.len()))?;
            let source = format!("{pragma}{}", print(&module, target));
            let registers = module.registers.and_then(|most| target.driver.register_option(most));
            let options = format!("-cl-std=CL1.2{quiet}{exact}{}", registers.unwrap_or_default());
            let entries: Outcome<Vec<_>> = match refused.take() {
                Some((earlier, failure)) if earlier == source => Err(failure),
                _ => {
                    let (program, was_cached) = opened.build_generated(&source, &options)?;
                    is_cached &= was_cached;
                    module.entries.iter().map(|(name, _)| program.kernel(name)).collect()
                }
            };
            let entries = match entries {
                Ok(entries) => entries,
                // Apple's driver finds only here that a kernel needs too much of the device.
                Err(failure) => {
                    tuning = tuning.reduced().ok_or_else(|| failure.on(&device.info))?;
                    refused = Some((source, failure));
                    continue;
                }
            };
            let mut limit = usize::MAX;
            for entry in &entries {
                limit = limit.min(opened.named(entry.group_limit(device.id))?.max(1));
            }
            // A kernel that needs many registers can have a lower limit than the device. Only a
            // launch shows if a size of the user's is too large.
            let is_doubtful =
                target.driver.understates_group_limits() && module.group_size > tuning.group_size;
            if limit < module.group_size && kernel.work_group().is_none() && !is_doubtful {
                tuning.limit_groups(limit);
                continue;
            }

            let pairs = entries.into_iter().zip(bindings);
            let built = Arc::new(Built {
                opened: opened.clone(),
                kernel: kernel.clone(),
                class: class.clone(),
                schedule,
                source,
                is_cached,
                handles: pairs
                    .map(|(entry, all)| Handle::new(entry, module.group_size, all))
                    .collect(),
                limit,
                replacement: OnceLock::new(),
            });
            let step = |(number, name)| {
                let handle = module.entries.iter().position(|entry| entry.0 == name);
                Step { built: built.clone(), number, name, handle: handle.expect("it was written") }
            };
            let steps = built.schedule.steps().into_iter().enumerate().map(step).collect();
            return Ok(Program { built, steps });
        }
    }

    /// Runs every step that a launch needs, with scratch memory of its own.
    ///
    /// # Safety
    /// As for [`backend::Kernel::launch`].
    unsafe fn run(&self, launch: &Launch<'_>) -> Result<Progress> {
        let (opened, plan) =
            (&self.built.opened, backend::Program::schedule(self, launch.geometry));
        let memory = (plan.scratch > 0).then(|| opened.context.memory(plan.scratch, false));
        let scratch =
            opened.named(memory.transpose())?.map(|memory| buffer_of(memory, plan.scratch));
        let launch = Launch { scratch: scratch.as_deref(), ..*launch };
        // SAFETY: passed on to the caller.
        let steps = plan.kernels.iter().map(|kernel| unsafe { kernel.launch(&launch) });
        steps.collect::<Result<_>>().map(all_of)
    }
}

/// Refuses a kernel with more parameters than the device has words for, which no driver checks.
fn check_count(opened: &Opened, count: usize) -> Result<()> {
    let limit = opened.device.info.max_parameter_bytes / 8;
    match count > limit {
        true => Err(opened.lacks(format!("{count} kernel arguments; its limit is {limit}"))),
        false => Ok(()),
    }
}

impl backend::Program for Program {
    fn source(&self) -> &str {
        self.built.replacement.get().map_or(&self.built.source, Program::source)
    }

    fn is_cached(&self) -> bool {
        self.built.is_cached
    }

    fn schedule(&self, geometry: &Geometry) -> backend::Schedule<'_> {
        if let Some(replacement) = self.built.replacement.get() {
            return replacement.schedule(geometry);
        }
        let (steps, scratch) = self.built.schedule.plan(geometry);
        let kernels = self.steps[steps].iter().map(|step| step as &dyn backend::Kernel).collect();
        backend::Schedule { kernels, scratch }
    }
}

impl Built {
    /// The program with smaller work-groups, if they might cure a launch that was refused.
    fn replace(&self, failure: Failure) -> Option<&Program> {
        let codes = [CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE, CL_OUT_OF_RESOURCES];
        let is_too_large =
            failure.call == "clEnqueueNDRangeKernel" && codes.contains(&failure.code);
        let tuning = self.schedule.tuning();
        let can_shrink = tuning.group_size > 1 && self.kernel.work_group().is_none();
        let smaller = tuning.reduced().filter(|_| is_too_large && can_shrink)?;
        let program = Program::build(&self.opened, &self.kernel, &self.class, smaller).ok()?;
        Some(self.replacement.get_or_init(|| program))
    }

    fn error(&self, failure: Failure) -> Error {
        let (error, limit) = (failure.on(&self.opened.device.info), self.limit);
        match self.schedule.tuning().group_size {
            size if size > limit => self.opened.lacks(format!(
                "a work-group of {size} for this kernel, whose limit is {limit}: {error}"
            )),
            _ => error,
        }
    }
}

impl backend::Kernel for Step {
    fn name(&self) -> &str {
        self.name
    }

    fn has_run(&self) -> bool {
        self.built.handles[self.handle].has_run()
    }

    /// Once the program has been replaced, the last step runs the whole of the new one, and the
    /// others do nothing.
    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Progress> {
        let (built, handle) = (&*self.built, &self.built.handles[self.handle]);
        let replacement = match built.replacement.get() {
            Some(replacement) => replacement,
            None => {
                let grid = built.schedule.grid(self.number, launch.geometry);
                let cost = || cost::of_element(&built.kernel, launch);
                // SAFETY: a schedule stays within the geometry, which the caller vouches for, and
                // within the scratch memory that it asked for.
                let failure = match unsafe { handle.enqueue(&built.opened, launch, &grid, cost) } {
                    Ok(progress) => return Ok(progress),
                    Err(failure) => failure,
                };
                let replacement = (!handle.has_run()).then(|| built.replace(failure)).flatten();
                replacement.ok_or_else(|| built.error(failure))?
            }
        };
        let is_last = built.schedule.plan(launch.geometry).0.end == self.number + 1;
        // SAFETY: it is a program of the same IR and class.
        if is_last { unsafe { replacement.run(launch) } } else { Ok(Progress::Done) }
    }
}
