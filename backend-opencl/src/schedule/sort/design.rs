//! The sizes of a sort's sub-groups and tiles.

use clarray_core::device::DeviceKind;
use clarray_core::dtype::Prim;
use clarray_core::geometry::LayoutClass;
use clarray_core::ir::{KernelIr, Sorter};

use crate::quirks::Target;
use crate::schedule::design::WARP;
use crate::schedule::tuning::Tuning;

/// The bits of a key that one pass sorts by, and the values that they have.
pub const DIGIT_BITS: usize = 8;
pub const DIGITS: usize = 1 << DIGIT_BITS;

/// What is compiled into a program.
#[derive(Clone, Copy)]
pub struct Design {
    pub tuning: Tuning,
    /// The type of the elements.
    pub word: Prim,
    /// The type that positions have between passes, if they are wanted.
    pub position: Option<Prim>,
    /// The number of the uniform that is an element which stays behind all others.
    pub last: usize,
    /// The work-items that share a set of counters. Each has a bit in a `u32`.
    pub sub_group: usize,
    /// Whether a sub-group is a warp, whose own instructions can be used.
    pub has_warps: bool,
    /// Whether a work-item keeps its elements in registers, which needs unrolled loops.
    pub unrolls: bool,
    /// The elements of a tile that each work-item holds, of short rows and of long ones.
    pub short_items: usize,
    pub long_items: usize,
}

impl Design {
    pub fn new(
        kernel: &KernelIr,
        sorter: Sorter,
        class: &LayoutClass,
        mut tuning: Tuning,
        target: Target,
    ) -> Design {
        tuning.wide |= class.wide;
        let (word, group) = (kernel.body.args[0], tuning.group_size);
        let sub_group = (group / 2).clamp(1, WARP);
        let mut design = Design {
            tuning,
            word,
            position: sorter.positions.map(|ty| if tuning.wide_positions { Prim::U64 } else { ty }),
            last: sorter.last,
            sub_group,
            has_warps: target.has_warps && sub_group == WARP,
            unrolls: target.kind == DeviceKind::Gpu,
            short_items: 1,
            long_items: 1,
        };

        let counters = 4 * design.sub_groups() * (DIGITS + design.masks() + 1);
        let distances = DIGITS * tuning.index_type().size();
        let room = tuning.local_memory.saturating_sub(counters + distances + 64);
        if group > 1 && room < group * (word.size() + Prim::U64.size()) {
            tuning.limit_groups(group / 2);
            return Design::new(kernel, sorter, class, tuning, target);
        }
        let (short, long) = match design.has_warps {
            _ if tuning.serial => (2048, 4096),
            // With more items, the registers leave room for fewer groups at once.
            true => (16, 24),
            false if target.driver.builds_barriers_slowly() => (2, 2),
            // Each tile has a line in a table, which beside tiny tiles would dwarf the keys.
            false => (8, 8.max(64 / group)),
        };
        let fitting = |beside: usize| (room / ((word.size() + beside) * group)).max(1);
        design.short_items = fitting(size_of::<u16>()).min(short);
        design.long_items = fitting(design.position.map_or(0, Prim::size)).min(long);
        design
    }

    pub fn sub_groups(&self) -> usize {
        self.tuning.group_size / self.sub_group
    }

    /// The words of local memory through which a sub-group's work-items find each other.
    pub fn masks(&self) -> usize {
        if self.sub_group > 1 && !self.has_warps { DIGITS } else { 1 }
    }

    /// The type of the output's elements.
    pub fn output(&self) -> Prim {
        if self.position.is_some() { Prim::U64 } else { self.word }
    }
}
