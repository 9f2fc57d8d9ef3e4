//! The stable sort: its program, and the launches that a geometry needs.

mod plan;
mod source;

use std::sync::Arc;

use clarray_core::backend::{self, Launch, Place, Progress, Schedule};
use clarray_core::error::Result;
use clarray_core::geometry::{Geometry, LayoutClass};
use clarray_core::ir::{KernelIr, Sorter};
use smallvec::SmallVec;

use crate::codegen::Argument;
use crate::device::Opened;
use crate::fallback::Fallback;
use crate::handle::{Handle, Work};
use crate::program::{Built, build_to_fit};
use crate::quirks::passed_as;
use crate::tuning::Tuning;
pub use plan::LEAST_LOCAL_MEMORY;
use plan::{Cut, DIGIT_BITS, DIGITS, Design, Stage};

pub struct Program {
    source: String,
    is_cached: bool,
    design: Design,
    /// The two kernels for short rows, and then each pass's three for long ones.
    steps: Vec<Step>,
    fallback: Arc<Fallback>,
}

struct Step {
    fallback: Arc<Fallback>,
    handles: Arc<[Handle]>,
    design: Design,
    stage: Stage,
    pass: usize,
}

pub fn build(
    opened: &Arc<Opened>,
    ir: &Arc<KernelIr>,
    sorter: Sorter,
    class: &LayoutClass,
    tuning: Tuning,
) -> Result<Program> {
    let has = opened.device.local_memory;
    if has < LEAST_LOCAL_MEMORY {
        let needs = format!("sorting, which needs {LEAST_LOCAL_MEMORY} bytes of local memory");
        return Err(opened.lacks(format!("{needs}; it has {has}")));
    }
    let (design, Built { source, is_cached, handles, tuning, .. }) =
        build_to_fit(opened, tuning, |tuning| {
            let design = Design::new(ir, sorter, class, tuning, &opened.device);
            (
                design,
                source::generate(ir, sorter, &design, &opened.device),
                Stage::ALL.map(Stage::name).into(),
            )
        })?;
    let handles: Arc<[Handle]> =
        handles.into_iter().map(|h| h.in_groups_of(design.group)).collect();
    let fallback = Fallback::new(opened, ir, class, Tuning { group_size: design.group, ..tuning });
    let step = |stage, pass| Step {
        fallback: fallback.clone(),
        handles: handles.clone(),
        design,
        stage,
        pass,
    };
    let mut steps = vec![step(Stage::Compare, 0), step(Stage::Rows, 0)];
    for pass in 0..design.passes() {
        steps.extend([Stage::Count, Stage::Sum, Stage::Scatter].map(|stage| step(stage, pass)));
    }
    Ok(Program { source, is_cached, design, steps, fallback })
}

impl backend::Program for Program {
    fn source(&self) -> &str {
        self.fallback.replacement().map_or(&self.source, |program| program.source())
    }

    fn is_cached(&self) -> bool {
        self.is_cached
    }

    fn schedule(&self, geometry: &Geometry) -> Schedule<'_> {
        if let Some(replacement) = self.fallback.replacement() {
            return replacement.schedule(geometry);
        }
        let (steps, scratch) = match geometry.dims()[1] {
            len if len <= self.design.compared() => (&self.steps[..1], 0),
            len if len <= self.design.short_tile() => (&self.steps[1..2], 0),
            _ => (&self.steps[2..], self.design.cut(geometry).scratch),
        };
        Schedule {
            kernels: steps.iter().map(|step| step as &dyn backend::Kernel).collect(),
            scratch,
        }
    }
}

/// The arguments of a kernel in the order of its parameters, each with the bytes of a number.
struct Arguments<'a> {
    launch: &'a Launch<'a>,
    index_size: usize,
    all: SmallVec<[(Argument<'a>, usize); 24]>,
}

impl Arguments<'_> {
    fn number(&mut self, value: usize, size: usize) {
        self.all.push((Argument::Bits(value as u64), size));
    }

    fn indices<const N: usize>(&mut self, values: [usize; N]) {
        values.into_iter().for_each(|value| self.number(value, self.index_size));
    }

    /// A buffer, and where in it an array of items of this size starts.
    fn array(&mut self, place: Place, size: usize) {
        self.all.push((Argument::Buffer(place.buffer(self.launch)), 0));
        self.number(place.offset / size, 8);
    }

    fn input(&mut self) {
        self.all.push((Argument::Buffer(self.launch.streams[0]), 0));
        self.number(self.launch.geometry.offset(0) as usize, 8);
    }

    fn scalars(&mut self) {
        for value in self.launch.uniforms {
            self.all.push((Argument::Bits(value.bits()), passed_as(value.prim()).size()));
        }
    }
}

