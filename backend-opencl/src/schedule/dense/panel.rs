//! The LU of a tall panel by one work-group, which keeps a few of its columns at a time in registers.
//!
//! Each element sees the operations of [`dense::run`] in their order. But a row stays with its work-item,
//! and only the number of its place changes, until the rows are exchanged at the end.

use clarray_core::dense::{self, Matrix as _, Number};
use clarray_core::ir::{Space, Unroll, Val};
use clarray_core::math::Traced;

use super::matrices::{Matrix, fields, number};
use super::workers::{Workers, better};
use crate::quirks::warp::WARP;
use crate::schedule::code::{Code, Counter, Record, Records};
use crate::schedule::index::Index;

/// The bytes that a work-item keeps, and the most columns that those are of.
const HELD: usize = 128;
const WIDEST: usize = 8;

/// The rows and the columns that each work-item of a group keeps, if it has room for so many rows in all.
pub fn block(rows: usize, group_size: usize, element: usize) -> Option<[usize; 2]> {
    let each = rows.div_ceil(group_size);
    (group_size > 1 && 2 * each * element <= HELD)
        .then(|| [each, WIDEST.min(HELD / (each * element))])
}

/// A row of one work-item.
struct Row<'b> {
    /// Where it lies in memory, which is the last row for one that does not exist.
    at: Index<'b>,
    exists: Val<'b>,
    place: Counter<'b>,
}

struct Panel<'p, 'b> {
    code: Code<'b>,
    rows: &'p [Row<'b>],
    /// For each row, the columns that are held.
    cells: Vec<Vec<Record<'b>>>,
    /// Room for two pivots' rows, so that one barrier serves each.
    shared: &'p Records<'b>,
}

impl<'b> Panel<'_, 'b> {
    fn get(&self, cell: &Record<'b>) -> Number<Traced<'b>> {
        number(self.code, &cell.get())
    }

    /// Shows the group the row that is in some place, and gives its elements.
    fn share_row(&self, place: Index<'b>) -> impl Fn(usize) -> Number<Traced<'b>> {
        let start = ((place & 1) * self.cells[0].len()).wide();
        for (row, cells) in self.rows.iter().zip(&self.cells) {
            self.code.when(row.place.get().eq(place), || {
                cells
                    .iter()
                    .enumerate()
                    .for_each(|(column, it)| self.shared.write(start + column, &it.get()));
            });
        }
        self.code.barrier();
        move |column| number(self.code, &self.shared.read(start + column))
    }

    /// Takes a multiple of a pivot's row from each row below it, in the columns from `first` on.
    fn eliminate(
        &self,
        (place, first): (Index<'b>, usize),
        pivots: &dyn Fn(usize) -> Number<Traced<'b>>,
        multiplier: &dyn Fn(usize) -> Number<Traced<'b>>,
    ) {
        self.code.when(self.rows[0].exists, || {
            let upper = Vec::from_iter((first..self.cells[0].len()).map(pivots));
            for (number, (row, cells)) in self.rows.iter().zip(&self.cells).enumerate() {
                self.code.when(row.place.get().gt(place), || {
                    let multiplier = multiplier(number);
                    for (cell, &upper) in cells[first..].iter().zip(&upper) {
                        cell.set(&fields(self.get(cell).less_product(multiplier, upper)));
                    }
                });
            }
        });
    }

    /// Finds the pivot of a column that is held, brings its row to a place, and gives the place that it had.
    /// A column past the last goes through the same barriers, and moves nothing.
    fn pivot(
        &self,
        workers: Workers<'_, 'b>,
        column: usize,
        place: Index<'b>,
        exists: Val<'b>,
    ) -> Index<'b> {
        let (code, zero) = (self.code, self.code.zero(self.shared.0[0].ty));
        let best = Record::new(code, "best", &[zero, place.0]);
        for (row, cells) in self.rows.iter().zip(&self.cells) {
            let size = (exists & row.exists & row.place.get().ge(place))
                .select(self.get(&cells[column]).size().0.val, -1.0);
            best.set(&better(&best.get(), &[size, row.place.get().0]));
        }
        workers.best_of_all(&best);
        let largest = Index(best.get()[1]).named("largest");
        for (row, own) in self.rows.iter().map(|row| (row, row.place.get())) {
            row.place.set(place.only_if(own.eq(largest), largest.only_if(own.eq(place), own)));
        }
        largest
    }
}

pub fn lu<'h, 'b: 'h>(
    code: Code<'b>,
    [each, width]: [usize; 2],
    [height, columns]: [Index<'b>; 2],
    [a, pivots, order]: [Matrix<'h, 'b>; 3],
) {
    let (workers, item, zero) =
        (Workers::new(code, true), code.item(code.index_type()), code.index(0));
    // A warp has neighbouring rows, so that the last warps of a short panel have nothing to do.
    let abreast = code.group_size().min(WARP);
    let row = |number: usize| {
        let own = (item / abreast * each + number) * abreast + item % abreast;
        Row {
            at: own.min(height - 1).named("row"),
            exists: own.lt(height),
            place: code.counter("place", own),
        }
    };
    let rows = &Vec::from_iter((0..each).map(row));
    let types = Vec::from_iter(code.draft.kernel.streams[0].dtype().prims());
    let shared = &Records::new(code, "pivot_rows", &types, Space::Local(2 * width));
    code.range_with("first", [zero, columns, code.index(width)], Unroll::By(1), |first| {
        let cell = |row: &Row<'b>, column| {
            Record::new(code, "cell", &fields(a.get(row.at, (first + column).min(columns - 1))))
        };
        let cells = rows
            .iter()
            .map(|row| (0..width).map(|column: usize| cell(row, column)).collect())
            .collect();
        let panel = Panel { code, rows, cells, shared };
        code.range_with("k", [zero, first, code.index(1)], Unroll::By(1), |k| {
            let multipliers = Vec::from_iter(rows.iter().map(|row| a.get(row.at, k)));
            panel.eliminate((k, 0), &panel.share_row(k), &|row| multipliers[row]);
        });
        for (column, place) in (0..width).map(|column| (column, first + column)) {
            let exists = place.lt(columns);
            let (largest, upper) =
                (panel.pivot(workers, column, place, exists), panel.share_row(place));
            let pivot = upper(column);
            code.when(item.eq(0) & exists, || {
                pivots.set(place, zero, pivot.real(dense::Workers::to_float(workers, largest)))
            });
            panel.eliminate((place, column + 1), &upper, &|row| {
                let multiplier = panel.get(&panel.cells[row][column]).over_pivot(pivot);
                panel.cells[row][column].set(&fields(multiplier));
                multiplier
            });
        }
        // The last row has been read for those that do not exist too.
        dense::Workers::wait(workers);
        for (row, cells) in rows.iter().zip(&panel.cells) {
            for (column, cell) in cells.iter().enumerate() {
                code.when(row.exists & (first + column).lt(columns), || {
                    a.set(row.at, first + column, panel.get(cell))
                });
            }
        }
        dense::Workers::wait(workers);
    });
    let partner = |row| dense::Workers::to_index(workers, pivots.get(row, zero).re);
    workers.exchange_in(a, [columns; 2], &partner);
    workers.exchange_in(order, [columns, code.index(1)], &partner);
}
