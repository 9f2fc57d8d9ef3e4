//! clarray on a driver that misbehaves, with PoCL behind it.

#![cfg(target_os = "linux")]

mod cache;
mod choice;
mod division;
mod limits;
mod pieces;
mod pressure;
mod refusals;
mod support;
mod sweep;
mod tool;
mod workload;