impl Step {
    /// Lists the arguments of a kernel for short rows, and gives the number of its groups.
    fn short_rows(&self, arguments: &mut Arguments<'_>) -> usize {
        let launch = arguments.launch;
        let (size, len) = (launch.geometry.size(0..2), launch.geometry.dims()[1]);
        let most = if self.stage == Stage::Rows { DIGITS } else { usize::MAX };
        let group_len = (self.design.short_tile() / len).min(most) * len;
        arguments.input();
        arguments.all.push((Argument::Buffer(Place::OUTPUT.buffer(launch)), 0));
        arguments.indices([size, len, group_len]);
        arguments.scalars();
        size.div_ceil(group_len)
    }

    /// The same for a kernel of a pass. Passes take turns between the two copies, so that the
    /// last one writes the output.
    fn long_rows(&self, arguments: &mut Arguments<'_>) -> usize {
        let (design, geometry) = (&self.design, arguments.launch.geometry);
        let (rows, len) = (geometry.dims()[0], geometry.dims()[1]);
        let copies = design.copies(geometry);
        let Cut { tiles, parts, part_tiles, slices, tile_table, .. } = design.cut(geometry);
        if self.stage == Stage::Sum {
            arguments.array(copies.rest, design.index_size());
            arguments.indices([parts]);
            arguments.number(slices, 4);
            return rows * DIGITS * slices / design.group;
        }
        let to = (design.passes() - 1 - self.pass) % 2;
        match self.pass {
            0 => arguments.input(),
            _ => arguments.array(copies.elements[1 - to], design.word.size()),
        }
        arguments.array(copies.rest, design.index_size());
        arguments.number(tile_table / size_of::<u16>(), 8);
        arguments.indices([len, parts, part_tiles]);
        arguments.number(self.pass % design.word.size() * DIGIT_BITS, 4);
        if self.stage == Stage::Scatter {
            arguments.array(copies.elements[to], design.word.size());
            if let Some(position) = design.position {
                arguments.array(copies.positions[1 - to], position.size());
                arguments.array(copies.positions[to], position.size());
            }
        }
        arguments.scalars();
        rows * if self.stage == Stage::Count { parts } else { tiles }
    }
}

impl backend::Kernel for Step {
    fn name(&self) -> &str {
        self.stage.name()
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<Progress> {
        let index_size = self.design.index_size();
        let mut arguments = Arguments { launch, index_size, all: SmallVec::new() };
        // A column of `sum_counts` can lie beyond 32 bits where no index does.
        arguments
            .all
            .push((Argument::FirstGroup, if self.stage == Stage::Sum { 8 } else { index_size }));
        let groups = match self.stage {
            Stage::Compare | Stage::Rows => self.short_rows(&mut arguments),
            _ => self.long_rows(&mut arguments),
        };
        let (handle, opened) = (&self.handles[self.stage as usize], &self.fallback.opened);
        let is_large = self.stage != Stage::Sum && crate::program::is_large(launch.geometry);
        // `sum_counts` visits a line of its table for each tile at most, and not each element.
        let each = crate::cost::SORTED / if self.stage == Stage::Sum { 8.0 } else { 1.0 };
        let cost = || launch.geometry.size(0..2) as f64 * each;
        // The last pass ended at the end, and the kernel after the counts starts at the start.
        let work = Work { groups, backwards: self.stage == Stage::Count, is_large, cost };
        let is_last = || match self.stage {
            Stage::Compare | Stage::Rows => true,
            stage => stage == Stage::Scatter && self.pass + 1 == self.design.passes(),
        };
        // SAFETY: the kernels stay within the rows and the scratch memory that was asked for.
        unsafe {
            let enqueue = || handle.enqueue(opened, launch, arguments.all.into_iter(), work);
            self.fallback.launch(launch, handle, is_last, enqueue)
        }
    }
}

pub fn preview(
    ir: &KernelIr,
    sorter: Sorter,
    class: &LayoutClass,
    tuning: Tuning,
    device: &crate::discover::Description,
) -> String {
    source::generate(ir, sorter, &Design::new(ir, sorter, class, tuning, device), device)
}
