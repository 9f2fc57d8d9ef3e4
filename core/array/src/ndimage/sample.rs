//! An image's values between its elements, by splines of order 0, 1 and 3.

use clarray_core::dtype::{Precision, Prim};
use clarray_core::engine::Graph;
use clarray_core::error::{Result, invalid};
use clarray_core::ir::{Rule, Val};
use clarray_core::lower::Fields;

use super::image::{Image, Place, Reach, Reader};
use super::schedules::filter;
use super::window::Pass;
use crate::routine::{self, Variables, add_product, choose, zeros};
use crate::types::Tracer;

/// The elements by which a cubic spline goes on beyond an edge that does not repeat the image, as SciPy's does.
const MARGIN: usize = 12;
/// The most elements that make one result.
const MOST_NEIGHBOURS: usize = 4096;

/// Coordinates of a smaller magnitude are worked out in 32 bits.
pub const NEAR: f64 = (1 << 30) as f64;

/// No index stands for a coordinate of this magnitude or more.
pub const FARTHEST: f64 = (1u64 << 62) as f64;

/// Where a result lies along one axis of the image.
pub enum Coordinate<'k> {
    /// At a `u64` inside it.
    Index(Val<'k>),
    /// A float `fraction` past `floor`, which is an `i64`, and may be known to be [`NEAR`].
    Between {
        floor: Val<'k>,
        fraction: Val<'k>,
        is_near: bool,
    },
    Float(Val<'k>),
}

/// Gives a coordinate for each axis of the image.
pub type Locate<'a> = &'a dyn for<'k> Fn(Tracer<'k>) -> Vec<Coordinate<'k>>;

/// The image's values at each index of `shape`. Only along `axes` may they lie between its elements.
pub fn sample(
    mut image: Image,
    order: usize,
    axes: &[usize],
    shape: &[usize],
    locate: Locate<'_>,
) -> Result<Graph> {
    let (operation, dtype) = (image.operation, image.graph.dtype);
    let refused = |reason: String| Err(invalid(operation, reason));
    if !matches!(order, 0 | 1 | 3) {
        return refused(format!("the order is {order}, and must be 0, 1 or 3"));
    } else if order > 0 && !dtype.part().is_float() {
        return refused(format!(
            "order {order} needs floats, not {dtype}; cast the image, or take order 0"
        ));
    } else if (order + 1).saturating_pow(axes.len() as u32) > MOST_NEIGHBOURS {
        return refused(format!(
            "order {order} along {} axes passes the limit of {MOST_NEIGHBOURS} neighbours",
            axes.len()
        ));
    } else if image.graph.layout.is_empty() && !shape.contains(&0) {
        return refused(format!("an image of shape {:?} has nothing to sample", image.shape()));
    }
    let margin = if order == 3 && !image.is_periodic() { MARGIN } else { 0 };
    if order == 3 && !axes.is_empty() && !shape.contains(&0) {
        image.graph = coefficients(&image, axes, margin)?;
    }
    let source = image.source()?;
    routine::fill(operation, image.device(), dtype, shape, &|k| {
        let coordinates = locate(k);
        // Beyond an edge that does not repeat the image, it does not matter how far.
        let is_near = |coordinate: &Coordinate<'_>| match *coordinate {
            Coordinate::Index(_) => true,
            Coordinate::Between { is_near, .. } => is_near,
            Coordinate::Float(_) => !image.is_periodic(),
        };
        let is_narrow = (image.graph.layout.len() as f64) < NEAR
            && source.is_narrow()
            && coordinates.iter().all(is_near);
        let ty = if is_narrow { Prim::U32 } else { Prim::U64 };
        Sampler { image: &image, reader: Reader::new(k, &image, &source, ty), ty, order, margin }
            .at(coordinates)
    })
}

/// What a cubic spline through the elements is made of. The inverse of the filter 1, 4, 1 falls off so fast that a
/// window holds all of it that a float can, so no result waits for its neighbour as in SciPy's recursion.
fn coefficients(image: &Image, axes: &[usize], margin: usize) -> Result<Graph> {
    let radius = match image.graph.dtype.part().precision() {
        Precision::Single => 14,
        Precision::Double => 29,
    };
    let root = 3f64.sqrt();
    let half = Vec::from_iter(
        std::iter::successors(Some(root), |weight| Some(weight / (-2.0 - root))).take(radius + 1),
    );
    let weights = Vec::from_iter(half.iter().rev().chain(&half[1..]).copied());
    let pass = |&axis: &usize| {
        let mut pass = Pass::line(image, axis, &weights)?;
        (pass.before[axis], pass.growth[axis]) = (radius + margin, 2 * margin);
        Ok(pass)
    };
    filter(image.clone(), axes.iter().map(pass).collect::<Result<_>>()?)
}

struct Sampler<'a, 'k> {
    image: &'a Image,
    reader: Reader<'k>,
    /// The type of indices.
    ty: Prim,
    order: usize,
    margin: usize,
}

