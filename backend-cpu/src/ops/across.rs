//! The accumulator of a statistic for each column of a few rows, with the bits that the IR's own way to
//! combine two would give.

use clarray_core::dtype::Prim;
use clarray_core::ir::Statistic;
use clarray_core::unrolled;
use num_traits::Float;

use super::moments::{join_all, leaf};
use super::product::{product, split};
use super::tree::{ROWS, Rows};
use crate::simd::vectorised;
use crate::vectors::{Comparison, Part, Plain, Vector, with_vectors};

/// The first `count` of some rows, and a row for each field of their accumulators.
#[derive(Clone, Copy)]
pub struct Across<'a> {
    pub rows: Rows,
    pub count: usize,
    pub to: &'a [*mut u8],
}

impl Across<'_> {
    /// # Safety
    /// Every row must have `width` floats of that type, and those that are written must overlap no other.
    pub unsafe fn fold(&self, statistic: Statistic, ty: Prim, width: usize) {
        // SAFETY: passed on to the caller.
        with_type!(ty, T in floats => unsafe {
            if width < <T as Part>::Fused::WIDTH {
                columns::<Plain<T, 1>>(self, statistic, width);
            } else {
                with_vectors!(columns[T](self, statistic, width));
            }
            if let Statistic::Product = statistic {
                self.split_products::<T>(width);
            }
        })
    }

    /// Turns plain products into mantissas and exponents. One that is NaN is computed again.
    unsafe fn split_products<T: Part>(&self, width: usize) {
        // SAFETY: passed on to the caller.
        unsafe {
            let products = std::slice::from_raw_parts_mut(self.to[0].cast::<T>(), width);
            let exponents = std::slice::from_raw_parts_mut(self.to[1].cast::<i64>(), width);
            let strays = vectorised!(products => products.iter_mut().zip(&mut *exponents).fold(0u32, |strays, (product, exponent)| {
                (*product, *exponent) = split(*product);
                strays | u32::from(product.is_nan())
            }));
            for column in 0..if strays == 0 { 0 } else { width } {
                if products[column].is_nan() {
                    let leaves = self.rows.map(|row| *row.cast::<T>().add(column));
                    (products[column], exponents[column]) = product(&leaves[..self.count]);
                }
            }
        }
    }
}

/// There must be columns for a vector. The last may do some again.
#[inline(always)]
unsafe fn columns<V: Vector>(across: &Across<'_>, statistic: Statistic, width: usize) {
    let Across { rows, count, to } = *across;
    // SAFETY: passed on to the caller, who has the instructions for such vectors.
    unsafe {
        let one = V::splat(V::Part::of(1.0));
        macro_rules! each {
            (|$leaves:ident| $fields:expr, or $missing:expr) => {
                for column in (0..width).step_by(V::WIDTH) {
                    let bytes = column.min(width - V::WIDTH) * size_of::<V::Part>();
                    let mut $leaves = [one.constant($missing); ROWS];
                    unrolled!(ROW in [0 1 2 3 4 5 6 7] < ROWS => if ROW < count {
                        $leaves[ROW] = rows[ROW].add(bytes).cast::<V>().read_unaligned()
                    });
                    for (at, field) in $fields.into_iter().enumerate() {
                        to.get_unchecked(at).add(bytes).cast::<V>().write_unaligned(field)
                    }
                }
            };
        }
        match statistic {
            Statistic::Moments => each!(|leaves| moments(leaves, count), or 0.0),
            Statistic::Squares { limit, scale } => {
                each!(|leaves| squares(leaves, limit, scale), or 0.0)
            }
            Statistic::Product => each!(|leaves| [plain_product(leaves)], or 1.0),
        }
    }
}

/// Joins some nodes by the tree, and leaves the root in the first.
macro_rules! climb {
    ($nodes:ident, |$a:ident, $b:ident| $join:expr) => {
        unrolled!(AT in [0 1 2 3 4 5 6] < ROWS => {
            let (first, second) = [(0, 1), (2, 3), (0, 2), (4, 5), (6, 7), (4, 6), (0, 4)][AT];
            let ($a, $b) = ($nodes[first], $nodes[second]);
            $nodes[first] = $join
        })
    };
}

#[inline(always)]
fn moments<V: Vector>(leaves: [V; ROWS], count: usize) -> [V; 4] {
    let (one, mut nodes) = (leaves[0].constant(1.0), [leaf(leaves[0]); ROWS]);
    unrolled!(ROW in [1 2 3 4 5 6 7] < ROWS => nodes[ROW] = leaf(leaves[ROW]));
    let [spread, pivot, offset] = join_all(nodes, count, one);
    [one.constant(count as f64), spread, pivot, offset]
}

#[inline(always)]
fn squares<V: Vector>(leaves: [V; ROWS], limit: f64, scale: f64) -> [V; 3] {
    let zero = leaves[0].constant(0.0);
    let mut nodes = [[zero; 3]; ROWS];
    unrolled!(ROW in [0 1 2 3 4 5 6 7] < ROWS => {
        let (x, size) = (leaves[ROW], leaves[ROW].abs());
        let small = size.compare(Comparison::Less, x.constant(limit.recip()));
        let large = x.constant(limit).compare(Comparison::Less, size);
        nodes[ROW] = [(small & x) * x.constant(scale.recip()), (small | large).select([zero, x]), (large & x) * x.constant(scale)];
        unrolled!(AT in [0 1 2] < 3 => nodes[ROW][AT] = nodes[ROW][AT] * nodes[ROW][AT]);
    });
    climb!(nodes, |a, b| [a[0] + b[0], a[1] + b[1], a[2] + b[2]]);
    nodes[0]
}

/// A product with no exponent of its own, or NaN if a node leaves the normal range.
#[inline(always)]
fn plain_product<V: Vector>(mut nodes: [V; ROWS]) -> V {
    let zero = nodes[0].constant(0.0);
    // SAFETY: such a vector exists.
    let [least, most] =
        unsafe { [V::splat(V::Part::min_positive_value()), V::splat(V::Part::max_value())] };
    let mut strays = zero;
    climb!(nodes, |a, b| {
        let size = (a * b).abs();
        let has_no_zero =
            a.compare(Comparison::NotEqual, zero) & b.compare(Comparison::NotEqual, zero);
        strays = strays
            | most.compare(Comparison::Less, size)
            | size.compare(Comparison::LessEqual, least) & has_no_zero;
        a * b
    });
    nodes[0] | strays
}
