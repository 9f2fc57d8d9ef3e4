//! The choices that maps, reductions and scans have in common: how a work-item takes its elements.

use clarray_core::geometry::{Access, Geometry, LayoutClass};
use clarray_core::ir::{KernelIr, Op, Pattern, Stream};

use super::grid::Grid;
use super::tuning::Tuning;
use crate::quirks::rounds_within;
pub use crate::quirks::warp::WARP;

/// The widest load that GPUs have.
const VECTOR_BYTES: usize = 16;

/// The bytes that their memory gives at once.
pub const SECTOR: usize = 32;

/// The elements that a work-item of a serial kernel takes, unless each of them runs a loop.
const RUN: usize = 1 << 14;

/// What is compiled into a program.
#[derive(Clone, Debug)]
pub struct Design {
    pub class: LayoutClass,
    pub tuning: Tuning,
    /// The consecutive elements that a work-item takes together: a packet.
    pub width: usize,
    /// The packets that it takes before it waits for any of them: a round.
    pub depth: usize,
    /// Whether neighbouring work-items of a reduction take neighbouring packets, and not neighbouring rounds.
    pub interleaves: bool,
    /// Whether they read neighbouring elements, and then pass them on so that each has a round of neighbours.
    pub passes_inputs: bool,
    /// Whether a whole round is first tried with [guesses](super::guess).
    pub guesses: bool,
    /// The most rounds that one work-item may make.
    pub rounds: usize,
    /// The elements that a work-item of a serial kernel takes.
    pub run: usize,
    /// The most times that the body may be written out.
    pub copies: usize,
    /// The streams whose packets are single vector loads and stores, or aligned positions.
    pub vectored: Vec<usize>,
    /// The bytes of an accumulator, rounded up to a multiple of its widest field.
    pub accumulator: usize,
    /// The bytes that one takes in scratch memory, where every field has the widest's room.
    pub partial: usize,
}

impl Design {
    /// `adapt` makes the changes that one pattern needs.
    pub fn new(
        kernel: &KernelIr,
        class: &LayoutClass,
        mut tuning: Tuning,
        adapt: impl FnOnce(&mut Design),
    ) -> Design {
        // Neighbours share the work for their random numbers if their positions are aligned.
        let is_random = kernel.body.has(|op| matches!(op, Op::Random(_)));
        let is_vectored = |&at: &usize| {
            let stream = kernel.streams[at];
            class.access[at] == Access::Unit
                && class.is_dense.get(at) != Some(&false)
                && (is_random || stream != Stream::Position)
                && !kernel.maps.iter().any(|map| map.stream == at || map.coordinate == at)
                && !(tuning.serial || stream.dtype().is_struct())
        };
        let vectored = (0..kernel.streams.len()).filter(is_vectored).collect();
        let widest = sizes_of(kernel, class, Access::Unit).max().unwrap_or(4);
        // Each copy of a long body costs compile time, and its arithmetic hides the loads anyway.
        let code: usize = kernel.functions().map(|function| function.code.len()).sum();
        let length = code + kernel.streams.len() * (class.kept + class.reduced);
        let (length, run) = if kernel.has_loop() { (usize::MAX, 64) } else { (length, RUN) };
        let copies =
            [(48, 64), (96, 16), (256, 4)].iter().find(|l| length <= l.0).map_or(1, |l| l.1);
        let mut width = (VECTOR_BYTES / widest).clamp(1, copies);
        // A flat map does best with many short work-items. Anything else has indices to work out.
        let is_map = matches!(kernel.pattern, Pattern::Map);
        let rounds_of_map = if is_random { 2 } else { class.kept.min(2) };
        let mut depth = if is_map { rounds_of_map } else { 4 }.min(copies / width);

        let fields = kernel.body.result_types();
        let widest = fields.iter().map(|ty| ty.size()).max().unwrap_or(1);
        let accumulator = fields.iter().map(|ty| ty.size()).sum::<usize>().next_multiple_of(widest);
        let along_kept = class.reduced > 0 && class.fast < class.kept;
        if tuning.serial {
            (width, depth) = (if along_kept { 128 } else { 16 }, 16);
        }
        let is_too_wide = |width| width * accumulator * tuning.group_size > tuning.local_room();
        while along_kept && !tuning.serial && width > 1 && is_too_wide(width) {
            width /= 2;
        }
        // A group joins one accumulator of each work-item. A driver may want a little for itself.
        let most = tuning.local_memory / 8 * 7;
        while class.reduced > 0 && tuning.group_size > 1 && accumulator * tuning.group_size > most {
            tuning.limit_groups(tuning.group_size / 2);
        }
        tuning.wide |= class.wide;
        let (class, partial, rounds) = (class.clone(), fields.len() * widest, usize::MAX);
        let mut design = Design {
            class,
            tuning,
            width,
            depth,
            interleaves: true,
            passes_inputs: false,
            guesses: false,
            rounds,
            run,
            copies,
            vectored,
            accumulator,
            partial,
        };
        adapt(&mut design);
        if let Some(limit) = tuning.iteration_limit {
            design.rounds = rounds_within(limit, kernel, design.width * design.depth);
        }
        design
    }

    /// Whether memory runs along a kept axis, so that each element of a packet has its own output.
    pub fn along_kept(&self) -> bool {
        self.class.fast < self.class.kept
    }

    /// Whether all the axes of a map are taken as one.
    pub fn is_flat(&self) -> bool {
        !self.class.is_dense.is_empty()
    }

    /// On a CPU, starting a work-group costs more than a short row, so each takes several tasks.
    pub fn batched(&self, grid: Grid, geometry: &Geometry) -> Grid {
        if !self.tuning.serial {
            return grid;
        }
        let each = (geometry.size(0..geometry.rank()) / grid.groups).max(1);
        grid.in_batches_of((self.run / each).clamp(1, self.rounds))
    }

    /// How many work-items of a group take different outputs. The rest share the steps.
    pub fn across(&self, slots: usize, steps: usize) -> usize {
        let group = self.tuning.group_size;
        let sharing = items_for(steps.div_ceil(self.depth), group);
        items_for(slots, WARP.min(group.div_ceil(2)).max(group / sharing))
    }

    /// Whether every packet of every vectored stream starts at a multiple of its size.
    pub fn is_aligned(&self, geometry: &Geometry) -> bool {
        let fits = |distance: isize| distance & (self.width as isize - 1) == 0;
        self.vectored.iter().all(|&stream| {
            let moves = |&axis: &usize| {
                axis != geometry.fast() && geometry.dims()[axis] > 1 && !self.is_flat()
            };
            let mut strides =
                (0..geometry.rank()).filter(moves).map(|axis| geometry.stride(stream, axis));
            fits(geometry.offset(stream)) && strides.all(fits)
        })
    }
}

/// The size of an element, as a power of two, for each stream in memory that moves in this way.
pub fn sizes_of(
    kernel: &KernelIr,
    class: &LayoutClass,
    access: Access,
) -> impl Iterator<Item = usize> {
    let streams = kernel.streams.iter().zip(&class.access);
    let chosen =
        streams.filter(move |&(&stream, &own)| stream != Stream::Position && own == access);
    chosen.map(|(stream, _)| stream.dtype().size().next_power_of_two())
}

/// The smallest power of two that covers `work`, up to `limit`.
pub fn items_for(work: usize, limit: usize) -> usize {
    work.min(limit).next_power_of_two()
}
