//! Finds the operands of a chain, which need not lie side by side as those of other steps do.

use std::mem::MaybeUninit;
use std::ptr::null_mut;

use super::Machine;
use super::even::Even;
use super::spread::{Spread, Write};
use crate::compile::{Chain, Operand, Step};
use crate::masks::Active;
use crate::ops::{Link, Operation, Pass};

impl Machine<'_> {
    /// Whether [`Self::spread_arg`] may be used.
    #[inline]
    pub fn can_spread_arg(&self, arg: usize) -> bool {
        self.routine.args[arg].is_some_and(|slot| self.routine.can_spread[slot])
    }

    /// As [`Self::set_arg`]. All that have rows in one run must have the same.
    pub fn spread_arg(&mut self, arg: usize, start: *mut u8, spread: Spread) {
        self.spread(self.routine.args[arg].expect("it is used"), start, spread);
    }

    /// As [`Self::aim_result`], for a result that [can be spread](crate::compile::Output::can_spread).
    pub fn spread_result(&mut self, result: usize, start: *mut u8, spread: Spread) {
        self.spread(self.routine.results[result].slot, start, spread);
    }

    /// Whether the last run has written a result there.
    #[inline]
    pub fn has_spread_result(&self, result: usize) -> bool {
        let spread = self.spreads.get(self.routine.results[result].slot);
        spread.is_some_and(|spread| spread.write.is_some())
    }

    fn spread(&mut self, slot: usize, start: *mut u8, spread: Spread) {
        if self.spreads.is_empty() {
            self.spreads = vec![Spread::default(); self.slots.len()];
        }
        (self.slots[slot], self.spreads[slot]) = (start, spread);
    }

    /// Whether a plain loop can find the operands of a step, and write its result.
    #[inline]
    pub(super) fn is_plain(&self, step: &Step) -> bool {
        [step.args[0], step.args[1], step.args[2], step.result]
            .iter()
            .filter_map(|&slot| self.spreads.get(slot))
            .all(|spread| matches!(spread, Spread { rows: None, is_single: false, write: None }))
    }

    /// # Safety
    /// As for [`Self::step`].
    #[inline(never)]
    pub(super) unsafe fn run_chain(&self, chain: &Chain, active: Active) {
        let (slots, n) = (&self.slots[..], active.len());
        // SAFETY: passed on to the caller.
        unsafe {
            if self.spreads.is_empty() {
                let place = |link: &mut Link, slot: usize| {
                    link.start = slots[slot].wrapping_add(active.start * link.size(chain.ty))
                };
                return self.run_links(chain, place, [1, n], true);
            }
            let spreads = &self.spreads[..];
            let spread = |slot: &usize| spreads.get(*slot);
            let columns = chain
                .inputs
                .iter()
                .chain(&chain.outputs)
                .find_map(|slot| spread(slot)?.rows)
                .map(|rows| rows.0);
            let place = |link: &mut Link, slot: usize| {
                (link.start, link.down) =
                    (slots[slot], (columns.unwrap_or(0) * link.size(chain.ty)) as isize);
                let Some(Spread { rows, is_single, write }) = spread(&slot) else { return };
                if *is_single {
                    link.make_single(slots[slot]);
                }
                rows.inspect(|rows| link.down = rows.1);
                if *write == Some(Write::Streamed) {
                    link.operation = Operation::Stream;
                }
            };
            let is_in_place =
                |slot| spread(slot).is_some_and(|it| it.write == Some(Write::InPlace));
            let shape = columns.map_or([1, n], |columns| [n / columns, columns]);
            self.run_links(chain, place, shape, !chain.outputs.iter().any(is_in_place))
        }
    }

    /// The same in a routine that walks tables, where an even operand is read as one element.
    ///
    /// # Safety
    /// As for [`Self::step`].
    #[inline(never)]
    pub(super) unsafe fn run_chain_evenly(&mut self, chain: &Chain, active: Active) {
        let homes = &self.routine.homes;
        let is_even = chain.inputs.iter().all(|input| self.contents[homes[*input]].is_even);
        for &output in &chain.outputs {
            self.note(homes[output], is_even.then_some(Even::default()));
            self.contents[homes[output]].owners = active.running;
        }
        let contents = self.contents.as_mut_ptr();
        // SAFETY: passed on to the caller. An even float starts its word, and an output shares no register.
        unsafe {
            let place = |link: &mut Link, slot: usize| match contents.add(homes[slot]) {
                content if (*content).is_even => {
                    link.make_single((&raw mut (*content).even.first).cast())
                }
                _ => link.start = self.slots[slot].wrapping_add(active.start * link.size(chain.ty)),
            };
            self.run_links(chain, place, [1, if is_even { 1 } else { active.len() }], true)
        }
    }

    /// Runs a chain. `place` points a link at a slot that is not the prologue's.
    #[inline(always)]
    unsafe fn run_links(
        &self,
        chain: &Chain,
        place: impl Fn(&mut Link, usize),
        [rows, columns]: [usize; 2],
        may_repeat: bool,
    ) {
        let (count, mut few, mut many) =
            (chain.links.len(), [const { MaybeUninit::uninit() }; 48], Vec::new());
        let links = few.get_mut(..count).unwrap_or_else(|| {
            many.reserve_exact(count);
            &mut many.spare_capacity_mut()[..count]
        });
        for (link, &(operation, operand)) in links.iter_mut().zip(&chain.links) {
            // Each is made where it stays, since a copy would wait for its fields.
            let (start, down, moves, is_single) = (null_mut(), 0, usize::MAX, false);
            let link = link.write(Link { operation, start, down, moves, is_single });
            match operand {
                Operand::Strip(strip) => {
                    (link.start, link.moves) =
                        (self.registers.get(self.routine.first_strip + strip), 0)
                }
                Operand::Slot(slot) => place(link, slot),
                Operand::Invariant(slot) => link.make_single(self.slots[slot]),
            }
        }
        // SAFETY: each link has been written, and the rest is passed on to the caller. A strip has no more lanes than a block.
        unsafe { Pass { links: links.assume_init_ref(), rows, columns, may_repeat }.run(chain.ty) }
    }
}
