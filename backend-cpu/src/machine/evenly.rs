//! Runs a routine that walks tables, and keeps its even values out of the lanes.
//!
//! Each unsafe method here needs what [`Machine::run`] does.

use clarray_core::dtype::Prim;
use clarray_core::ir::{BinaryOp, Op};

use super::Machine;
use super::even::{Content, Even};
use crate::compile::{Action, Step};
use crate::faults;
use crate::masks::Active;
use crate::tables::{Column, Run};

impl Machine<'_> {
    /// Notes the values of the prologue, which has run in one lane, and a zero for the operands that a step does not have.
    pub(super) unsafe fn examine_prologue(&mut self, lanes: usize) {
        self.contents.resize(self.routine.registers, Content::default());
        self.contents.push(Content { is_even: true, ..Content::default() });
        for step in &self.routine.prologue {
            // SAFETY: passed on to the caller.
            unsafe { self.examine(step.result, step.ty, 1) };
            let content = &mut self.contents[self.routine.homes[step.result]];
            (content.is_pending, content.least) = (true, lanes);
        }
    }

    /// Notes whether the lanes of a slot are even.
    unsafe fn examine(&mut self, slot: usize, ty: Prim, n: usize) {
        // SAFETY: passed on to the caller.
        let even = unsafe { Even::of(self.slots[slot], ty, n) };
        let content = &mut self.contents[self.routine.homes[slot]];
        (content.even, content.is_even) = (even.unwrap_or_default(), even.is_some());
    }

    /// The condition of a step, if it is the same in all lanes.
    #[inline(always)]
    pub(super) fn truth(&self, step: &Step) -> Option<bool> {
        let content = &self.contents[step.registers[1]];
        content.is_even.then_some(content.even.first as u8 != 0)
    }

    /// Makes sure that the lanes of a step's operand have been written.
    #[inline(always)]
    pub(super) unsafe fn fill(&mut self, step: &Step, operand: usize, n: usize) {
        let content = &mut self.contents[step.registers[operand + 1]];
        // SAFETY: only a step's result is pending, and it has room for the block.
        unsafe { content.fill(self.slots[step.args[operand]], step.sizes[operand + 1], n) }
    }

    pub(super) unsafe fn execute_evenly(&mut self, n: usize) {
        let routine = self.routine;
        // SAFETY: passed on to the caller.
        unsafe {
            for (slot, &ty) in routine.args.iter().zip(&routine.arg_types) {
                slot.inspect(|&slot| self.examine(slot, ty, n));
            }
            self.execute_scopes::<true>(n);
            for result in &routine.results {
                let content = &mut self.contents[routine.homes[result.slot]];
                content.fill(self.slots[result.slot], result.size as u8, n);
            }
        }
    }

    #[inline(always)]
    pub(super) fn note(&mut self, register: usize, even: Option<Even>) {
        let content = &mut self.contents[register];
        (content.is_even, content.is_pending) = (even.is_some(), even.is_some());
        if let Some(even) = even {
            content.even = even;
        }
    }

    #[inline(always)]
    pub(super) unsafe fn step_evenly(&mut self, step: &Step, active: Active, n: usize) {
        let [result, first, second, third] = step.registers;
        let (a, b, c) = (&self.contents[first], &self.contents[second], &self.contents[third]);
        let even = match step.action {
            Action::Lanes(lanes) if a.is_even & b.is_even & c.is_even => {
                Even::after(step, lanes, [a.even, b.even, c.even], n)
            }
            // SAFETY: passed on to the caller.
            Action::Chain(ref chain) => return unsafe { self.run_chain_evenly(chain, active) },
            Action::Count { down } if a.is_even & b.is_even && a.owners == active.running => {
                let each =
                    |a: u64, b: u64| if down { a.wrapping_sub(b) } else { a.wrapping_add(b) };
                let sum = Even {
                    first: each(a.even.first, b.even.first),
                    step: each(a.even.step, b.even.step),
                };
                return self.note(first, Some(sum));
            }
            Action::Set if b.is_even && a.owners == active.running => {
                return self.note(first, Some(b.even));
            }
            Action::Fault(_) if a.is_even && a.even.first as u8 == 0 => return,
            Action::Faulted => Some(Even::same(faults::any(self.launch).bits())),
            _ => None,
        };
        if even.is_none() {
            // SAFETY: passed on to the caller.
            return unsafe { self.step_in_lanes(step, active, n) };
        }
        self.note(result, even);
        self.contents[result].owners = active.running;
    }

    /// The fields at the positions of an access, if those are even and all inside the table.
    #[inline(always)]
    fn run_of(&self, step: &Step, column: Column, active: Active) -> Option<Run> {
        let Content { even: Even { first, step }, is_even: true, .. } =
            self.contents[step.registers[1]]
        else {
            return None;
        };
        let first = first.wrapping_add(step.wrapping_mul(active.start as u64));
        column.run(self.launch, first, step as i64, active.len())
    }

    #[inline(never)]
    unsafe fn step_in_lanes(&mut self, step: &Step, active: Active, n: usize) {
        let (result, size) = (step.registers[0], step.ty.size());
        // SAFETY: passed on to the caller. A run lies in its table, and has a field for each lane of the span.
        unsafe {
            match step.action {
                Action::Load(column) | Action::Fetch(column) => {
                    if step.is_only_read {
                        self.slots[step.result] = self.registers.get(result);
                    }
                    if let Some(run) = self.run_of(step, column, active) {
                        let mut bits = 0u64;
                        if run.stride == 0 {
                            run.load(step.ty, (&raw mut bits).cast(), 1);
                        } else if step.is_only_read
                            && run.stride == size as isize
                            && matches!(step.op, Op::Load(_))
                        {
                            self.slots[step.result] = run.first.wrapping_sub(active.start * size);
                        } else {
                            run.load(
                                step.ty,
                                self.slots[step.result].add(active.start * size),
                                active.len(),
                            );
                        }
                        self.contents[result].owners = active.running;
                        return self.note(
                            result,
                            (run.stride == 0).then_some(Even::same(u64::from_le(bits))),
                        );
                    }
                }
                Action::Store(column)
                    if active.running == active.len()
                        && let Some(run) = self.run_of(step, column, active) =>
                {
                    self.fill(step, 1, n);
                    return run.store(
                        step.ty,
                        self.slots[step.args[1]].add(active.start * size),
                        active.len(),
                    );
                }
                _ => {}
            }
            (0..3).for_each(|operand| self.fill(step, operand, n));
            self.step(step, active);
            match step.action {
                Action::Set | Action::Count { .. } => self.note(step.registers[1], None),
                Action::Store(_) | Action::Fault(_) => {}
                _ => {
                    self.note(result, None);
                    self.contents[result].owners = active.running;
                }
            }
            // A row and a column that come from one index are often even again.
            if step.is_outside_loops
                && active.len() == n
                && matches!(
                    step.op,
                    Op::Binary(BinaryOp::Div | BinaryOp::Rem | BinaryOp::Shr | BinaryOp::And)
                )
            {
                self.examine(step.result, step.ty, n);
            }
        }
    }
}
