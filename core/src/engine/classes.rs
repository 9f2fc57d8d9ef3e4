//! Settles the geometry of a job's launch, and the class that its program is compiled for.

use std::ops::RangeInclusive;

use super::Graph;
use super::graph::{Fourier, Node};
use super::job::Job;
use super::trace::{Stream, Trace};
use super::walk::nodes;
use crate::device::{Device, DeviceKind, lock};
use crate::few::Few;
use crate::geometry::{
    Access, FILLING, Geometry, LayoutClass, MOST_STEPS_IN_BLOCKS, NARROW, RowLength, TransformClass,
};
use crate::ir::Line;
use crate::layout::Layout;
use crate::lower::{Form, Func};
use crate::shape::Dims;

/// The fewest rows, and the shortest, that are worth a schedule for all pairs.
const PAIRS: [usize; 2] = [1024, 8];

/// The shortest side, and the fewest outputs for each compute unit, that are worth a schedule in blocks.
const BLOCKS: [usize; 2] = [32, 1024];

/// The bytes of the bins that are worth a schedule which takes a part of them at a time.
const MANY_BINS: RangeInclusive<usize> = (32 << 10) + 1..=160 << 10;

/// The bytes of a map's row from which it keeps a warp busy. An element counts for at most 4.
const SHORT_ROW: usize = 512;

/// The shortest row of a transposed map that is taken in tiles.
const TILED_ROW: usize = 16;

