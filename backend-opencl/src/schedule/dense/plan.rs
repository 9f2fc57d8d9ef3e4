//! Gives each matrix of a stack to its workers.

use std::ops::Range;

use clarray_core::dense::{self, BLOCK, Workers as _};
use clarray_core::dtype::Prim;
use clarray_core::geometry::{Access, Geometry, LayoutClass};
use clarray_core::ir::{self, DenseStep, KernelIr, Op, Sharing, Val};

use super::matrices::{Held, Matrix};
use super::panel;
use super::workers::Workers;
use crate::quirks::warp::WARP;
use crate::schedule::code::{Code, entry};
use crate::schedule::design::Design;
use crate::schedule::draft::Draft;
use crate::schedule::grid::{Grid, Schedule};
use crate::schedule::index::Index;
use crate::schedule::streams::Streams;
use crate::schedule::tuning::Tuning;

/// The size of a group whose work-items are each alone. Small groups spread a short stack over the device.
const LONERS: usize = 64;
/// Roughly the operations of one step, for an estimate of a launch's time.
const WORK: usize = 1 << 12;

pub struct Dense {
    design: Design,
    step: DenseStep,
    sharing: Sharing,
    /// What a work-item keeps of a panel, if that fits the group's registers.
    block: Option<[usize; 2]>,
    /// Whether the group works on copies in local memory, which answers much sooner after a write.
    is_staged: bool,
    /// Whether it does so with a large triangle that its work-items all divide by. They then take neighbours
    /// along the last axis of the stack.
    shares_triangle: bool,
}

impl Dense {
    pub fn new(
        kernel: &KernelIr,
        dense: ir::Dense,
        class: &LayoutClass,
        mut tuning: Tuning,
    ) -> Dense {
        let sharing = if tuning.serial { Sharing::Alone } else { dense.sharing };
        tuning.group_size = tuning.largest_group;
        tuning.limit_groups(match sharing {
            Sharing::Group(size) => size.into(),
            Sharing::Panel(rows) => (usize::from(rows) / 4).max(WARP),
            _ if dense.step == DenseStep::Solve => 2 * LONERS,
            _ => LONERS,
        });
        tuning.wide |= dense.is_wide;
        let block = match sharing {
            Sharing::Panel(rows) => {
                panel::block(rows.into(), tuning.group_size, kernel.streams[0].dtype().size())
            }
            _ => None,
        };
        let bytes = kernel.streams.len() * (BLOCK + 1) * BLOCK * kernel.streams[0].dtype().size();
        let fits = bytes <= tuning.local_memory / 8 * 7;
        let shares_triangle = matches!(dense.step, DenseStep::Substitute { .. })
            && sharing == Sharing::InRegisters([BLOCK as u8, 1])
            && (class.fast + 1, class.access[0]) == (class.kept, Access::Fixed)
            && fits;
        let is_staged = matches!(
            dense.step,
            DenseStep::Cholesky | DenseStep::Jacobi | DenseStep::Substitute { .. }
        ) && matches!(sharing, Sharing::Group(_))
            && fits;
        Dense {
            design: Design::new(kernel, class, tuning, |_| ()),
            step: dense.step,
            sharing,
            block,
            is_staged,
            shares_triangle,
        }
    }

    fn is_shared(&self) -> bool {
        matches!(self.sharing, Sharing::Group(_) | Sharing::Panel(_))
    }

