//! A result depends on the program and its inputs alone.

mod programs;
mod reductions;
