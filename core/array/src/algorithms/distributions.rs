//! Draws from distributions that have parameters.

use clarray_core::device::Device;
use clarray_core::dtype::{DType, Literal, Prim, literals};
use clarray_core::engine::{Graph, Kind, Node};
use clarray_core::error::{Result, invalid, shape_mismatch};
use clarray_core::lower::Formula;
use clarray_core::lower::distributions::{self, MOST_RATE};
use clarray_core::shape::{broadcasts_to, check_axis};

use super::random::Philox;
use super::search::Side;
use crate::axes::{IntoAxis, IntoShape};
use crate::expr::ArrayLike;
use crate::number::{Float, Real};
use crate::tensor::Tensor;
use crate::types::{Array, Expr};

mod private {
    pub trait Floats {
        fn floats(self) -> clarray_core::engine::Graph;
    }
}
use private::Floats;

/// A parameter of a distribution: a float, or an array or expression of floats that broadcasts to the draw's shape.
///
/// A value that is out of range is an error. That of an array comes when the draw is read.
#[diagnostic::on_unimplemented(
    message = "a parameter is a float or an array of floats, not `{Self}`"
)]
pub trait Parameter: Floats {}
#[diagnostic::do_not_recommend]
impl<P: Floats> Parameter for P {}

macro_rules! scalars {
    ($($type:ty),*) => {$(
        impl Floats for $type {
            fn floats(self) -> Graph {
                Node::scalar(self)
            }
        }
    )*};
}
scalars!(f32, f64);

macro_rules! arrays {
    ($form:ty) => {
        impl<T: Float> Floats for $form {
            fn floats(self) -> Graph {
                self.into_expr().graph
            }
        }
    };
}
for_each_form!(arrays, T);

fn scalar(parameter: &Node) -> Option<f64> {
    if let (Kind::Scalar(value), None) = (&parameter.kind, &parameter.device) {
        Some(value[0].to_f64())
    } else {
        None
    }
}

/// The shape of a gamma distribution as a float of `dtype`.
fn shape_parameter(operation: &'static str, parameter: Graph, dtype: DType) -> Result<Graph> {
    let Some(given) = scalar(&parameter) else { return Ok(parameter.cast(dtype)) };
    match Literal::of(dtype.part(), given) {
        value if value.to_f64() > 0.0 && value.to_f64().is_finite() => Ok(Node::primitive(value)),
        _ => Err(invalid(
            operation,
            format!("a shape is {given:?}, and must be finite and above 0 in {dtype}"),
        )),
    }
}

fn mean(value: f64) -> [Graph; 2] {
    [Node::scalar(value as u64), Node::scalar(value.fract() as f32)]
}

impl Philox {
    #[track_caller]
    fn draw_with(
        &mut self,
        formula: &'static Formula,
        dtype: DType,
        (device, shape): (&Device, &[usize]),
        parameters: &[Result<Graph>],
    ) -> Result<Graph> {
        let (parameters, here) = (
            parameters.iter().cloned().collect::<Result<Vec<_>>>()?,
            Node::stand_in(device, dtype),
        );
        for parameter in &parameters {
            here.check_beside(formula.name, parameter)?;
            if !broadcasts_to(parameter.shape(), shape) {
                return Err(shape_mismatch(formula.name, shape, parameter.shape()));
            }
        }
        self.draw(formula, dtype, device, shape, &parameters)
    }

    /// Floats from the exponential distribution of mean 1.
    #[doc(alias = "standard_exponential")]
    pub fn exponential<T: Float>(&mut self, device: &Device, shape: impl IntoShape) -> Expr<T> {
        let like = [Node::literal(Literal::of(T::DTYPE.part(), 0.0))];
        Expr::or_failed(self.draw(
            &distributions::EXPONENTIAL,
            T::DTYPE,
            device,
            &shape.dims(),
            &like,
        ))
    }

    /// Floats from the gamma distribution of scale 1, whose mean is `alpha`.
    #[doc(alias = "standard_gamma")]
    #[track_caller]
    pub fn gamma<T: Float>(
        &mut self,
        device: &Device,
        shape: impl IntoShape,
        alpha: impl Parameter,
    ) -> Expr<T> {
        let alpha = [shape_parameter("gamma", alpha.floats(), T::DTYPE)];
        Expr::or_failed(self.draw_with(
            &distributions::GAMMA,
            T::DTYPE,
            (device, &shape.dims()),
            &alpha,
        ))
    }

    /// Floats from the beta distribution, whose mean is `a / (a + b)`.
    #[track_caller]
    pub fn beta<T: Float>(
        &mut self,
        device: &Device,
        shape: impl IntoShape,
        a: impl Parameter,
        b: impl Parameter,
    ) -> Expr<T> {
        let both =
            [a.floats(), b.floats()].map(|parameter| shape_parameter("beta", parameter, T::DTYPE));
        Expr::or_failed(self.draw_with(
            &distributions::BETA,
            T::DTYPE,
            (device, &shape.dims()),
            &both,
        ))
    }