    /// Runs the step on a matrix of the stack. Its results in registers are stored if it `exists`.
    fn run<'b>(&self, streams: &Streams<'b>, number: Index<'b>, exists: Val<'b>) {
        let (code, [inputs, _]) = (streams.code, self.step.operands());
        let uniform =
            |at| Index(code.builder.emit(Op::Uniform(at), &[], Prim::U64)).cast(code.index_type());
        let starts = streams.seek(&streams.offsets(), "matrix", 0..self.design.class.kept, number);
        let place = |(stream, &start)| (stream, start, [2, 3].map(|at| uniform(at + 2 * stream)));
        let all =
            Vec::from_iter(starts.iter().enumerate().map(place).map(|it| Matrix::new(streams, it)));
        let (workers, count) = (Workers::new(code, self.is_shared()), uniform(2 + 2 * all.len()));
        if let Some(block) = self.block {
            return panel::lu(code, block, [uniform(0), uniform(1)], [all[0], all[1], all[2]]);
        }
        let outputs = |sides| all[inputs..].iter().zip(dense::shapes(workers, self.step, sides));
        let constant =
            |shape: [Index<'b>; 2]| shape.map(|it| it.constant().expect("it is") as usize);
        let sides = [uniform(0), uniform(1)];
        let shared_triangle = |side| {
            let copy = all[0].in_local_memory([BLOCK; 2]);
            Workers::new(code, true).copy([side; 2], all[0], copy);
            copy
        };
        if self.is_staged {
            let triangle = (inputs > 0).then(|| shared_triangle(sides[0]));
            let rooms = outputs([code.index(BLOCK); 2]);
            let staged = Vec::from_iter(rooms.map(|(it, room)| it.in_local_memory(constant(room))));
            for ((&original, shape), &copy) in outputs(sides).zip(&staged) {
                workers.copy(shape, original, copy);
            }
            workers.wait();
            let operands = Vec::from_iter(triangle.iter().chain(&staged));
            dense::run(workers, self.step, [sides[0], sides[1], count], |at| *operands[at]);
            workers.wait();
            for ((&original, shape), &copy) in outputs(sides).zip(&staged) {
                workers.copy(shape, copy, original);
            }
            return;
        }
        let Sharing::InRegisters(sides) = self.sharing else {
            return dense::run(workers, self.step, [sides[0], sides[1], count], |at| all[at]);
        };
        let sides = sides.map(|side| code.index(side.into()));
        let held =
            Vec::from_iter(outputs(sides).map(|(&it, shape)| Held::new(it, constant(shape))));
        let triangle = self.shares_triangle.then(|| {
            let copy = shared_triangle(sides[0]);
            Workers::new(code, true).wait();
            copy
        });
        let matrix = |at: usize| match at.checked_sub(inputs) {
            Some(output) => held[output].matrix(),
            None => triangle.unwrap_or(all[at]),
        };
        dense::run(workers, self.step, [sides[0], sides[1], count], matrix);
        code.when(exists, || held.iter().for_each(Held::write_back));
    }
}

impl Schedule for Dense {
    fn tuning(&self) -> Tuning {
        self.design.tuning
    }

    fn write(&self, draft: &Draft<'_>) {
        entry(draft, "matrices", |code: Code<'_>| {
            let streams = Streams::new(code, &self.design);
            if self.is_shared() {
                return self.run(&streams, code.group(), code.truth());
            }
            if self.shares_triangle {
                let (len, size) = (streams.len(self.design.class.fast), code.group_size());
                let (outer, part) = code.group().div_rem(len.div_ceil(size), ["outer", "part"]);
                let own = (part * size + code.item(code.index_type())).named("column");
                return self.run(&streams, outer * len + own.min(len - 1), own.lt(len));
            }
            code.for_tasks(self.design.tuning.serial, |task| {
                let number =
                    (task * code.group_size() + code.item(code.index_type())).named("matrix");
                code.when(number.lt(streams.kept_size()), || {
                    self.run(&streams, number, code.truth())
                });
            });
        });
    }

    fn steps(&self) -> Vec<&'static str> {
        vec!["matrices"]
    }

    fn plan(&self, _: &Geometry) -> (Range<usize>, usize) {
        (0..1, 0)
    }

    fn grid(&self, _: usize, geometry: &Geometry) -> Grid {
        let (count, tuning) = (geometry.size(geometry.kept()), self.design.tuning);
        let len = if self.shares_triangle { geometry.dims()[geometry.fast()] } else { count };
        let groups =
            if self.is_shared() { count } else { count / len * len.div_ceil(tuning.group_size) };
        let grid =
            Grid { groups, elements: count * WORK, backwards: Some(false), ..Grid::default() };
        if tuning.serial {
            grid.in_batches_of((count / tuning.groups).clamp(1, LONERS))
        } else {
            grid
        }
    }
}
