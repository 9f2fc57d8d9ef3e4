//! Accumulators that native loops make straight from the inputs' own memory, for several steps along
//! the reduced axes at once.

use std::ops::Range;

use clarray_core::dtype::Prim;
use clarray_core::few::Few;
use clarray_core::geometry::Geometry;
use clarray_core::ir::{BinaryOp, Function, Op, Reducer, Statistic, Value};

use crate::blocks::{Block, divide};
use crate::ops::{self, Across, Factors, ROWS};
use crate::streams::{Port, Walker};
use crate::vectors::WIDEST;

/// One or more fields of an accumulator, from inputs that are floats.
#[derive(Clone, Copy)]
pub enum Native {
    /// The sum of an input, or of its products with another.
    Sum(usize, Option<usize>),
    Statistic(Statistic, usize),
}

impl Native {
    /// Those that make up an accumulator, each with its first field.
    pub fn all(element: &Function, reducer: &Reducer) -> Option<Vec<(usize, Native)>> {
        let arg = |value: Value| match element.code[value.0].op {
            Op::Arg(arg) => Some(arg),
            _ => None,
        };
        element.code.iter().all(|inst| inst.op.is_pure()).then_some(())?;
        let (mut all, mut field) = (Vec::new(), 0);
        while field < reducer.neutral.results.len() {
            if let Some(shortcut) = reducer.shortcuts.iter().find(|it| it.field == field) {
                all.push((field, Native::Statistic(shortcut.statistic, arg(shortcut.element)?)));
                field += shortcut.statistic.fields();
                continue;
            }
            let (op, ty) = Reducer::operation(&reducer.combine, field)?;
            (op == BinaryOp::Add && ty.is_float()).then_some(())?;
            let sum = match &element.code[element.results[field].0] {
                term if term.op == Op::Binary(BinaryOp::Mul) => {
                    Native::Sum(arg(term.args[0])?, Some(arg(term.args[1])?))
                }
                _ => Native::Sum(arg(element.results[field])?, None),
            };
            all.push((field, sum));
            field += 1;
        }
        Some(all)
    }

    /// Whether its inputs lie side by side along the last kept axis. One of two factors may be
    /// the same all along it.
    pub fn runs_along_kept(self, inputs: &[Port], geometry: &Geometry) -> bool {
        let inner = geometry.kept().end - 1;
        let stride = |input: usize| {
            let port = &inputs[input];
            port.is_whole_element().then(|| geometry.stride(port.stream, inner))
        };
        let are_fit = match self {
            Native::Sum(input, None) | Native::Statistic(_, input) => stride(input) == Some(1),
            Native::Sum(a, Some(b)) => {
                matches!([a, b].map(stride), [Some(1), Some(0 | 1)] | [Some(0), Some(1)])
            }
        };
        are_fit && geometry.dims()[inner] >= WIDEST
    }

    /// Writes its fields of the node above [`ROWS`] steps, or fewer for a statistic, for a block of the kept axes.
    ///
    /// # Safety
    /// It must [run along those](Self::runs_along_kept), and the walker must be at the first step of all. The
    /// launch must have the steps, and `to` must be registers. The block must be whole runs of the last axis,
    /// or part of one.
    pub unsafe fn fold(
        self,
        inputs: &[Port],
        walker: &Walker<'_>,
        (block, steps): (Block, Range<usize>),
        (to, types): (&[*mut u8], &[Prim]),
    ) {
        let (terms, factors) = match self {
            Native::Sum(a, Some(b)) if walker.stride(inputs[a].stream) == 0 => (b, Some(a)),
            Native::Sum(terms, factors) => (terms, factors),
            Native::Statistic(_, input) => (input, None),
        };
        let count = steps.len();
        let steps = |input: usize| Steps::new(&inputs[input], walker, steps.clone());
        let (terms, factors) = (steps(terms), factors.map(steps));
        let is_one_run = |steps: &Steps<'_>| walker.is_one_run(steps.port.stream, block);
        let width = match is_one_run(&terms) && factors.as_ref().is_none_or(is_one_run) {
            true => block.len(),
            false => walker.inner_len(),
        };
        let ty = terms.port.ty;
        for lane in (0..block.len()).step_by(width) {
            let rows = |steps: &Steps<'_>| steps.rows(walker, block.start + lane);
            let to = &Few::<_, 4>::from_fn(to.len(), |field| {
                to[field].wrapping_add(lane * types[field].size())
            });
            let factors = match &factors {
                None => Factors::None,
                Some(each) if walker.stride(each.port.stream) == 0 => Factors::OfRows(rows(each)),
                Some(each) => Factors::OfElements(rows(each)),
            };
            // SAFETY: passed on to the caller.
            unsafe {
                match self {
                    Native::Sum(..) => ops::add_products(ty, rows(&terms), factors, to[0], width),
                    Native::Statistic(statistic, _) => {
                        Across { rows: rows(&terms), count, to }.fold(statistic, ty, width)
                    }
                }
            }
        }
    }
}

/// An input, and the bytes that it has moved at each of some steps.
struct Steps<'a> {
    port: &'a Port,
    moved: [isize; ROWS],
}

impl<'a> Steps<'a> {
    fn new(port: &'a Port, walker: &Walker<'_>, steps: Range<usize>) -> Steps<'a> {
        let (geometry, mut moved) = (walker.launch.geometry, [0; ROWS]);
        let (last, size) = (geometry.rank() - 1, port.ty.size() as isize);
        let (stride, len) = (geometry.stride(port.stream, last), geometry.dims()[last]);
        // What is left of a run of the last axis takes no division.
        let (mut distance, mut left) = (0, 0);
        for (step, moved) in steps.zip(&mut moved) {
            if left == 0 {
                distance = walker.distance(port.stream, geometry.reduced(), step);
                left = len - divide(step, len).1;
            }
            (*moved, distance, left) = (distance * size, distance + stride, left - 1);
        }
        Steps { port, moved }
    }

    #[inline(always)]
    fn rows(&self, walker: &Walker<'_>, index: usize) -> ops::Rows {
        let start = walker.address(self.port, walker.position(self.port.stream, index));
        let mut rows = [start.cast_const(); ROWS];
        rows.iter_mut().zip(self.moved).for_each(|(row, bytes)| *row = row.wrapping_offset(bytes));
        rows
    }
}
