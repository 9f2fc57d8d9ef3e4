//! Runs a register program over one block of lanes at a time.

use clarray_core::backend::Launch;
use smallvec::SmallVec;

use crate::compile::{Action, Routine, Step};
use crate::ops::{Call, splat};
use crate::registers::{RegisterFile, Registers};
use crate::tables;

pub struct Machine<'a> {
    pub routine: &'a Routine,
    launch: &'a Launch<'a>,
    registers: Registers,
    /// Where each value's lanes are: in its register, or in an array's own memory.
    slots: SmallVec<[*mut u8; 8]>,
}

impl<'a> Machine<'a> {
    /// A machine for blocks of up to `lanes` elements.
    ///
    /// # Safety
    /// The launch must be valid for the routine's kernel, and `file` must outlive the machine.
    #[inline]
    pub unsafe fn new(
        routine: &'a Routine,
        launch: &'a Launch<'a>,
        file: &mut RegisterFile,
        lanes: usize,
    ) -> Machine<'a> {
        let registers = file.take(routine.registers);
        let mut machine = Machine { routine, launch, registers, slots: SmallVec::new() };
        routine.homes.iter().for_each(|&home| machine.slots.push(registers.get(home)));
        // SAFETY: the prologue uses no argument, and every slot is a register.
        unsafe { machine.execute(&routine.prologue, lanes) };
        machine
    }

    /// The register that an argument can be gathered into, if the routine uses that argument.
    pub fn arg_register(&self, arg: usize) -> Option<*mut u8> {
        self.routine.args[arg].map(|slot| self.registers.get(self.routine.homes[slot]))
    }

    /// Says where an argument's lanes are.
    pub fn set_arg(&mut self, arg: usize, lanes: *mut u8) {
        if let Some(slot) = self.routine.args[arg] {
            self.slots[slot] = lanes;
        }
    }

    /// Makes the next run leave a result at `place` if it can, and otherwise in its register.
    pub fn aim_result(&mut self, result: usize, place: Option<*mut u8>) {
        let output = self.routine.results[result];
        if output.movable {
            let home = self.registers.get(self.routine.homes[output.slot]);
            self.slots[output.slot] = place.unwrap_or(home);
        }
    }

    /// Where the last run left a result.
    pub fn result(&self, result: usize) -> *mut u8 {
        self.slots[self.routine.results[result].slot]
    }

    /// Computes the results for `n` lanes.
    ///
    /// # Safety
    /// `n` must be at most the machine's lanes. Each argument must have been set to `n` valid
    /// values, and each place aimed at must have room for `n` and overlap no argument.
    pub unsafe fn run(&mut self, n: usize) {
        // SAFETY: passed on to the caller.
        unsafe { self.execute(&self.routine.steps, n) }
    }

    /// Runs with `args`, and leaves every result at its place.
    ///
    /// # Safety
    /// As for [`Self::run`].
    pub unsafe fn call(
        &mut self,
        args: impl Iterator<Item = *mut u8>,
        places: &[*mut u8],
        n: usize,
    ) {
        args.enumerate().for_each(|(arg, lanes)| self.set_arg(arg, lanes));
        places.iter().enumerate().for_each(|(result, &place)| self.aim_result(result, Some(place)));
        // SAFETY: passed on to the caller. A result that is elsewhere is in a register, an
        // argument or another place, so it does not overlap this one.
        unsafe {
            self.run(n);
            for (result, &place) in places.iter().enumerate() {
                if self.result(result) != place {
                    let bytes = n * self.routine.results[result].size;
                    place.copy_from_nonoverlapping(self.result(result), bytes);
                }
            }
        }
    }

    unsafe fn execute(&self, steps: &[Step], n: usize) {
        let slots = &self.slots[..];
        for step in steps {
            let args = step.args.map(|slot| slots[slot].cast_const());
            let call = Call { result: slots[step.result], args, n };
            // SAFETY: the IR is verified, so each operand has been computed with the type that
            // the step expects, and the result's register is none of theirs.
            unsafe {
                match step.action {
                    Action::Lanes(lanes) => lanes(&call),
                    Action::Const(literal) => splat(literal, call.result, n),
                    Action::Uniform(i) => splat(self.launch.uniforms[i], call.result, n),
                    Action::Load(column) => {
                        tables::access(column, false, step.ty, self.launch, &call)
                    }
                    Action::Store(column) => {
                        tables::access(column, true, step.ty, self.launch, &call)
                    }
                    Action::Fault => tables::fault(step.ty, self.launch, &call),
                }
            }
        }
    }
}
