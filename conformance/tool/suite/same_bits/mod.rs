//! A result depends on the program and its inputs alone.

mod libraries;
mod programs;
mod reductions;
mod statistics;