    /// Counts from Poisson's distribution, whose mean is a `rate` from 0 to 2^62.
    ///
    /// ```
    /// # use clarray::prelude::*;
    /// # let device = clarray::default_device()?;
    /// let light = Array::from_slice(&device, &[0.0f32, 400.0])?;
    /// let photons = Philox::new(1).poisson(&device, 2, &light).to_vec()?;
    /// assert!(photons[0] == 0 && (300..500).contains(&photons[1]));
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[track_caller]
    pub fn poisson(
        &mut self,
        device: &Device,
        shape: impl IntoShape,
        rate: impl Parameter,
    ) -> Expr<u64> {
        let (rate, place) = (rate.floats(), (device, &shape.dims()[..]));
        Expr::or_failed(match scalar(&rate) {
            Some(rate @ 0.0..=MOST_RATE) => {
                self.draw_with(&distributions::POISSON, DType::INDEX, place, &mean(rate).map(Ok))
            }
            Some(rate) => {
                Err(invalid("poisson", format!("the rate is {rate:?}, and must be from 0 to 2^62")))
            }
            None => {
                self.draw_with(&distributions::POISSON_OF_FLOAT, DType::INDEX, place, &[Ok(rate)])
            }
        })
    }

    /// The successes among `n` trials, each of chance `p`. `n` is at most 2^53.
    pub fn binomial(
        &mut self,
        device: &Device,
        shape: impl IntoShape,
        n: u64,
        p: f64,
    ) -> Expr<u64> {
        if !(0.0..=1.0).contains(&p) || n > 1 << 53 {
            let reason =
                format!("n is {n} and p is {p:?}; n must be at most 2^53, and p from 0 to 1");
            return Expr::or_failed(Err(invalid("binomial", reason)));
        }
        let rarer = p.min(1.0 - p);
        let [whole, fraction] = mean(n as f64 * rarer);
        let parameters = [Node::scalar(n), Node::scalar(rarer as f32), whole, fraction];
        let count = Expr::<u64>::or_failed(self.draw(
            &distributions::BINOMIAL,
            DType::INDEX,
            device,
            &shape.dims(),
            &parameters,
        ));
        if p > 0.5 { n - count } else { count }
    }

    /// Indices into a list of weights, each with a chance in proportion to its weight. To choose from an array, `take`
    /// them from it. It waits for the device, to check the weights.
    #[doc(alias = "categorical", alias = "multinomial")]
    pub fn choice<W: Real>(
        &mut self,
        shape: impl IntoShape,
        weights: impl ArrayLike<Elem = W>,
    ) -> Result<Array<u64>> {
        let float = if W::DTYPE.part().is_float() { W::DTYPE } else { DType::Prim(Prim::F32) };
        let weights = weights.into_expr().eval()?;
        if weights.ndim() != 1 || weights.is_empty() {
            return Err(invalid(
                "choice",
                format!(
                    "the weights must be a list of at least one, and have shape {:?}",
                    weights.shape()
                ),
            ));
        }
        let (least, most) = (weights.min()?, weights.max()?);
        let [least, most] =
            [least.item()?, most.item()?].map(|weight| literals(weight)[0].to_f64());
        if !(least >= 0.0 && most > 0.0 && most.is_finite()) {
            let reason = format!(
                "the weights go from {least:?} to {most:?}; they must be finite, not negative, and not all 0"
            );
            return Err(invalid("choice", reason));
        }
        // Whole numbers sum exactly, so a small weight among millions keeps its share.
        let shares = Tensor(weights.graph.clone()).cast(float);
        let shares = &(&shares / &shares.real(most))
            * &shares.real((1u64 << (62 - weights.len().ilog2())) as f64);
        let ends = Expr::<u64>::new(shares.cast(DType::INDEX).0).cumsum(0)?;
        let total = ends.at(ndarray::s![-1]).item()?;
        ends.searchsorted(self.integers(weights.device(), shape, 0..total), Side::Right)
    }

    /// The array with its slices along `axis` in a random order, which is that of [`permutation`](Self::permutation).
    #[track_caller]
    pub fn shuffle<A: ArrayLike>(
        &mut self,
        axis: impl IntoAxis,
        array: A,
    ) -> Result<Array<A::Elem>> {
        let array = array.into_expr();
        let axis = check_axis("shuffle", axis.axis(), array.shape()?)?;
        array.take_axis(axis, self.permutation(array.device()?, array.shape()?[axis])?)
    }
}
