//! Runs the passes of a filter.
//!
//! Any pass can run as one result for each index. In a work-group, an item makes a strip of results that share their
//! loads, and two passes along lines share a tile of local memory.

use clarray_core::device::DeviceKind;
use clarray_core::dtype::Prim;
use clarray_core::engine::{self, Graph};
use clarray_core::error::Result;
use clarray_core::ir::{Rule, Val, WorkGroup};
use clarray_core::lower::Fields;
use clarray_core::shape::{Dims, product};

use super::combine::Combiner;
use super::image::{Image, Place, Reach, Reader, Source};
use super::long_lines::{in_blocks, long_axis};
use super::long_ranks::by_numbers;
use super::rows::{Rows, in_c_order};
use super::window::{Combine, MOST_UNROLLED, Pass};
use crate::routine::{
    Local, Memory, Signature, barrier, choose, group_and_item, most_sharers, word,
};
use crate::types::Tracer;

/// The shortest run that is worth a launch without tests for the edges.
const LONG_ROW: usize = 32;
/// So many results keep a compute unit busy, though an item loops over the windows of a whole strip.
const BUSY_UNIT: usize = 2048;
/// From this size on, longer strips repay their longer build.
const HUGE: usize = 1 << 22;
/// The most terms that a strip along a single line writes out.
const MOST_IN_LINE: usize = 1024;
const GROUP: usize = 256;
const TILE_BYTES: usize = 16 << 10;

/// The image after each pass in turn. Memory is held for two results at a time.
pub fn filter(mut image: Image, mut passes: Vec<Pass>) -> Result<Graph> {
    if passes.is_empty() {
        return engine::copy(image.device(), image.shape(), &image.graph);
    }
    // Passes along lines commute, unless each pads with a constant.
    let is_nonzero =
        image.rule == Rule::Constant && image.fill.iter().any(|part| part.to_f64() != 0.0);
    if !is_nonzero {
        passes.sort_by_key(|pass| pass.axes().to_vec());
    }
    let (rows, mut rest) = (Rows::arrange(&mut image)?, &passes[..]);
    while let [pass, others @ ..] = rest {
        if let Some(axis) = long_axis(&image, pass) {
            image.graph = match pass.combine {
                Combine::Rank(rank) => by_numbers(&image, pass, axis, rank)?,
                _ => in_blocks(&image, pass, axis, filter)?,
            };
            rest = others;
            continue;
        }
        let source = image.source()?;
        let tile = others.first().and_then(|second| Tile::of(&image, &source, [pass, second]));
        let (now, later) = rest.split_at(1 + usize::from(tile.is_some()));
        let grown = |(axis, len): (usize, &usize)| {
            len + now.iter().map(|pass| pass.growth[axis]).sum::<usize>()
        };
        let shape: Dims = image.shape().iter().enumerate().map(grown).collect();
        let result = rows.allocate(&image, &shape)?;
        let job = Job { image: &image, source: &source, pass, result: &result };
        match tile {
            Some(tile) => job.in_tiles(&now[1], tile)?,
            None if suits_groups(&image, &source, pass) => job.in_strips()?,
            None => job.by_element(rows.axis)?,
        }
        (image.graph, rest) = (result, later);
    }
    in_c_order(image.graph)
}

fn is_unrolled(image: &Image, pass: &Pass) -> bool {
    // Loops would go through all the holes of a footprint.
    pass.count() <= MOST_UNROLLED && (image.is_large() || pass.volume() > 8 * pass.count())
}

fn suits_groups(image: &Image, source: &Source, pass: &Pass) -> bool {
    let grown = image.shape().iter().zip(&pass.growth).map(|(len, growth)| len + growth);
    image.device().info().max_work_group_size > 0
        && image.is_large()
        && (is_unrolled(image, pass)
            || image.graph.layout.len() >= BUSY_UNIT * image.device().info().compute_units)
        && grown.fold(1, usize::saturating_mul) < 1 << 29
        && source.is_narrow()
        && pass.is_narrow()
}

