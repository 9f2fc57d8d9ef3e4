//! Finds the operands of a chain, which need not lie side by side as those of other steps do.

use std::mem::MaybeUninit;

use smallvec::SmallVec;

use super::Machine;
use super::even::Even;
use crate::compile::{Chain, Operand, Step};
use crate::masks::Active;
use crate::ops::{Link, Operation, Pass, Strip};

/// How a value that only chains use lies in an array's own memory.
#[derive(Clone, Copy, Default)]
pub struct Spread {
    /// The lanes of a row, unless the block is one run, and the bytes from row to row.
    pub rows: Option<(usize, isize)>,
    /// Whether one element stands for a whole row.
    pub is_single: bool,
    /// For a result.
    pub write: Option<Write>,
}

/// How a chain writes a result to an array.
#[derive(Clone, Copy, PartialEq)]
pub enum Write {
    Plain,
    /// To memory that the same lanes are read from, which only the last step may do.
    InPlace,
    /// In whole cache lines, while there is a [`Bypass`](crate::bypass::Bypass).
    Streamed,
}

impl Spread {
    const SINGLE: Spread = Spread { rows: None, is_single: true, write: None };

    /// The bytes of a row below which it is quicker to gather the rows into one run.
    pub const SHORTEST_ROW: usize = 256;
}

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
        if self.spreads.len() <= slot {
            self.spreads.resize(slot + 1, Spread::default());
        }
        (self.slots[slot], self.spreads[slot]) = (start, spread);
    }

    /// Whether a plain loop can find the operands of a step, and write its result.
    #[inline]
    pub(super) fn is_plain(&self, step: &Step) -> bool {
        [step.args[0], step.args[1], step.result]
            .iter()
            .filter_map(|&slot| self.spreads.get(slot))
            .all(|spread| matches!(spread, Spread { rows: None, is_single: false, write: None }))
    }

    /// # Safety
    /// As for [`Self::step`].
    #[inline(never)]
    pub(super) unsafe fn run_chain(&self, chain: &Chain, active: Active) {
        let spread = |slot: usize| self.spreads.get(slot).copied().unwrap_or_default();
        let slots =
            chain.inputs.iter().chain(&chain.outputs).take_while(|_| !self.spreads.is_empty());
        let rows = slots.copied().find_map(|slot| spread(slot).rows);
        let (size, columns) = (chain.ty.size(), rows.map_or(active.len(), |rows| rows.0));
        let place = |slot: usize, is_invariant: bool| match spread(slot) {
            _ if is_invariant => (self.slots[slot], Spread::SINGLE),
            dense @ Spread { rows: None, is_single: false, .. } => {
                let rows = Some((columns, (columns * size) as isize));
                (self.slots[slot].wrapping_add(active.start * size), Spread { rows, ..dense })
            }
            spread => (self.slots[slot], spread),
        };
        let rows = rows.map_or(1, |_| active.len() / columns);
        // SAFETY: passed on to the caller.
        unsafe { run(chain, place, [rows, columns]) }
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
            let place = |slot: usize, _| match contents.add(homes[slot]) {
                content if (*content).is_even => {
                    ((&raw mut (*content).even.first).cast(), Spread::SINGLE)
                }
                _ => (
                    self.slots[slot].wrapping_add(active.start * chain.ty.size()),
                    Spread::default(),
                ),
            };
            run(chain, place, [1, if is_even { 1 } else { active.len() }])
        }
    }
}

/// Runs a chain. For a slot, and whether that is the prologue's, `place` says where it lies.
#[inline(always)]
unsafe fn run(
    chain: &Chain,
    place: impl Fn(usize, bool) -> (*mut u8, Spread),
    [rows, columns]: [usize; 2],
) {
    let mut strips = MaybeUninit::<[Strip; Chain::MOST_STRIPS]>::uninit();
    let (strips, mut links) = (strips.as_mut_ptr().cast::<Strip>(), SmallVec::<[Link; 24]>::new());
    let mut may_repeat = true;
    links.reserve(chain.links.len());
    for &(operation, operand) in &chain.links {
        let (start, Spread { rows, is_single, write }) = match operand {
            Operand::Strip(strip) => (strips.wrapping_add(strip).cast(), Spread::default()),
            Operand::Slot(slot) => place(slot, false),
            Operand::Invariant(slot) => place(slot, true),
        };
        let stays = is_single || matches!(operand, Operand::Strip(_));
        let (operation, down) = (
            if write == Some(Write::Streamed) { Operation::Stream } else { operation },
            rows.map_or(0, |it| it.1),
        );
        may_repeat &= write != Some(Write::InPlace);
        links.push(Link {
            operation,
            start,
            down,
            moves: if stays { 0 } else { usize::MAX },
            is_single,
        });
    }
    if columns > 0 {
        // SAFETY: passed on to the caller.
        unsafe { Pass { links: &links, rows, columns, may_repeat }.run(chain.ty) }
    }
}
