//! Statements of C that run once for each element.

use std::fmt;
use std::sync::Arc;

use clarray_array::Arguments;
use clarray_array::argument::AllPassed;
use clarray_core::error::Result;
use clarray_core::lower::fuel::DEFAULT_ITERATION_LIMIT;
use ndarray::Slice;

use crate::binding::{Binding, Extent};
use crate::preamble::Preamble;
use crate::program::{Program, Texts};

/// A kernel in PyOpenCL's form: parameters, and statements that run for each `i` below `n`.
///
/// The text is a subset of OpenCL C, which `docs/kernels.md` lists. It is checked when it is
/// parsed, and then runs on any device, the CPU backend included.
///
/// ```
/// use clarray::kernel::ElementwiseKernel;
/// use clarray::prelude::*;
///
/// let axpy = ElementwiseKernel::parse("float a, const float *x, float *y", "y[i] += a*x[i]")?;
///
/// let device = clarray::default_device()?;
/// let x = Array::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
/// let mut y = Array::<f32>::ones(&device, 3)?;
/// axpy.run((2.0f32, &x, &mut y))?;
/// assert_eq!(y.to_vec()?, [3.0, 5.0, 7.0]);
/// # Ok::<(), clarray::Error>(())
/// ```
#[derive(Clone)]
pub struct ElementwiseKernel {
    program: Arc<Program>,
    limit: u64,
}

impl ElementwiseKernel {
    /// Reads a list of C parameters and a body. A mistake in either is an
    /// [`InvalidSource`](clarray_core::error::Error::InvalidSource) that points at it.
    pub fn parse(parameters: &str, body: &str) -> Result<ElementwiseKernel> {
        ElementwiseKernel::parse_with("", parameters, body)
    }

    /// As [`parse`](Self::parse), after a [`Preamble`] of helper functions, macros and types.
    pub fn parse_with(
        preamble: impl Into<Preamble>,
        parameters: &str,
        body: &str,
    ) -> Result<ElementwiseKernel> {
        let program = Program::parse(&preamble.into(), parameters, Texts::Body(body))?;
        Ok(ElementwiseKernel { program: Arc::new(program), limit: DEFAULT_ITERATION_LIMIT })
    }

    /// Sets how many iterations the loops may make for one element, all together, in place of
    /// [`DEFAULT_ITERATION_LIMIT`]. One more makes the arrays that are written report an error.
    pub fn set_iteration_limit(&mut self, limit: u64) {
        self.limit = limit;
    }

    /// Queues the kernel on a tuple of [arguments](clarray_array::Argument).
    ///
    /// A subscript counts the elements of any view in C order. `n` is the length of the first
    /// array whose only subscript is `i`, or else of the first that has that subscript among
    /// others, or else of the first array. Every array with the subscript `i` must have that
    /// length, and may be longer only if it has other subscripts too.
    ///
    /// A wrong argument is an error that names its parameter, and leaves every array as it was.
    /// A subscript out of bounds touches no memory, and makes the next read of any array that
    /// the kernel writes an error.
    #[track_caller]
    pub fn run(&self, mut arguments: impl Arguments) -> Result<()> {
        self.launch("run", arguments.pass_all(), Extent::Whole)
    }

    /// As [`run`](Self::run), for only the values of `i` in a range, or in a [`Slice`] with a
    /// step. The arrays may have any lengths that cover it.
    ///
    /// ```
    /// # use clarray::{kernel::ElementwiseKernel, prelude::*};
    /// # let device = clarray::default_device()?;
    /// let step = ElementwiseKernel::parse("const int *x, int *d", "d[i] = x[i] - x[i - 1]")?;
    /// let x = Array::from_slice(&device, &[1, 4, 9, 16])?;
    /// let mut d = Array::<i32>::zeros(&device, 4)?;
    /// step.run_range(1.., (&x, &mut d))?;
    /// assert_eq!(d.to_vec()?, [0, 3, 5, 7]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "range", alias = "slice")]
    #[track_caller]
    pub fn run_range(&self, range: impl Into<Slice>, mut arguments: impl Arguments) -> Result<()> {
        self.launch("run_range", arguments.pass_all(), Extent::Range(range.into()))
    }

    fn launch(
        &self,
        operation: &'static str,
        mut args: AllPassed<'_>,
        extent: Extent,
    ) -> Result<()> {
        let mut binding = Binding::check(operation, &self.program, &mut args, extent)?;
        if !binding.writes() {
            return Ok(());
        }
        binding.prepare(&mut args)?;
        binding.run(args, self.limit, None)
    }
}

impl fmt::Debug for ElementwiseKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ElementwiseKernel{}", self.program)
    }
}
