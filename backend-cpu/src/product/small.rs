//! Products of reals in memory whose right matrix is small, such as an operator along one axis of each cell of a grid.
//!
//! A few rows at a time keep a vector of sums each. Nothing is packed but a right matrix whose rows are no whole vectors.

use clarray_core::backend::Launch;
use clarray_core::geometry::Geometry;
use clarray_core::unrolled;

use super::inner::Matrix;
use super::routines::{Product, TASK_COST};
use crate::blocks::{Block, divide};
use crate::ops::with_type;
use crate::registers::LANES;
use crate::runner::Runner;
use crate::streams::Walker;
use crate::tasks::share_of;
use crate::vectors::{Part, Vector, WIDEST, with_vectors};

/// The rows whose chains hide one another's delay.
const ROWS: usize = 4;

#[derive(Clone, Copy)]
pub struct Plan {
    /// The rows of the whole stack, and those of one block and of one task.
    lines: usize,
    block: usize,
    share: usize,
    pub tasks: usize,
    pub bytes: usize,
}

impl Plan {
    /// Tinier matrices are quicker side by side in lanes, and larger ones packed.
    pub fn suits(product: &Product, geometry: &Geometry) -> bool {
        let [rows, columns, terms] = geometry.product_axes().map(|axis| geometry.dims()[axis]);
        let is_stack = rows.max(terms) <= 64 && (64..=1 << 16).contains(&(rows * columns * terms));
        let is_tall = rows > 64 && terms <= 8;
        (product.ty.is_float() && product.fields == 1)
            && (5..=128).contains(&columns)
            && (is_stack || is_tall)
            && (0..2).all(|side| product.in_memory(geometry, side).is_some())
    }

    pub fn new(product: &Product, geometry: &Geometry) -> Plan {
        let [rows, columns, terms] = geometry.product_axes().map(|axis| geometry.dims()[axis]);
        let (lines, most) = (geometry.size(geometry.kept()) / columns, 2 * LANES / columns);
        let each = if rows <= most { rows } else { ROWS };
        let block = (most / each * each).min(lines);
        let share = (TASK_COST / 8).div_ceil(block * columns * terms) * block;
        let words = Plan::sums(block, columns) + terms * columns.next_multiple_of(WIDEST);
        Plan { lines, block, share, tasks: lines.div_ceil(share), bytes: words * product.ty.size() }
    }

    /// The room for the sums of a block, with what is written past them.
    fn sums(block: usize, columns: usize) -> usize {
        ((block + ROWS) * columns).next_multiple_of(WIDEST) + WIDEST
    }

    /// # Safety
    /// The launch must be valid, with both factors [in memory](Product::in_memory), and the room the task's own.
    pub unsafe fn run(&self, product: &Product, launch: &Launch<'_>, task: usize, room: *mut u8) {
        let (geometry, own) = (launch.geometry, share_of(task, self.share, self.lines));
        let axes = geometry.product_axes();
        let [rows, columns, terms] = axes.map(|axis| geometry.dims()[axis]);
        let sides = [0, 1].map(|side| product.in_memory(geometry, side).expect("it is"));
        let stack = Walker::new(launch, 0..axes[0]);
        // SAFETY: passed on to the caller. The room has the sums, and after them a packed matrix.
        with_type!(product.ty, T in floats => unsafe {
            let mut body = Runner::new(&product.ports, &product.body, launch, geometry.kept(), self.block * columns);
            let (sums, mut packed_from) = (room.cast::<T>(), std::ptr::null());
            let (packed, pitch) = (sums.add(Plan::sums(self.block, columns)), columns.next_multiple_of(WIDEST));
            let is_packed = sides[1].1[0] != 1 || columns % (32 / size_of::<T>()) != 0;
            packed.write_bytes(0, if is_packed { terms * pitch } else { 0 });
            for start in own.clone().step_by(self.block) {
                let (end, mut line) = ((start + self.block).min(own.end), start);
                let (mut number, mut row) = divide(start, rows);
                while line < end {
                    let [mut left, mut right] = sides.map(|(port, steps)| {
                        Matrix { first: stack.address(port, stack.position(port.stream, number)).cast::<T>(), steps }
                    });
                    (left.first, right.steps) = (left.at(row, 0), [right.steps[1], right.steps[0]]);
                    if is_packed {
                        if std::mem::replace(&mut packed_from, right.first) != right.first {
                            right.copy([terms, columns], packed, pitch);
                        }
                        right = Matrix { first: packed, steps: [pitch as isize, 1] };
                    }
                    let (count, to) = ((rows - row).min(end - line), sums.add((line - start) * columns));
                    with_vectors!(multiply[T]([left, right], [count, columns, terms], to));
                    (line, number, row) = (line + count, number + 1, 0);
                }
                body.finish(Block::run(start * columns, (end - start) * columns), room, 0);
            }
        })
    }
}

impl<T: Copy> Matrix<T> {
    unsafe fn copy(self, [rows, columns]: [usize; 2], to: *mut T, pitch: usize) {
        for row in 0..rows {
            // SAFETY: passed on to the caller.
            (0..columns).for_each(|column| unsafe {
                to.add(row * pitch + column).write(*self.at(row, column))
            });
        }
    }
}

/// Writes a product in C order, and anything to the next [`ROWS`] rows and a vector. The rows of the right matrix are
/// whole vectors.
#[inline(always)]
unsafe fn multiply<V: Vector>(
    [left, right]: [Matrix<V::Part>; 2],
    [rows, columns, terms]: [usize; 3],
    sums: *mut V::Part,
) {
    for top in (0..rows.div_ceil(ROWS)).map(|number| number * ROWS) {
        let mut lines = [left.first; ROWS];
        unrolled!(AT in [0 1 2 3] < ROWS => lines[AT] = left.at((top + AT).min(rows - 1), 0));
        // A row's last vector may reach into the next row, whose first comes later.
        for column in (0..columns.div_ceil(V::WIDTH)).rev().map(|number| number * V::WIDTH) {
            // SAFETY: passed on to the caller.
            unsafe {
                let mut own = [V::splat(V::Part::default()); ROWS];
                for k in 0..terms as isize {
                    let factors = right
                        .first
                        .offset(k * right.steps[0])
                        .add(column)
                        .cast::<V>()
                        .read_unaligned();
                    unrolled!(AT in [0 1 2 3] < ROWS => {
                        own[AT] = V::splat(*lines[AT].offset(k * left.steps[1])).mad(factors, own[AT]);
                    });
                }
                unrolled!(AT in [0 1 2 3] < ROWS => sums.add((top + AT) * columns + column).cast::<V>().write_unaligned(own[AT]));
            }
        }
    }
}
