//! What the iterative solvers share: their options, the loop that now and then asks the device, and their results.

use std::fmt;
use std::panic::Location;

use clarray_core::dtype::{Precision, literals};
use clarray_core::engine::Graph;
use clarray_core::error::{Error, Result, invalid, not_converged, shape_mismatch};
use clarray_core::ir::BinaryOp;

use super::csr::Csr;
use crate::expr::ArrayLike;
use crate::number::Inexact;
use crate::tensor::Tensor;
use crate::types::{Array, Expr};

/// Something linear that a solver applies: a [`Csr`], a dense matrix, or a closure such as
/// `|x: &Array<f64>| (x * 2.0).eval()`.
pub trait Operator<T> {
    /// Its product with `x`, in the shape of `x`.
    fn apply(&self, x: &Array<T>) -> Result<Array<T>>;
}

impl<T, F: Fn(&Array<T>) -> Result<Array<T>>> Operator<T> for F {
    fn apply(&self, x: &Array<T>) -> Result<Array<T>> {
        self(x)
    }
}

macro_rules! matrices {
    ($($type:ty),*) => {$(
        impl<T: Inexact> Operator<T> for $type {
            fn apply(&self, x: &Array<T>) -> Result<Array<T>> {
                self.matmul(x)
            }
        }
    )*};
}
matrices!(Csr<T>, &Csr<T>, Array<T>, &Array<T>);

/// How a solver starts and when it stops.
#[must_use]
pub struct Options<'a, T> {
    tolerance: Option<f64>,
    max_iterations: Option<usize>,
    check_every: usize,
    start: Option<Graph>,
    preconditioner: Option<Box<dyn Operator<T> + 'a>>,
}

impl<T> Default for Options<'_, T> {
    fn default() -> Self {
        Options {
            tolerance: None,
            max_iterations: None,
            check_every: 10,
            start: None,
            preconditioner: None,
        }
    }
}

impl<T> fmt::Debug for Options<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("tolerance", &self.tolerance)
            .field("max_iterations", &self.max_iterations)
            .field("check_every", &self.check_every)
            .finish_non_exhaustive()
    }
}

impl<'a, T> Options<'a, T> {
    /// The defaults.
    pub fn new() -> Self {
        Options::default()
    }

    /// Stops once the residual's norm is at most this share of that of `b`. The default is 1e-5 in `f32`, and 1e-10
    /// in `f64`.
    #[doc(alias = "rtol")]
    pub fn tolerance(self, tolerance: f64) -> Self {
        Options { tolerance: Some(tolerance), ..self }
    }

    /// Gives up after so many iterations. The default is ten for each unknown.
    #[doc(alias = "maxiter")]
    pub fn max_iterations(self, count: usize) -> Self {
        Options { max_iterations: Some(count), ..self }
    }

    /// Waits for the device once in so many iterations, by default 10. It changes no result.
    pub fn check_every(self, count: usize) -> Self {
        Options { check_every: count, ..self }
    }

    /// Starts from this guess, and not from zeros.
    #[doc(alias = "x0")]
    pub fn start(self, x: impl ArrayLike<Elem = T>) -> Self {
        Options { start: Some(x.into_graph()), ..self }
    }

    /// An operator that is close to the inverse of the matrix.
    pub fn preconditioner(self, operator: impl Operator<T> + 'a) -> Self {
        Options { preconditioner: Some(Box::new(operator)), ..self }
    }
}

/// What a solver has found.
#[derive(Clone)]
#[non_exhaustive]
pub struct Solution<T> {
    /// The unknowns, in the shape of `b`.
    pub x: Array<T>,
    /// The iterations that changed them.
    pub iterations: usize,
    /// The norm of `b - A x` over that of `b`. It is computed afresh. Where rounding keeps it above the tolerance, it is
    /// still below the root of that.
    pub residual: f64,
}

impl<T: Inexact> Solution<T> {
    /// Where a solver had got to, if the error is an [`Error::NotConverged`] for this type.
    pub fn from_error(error: &Error) -> Option<Solution<T>> {
        let Error::NotConverged { iterate, .. } = error else { return None };
        iterate.get().cloned()
    }
}

impl<T: Inexact> fmt::Debug for Solution<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Solution { x, iterations, residual } = self;
        f.debug_struct("Solution")
            .field("x", x)
            .field("iterations", iterations)
            .field("residual", residual)
            .finish()
    }
}

pub(super) type Linear<'a> = &'a dyn Fn(&Tensor) -> Result<Tensor>;

/// What every method has. All of it stays on the device.
pub(super) struct State {
    pub x: Tensor,
    pub r: Tensor,
    /// The squared norm of `r`, and that at which to stop.
    pub error: Tensor,
    pub goal: Tensor,
    /// Whether it has neither converged nor broken down. From then on nothing changes.
    pub is_running: Expr<bool>,
    pub iterations: Expr<u64>,
}

