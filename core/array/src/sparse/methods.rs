//! Conjugate gradients and BiCGSTAB.

use clarray_core::dtype::DType;
use clarray_core::engine;
use clarray_core::error::Result;
use clarray_core::lower::{Fold, Func, formulas};

use super::iteration::{Linear, Operator, Options, Solution, State, solve};
use crate::expr::{ArrayLike, eval_all};
use crate::number::Inexact;
use crate::tensor::Tensor;
use crate::types::Expr;

/// Solves `A x = b` by conjugate gradients, where `A` is symmetric or Hermitian, and positive definite.
///
/// `b` may have any shape that the operator takes, and counts as one vector. If the iterations run out or break down,
/// the error is [`NotConverged`](clarray_core::error::Error::NotConverged), and [`Solution::from_error`] gives the last iterate.
#[doc(alias = "conjugate_gradient")]
#[track_caller]
pub fn cg<T: Inexact>(a: impl Operator<T>, b: impl ArrayLike<Elem = T>) -> Result<Solution<T>> {
    cg_with(a, b, Options::new())
}

/// [`cg`] with options.
///
/// ```
/// # use clarray::prelude::*;
/// use clarray::sparse::{self, Options};
/// # let device = clarray::default_device()?;
///
/// let d = Array::from_slice(&device, &[1.0f32, 16.0, 256.0])?;
/// let options = Options::new().tolerance(1e-6).preconditioner(|r: &Array<f32>| (r / &d).eval());
/// let solution = sparse::cg_with(|x: &Array<f32>| (x * &d).eval(), &d, options)?;
/// assert_eq!((solution.iterations, solution.x.to_vec()?), (1, vec![1.0; 3]));
/// # Ok::<(), clarray::Error>(())
/// ```
#[track_caller]
pub fn cg_with<T: Inexact>(
    a: impl Operator<T>,
    b: impl ArrayLike<Elem = T>,
    options: Options<'_, T>,
) -> Result<Solution<T>> {
    solve(("cg", cg_step), &a, b.into_expr(), options)
}

/// As [`cg`], for a matrix that need not be symmetric. An iteration applies it twice.
#[track_caller]
pub fn bicgstab<T: Inexact>(
    a: impl Operator<T>,
    b: impl ArrayLike<Elem = T>,
) -> Result<Solution<T>> {
    bicgstab_with(a, b, Options::new())
}

/// [`bicgstab`] with options.
#[track_caller]
pub fn bicgstab_with<T: Inexact>(
    a: impl Operator<T>,
    b: impl ArrayLike<Elem = T>,
    options: Options<'_, T>,
) -> Result<Solution<T>> {
    solve(("bicgstab", bicgstab_step), &a, b.into_expr(), options)
}

fn is_finite(number: &Tensor) -> Expr<bool> {
    Expr::new(Tensor::apply(Func::Formula(&formulas::IS_FINITE), DType::BOOL, [number]).0)
}

fn inner(a: &Tensor, b: &Tensor) -> Result<Tensor> {
    (&a.conj() * b).sum()
}

fn preconditioned(x: &Tensor, m: Option<Linear<'_>>) -> Result<Tensor> {
    m.map_or(Ok(x.clone()), |m| m(x))
}

/// Ends an iteration with new values of `x` and `r`, unless the solver has stopped or `factor` shows a breakdown.
fn advance(state: &mut State, factor: &Tensor, x: &Tensor, r: &Tensor) -> Result<()> {
    let is_good = &state.is_running & is_finite(factor);
    let mask = Tensor(is_good.graph.clone());
    let both = engine::eval_all(&[state.x.unless(&mask, x).0, state.r.unless(&mask, r).0])?;
    [state.x, state.r] = [0, 1].map(|at| Tensor(both[at].clone()));
    state.error = state.r.squared_norm()?;
    let (is_running, iterations) =
        eval_all((&is_good & state.is_short_of_goal(), &state.iterations + is_good.cast::<u64>()))?;
    (state.is_running, state.iterations) = (is_running.into(), iterations.into());
    Ok(())
}

fn cg_step(
    state: &mut State,
    kept: &mut Vec<Tensor>,
    a: Linear<'_>,
    m: Option<Linear<'_>>,
) -> Result<()> {
    let z = preconditioned(&state.r, m)?;
    let rho = if m.is_some() { inner(&state.r, &z)?.re() } else { state.error.clone() };
    let p = match &std::mem::take(kept)[..] {
        [p, before] => (&z + &(p * &(&rho / before))).copy()?,
        _ => z,
    };
    let q = a(&p)?;
    let alpha = &rho / &inner(&p, &q)?.re();
    advance(state, &alpha, &(&state.x + &(&p * &alpha)), &(&state.r - &(&q * &alpha)))?;
    *kept = vec![p, rho];
    Ok(())
}

fn bicgstab_step(
    state: &mut State,
    kept: &mut Vec<Tensor>,
    a: Linear<'_>,
    m: Option<Linear<'_>>,
) -> Result<()> {
    let shadow = kept.first().unwrap_or(&state.r).clone();
    let rho = inner(&shadow, &state.r)?;
    let p = match &std::mem::take(kept)[..] {
        [_, p, v, before, alpha, omega] => {
            let beta = &(&rho / before) * &(alpha / omega);
            (&state.r + &(&(p - &(v * omega)) * &beta)).copy()?
        }
        _ => state.r.clone(),
    };
    let y = preconditioned(&p, m)?;
    let v = a(&y)?;
    let alpha = (&rho / &inner(&shadow, &v)?).copy()?;
    let s = (&state.r - &(&v * &alpha)).copy()?;
    let z = preconditioned(&s, m)?;
    let t = a(&z)?;
    let size = t.reduce(Fold::Norm, &Vec::from_iter(1..=t.shape().len()), false)?;
    // Where the first half has solved it exactly, the second has nothing to divide by.
    let omega = (&(&inner(&t, &s)? / &size) / &size).masked(&size.is_zero(), 0.0).copy()?;
    let x = &state.x + &(&(&y * &alpha) + &(&z * &omega));
    advance(state, &(&alpha + &omega), &x, &(&s - &(&t * &omega)))?;
    *kept = vec![shadow, p, v, rho, alpha, omega];
    Ok(())
}