/// What a work-group keeps of the first of two passes: a column of so many rows for each item.
#[derive(Clone, Copy)]
struct Tile {
    items: usize,
    rows: usize,
}

impl Tile {
    fn of(image: &Image, source: &Source, passes: [&Pass; 2]) -> Option<Tile> {
        let (&[down], &[across]) = (&passes[0].axes()[..], &passes[1].axes()[..]) else {
            return None;
        };
        let (info, [high, wide]) = (image.device().info(), passes.map(Pass::volume));
        let items = GROUP.min(most_sharers(image.device()));
        let rows =
            TILE_BYTES.min(info.local_memory).checked_div(items * image.graph.dtype.size())?;
        // At least half of the items make a result.
        let fits = down < across
            && across + 1 == image.shape().len()
            && (2 * wide..=2 * image.shape()[across]).contains(&items)
            && rows > 0;
        (fits
            && passes
                .iter()
                .all(|pass| is_unrolled(image, pass) && suits_groups(image, source, pass)))
        .then(|| Tile { items, rows: rows.min(16).min(512 / high.max(wide)) })
    }
}

struct Job<'a> {
    image: &'a Image,
    source: &'a Source,
    pass: &'a Pass,
    result: &'a Graph,
}

/// The window of one result in a kernel.
struct View<'a, 'k> {
    reader: &'a Reader<'k>,
    reach: &'a [Reach],
    /// The index in the image of a window's first element, and how far this one has moved on along each axis.
    corner: &'a [Val<'k>],
    moved: Dims,
}