/// The elements along one axis that a result is made from. A single one has no weight.
type Neighbours<'k> = (Vec<Place<'k>>, Vec<Val<'k>>);

impl<'k> Sampler<'_, 'k> {
    fn at(&self, coordinates: Vec<Coordinate<'k>>) -> Fields<'k> {
        let (mut axes, mut is_lost) = (Vec::new(), None::<Val<'k>>);
        for (axis, coordinate) in coordinates.into_iter().enumerate() {
            axes.push(match coordinate {
                Coordinate::Index(index) => {
                    (vec![Place { index: index.cast(self.ty), counts: None }], Vec::new())
                }
                Coordinate::Between { floor, fraction, .. } => {
                    self.neighbours(axis, floor.cast(self.ty), fraction)
                }
                Coordinate::Float(x) => {
                    let most = FARTHEST;
                    let lost =
                        if self.image.is_periodic() { !x.abs().lt(most) } else { x.is_nan() };
                    is_lost = Some(is_lost.map_or(lost, |any| any | lost));
                    let x = x.abs().lt(most).select(x, x.lt(0.0).select(x.constant(-most), most));
                    let floor = match self.ty {
                        Prim::U32 => x.floor().cast(Prim::I32).max(-NEAR).min(NEAR),
                        _ => x.floor().cast(Prim::I64),
                    };
                    self.neighbours(axis, floor.cast(self.ty), x - x.floor())
                }
            });
        }
        let value = self.blend(&axes, &mut Vec::new());
        let nothing = match self.image.rule {
            Rule::Constant => self.reader.fill.clone(),
            _ => value
                .iter()
                .map(|part| part.constant(if part.ty().is_float() { f64::NAN } else { 0.0 }))
                .collect(),
        };
        is_lost.map_or(value.clone(), |is_lost| choose(is_lost, &nothing, &value))
    }

    fn neighbours(&self, axis: usize, floor: Val<'k>, fraction: Val<'k>) -> Neighbours<'k> {
        let step = |is_next: Val<'k>| floor + is_next.cast(self.ty);
        if self.order == 0 {
            if !matches!(self.image.rule, Rule::Reflect | Rule::Symmetric) {
                return (self.places(axis, &[step(fraction.ge(0.5))]), Vec::new());
            }
            // SciPy mirrors before it rounds, so a tie goes to the later element of the image. But where the last
            // element is the mirror, it rounds one that is just after that first.
            let both = self.places(axis, &[step(fraction.gt(0.5)), step(fraction.ge(0.5))]);
            let (below, above) = (both[0].index, both[1].index);
            let is_after_last = (below + 1.0).eq(self.reader.lens[axis]) & floor.lt(!floor);
            let later = below.max(above);
            let index = if self.image.rule == Rule::Reflect {
                is_after_last.select(above, later)
            } else {
                later
            };
            return (vec![Place { index, counts: None }], Vec::new());
        }
        let x = fraction.cast(self.image.graph.dtype.part());
        let y = 1.0 - x;
        if self.order == 1 {
            return (self.places(axis, &[floor, floor + 1.0]), vec![y, x]);
        }
        let indices = [0.0, 1.0, 2.0, 3.0].map(|tap| floor + (self.margin as f64 + tap) - 1.0);
        let (outer, inner) = (
            |x: Val<'k>| x * x * x * (1.0 / 6.0),
            |x: Val<'k>| x * x * (x * 0.5 - 1.0) + 2.0 / 3.0,
        );
        (self.places(axis, &indices), vec![outer(y), inner(x), inner(y), outer(x)])
    }

    /// Only indices outside the image pay for the division by a period.
    fn places(&self, axis: usize, indices: &[Val<'k>]) -> Vec<Place<'k>> {
        let far = || indices.iter().map(|&at| self.reader.place(axis, at, Reach::Far));
        if !self.image.is_periodic() {
            return far().collect();
        }
        let (inside, largest) =
            (Variables::new(indices), indices[0].max(indices[indices.len() - 1]));
        self.reader.k.0.builder.when(largest.ge(self.reader.lens[axis]), || {
            inside.set(&Vec::from_iter(far().map(|place| place.index)));
        });
        inside.get().into_iter().map(|index| Place { index, counts: None }).collect()
    }

    /// Sums along the last axis first.
    fn blend(&self, axes: &[Neighbours<'k>], chosen: &mut Vec<Place<'k>>) -> Fields<'k> {
        let Some((places, weights)) = axes.get(chosen.len()) else {
            return self.reader.read(chosen);
        };
        let mut sum = zeros(self.reader.k, self.image.graph.dtype);
        for (tap, &place) in places.iter().enumerate() {
            chosen.push(place);
            let value = self.blend(axes, chosen);
            chosen.pop();
            let Some(&weight) = weights.get(tap) else { return value };
            let added = add_product(&sum, &[weight], &value);
            // On an element, a line is that element, whether or not it and the next are finite.
            sum = if (self.order, tap) == (1, 1) {
                choose(weight.eq(0.0), &sum, &added)
            } else {
                added
            };
        }
        sum
    }
}
