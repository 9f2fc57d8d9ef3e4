//! Lets a work-group ask for the inputs of one that starts later.
//!
//! Memory is busy only while loads are under way. A kernel that mostly loads the same elements again, or
//! waits for its group, has too few of those, unless its inputs are already on their way to the cache.

use clarray_core::geometry::{Access, Geometry, LayoutClass};
use clarray_core::ir::{KernelIr, Stream};

use super::design::SECTOR;
use super::index::Index;
use super::streams::Streams;
use super::tuning::Tuning;

/// Inputs of fewer leads than this may well be in the cache.
const FEWEST_LEADS: usize = 16;

/// The inputs that lie along memory, each with the size of its elements. Twins mostly read the same
/// memory, so the first stands for all.
#[derive(Clone, Debug)]
pub struct Prefetch {
    inputs: Vec<(usize, usize)>,
    lead: usize,
}

impl Prefetch {
    /// It gives none if there are no such inputs, or the device does not gain.
    pub fn new(kernel: &KernelIr, class: &LayoutClass, tuning: Tuning) -> Option<Prefetch> {
        let input = |at: usize| match (kernel.streams[at], class.access[at]) {
            (Stream::Input(dtype), Access::Unit) if kernel.twins[at] == at => {
                Some((at, dtype.size()))
            }
            _ => None,
        };
        let inputs = (0..kernel.streams.len()).filter_map(input).take(u32::BITS as usize);
        Some(Prefetch { inputs: inputs.collect(), lead: tuning.lead? })
            .filter(|it| !it.inputs.is_empty())
    }

    /// For a launch of so many groups: how many later that group is, and a bit for each input to ask for.
    /// One that is broadcast is in the cache, and many requests for it would only wait for one another.
    #[inline]
    pub fn numbers(&self, geometry: &Geometry, groups: usize) -> [usize; 2] {
        let (mut bytes, mut wanted, size) = (0, 0, geometry.size(0..geometry.rank()));
        for (bit, &(stream, each)) in self.inputs.iter().enumerate() {
            let moves = |axis| geometry.stride(stream, axis) != 0 || geometry.dims()[axis] == 1;
            if size * each >= self.lead && (0..geometry.rank()).all(moves) {
                (bytes, wanted) = (bytes + size * each, wanted | 1 << bit);
            }
        }
        match bytes / self.lead {
            leads @ FEWEST_LEADS.. => [groups.div_ceil(leads), wanted],
            _ => [0, 0],
        }
    }

    /// The elements for which one request is enough.
    pub fn reach(&self) -> usize {
        SECTOR.div_ceil(self.inputs.iter().map(|input| input.1).max().expect("it has one"))
    }

    /// Asks for the wanted inputs at some positions, which must exist.
    pub fn ask<'b>(&self, streams: &Streams<'b>, wanted: Index<'b>, at: &[Index<'b>]) {
        for (bit, &(stream, _)) in self.inputs.iter().enumerate() {
            streams.code.when((wanted & (1 << bit)).ne(0), || streams.prefetch(stream, at));
        }
    }
}
