//! Scans as text: an expression that is scanned, and statements that use the results.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use clarray_array::argument::AllPassed;
use clarray_array::{Arguments, Element};
use clarray_core::dtype::DType;
use clarray_core::engine::{self, Graph, Node};
use clarray_core::error::Result;
use clarray_core::lower::fuel::DEFAULT_ITERATION_LIMIT;
use clarray_core::lower::{Fold, Scan};

use crate::binding::{Binding, Extent};
use crate::preamble::Preamble;
use crate::program::{self, Program, Texts};

/// A scan of `T` in the form of PyOpenCL's `GenericScanKernel`, with the schedules and the order of
/// [`cumsum`](clarray_array::Array::cumsum).
///
/// Its text and its arguments follow the rules of an
/// [`ElementwiseKernel`](super::ElementwiseKernel). The whole scan is made before any output
/// statement runs, so that may overwrite the input.
///
/// ```
/// use clarray::kernel::ScanKernel;
/// use clarray::prelude::*;
///
/// let keep_odd = ScanKernel::<i32>::parse(
///     "int *x, int *odd, int *count",
///     "x[i] & 1",
///     "a + b",
///     "0",
///     "if (item != prev_item) odd[item - 1] = x[i]; if (i == N - 1) *count = item;",
/// )?;
///
/// let device = clarray::default_device()?;
/// let x = Array::from_slice(&device, &[3, 4, 6, 7])?;
/// let (mut odd, mut count) = (Array::<i32>::zeros(&device, 4)?, Array::<i32>::zeros(&device, 1)?);
/// keep_odd.run((&x, &mut odd, &mut count))?;
/// assert_eq!((odd.to_vec()?, count.item()?), (vec![3, 7, 0, 0], 2));
/// # Ok::<(), clarray::Error>(())
/// ```
#[doc(alias = "GenericScanKernel")]
#[derive(Clone)]
pub struct ScanKernel<T> {
    parts: Arc<Parts>,
    limit: u64,
    element: PhantomData<fn() -> T>,
}

struct Parts {
    preamble: Preamble,
    /// The parameters, the three expressions and the output statement.
    texts: [String; 5],
    has_segments: bool,
    scan: Program,
    output: Program,
}

impl<T: Element> ScanKernel<T> {
    /// Reads a list of C parameters, three expressions that are converted to `T`, and statements.
    ///
    /// - `input` gives a value for each `i` below `N`.
    /// - `scan` combines two values, of which `a` is the earlier and `b` the later. It must be
    ///   associative.
    /// - `neutral` changes no value that it is combined with.
    /// - `output` runs for each `i`. There `item` is the scan up to and including that element,
    ///   `prev_item` the scan without it, and `last_item` the last `item`.
    pub fn parse(
        parameters: &str,
        input: &str,
        scan: &str,
        neutral: &str,
        output: &str,
    ) -> Result<Self> {
        Self::parse_with("", parameters, input, scan, neutral, output)
    }

    /// As [`parse`](Self::parse), after a [`Preamble`] of helper functions, macros and types.
    pub fn parse_with(
        preamble: impl Into<Preamble>,
        parameters: &str,
        input: &str,
        scan: &str,
        neutral: &str,
        output: &str,
    ) -> Result<Self> {
        let texts = [parameters, input, scan, neutral, output].map(String::from);
        let parts = Parts::parse(preamble.into(), texts, None, T::DTYPE)?;
        Ok(ScanKernel { parts, limit: DEFAULT_ITERATION_LIMIT, element: PhantomData })
    }

    /// The same scan, which starts afresh at each `i` where an expression is true. That expression
    /// has the element's input as `a`.
    ///
    /// The scan's own expression need not know of segments. Its `across_seg_boundary` is always false.
    #[doc(alias = "is_segment_start_expr")]
    pub fn with_segments(&self, is_start: &str) -> Result<Self> {
        let Parts { preamble, texts, .. } = &*self.parts;
        Ok(ScanKernel {
            parts: Parts::parse(preamble.clone(), texts.clone(), Some(is_start), T::DTYPE)?,
            ..*self
        })
    }

    /// Sets how many iterations the loops of one text may make each time it runs, in place of
    /// [`DEFAULT_ITERATION_LIMIT`]. One more makes the arrays that are written report an error.
    pub fn set_iteration_limit(&mut self, limit: u64) {
        self.limit = limit;
    }

    /// Queues the scan. `N` is the length of the first array, and every array with the subscript `i`
    /// must be at least as long.
    #[track_caller]
    pub fn run(&self, mut arguments: impl Arguments) -> Result<()> {
        self.parts.run("run", arguments.pass_all(), None, self.limit)
    }

    /// As [`run`](Self::run), with `size` as `N`.
    #[doc(alias = "size")]
    #[track_caller]
    pub fn run_first(&self, size: usize, mut arguments: impl Arguments) -> Result<()> {
        self.parts.run("run_first", arguments.pass_all(), Some(size), self.limit)
    }
}

impl Parts {
    fn parse(
        preamble: Preamble,
        texts: [String; 5],
        starts: Option<&str>,
        dtype: DType,
    ) -> Result<Arc<Parts>> {
        let ([parameters, map, combine, neutral, output], has_segments) =
            (&texts, starts.is_some());
        let fold = program::Fold { map, combine, neutral, dtype };
        let scan = Program::parse(&preamble, parameters, Texts::Scan(fold, starts))?;
        let output =
            Program::parse(&preamble, parameters, Texts::Output(fold, has_segments, output))?;
        Ok(Arc::new(Parts { preamble, texts, has_segments, scan, output }))
    }

    fn run(
        &self,
        operation: &'static str,
        mut args: AllPassed<'_>,
        size: Option<usize>,
        limit: u64,
    ) -> Result<()> {
        let mut scan = Binding::check(operation, &self.scan, &mut args, Extent::First(size))?;
        let mut output = Binding::check(operation, &self.output, &mut args, Extent::First(size))?;
        if !output.writes() {
            return Ok(());
        }
        scan.prepare(&mut args)?;
        output.scanned = self.scanned(scan, limit)?;
        output.prepare(&mut args)?;
        output.run(args, limit, None)
    }

    /// The results of the scan, and then the flags of any segments.
    fn scanned(&self, binding: Binding<'_>, limit: u64) -> Result<Vec<Graph>> {
        let (dtype, mapped, functions) =
            (self.scan.value, binding.mapped(limit)?, binding.functions(limit)?);
        let mut results = vec![Node::allocate(&binding.device, dtype, binding.shape())?];
        if self.has_segments {
            results.push(engine::eval(&mapped.clone().fields(dtype.fields().len(), DType::BOOL))?);
        }
        let input = mapped.fields(0, dtype);
        let roots = Vec::from_iter([&input].into_iter().chain(&results[1..]).chain(&functions));
        let scan =
            Scan::Running { fold: Fold::Custom, exclusive: false, segmented: self.has_segments };
        engine::scan::run(scan, &roots, &[0], &results[0])?;
        Ok(results)
    }
}

impl<T: Element> fmt::Debug for ScanKernel<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ScanKernel<{}>{}", T::DTYPE, self.parts.scan)
    }
}
