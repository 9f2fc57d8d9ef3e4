//! Internals of `clarray`: the CPU backend. Depend on that crate, since this one may change in any
//! release.
//!
//! IR is compiled to a register program. Each instruction, or each chain of float arithmetic, runs as a
//! SIMD loop over a block of elements that stays in the cache. A lane is one position in a block. Blocks are spread over
//! rayon's threads. How work is divided depends on sizes alone, so results do not depend on the
//! number of threads.

mod backend;
mod blocks;
mod bypass;
mod compile;
mod copies;
mod dense;
mod extremes;
mod faults;
mod fourier;
mod helpers;
mod index_maps;
mod machine;
mod map;
mod masks;
mod memory;
mod ops;
mod pairs;
mod product;
mod reduce;
mod registers;
mod rows;
mod runner;
mod scan;
mod scatter_add;
mod simd;
mod sort;
mod sparse;
mod streams;
mod tables;
mod tasks;
mod transpose;
mod vectors;

pub use backend::Cpu;
