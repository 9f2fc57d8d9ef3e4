//! A product of floats in memory that is too small or too thin to repay packing both factors, such as an operator
//! along one axis of each cell of a grid.
//!
//! A few lines of one factor at a time keep vectors of sums, which run across the lines of the other. Only that
//! one is ever copied, and only if its lines do not lie side by side.

mod piece;
mod plan;

use clarray_core::backend::Launch;

use self::piece::{Piece, Room};
pub use self::plan::Plan;
use super::inner::Matrix;
use super::routines::Product;
use crate::blocks::{Block, divide, pieces};
use crate::ops::with_type;
use crate::runner::Runner;
use crate::streams::Walker;
use crate::tasks::share_of;

impl Plan {
    /// # Safety
    /// The launch must be valid, with both factors [in memory](Product::in_memory), and the room the task's own.
    pub unsafe fn run(&self, product: &Product, launch: &Launch<'_>, task: usize, room: *mut u8) {
        let (geometry, &Plan { block: [height, breadth], is_turned, .. }) = (launch.geometry, self);
        let (axes, fields) = (geometry.product_axes(), product.fields);
        let [rows, columns, terms] = axes.map(|axis| geometry.dims()[axis]);
        let sides = [0, 1].map(|side| product.in_memory(geometry, side).expect("it is"));
        let (stack, [plane, between, _]) = (Walker::new(launch, 0..axes[0]), self.sizes);
        // SAFETY: passed on to the caller. The room has the plan's sizes.
        with_type!(product.ty, T in floats => unsafe {
            let mut body = Runner::new(&product.ports, &product.body, launch, geometry.kept(), height * breadth);
            let sums = room.cast::<T>();
            let own = Room::new(sums.add(fields * plane), sums.add(fields * plane + between), self.depth);
            for block in share_of(task, self.share, self.blocks) {
                let (band, across) = divide(block, self.across);
                let (above, down) = divide(band, pieces(self.lines, height));
                let (lines, across) = (share_of(down, height, self.lines), share_of(across, breadth, columns));
                let lines = above * self.lines + lines.start..above * self.lines + lines.end;
                let ((mut number, mut row), mut line) = (divide(lines.start, rows), lines.start);
                while line < lines.end {
                    let count = (rows - row).min(lines.end - line);
                    let factor = |side: usize, first: usize| {
                        let (port, steps) = sides[side];
                        let whole = Matrix { first: stack.address(port, stack.position(port.stream, number)).cast::<T>(), steps };
                        Matrix { first: whole.at(first, 0), steps }
                    };
                    let mut piece = Piece {
                        factors: [factor(0, row), factor(1, across.start)],
                        lines: [count, across.len()],
                        terms,
                        fields,
                        is_turned,
                        sums: sums.add((line - lines.start) * across.len()),
                        steps: [across.len(), 1],
                        plane,
                    };
                    if is_turned {
                        piece.factors.reverse();
                        piece.lines.reverse();
                        piece.steps.reverse();
                    }
                    piece.multiply(&own);
                    (line, number, row) = (line + count, number + 1, 0);
                }
                let start = lines.start * columns + across.start;
                let block = match self.across {
                    1 => Block::run(start, lines.len() * columns),
                    _ => Block { start, rows: lines.len(), columns: across.len() },
                };
                body.finish(block, room, plane * size_of::<T>());
            }
        })
    }
}
