//! Runs a register program over one block of lanes at a time.

mod chained;
mod even;
mod evenly;
mod spread;

use std::slice;

use clarray_core::backend::Launch;
use clarray_core::few::Few;
use clarray_core::ir::Op;

use self::even::Content;
pub use self::spread::{Spread, Write};
use crate::compile::{Action, Flow, Routine, Step};
use crate::masks::Active;
use crate::ops::{Call, assign, count, few_random, splat};
use crate::registers::{RegisterFile, Registers};
use crate::{faults, tables};

pub struct Machine<'a> {
    pub routine: &'a Routine,
    launch: &'a Launch<'a>,
    registers: Registers,
    /// Where each value's lanes are: in its register, or in an array's own memory.
    slots: &'a mut [*mut u8],
    /// For each slot, once one has been spread.
    spreads: Vec<Spread>,
    /// For each register, if the routine walks tables.
    contents: Vec<Content>,
    /// For each argument, what its register holds.
    gathered: Vec<Gathered>,
}

/// Evenly spaced elements of an argument's stream.
#[derive(Clone, Copy, Default)]
pub struct Gathered {
    pub position: isize,
    pub stride: isize,
    pub len: usize,
}

/// A file for a machine for each of some routines, with `more` registers besides.
#[inline]
pub fn file_for(routines: &[&Routine], more: usize, lanes: usize) -> RegisterFile {
    let (mut registers, mut slots) = (more, 0);
    for routine in routines {
        (registers, slots) = (registers + routine.registers, slots + routine.homes.len());
    }
    RegisterFile::new(registers, slots, lanes)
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
        // SAFETY: passed on to the caller.
        let slots = unsafe { file.slots(registers, &routine.homes) };
        let (spreads, contents, gathered) = (Vec::new(), Vec::new(), Vec::new());
        let mut machine =
            Machine { routine, launch, registers, slots, spreads, contents, gathered };
        for step in &routine.prologue {
            let is_single = routine.walks_tables || routine.can_spread[step.result];
            // SAFETY: the prologue uses no argument, and every slot is a register.
            unsafe { machine.execute(slice::from_ref(step), if is_single { 1 } else { lanes }) };
        }
        if routine.walks_tables {
            // SAFETY: the prologue has run.
            unsafe { machine.examine_prologue(lanes) };
        }
        machine
    }

    /// The register that an argument can be gathered into, if the routine uses that argument.
    pub fn arg_register(&mut self, arg: usize) -> Option<*mut u8> {
        self.gathered.get_mut(arg).into_iter().for_each(|run| run.len = 0);
        self.routine.args[arg].map(|slot| self.registers.get(self.routine.homes[slot]))
    }

    /// Records that an argument's register holds a run.
    pub fn remember(&mut self, arg: usize, run: Gathered) {
        self.gathered.resize(self.routine.args.len(), Gathered::default());
        self.gathered[arg] = run;
    }

    /// Gives an argument its register, if that still holds such a run.
    #[inline]
    pub fn recall(&mut self, arg: usize, Gathered { position, stride, len }: Gathered) -> bool {
        let holds = self
            .gathered
            .get(arg)
            .is_some_and(|run| (run.position, run.stride) == (position, stride) && run.len >= len);
        if let Some(slot) = self.routine.args[arg].filter(|_| holds) {
            self.set(slot, self.registers.get(self.routine.homes[slot]));
        }
        holds
    }

    #[inline]
    fn set(&mut self, slot: usize, lanes: *mut u8) {
        self.slots[slot] = lanes;
        self.spreads.get_mut(slot).into_iter().for_each(|spread| *spread = Spread::default());
    }

    /// Says where an argument's lanes are.
    #[inline]
    pub fn set_arg(&mut self, arg: usize, lanes: *mut u8) {
        if let Some(slot) = self.routine.args[arg] {
            self.set(slot, lanes);
        }
    }

    /// Where those of an argument that is used are.
    pub fn arg_lanes(&self, arg: usize) -> *mut u8 {
        self.slots[self.routine.args[arg].expect("it is used")]
    }

    /// Makes the next run leave a result at `place` if it can, and otherwise in its register.
    #[inline]
    pub fn aim_result(&mut self, result: usize, place: Option<*mut u8>) {
        let output = self.routine.results[result];
        if output.movable {
            let home = self.registers.get(self.routine.homes[output.slot]);
            self.set(output.slot, place.unwrap_or(home));
        }
    }

    /// Moves each result that is just an argument to a register, so that the memory which the
    /// argument was read from can be written.
    ///
    /// # Safety
    /// The last run must have been of `n` lanes.
    pub unsafe fn secure_results(&mut self, n: usize) {
        self.gathered.clear();
        for output in self.routine.results.iter().filter(|output| !output.movable) {
            let home = self.registers.get(self.routine.homes[output.slot]);
            let lanes = std::mem::replace(&mut self.slots[output.slot], home);
            if lanes != home {
                // SAFETY: an argument's register is its own, and is not where it was read from.
                unsafe { home.copy_from_nonoverlapping(lanes, n * output.size) };
            }
        }
    }

    /// Where the last run left a result.
    #[inline]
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
        unsafe {
            if self.routine.walks_tables {
                self.execute_evenly(n)
            } else if self.routine.has_scopes {
                self.execute_scopes::<false>(n)
            } else {
                self.execute(&self.routine.steps, n)
            }
        }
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

    /// Runs steps among which there is no scope.
    unsafe fn execute(&self, steps: &[Step], n: usize) {
        // SAFETY: passed on to the caller.
        steps.iter().for_each(|step| unsafe { self.step(step, Active::all(n)) });
    }

    /// Runs the routine's steps. Each lane goes through every branch that any lane takes.
    unsafe fn execute_scopes<const EVENLY: bool>(&mut self, n: usize) {
        // The scopes around the current one, each with the step at which its branch ends.
        let mut outer: Few<(Active, usize), 8> = Few::new();
        let (mut active, mut branch_end, mut next) = (Active::all(n), usize::MAX, 0);
        let steps = &self.routine.steps;
        while let Some(step) = steps.get(next) {
            next += 1;
            let condition = self.slots[step.args[0]];
            // SAFETY: a scope's register is its own until it ends. A span only shrinks, and one
            // inside it is part of it, so whatever a step reads has been computed for its lanes.
            unsafe {
                let Action::Flow(flow) = step.action else {
                    if EVENLY {
                        self.step_evenly(step, active, n)
                    } else {
                        self.step(step, active)
                    }
                    continue;
                };
                let known = if EVENLY { self.truth(step) } else { None };
                let branch = |around: Active, register, wanted| match known {
                    None => around.branch(register, Some((condition, wanted))),
                    Some(holds) if holds == wanted => around.branch(register, None),
                    Some(_) => around.skipped(register),
                };
                match flow {
                    Flow::Open { is_if, end } => {
                        outer.push((active, branch_end));
                        let register = self.slots[step.result];
                        active = if is_if {
                            branch(active, register, true)
                        } else {
                            active.branch(register, None)
                        };
                        branch_end = end;
                    }
                    Flow::Else { end } => {
                        let (around, _) = outer.last().expect("a scope is open");
                        active = branch(*around, active.register(), false);
                        branch_end = end;
                    }
                    Flow::End { again: Some(again) } if active.len() > 0 => next = again,
                    Flow::End { .. } => {
                        (active, branch_end) = outer.pop().expect("a scope is open")
                    }
                    Flow::Exit { depth, when }
                        if known
                            .map_or_else(|| active.any(condition, when), |holds| holds == when) =>
                    {
                        if EVENLY {
                            self.fill(step, 0, n);
                        }
                        for (around, _) in &mut outer[depth + 1..] {
                            around.stop_with(active, condition, when);
                        }
                        active.stop(condition, when);
                    }
                    Flow::Exit { .. } => {}
                }
            }
            if active.len() == 0 && !outer.is_empty() {
                next = branch_end;
            }
        }
    }

    #[inline(always)]
    unsafe fn step(&self, step: &Step, active: Active) {
        let lanes =
            |slot: usize, size: u8| self.slots[slot].wrapping_add(active.start * usize::from(size));
        let arg = |i: usize| lanes(step.args[i], step.sizes[i + 1]).cast_const();
        let args = [arg(0), arg(1), arg(2)];
        let call = Call { result: lanes(step.result, step.sizes[0]), args, n: active.len() };
        let (launch, ty) = (self.launch, step.ty);
        // SAFETY: the IR is verified, so each operand has been computed with the type that the
        // step expects, and the result's register is none of theirs.
        unsafe {
            match step.action {
                Action::Lanes(_)
                    if 2 * active.running < call.n && matches!(step.op, Op::Random(_)) =>
                {
                    few_random(ty, &call, active.mask().expect("some lanes have stopped"))
                }
                Action::Lanes(lanes) => lanes(&call),
                Action::Chain(ref chain) => match chain.alone.filter(|_| self.is_plain(step)) {
                    Some(lanes) => lanes(&call),
                    None => self.run_chain(chain, active),
                },
                Action::Const(literal) => splat(literal, call.result, call.n),
                Action::Uniform(i) => splat(launch.uniforms[i], call.result, call.n),
                Action::Load(column) => tables::load_unwritten(column, ty, launch, &call),
                Action::Fetch(column) => tables::load(column, ty, launch, &call),
                Action::Store(column) => tables::store(column, ty, launch, &call, active.mask()),
                Action::Atomic(op, column) => {
                    tables::atomic(op, column, ty, launch, &call, active.mask())
                }
                Action::CompareAndSwap(column) => {
                    tables::compare_and_swap(column, ty, launch, &call, active.mask())
                }
                Action::Fault(fault) => faults::report(fault, ty, launch, &call, active.mask()),
                Action::Faulted => splat(faults::any(launch), call.result, call.n),
                Action::Set => assign(ty, &call, active.mask()),
                Action::Count { down } => count(ty, down, &call, active.mask()),
                Action::Flow(_) | Action::Chained => unreachable!("it is run elsewhere"),
            }
        }
    }
}