impl Job<'_> {
    /// Gives a trace its form, and sets an empty geometry.
    #[inline]
    pub(super) fn lay_out(&self, trace: &mut Trace<'_>, geometry: &mut Geometry) {
        let mut layouts: Few<&Layout, 16> = Few::new();
        trace.streams.iter().for_each(|stream| layouts.push(&stream.node.layout));
        self.outputs.iter().for_each(|output| layouts.push(output.1));
        trace.key.form = match self.form {
            Form::Map if trace.product.is_some() => Form::Product,
            Form::Map if !trace.transforms.is_empty() => Form::Transforms,
            Form::Map if trace.fold.is_some() => Form::Rows(0),
            form => form,
        };
        match trace.key.form {
            Form::Map | Form::Dense(_) | Form::Sparse => {
                geometry.set_map(self.shape, &layouts, trace.streams.len())
            }
            Form::Product => *geometry = self.product_geometry(trace, &layouts),
            Form::Transforms => *geometry = self.transform_geometry(trace, &layouts),
            Form::Scan(_) => *geometry = Geometry::scan(self.shape, &layouts, self.axes),
            _ => self.follow_input(geometry, trace, &layouts),
        }
    }

    /// Gives it its class, for which the geometry may change.
    #[inline]
    pub(super) fn classify(&self, trace: &mut Trace<'_>, geometry: &mut Geometry) {
        classify(self.device, trace, geometry);
        if trace.key.form == Form::Map
            && geometry.rank() > 1
            && geometry.size(geometry.kept()) >= FILLING
        {
            self.flatten(&mut trace.key.class, geometry);
        }
    }

    /// Has a GPU take the short rows of a large map as one. The work-items that shared one would be partly idle, and could
    /// not move vectors. Each element then divides for each axis, so those must be few.
    fn flatten(&self, class: &mut LayoutClass, geometry: &Geometry) {
        let len = geometry.dims()[geometry.fast()];
        let size = self.roots.iter().map(|root| root.dtype.size()).max().unwrap_or(1);
        let is_it = len * size.min(4) < SHORT_ROW
            && geometry.rank() <= 4
            && self.device.runs_side_by_side()
            && !(class.wide || len >= TILED_ROW && class.access.contains(&Access::Across));
        if is_it {
            class.is_dense.extend((0..geometry.streams()).map(|stream| geometry.is_dense(stream)));
        }
    }

    /// That of a product, for whose sizes a device with work-groups is given a class too.
    fn product_geometry(&self, trace: &mut Trace<'_>, layouts: &[&Layout]) -> Geometry {
        let product = trace.product.expect("the form has one");
        let shape = [&[product.terms()], product.shape()].concat();
        let operands = [0, 1].map(|side| product.args()[side].shape());
        let geometry = Geometry::product(&shape, layouts, operands);
        if self.device.state.lone_group.is_some() {
            let units = self.device.info().compute_units;
            trace.key.class.product =
                Some(geometry.product_class(product.dtype.size(), units).into());
        }
        geometry
    }

    /// That of transforms, whose length is given a class too if that pays.
    fn transform_geometry(&self, trace: &mut Trace<'_>, layouts: &[&Layout]) -> Geometry {
        let (all, lead, state) =
            (in_order(&trace.transforms), largest_input(trace), self.device.state);
        let Fourier { line, radices, axis, counts, .. } = all[0];
        let later = all.iter().map(|it| (it.line.transformed(), it.counts[1], it.is_rolled));
        let boundaries = [(line, counts[0], false)].into_iter().chain(later);
        let longest = boundaries.clone().map(|it| it.1).max().unwrap_or(0);
        let points = radices.points();
        let geometry = Geometry::transform(self.shape, layouts, [axis, longest, points, lead]);
        if self.device.runs_side_by_side()
            && lock(&state.transforms).is_favoured(radices.0, geometry.size(0..geometry.rank()))
        {
            // With an odd length it would depend on the batch.
            let is_even = |own: &[usize]| {
                own.iter().rev().nth(self.shape.len() - 1 - axis).is_some_and(|len| len % 2 == 0)
            };
            let is_paired = |stream: usize| {
                matches!(line, Line::Real | Line::Spectrum)
                    && is_even(&layouts[stream].shape)
                    && geometry.has_pairs(stream)
            };
            trace.key.class.transform = Some(Box::new(TransformClass {
                radices: radices.0,
                across: [lead, layouts.len() - 1].map(|stream| geometry.lies_across(stream)),
                whole: boundaries
                    .map(|(line, count, is_rolled)| count == line.len(points) && !is_rolled)
                    .collect(),
                paired: (0..layouts.len()).map(is_paired).collect(),
            }));
        }
        geometry
    }

    /// Sets that of a kernel with no output of the full shape, whose axes follow the input that spans the
    /// most memory.
    fn follow_input(&self, geometry: &mut Geometry, trace: &Trace<'_>, layouts: &[&Layout]) {
        let lead = largest_input(trace);
        match (trace.key.form, trace.fold) {
            (Form::ScatterAdd(_), _) => geometry.set_map(self.shape, layouts, lead),
            (Form::Rows(per_row), Some(fold)) => {
                let axes = Dims::from_iter(
                    (0..self.shape.len()).filter(|&axis| fold.layout.strides[axis] == 0),
                );
                geometry.set_reduction(self.shape, layouts, [lead, per_row.into()], &axes, false)
            }
            _ => {
                let is_exact = |root: &&Graph| match root.func() {
                    Some(Func::Fold(fold)) => fold.is_exact(root.args()[0].dtype.fields()[0].prim),
                    _ => true,
                };
                let streams = [lead, self.outputs.len()];
                geometry.set_reduction(
                    self.shape,
                    layouts,
                    streams,
                    self.axes,
                    self.roots.iter().all(is_exact),
                )
            }
        }
    }
}

/// Some transforms in the order that they run, in which each is computed from all before it.
fn in_order(transforms: &[&Node]) -> Vec<Fourier> {
    let mut all = vec![None; transforms.len()];
    for node in transforms {
        let earlier = nodes(node.args(), |_| true).filter(|it| it.fourier().is_some()).count();
        all[earlier] = node.fourier();
    }
    all.into_iter().flatten().collect()
}

/// The first of the streams that span the most memory.
fn largest_input(trace: &Trace<'_>) -> usize {
    let span = |node: &Node| node.memory().map(|_| node.layout.distinct_len());
    (0..trace.streams.len()).rev().max_by_key(|&i| span(trace.streams[i].node)).unwrap_or(0)
}

