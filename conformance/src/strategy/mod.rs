//! The generators of shapes, views, data and expression graphs.

mod data;
mod graph;
mod leaf;

pub use data::{Flavour, specials};
pub use graph::{Graph, Node, graph};
pub use leaf::{Leaf, leaf};
use proptest::prelude::*;
use proptest::sample::select;

/// Lengths on both sides of every size that a schedule cares about, and some primes.
const EDGES: [usize; 34] = [
    7, 8, 9, 13, 15, 16, 17, 31, 32, 33, 47, 48, 63, 64, 65, 67, 127, 128, 129, 255, 256, 257, 511,
    513, 1023, 1024, 1025, 2053, 4096, 4097, 16_383, 16_385, 65_537, 262_147,
];

/// Shapes of rank 0 to 5 with at most `limit` elements, empty ones among them.
pub fn shape(limit: usize) -> impl Strategy<Value = Vec<usize>> {
    let len = prop_oneof![12 => 1..=5usize, 14 => select(&EDGES[..]), 1 => Just(0)];
    let rank = prop_oneof![5 => 1..=3usize, 1 => 0..=5usize];
    (rank, [len.clone(), len.clone(), len.clone(), len.clone(), len]).prop_map(
        move |(rank, lens)| {
            let mut shape = lens[..rank].to_vec();
            while shape.iter().map(|&len| len.max(1)).product::<usize>() > limit {
                let longest = shape.iter_mut().max().expect("a large shape has an axis");
                *longest = EDGES.into_iter().rfind(|edge| edge < longest).unwrap_or(*longest - 1);
            }
            shape
        },
    )
}