impl<'k> View<'_, 'k> {
    fn place(&self, axis: usize, at: Val<'k>) -> Place<'k> {
        self.reader.place(axis, self.corner[axis] + at, self.reach[axis])
    }

    fn at_constant(&self, tap: &[usize]) -> Fields<'k> {
        let place = |axis: usize| {
            self.place(axis, self.corner[axis].with_bits((tap[axis] + self.moved[axis]) as u64))
        };
        self.reader.read(&Vec::from_iter((0..tap.len()).map(place)))
    }

    fn at(&self, tap: &[Val<'k>]) -> Fields<'k> {
        let place = |axis: usize| self.place(axis, tap[axis] + self.moved[axis] as f64);
        self.reader.read(&Vec::from_iter((0..tap.len()).map(place)))
    }
}

impl<'a> Job<'a> {
    fn signature(&self, schedule: &str) -> Signature<'a> {
        let mut signature = Signature::default();
        signature.add((schedule, self.image.shape(), self.image.rule, &self.image.fill));
        signature.add_array(self.result);
        self.source.sign(&mut signature);
        self.pass.sign(&mut signature);
        signature
    }

    fn reach(&self) -> Vec<Reach> {
        (0..self.pass.sides.len()).map(|axis| self.pass.reach(self.image, axis)).collect()
    }

    fn corner<'k>(&self, k: Tracer<'k>, index: &[Val<'k>]) -> Vec<Val<'k>> {
        index
            .iter()
            .zip(&self.pass.before)
            .map(|(&at, &before)| at - word(k, at.ty(), before))
            .collect()
    }

    /// The CPU backend takes the ends of the rows apart, so that in between it reads runs of memory.
    fn by_element(&self, last: usize) -> Result<()> {
        let (image, pass, whole) = (self.image, self.pass, &self.result.layout);
        let mut parts = vec![(whole.clone(), 0, self.reach())];
        if image.device().info().kind == DeviceKind::Host && image.is_large() {
            let (start, inner) =
                (pass.before[last], image.shape()[last].saturating_sub(pass.sides[last] - 1));
            if inner >= LONG_ROW {
                let ranges = [start..start + inner, 0..start, start + inner..whole.shape[last]];
                parts = ranges
                    .map(|range| (whole.narrow(last, range.clone()), range.start, self.reach()))
                    .into();
                parts[0].2[last] = Reach::Inside;
            }
        }
        for (part, start, reach) in parts.into_iter().filter(|part| !part.0.is_empty()) {
            let (output, mut signature) = (self.result.view(part), self.signature("elements"));
            signature.add((last, start, &reach));
            signature.run(
                image.operation,
                (image.device(), output.shape()),
                None,
                Some(&output),
                &|k| {
                    let mut index =
                        Vec::from_iter((0..reach.len()).map(|axis| k.coordinate(axis).single()));
                    index
                        .get_mut(last)
                        .into_iter()
                        .for_each(|last| *last = *last + word(k, Prim::U64, start));
                    let (reader, corner) =
                        (&Reader::new(k, image, self.source, Prim::U64), &self.corner(k, &index));
                    let view =
                        View { reader, reach: &reach, corner, moved: vec![0; reach.len()].into() };
                    let combiner = Combiner::new(k, pass, image.graph.dtype, Prim::U64);
                    let result = match is_unrolled(image, pass) {
                        true => combiner.unrolled(&|tap| view.at_constant(tap)),
                        false => combiner.looped(&|tap| view.at(tap)),
                    };
                    combiner.mended(result, &|tap| view.at(tap))
                },
            )?;
        }
        Ok(())
    }

    /// The index of the first result of piece `number`, where the result is cut into pieces of some shape.
    fn piece<'k>(&self, k: Tracer<'k>, mut number: Val<'k>, sides: &[usize]) -> Vec<Val<'k>> {
        let mut index = vec![number; sides.len()];
        for (axis, &side) in sides.iter().enumerate().rev() {
            let count = word(k, Prim::U32, self.result.shape()[axis].div_ceil(side));
            let rest = if axis == 0 { number.constant(0.0) } else { number / count };
            (index[axis], number) = ((number - rest * count) * side as f64, rest);
        }
        index
    }

    fn pieces(&self, sides: &[usize]) -> usize {
        self.result.shape().iter().zip(sides).map(|(len, &side)| len.div_ceil(side)).product()
    }

    /// The windows of `rows` results along an axis.
    fn strip<'v, 'k>(first: &View<'v, 'k>, axis: usize, rows: usize) -> Vec<View<'v, 'k>> {
        let view = |row| {
            let mut moved = first.moved.clone();
            moved[axis] = row;
            View { moved, ..*first }
        };
        (0..rows).map(view).collect()
    }

    /// Stores what `value` gives for each row of a strip that lies in the result.
    fn store<'k>(
        &self,
        k: Tracer<'k>,
        first: &[Val<'k>],
        (axis, rows): (usize, usize),
        value: &dyn Fn(usize) -> Fields<'k>,
    ) {
        let (output, len) =
            (Memory::written(k, self.result), word(k, Prim::U32, self.result.shape()[axis]));
        for row in 0..rows {
            let mut index = first.to_vec();
            index[axis] = index[axis] + row as f64;
            let value = value(row);
            k.0.builder.when(index[axis].lt(len), || output.store(output.position(&index), &value));
        }
    }

    fn in_strips(&self) -> Result<()> {
        let (image, pass, rank) = (self.image, self.pass, self.pass.sides.len());
        // The items of one strip's width store together, and should fill a sector of memory.
        let is_wide = |axis: usize| product(&image.shape()[axis + 1..]) >= 8;
        let outer = pass.axes().into_iter().filter(|axis| axis + 1 < rank);
        let axis = outer.max_by_key(|&axis| is_wide(axis)).unwrap_or(rank.saturating_sub(2));
        let work = pass.count() * if let Combine::Rank(_) = pass.combine { 4 } else { 1 };
        let (is_unrolled, is_huge) = (is_unrolled(image, pass), image.graph.layout.len() >= HUGE);
        let most = if is_huge && image.graph.dtype.size() <= 4 { 16 } else { 8 };
        let rows = match is_unrolled {
            _ if self.result.shape()[axis] < 8 => 1,
            // Along a single line, a longer strip puts the stores of neighbouring items further apart.
            true if !is_wide(axis) => {
                (1 << pass.count().isqrt().ilog2()).clamp(2, most / 2).min(MOST_IN_LINE / work)
            }
            false if !is_wide(axis) => 2,
            true => (50 * most / work).clamp(1, most),
            false => 8,
        };
        let mut sides = vec![1; rank];
        sides[axis] = rows;
        let (size, count) =
            (GROUP.min(image.device().info().max_work_group_size), self.pieces(&sides));
        let group = Some(WorkGroup { size, tiles: Vec::new() });
        self.signature("strips").run(
            image.operation,
            (image.device(), &[count.div_ceil(size)]),
            group,
            None,
            &|k| {
                let [group, item] = group_and_item(k);
                let number = group * size as f64 + item;
                k.0.builder.when(number.lt(word(k, Prim::U32, count)), || {
                    let index = self.piece(k, number, &sides);
                    let (reader, corner) =
                        (&Reader::new(k, image, self.source, Prim::U32), &self.corner(k, &index));
                    let first =
                        View { reader, reach: &self.reach(), corner, moved: vec![0; rank].into() };
                    let (views, combiner) = (
                        Job::strip(&first, axis, rows),
                        Combiner::new(k, pass, image.graph.dtype, Prim::U32),
                    );
                    let results = match is_unrolled {
                        true => views
                            .iter()
                            .map(|view| combiner.unrolled(&|tap| view.at_constant(tap)))
                            .collect(),
                        false => combiner.looped_together(rows, &|row, tap| views[row].at(tap)),
                    };
                    self.store(k, &index, (axis, rows), &|row| {
                        combiner.mended(results[row].clone(), &|tap| views[row].at(tap))
                    });
                });
                Fields::new()
            },
        )
    }

    fn in_tiles(&self, second: &Pass, Tile { items, rows }: Tile) -> Result<()> {
        let (image, dtype, axis, last) =
            (self.image, self.image.graph.dtype, self.pass.axes()[0], second.axes()[0]);
        let mut sides = vec![1; last + 1];
        (sides[axis], sides[last]) = (rows, items + 1 - second.volume());
        let (mut tiles, mut signature) = (Vec::new(), self.signature("tiles"));
        let kept = Local::new(&mut tiles, dtype, rows * items);
        let group = Some(WorkGroup { size: items, tiles });
        second.sign(&mut signature);
        signature.run(
            image.operation,
            (image.device(), &[self.pieces(&sides)]),
            group,
            None,
            &|k| {
                let (builder, [group, item]) = (k.0.builder, group_and_item(k));
                let mut index = self.piece(k, group, &sides);
                index[last] = index[last] + item;
                let (reader, mut corner, mut reach) = (
                    &Reader::new(k, image, self.source, Prim::U32),
                    self.corner(k, &index),
                    self.reach(),
                );
                let column = reader.place(
                    last,
                    index[last] - second.before[last] as f64,
                    second.reach(image, last),
                );
                (corner[last], reach[last]) = (column.index, Reach::Inside);
                let first = View {
                    reader,
                    reach: &reach,
                    corner: &corner,
                    moved: vec![0; last + 1].into(),
                };
                let [down, across] =
                    [self.pass, second].map(|pass| Combiner::new(k, pass, dtype, Prim::U32));
                for (row, view) in Job::strip(&first, axis, rows).iter().enumerate() {
                    let value = down.unrolled(&|tap| view.at_constant(tap));
                    let value = column
                        .counts
                        .map_or(value.clone(), |counts| choose(counts, &value, &reader.fill));
                    kept.write(item + (row * items) as f64, &value);
                }
                let barrier = barrier(k);
                let is_result = item.lt(sides[last] as f64)
                    & index[last].lt(word(k, Prim::U32, self.result.shape()[last]));
                builder.when(is_result, || {
                    // Each row is stored before the next is read, or its loads would wait in registers.
                    self.store(k, &index, (axis, rows), &|row| {
                        across.unrolled(&|tap| kept.read(barrier, item, row * items + tap[last]))
                    });
                });
                Fields::new()
            },
        )
    }
}
