//! The coordinates of an affine map, which are as exact in `f32` on any device as SciPy's are in `f64`.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::engine::Graph;
use clarray_core::error::Result;

use super::image::Image;
use super::sample::{Coordinate, FARTHEST, NEAR, sample};
use crate::types::Tracer;

/// Coordinates up to 2 to this power are computed in integers, with the other bits behind the point.
const WHOLE_BITS: u32 = 36;

/// From this size on, a factor or an offset is reduced by the image's period, so that it leaves room for the index.
const LARGE: f64 = (1 << 20) as f64;

/// The coordinate along one axis of the image: a factor for the index along some axes of the result, and an offset.
pub struct Row {
    pub axis: usize,
    pub factors: Vec<(usize, f64)>,
    pub offset: f64,
}

/// The image sampled at each index of `shape`. An axis that has no row keeps its index.
pub fn transform(image: Image, order: usize, shape: &[usize], mut rows: Vec<Row>) -> Result<Graph> {
    rows.iter_mut().for_each(|row| row.factors.retain(|factor| factor.1 != 0.0));
    rows.retain(|row| {
        row.factors != [(row.axis, 1.0)]
            || row.offset != 0.0
            || shape[row.axis] > image.shape()[row.axis]
    });
    for row in &mut rows {
        let Some(period) = image.period(row.axis).map(|period| period as f64) else { continue };
        let numbers = row.factors.iter_mut().map(|factor| &mut factor.1).chain([&mut row.offset]);
        numbers.filter(|it| (LARGE..FARTHEST).contains(&it.abs())).for_each(|it| *it %= period);
    }
    let (axes, is_double) =
        (Vec::from_iter(rows.iter().map(|row| row.axis)), image.graph.dtype.part() == Prim::F64);
    sample(image, order, &axes, shape, &|k| {
        let along = |axis| match rows.iter().find(|row| row.axis == axis) {
            None => Coordinate::Index(k.coordinate(axis).single()),
            Some(row) if is_double => row.in_floats(k, Prim::F64),
            Some(row) => row.in_integers(k, shape).unwrap_or_else(|| row.in_floats(k, Prim::F32)),
        };
        (0..shape.len()).map(along).collect()
    })
}

impl Row {
    fn in_floats<'k>(&self, k: Tracer<'k>, ty: Prim) -> Coordinate<'k> {
        // A finite factor stays finite, so that it makes 0 of an index of 0.
        let most = if ty == Prim::F32 { f32::MAX.into() } else { f64::MAX };
        let finite = |value: f64| if value.is_finite() { value.clamp(-most, most) } else { value };
        let scalar = |value| k.scalar(&[Literal::of(ty, finite(value))])[0];
        let terms = self
            .factors
            .iter()
            .map(|&(axis, factor)| k.coordinate(axis).single().cast(ty) * scalar(factor));
        Coordinate::Float(terms.fold(scalar(self.offset), |sum, term| sum + term))
    }

    fn in_integers<'k>(&self, k: Tracer<'k>, shape: &[usize]) -> Option<Coordinate<'k>> {
        let spans = self.factors.iter().map(|&(axis, factor)| factor.abs() * shape[axis] as f64);
        let bound = Some(spans.sum::<f64>() + self.offset.abs() + 2.0)
            .filter(|&bound| bound < (1u64 << WHOLE_BITS) as f64)?;
        let point = 61 - (bound as u64).ilog2();
        let fixed = |value: f64| (value * (1u64 << point) as f64).round() as i64;
        // What is a whole number or a half but for the rounding of the factors must not fall short of it.
        let first = k.value(fixed(self.offset) + (1 << point.saturating_sub(32))).single();
        let terms = self.factors.iter().map(|&(axis, factor)| {
            k.coordinate(axis).single().cast(Prim::I64) * k.value(fixed(factor)).single()
        });
        let coarse =
            terms.fold(first, |sum, term| sum + term) >> k.value(i64::from(point) - 24).single();
        let fraction =
            (coarse.cast(Prim::I32) & f64::from((1 << 24) - 1)).cast(Prim::F32) * 0.5f64.powi(24);
        Some(Coordinate::Between { floor: coarse >> 24.0, fraction, is_near: bound < NEAR })
    }
}
