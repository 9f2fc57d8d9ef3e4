//! The schedules of Fourier transforms. A work-group takes a few lines through all of a kernel's.
//!
//! [`InRegisters`] is written for one length, and is as fast as memory. [`InScratch`] takes any length on any
//! device. It serves CPUs, lengths that are met seldom, and those that do not fit a work-group.

mod exchange;
mod in_registers;
mod in_scratch;
mod lines;

pub use in_registers::InRegisters;
pub use in_scratch::InScratch;