/// Settles the fast axis, and what the kernel is compiled for.
#[inline]
fn classify(device: &Device, trace: &mut Trace<'_>, geometry: &mut Geometry) {
    if trace.key.form == Form::Map && device.info().kind == DeviceKind::Host {
        // One program serves every layout.
        return;
    }
    let is_like_a_product = is_like_a_product(device, trace, geometry);
    let (is_over_pairs, class) = (is_over_pairs(trace, geometry), &mut trace.key.class);
    if is_like_a_product && (0..trace.streams.len()).any(|stream| geometry.stride(stream, 0) == 1) {
        geometry.transpose();
    }
    if is_over_pairs || is_like_a_product {
        geometry.go_along(is_like_a_product.into());
        class
            .in_every_row
            .extend((0..trace.streams.len()).map(|stream| geometry.stride(stream, 0) == 0));
    }
    let has_stages = matches!(trace.key.form, Form::Rows(_));
    if has_stages {
        geometry.go_along(geometry.rank() - 1);
    }
    let is_plain = trace.key.form == Form::Reduce && !(is_over_pairs || is_like_a_product);
    if (has_stages || is_plain) && device.runs_side_by_side() {
        let [rows, len] = [geometry.kept(), geometry.reduced()].map(|axes| geometry.size(axes));
        let is_ragged = |(at, input): (usize, &Stream<'_>)| {
            input.memory.is_some() && geometry.is_ragged(at, input.node.dtype.size())
        };
        let is_ragged = &|| trace.streams.iter().enumerate().any(is_ragged);
        class.rows = match geometry.fast() {
            _ if has_stages => RowLength::of(rows, len, is_ragged),
            fast if fast + 1 == geometry.rank() => RowLength::of_reduction(rows, len, is_ragged),
            _ if geometry.is_interleaved() => RowLength::of_columns(rows, len, is_ragged),
            _ => RowLength::Usual,
        };
    }
    if let (Form::ScatterAdd(_), Some(bins)) = (trace.key.form, trace.tables.first()) {
        let bytes = bins.memory().map_or(0, |storage| storage.bytes);
        class.has_many_bins = MANY_BINS.contains(&bytes) && device.state.lone_group.is_some();
    }
    geometry.classify(class);
    for map in &trace.key.maps {
        // A map may lead anywhere in its buffer.
        let stream = trace.streams[map.stream].node;
        let len = stream.memory().map_or(0, |storage| storage.bytes / stream.dtype.size());
        class.wide |= stream.maps().iter().any(|map| len.max(map.len) >= NARROW);
    }
}

/// Whether it reduces many rows, and each input changes either from row to row or along one.
#[inline]
fn is_over_pairs(trace: &Trace<'_>, geometry: &Geometry) -> bool {
    let moves = |stream, axis| geometry.stride(stream, axis) != 0;
    trace.key.form == Form::Reduce
        && trace.key.maps.is_empty()
        && matches!(*geometry.dims(), [rows, len] if rows >= PAIRS[0] && len >= PAIRS[1])
        && (0..trace.streams.len()).all(|stream| !moves(stream, 0) || !moves(stream, 1))
}

/// Whether it reduces to a matrix that fills a device with work-groups, and each input changes either from
/// row to row or from column to column.
#[inline]
fn is_like_a_product(device: &Device, trace: &Trace<'_>, geometry: &Geometry) -> bool {
    let moves = |stream, axis| geometry.stride(stream, axis) != 0;
    let fills = |rows: usize, columns: usize| {
        rows.min(columns) >= BLOCKS[0] && rows * columns / BLOCKS[1] >= device.info().compute_units
    };
    trace.key.form == Form::Reduce
        && matches!(*geometry.dims(), [rows, columns, 8..=MOST_STEPS_IN_BLOCKS] if fills(rows, columns))
        && geometry.kept().len() == 2
        && device.state.lone_group.is_some()
        && trace.key.maps.is_empty()
        && (0..trace.streams.len()).all(|stream| !moves(stream, 0) || !moves(stream, 1))
}