impl State {
    fn new(x: Tensor, r: Tensor, goal: Tensor) -> Result<State> {
        let (error, iterations) = (r.squared_norm()?, Expr::full(x.device(), [], 0u64));
        let is_running = Expr::new(goal.compare(BinaryOp::Less, &error).0);
        Ok(State { x, r, error, goal, is_running, iterations })
    }

    pub fn is_short_of_goal(&self) -> Expr<bool> {
        Expr::new(self.goal.compare(BinaryOp::Less, &self.error).0)
    }
}

/// One iteration, of the matrix and the preconditioner. The list holds what the method keeps, and is empty at first.
pub(super) type Step =
    fn(&mut State, &mut Vec<Tensor>, Linear<'_>, Option<Linear<'_>>) -> Result<()>;

#[track_caller]
pub(super) fn solve<T: Inexact>(
    (operation, step): (&'static str, Step),
    a: &dyn Operator<T>,
    b: Expr<T>,
    options: Options<'_, T>,
) -> Result<Solution<T>> {
    let (device, shape) = (b.device()?, b.shape()?);
    let tolerance = options.tolerance.unwrap_or(match T::DTYPE.part().precision() {
        Precision::Single => 1e-5,
        Precision::Double => 1e-10,
    });
    let real = |norm: Array<T::Real>| norm.item().map(|norm| literals(norm)[0].to_f64());
    let largest = if shape.contains(&0) { 0.0 } else { real(b.norm_max()?)? };
    if !(0.0..f64::INFINITY).contains(&tolerance) {
        return Err(invalid(operation, format!("the tolerance is {tolerance}")));
    } else if options.check_every == 0 {
        return Err(invalid(operation, "it cannot check every 0 iterations".into()));
    } else if !largest.is_finite() {
        return Err(invalid(operation, format!("the right-hand side holds {largest}")));
    }
    let fitting = |x: Graph| {
        b.graph.check_beside(operation, &x)?;
        if x.shape() == shape {
            Ok(Tensor(x))
        } else {
            Err(shape_mismatch(operation, shape, x.shape()))
        }
    };
    let caller = Location::caller();
    let at_caller = |mut error: Error| {
        if let Error::ShapeMismatch { location, .. } = &mut error
            && location.file() == file!()
        {
            *location = caller;
        }
        error
    };
    let apply = |operator: &dyn Operator<T>, x: &Tensor| {
        operator.apply(&x.clone().into_array()?).and_then(|y| fitting(y.graph)).map_err(at_caller)
    };
    let start = options.start.map(fitting).transpose().map_err(at_caller)?;
    if largest == 0.0 {
        let x = Array::zeros(device, shape)?;
        return apply(a, &Tensor(x.graph.clone())).map(|_| Solution {
            x,
            iterations: 0,
            residual: 0.0,
        });
    }

    // A power of two brings `b` near 1, so that no square overflows or vanishes.
    let b = Tensor(b.graph.clone());
    let scale = b.real(f64::from_bits(largest.max(f64::MIN_POSITIVE).to_bits() >> 52 << 52));
    let b = &b / &scale;
    let residual_of = |x: &Tensor| (&b - &apply(a, x)?).copy();
    let (mut x, mut r) = match start {
        Some(start) => {
            let x = (&start / &scale).copy()?;
            (x.clone(), residual_of(&x)?)
        }
        None => (Tensor(Array::<T>::zeros(device, shape)?.graph), b.copy()?),
    };
    let norm = |x: &Tensor| real(Expr::<T>::new(x.0.clone()).norm_l2()?);
    let size = norm(&b)?;
    let goal = b.real((tolerance * size) * (tolerance * size));
    let limit = options.max_iterations.unwrap_or(10 * b.0.layout.len());
    let preconditioner = options.preconditioner.as_deref().map(|it| move |x: &Tensor| apply(it, x));
    let preconditioner = preconditioner.as_ref().map(|it| it as Linear<'_>);

    // The residual that a method keeps drifts from the true one. It starts again from that for as long as this gains.
    let (mut iterations, mut before) = (0, f64::INFINITY);
    let (residual, has_ended) = loop {
        let (mut state, mut kept) = (State::new(x, r, goal.clone())?, Vec::new());
        for iteration in 0..limit - iterations {
            if iteration % options.check_every == 0 && !state.is_running.item()? {
                break;
            }
            step(&mut state, &mut kept, &|x| apply(a, x), preconditioner)?;
        }
        let has_ended =
            Expr::<bool>::new(state.error.compare(BinaryOp::LessEqual, &goal).0).item()?;
        iterations += state.iterations.item()? as usize;
        (r, x) = (residual_of(&state.x)?, state.x);
        let residual = norm(&r)? / size;
        if !(has_ended && tolerance < residual && residual < before / 2.0 && iterations < limit) {
            break (residual, has_ended);
        }
        before = residual;
    };
    let solution = Solution { x: (&x * &scale).into_array()?, iterations, residual };
    let is_at_rounding =
        (has_ended || before.is_finite()) && residual <= tolerance.max(b.epsilon()).sqrt();
    if residual <= tolerance || is_at_rounding {
        Ok(solution)
    } else {
        Err(not_converged(operation, iterations, residual, solution))
    }
}
