//! Chooses how a work-item of a reduction takes its rounds.

use clarray_core::geometry::{Access, Fill, LayoutClass, RowLength};
use clarray_core::ir::{KernelIr, Op, Reducer, Stream};

use crate::quirks::Target;
use crate::schedule::accumulators::divides;
use crate::schedule::design::{Design, sizes_of};
use crate::schedule::exchange::can_pass;
use crate::schedule::guess::can_guess;
use crate::schedule::tuning::Tuning;

/// The most bytes of a packet's accumulators on a CPU, where a few dozen packets are on the stack.
const SERIAL_BYTES: usize = 2048;

/// The most bytes of inputs that a work-item of a GPU holds. More would leave room for too few groups.
const HELD_BYTES: usize = 256;

/// The work-items of a group that has rows to itself, or a long body. More would leave registers unused.
const SMALL_GROUP: usize = 128;

/// The cost from which a body that broadcasts is worth guesses.
const LEAST_GUESSED: usize = 12;

pub fn cost_of(kernel: &KernelIr) -> usize {
    kernel.body.code.iter().map(|inst| inst.op.cost()).sum()
}

/// A round passes through local memory, beside one more accumulator of each work-item.
pub fn fit_depth(design: &mut Design) {
    let Tuning { group_size, .. } = design.tuning;
    let bytes = |depth: usize| (depth + 2) * group_size * design.accumulator;
    while group_size > 1 && design.depth > 1 && bytes(design.depth) > design.tuning.local_room() {
        design.depth /= 2;
    }
}

fn has_dear_joins(kernel: &KernelIr) -> bool {
    let reducer = kernel.reducer().expect("a reduction has one");
    reducer.locates.is_none()
        && (kernel.body.results.len() > 1 || Reducer::fieldwise(&reducer.combine).is_none())
}

/// Has the work-items pass their inputs on, and says so, if they would otherwise have rounds that are not whole vectors and
/// are slow for that.
fn pass_inputs(design: &mut Design, kernel: &KernelIr) -> bool {
    let reducer = kernel.reducer().expect("a reduction has one");
    let inputs = kernel.streams.iter().filter(|it| !it.is_output());
    let bytes = inputs.map(|it| it.dtype().size().max(4)).sum::<usize>();
    let pays = match design.class.rows {
        RowLength::Many { fill: Fill::Whole, is_ragged: false } => false,
        RowLength::Many { .. } if divides(reducer) => true,
        RowLength::Many { fill: Fill::Most | Fill::Whole, is_ragged: true } => {
            has_dear_joins(kernel) || bytes > 4
        }
        RowLength::Ragged { .. } => has_dear_joins(kernel),
        _ => false,
    };
    let mut tuning = design.tuning;
    tuning.limit_groups(SMALL_GROUP);
    let depth = (2 * design.copies)
        .min(8 * tuning.held)
        .min(1 << (HELD_BYTES / bytes.max(1)).max(1).ilog2());
    let passes = pays
        && !(reducer.is_exact || design.guesses || kernel.body.has(Op::is_effect))
        && depth >= 16
        && can_pass(depth, tuning);
    if passes {
        (design.tuning, design.width, design.depth) = (tuning, 1, depth);
        (design.interleaves, design.passes_inputs, design.vectored) = (false, true, Vec::new());
    }
    passes
}

pub fn merge_design(kernel: &KernelIr, first: &Design) -> Design {
    let is_cheap = kernel.reducer().is_some_and(|it| it.combine.code.len() <= 8)
        && first.tuning.group_size >= 64;
    let mut merge = Design {
        depth: if is_cheap { 16 } else { 4 },
        interleaves: true,
        passes_inputs: false,
        ..first.clone()
    };
    fit_depth(&mut merge);
    merge
}

/// Makes the changes to the usual design that the first launch needs.
pub fn adapt(
    design: &mut Design,
    kernel: &KernelIr,
    class: &LayoutClass,
    tuning: Tuning,
    target: Target,
) {
    let reducer = kernel.reducer().expect("a reduction has one");
    while tuning.serial && design.width > 1 && design.width * design.accumulator > SERIAL_BYTES {
        design.width /= 2;
    }
    let inputs = kernel.streams.iter().filter(|it| matches!(it, Stream::Input(_)));
    let bytes = design.width * inputs.map(|it| it.dtype().size()).sum::<usize>();
    while !tuning.serial && design.depth > 1 && design.depth * bytes > HELD_BYTES {
        design.depth /= 2;
    }
    // Where inputs are broadcast, arithmetic takes longer than memory does.
    design.guesses = sizes_of(kernel, class, Access::Fixed).next().is_some()
        && cost_of(kernel) >= LEAST_GUESSED
        && can_guess(&kernel.body, tuning, target);
    let is_plain = kernel.streams.len() == 2 && Reducer::fieldwise(&reducer.combine).is_some();
    if design.guesses
        || matches!(class.rows, RowLength::Many { fill, .. } if !(fill == Fill::Whole && is_plain))
    {
        design.tuning.limit_groups(SMALL_GROUP);
    }
    if pass_inputs(design, kernel) {
        return;
    }
    if let RowLength::Ragged { .. } = class.rows {
        design.vectored.clear();
    }
    if let RowLength::Columns { is_long, is_ragged } = class.rows {
        if is_long && (is_ragged || has_dear_joins(kernel)) {
            // A tile's joins are as many for one column as for each of a packet's.
            let most = 1 << (HELD_BYTES * design.width / bytes.max(1)).max(1).ilog2();
            (design.width, design.depth) = (1, design.copies.min(most).min(16));
            design.tuning.limit_groups(SMALL_GROUP);
        } else if is_ragged {
            design.vectored.clear();
        }
    }
    if reducer.is_exact || design.along_kept() {
        return;
    }
    let moving: usize = sizes_of(kernel, class, Access::Unit).sum();
    if !tuning.serial && (1..=design.accumulator / 3).contains(&moving) {
        // To exchange accumulators that are so much wider than the elements costs more than
        // to read neighbouring packets through the cache.
        let is_dear = Reducer::fieldwise(&reducer.combine).is_none();
        let elements = design.copies.min(4 * tuning.held);
        design.depth = if is_dear { (elements / design.width).max(1) } else { design.depth };
        design.interleaves = false;
        if design.copies < 64 {
            design.tuning.limit_groups(SMALL_GROUP);
        }
    } else {
        // The joins of a tile take as long whatever its size.
        let is_light = kernel.streams.len() <= 3 && design.accumulator <= 4;
        let is_deep = is_light && design.copies >= 64 && !tuning.serial;
        design.depth *= if is_deep { 2 } else { 1 };
        // Arithmetic hides the joins of a tile only if that is long.
        if design.guesses && design.copies >= 16 {
            design.depth = design.depth.max(2 * tuning.held);
        }
        // A struct of numbers would take the registers that a deep round of two inputs needs.
        design.tuning.packs_numbers &= !is_deep || kernel.streams.len() < 3;
        fit_depth(design);
    }
}
