//! Builds a program again with smaller work-groups when the driver refuses its first launch.
//!
//! Some drivers allow less at a launch than they said that the kernel could have.

use std::sync::{Arc, OnceLock};

use clarray_core::backend::{Launch, Program, Progress};
use clarray_core::error::Result;
use clarray_core::geometry::LayoutClass;
use clarray_core::ir::{KernelIr, Pattern};

use crate::api::{Failure, Outcome};
use crate::device::{Opened, buffer_of};
use crate::handle::{Handle, all_of};
use crate::raw::codes::{
    CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE, CL_OUT_OF_RESOURCES,
};
use crate::tuning::Tuning;

/// Builds any kernel whose work-groups are ours to choose.
pub fn build(
    opened: &Arc<Opened>,
    ir: &Arc<KernelIr>,
    class: &LayoutClass,
    tuning: Tuning,
) -> Result<Box<dyn Program>> {
    Ok(match ir.pattern {
        Pattern::Sort(sorter) => Box::new(crate::sort::build(opened, ir, sorter, class, tuning)?),
        _ => Box::new(crate::program::build(opened, ir, class, tuning)?),
    })
}

/// What the kernels of one program share: how it was built, and the program that replaces it.
pub struct Fallback {
    pub opened: Arc<Opened>,
    pub ir: Arc<KernelIr>,
    class: LayoutClass,
    tuning: Tuning,
    replacement: OnceLock<Box<dyn Program>>,
}

fn is_too_large(failure: Failure) -> bool {
    let codes = [CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE, CL_OUT_OF_RESOURCES];
    failure.call == "clEnqueueNDRangeKernel" && codes.contains(&failure.code)
}

impl Fallback {
    /// `tuning` has the size that the program's groups have.
    pub fn new(
        opened: &Arc<Opened>,
        ir: &Arc<KernelIr>,
        class: &LayoutClass,
        tuning: Tuning,
    ) -> Arc<Fallback> {
        let (opened, ir, class) = (opened.clone(), ir.clone(), class.clone());
        Arc::new(Fallback { opened, ir, class, tuning, replacement: OnceLock::new() })
    }

    pub fn replacement(&self) -> Option<&dyn Program> {
        self.replacement.get().map(|program| &**program)
    }

    /// Launches one kernel of a schedule with `enqueue`.
    ///
    /// Once the program has been replaced, the schedule's last kernel runs the whole of the new
    /// one, and the others do nothing. A schedule can be started again in that way, since those
    /// before its last kernel write only scratch memory, or in a sort the same elements.
    ///
    /// # Safety
    /// As for [`Kernel::launch`](clarray_core::backend::Kernel::launch).
    #[inline]
    pub unsafe fn launch(
        &self,
        launch: &Launch<'_>,
        handle: &Handle,
        is_last: impl FnOnce() -> bool,
        enqueue: impl FnOnce() -> Outcome<Progress>,
    ) -> Result<Progress> {
        let replacement = match self.replacement() {
            Some(replacement) => replacement,
            None => match enqueue() {
                Err(failure) if is_too_large(failure) && !handle.has_run() => {
                    self.replace().ok_or_else(|| failure.on(&self.opened.device.info))?
                }
                outcome => return self.opened.named(outcome),
            },
        };
        // SAFETY: passed on to the caller.
        if is_last() { unsafe { self.run(replacement, launch) } } else { Ok(Progress::Done) }
    }

    fn replace(&self) -> Option<&dyn Program> {
        let smaller = self.tuning.reduced().filter(|_| self.tuning.group_size > 1)?;
        let program = build(&self.opened, &self.ir, &self.class, smaller).ok()?;
        Some(&**self.replacement.get_or_init(|| program))
    }

    /// Runs a program's whole schedule, with the scratch memory that this one needs.
    unsafe fn run(&self, program: &dyn Program, launch: &Launch<'_>) -> Result<Progress> {
        let schedule = program.schedule(launch.geometry);
        let memory =
            (schedule.scratch > 0).then(|| self.opened.context.memory(schedule.scratch, false));
        let scratch = self.opened.named(memory.transpose())?;
        let scratch = scratch.map(|memory| buffer_of(memory, schedule.scratch));
        let launch = Launch { scratch: scratch.as_deref(), ..*launch };
        // SAFETY: it is a program of the same IR and class, and has its own scratch memory.
        let steps = schedule.kernels.iter().map(|kernel| unsafe { kernel.launch(&launch) });
        steps.collect::<Result<_>>().map(all_of)
    }
}
