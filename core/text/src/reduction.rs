//! Expressions of C that map elements to values, and combine those into one.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use clarray_array::argument::AllPassed;
use clarray_array::{Arguments, Array, Element, IntoAxes, external};
use clarray_core::engine::reduce::Reduction;
use clarray_core::engine::{Graph, Node};
use clarray_core::error::Result;
use clarray_core::lower::Fold;
use clarray_core::lower::fuel::DEFAULT_ITERATION_LIMIT;
use clarray_core::shape::{Over, check_axes};
use ndarray::Slice;

use crate::binding::{Binding, Extent};
use crate::preamble::Preamble;
use crate::program::{self, Program, Texts};
use crate::vectors;

/// A reduction to `T` in PyOpenCL's form, with the schedules of [`sum`](Array::sum).
///
/// Its text and its arguments follow the rules of an
/// [`ElementwiseKernel`](super::ElementwiseKernel). Only the map may write an array.
///
/// If the text reduces vectors, `T` is either an element of as many numbers, such as `Complex32` for
/// `float2`, or the type of one component. The result then has a last axis for the components.
///
/// ```
/// use clarray::kernel::ReductionKernel;
/// use clarray::prelude::*;
///
/// let dot = ReductionKernel::<f32>::parse("float *x, float *y", "x[i]*y[i]", "a+b", "0")?;
///
/// let device = clarray::default_device()?;
/// let x = Array::from_slice(&device, &[1.0f32, 2.0, 3.0, 4.0])?.reshape([2, 2])?;
/// assert_eq!(dot.run((&x, &x))?.item()?, 30.0);
/// assert_eq!(dot.run_axis(1, (&x, &x))?.to_vec()?, [5.0, 25.0]);
/// # Ok::<(), clarray::Error>(())
/// ```
pub struct ReductionKernel<T> {
    program: Arc<Program>,
    limit: u64,
    element: PhantomData<fn() -> T>,
}

impl<T: Element> ReductionKernel<T> {
    /// Reads a list of C parameters and three expressions, each of which is converted to `T`.
    ///
    /// - `map` gives a value for each `i`.
    /// - `reduce` combines two values, `a` and `b`. It must be associative.
    /// - `neutral` changes no value that it is combined with, and is the result for no elements.
    pub fn parse(parameters: &str, map: &str, reduce: &str, neutral: &str) -> Result<Self> {
        Self::parse_with("", parameters, map, reduce, neutral)
    }

    /// As [`parse`](Self::parse), after a [`Preamble`] of helper functions, macros and types.
    pub fn parse_with(
        preamble: impl Into<Preamble>,
        parameters: &str,
        map: &str,
        reduce: &str,
        neutral: &str,
    ) -> Result<Self> {
        let texts =
            Texts::Reduction(program::Fold { map, combine: reduce, neutral, dtype: T::DTYPE });
        let program = Arc::new(Program::parse(&preamble.into(), parameters, texts)?);
        Ok(ReductionKernel { program, limit: DEFAULT_ITERATION_LIMIT, element: PhantomData })
    }

    /// Sets how many iterations the loops of one expression may make each time it is computed,
    /// in place of [`DEFAULT_ITERATION_LIMIT`]. One more makes the result an error.
    pub fn set_iteration_limit(&mut self, limit: u64) {
        self.limit = limit;
    }

    /// Queues the reduction over every `i`, and gives an array of no axes.
    pub fn run(&self, mut arguments: impl Arguments) -> Result<Array<T>> {
        self.launch("run", Over::ALL, Extent::Whole, arguments.pass_all())
    }

    /// Reduces along some axes of the array that gives `n`. See [`IntoAxes`].
    pub fn run_axis(&self, axes: impl IntoAxes, mut arguments: impl Arguments) -> Result<Array<T>> {
        self.launch("run_axis", axes.over(), Extent::Whole, arguments.pass_all())
    }

    /// As [`run`](Self::run), for only the values of `i` in a range, or in a [`Slice`] with a
    /// step. The arrays may have any lengths that cover it.
    #[doc(alias = "range", alias = "slice")]
    pub fn run_range(
        &self,
        range: impl Into<Slice>,
        mut arguments: impl Arguments,
    ) -> Result<Array<T>> {
        self.launch("run_range", Over::ALL, Extent::Range(range.into()), arguments.pass_all())
    }

    fn launch(
        &self,
        operation: &'static str,
        over: Over,
        extent: Extent,
        args: AllPassed<'_>,
    ) -> Result<Array<T>> {
        let result = reduce(operation, &self.program, self.limit, (over, extent), args)?;
        Ok(external::array(vectors::ungrouped(result, T::DTYPE)))
    }
}

fn reduce(
    operation: &'static str,
    program: &Program,
    limit: u64,
    (over, extent): (Over, Extent),
    mut args: AllPassed<'_>,
) -> Result<Graph> {
    let mut binding = Binding::check(operation, program, &mut args, extent)?;
    check_axes(operation, over.axes.as_deref().unwrap_or_default(), binding.shape())?;
    let writes = program.parameters.iter().any(|parameter| parameter.usage.written);
    binding.prepare(&mut args)?;
    let functions = binding.functions(limit)?;
    // A reduction may compute an element more than once, so a map that writes runs by itself.
    let mapped = if writes {
        let values = Node::allocate(&binding.device, program.value, binding.shape())?;
        binding.run(args, limit, Some(&values))?;
        values
    } else {
        binding.mapped(limit)?.fields(0, program.value)
    };
    Reduction::new(operation, Fold::Custom).run_with(&mapped, over, &functions)
}

impl<T> Clone for ReductionKernel<T> {
    fn clone(&self) -> Self {
        ReductionKernel { program: self.program.clone(), ..*self }
    }
}

impl<T: Element> fmt::Debug for ReductionKernel<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ReductionKernel<{}>{}", T::DTYPE, self.program)
    }
}
