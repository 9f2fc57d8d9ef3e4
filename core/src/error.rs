//! The one error type.

use std::any::Any;
use std::fmt;
use std::panic::{AssertUnwindSafe, Location};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The result of anything in clarray that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation failed.
///
/// `Debug` prints the same text as `Display`, because that is what `main` shows.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two shapes do not fit together.
    #[error("{operation}: shapes {left:?} and {right:?} do not match, at {location}")]
    #[non_exhaustive]
    ShapeMismatch {
        /// The operation that was given them.
        operation: &'static str,
        /// The shape of the first operand, or of the destination.
        left: Vec<usize>,
        /// The other shape.
        right: Vec<usize>,
        /// Where the operation was written.
        location: &'static Location<'static>,
    },

    /// Two operands live on different devices.
    #[error(
        "{operation}: the operands are on different devices, {left} and {right}, at {location}; \
         move one with `to_device`"
    )]
    #[non_exhaustive]
    DeviceMismatch {
        /// The operation that was given them.
        operation: &'static str,
        /// The device of the first operand, or of the destination.
        left: String,
        /// The other device.
        right: String,
        /// Where the operation was written.
        location: &'static Location<'static>,
    },

    /// An axis does not exist.
    #[error("{operation}: axis {} is out of range for shape {shape:?}, at {location}", *axis as isize)]
    #[non_exhaustive]
    InvalidAxis {
        /// The operation that was given it.
        operation: &'static str,
        /// The axis. A negative one is `axis as isize`.
        axis: usize,
        /// The array's shape.
        shape: Vec<usize>,
        /// Where the operation was written.
        location: &'static Location<'static>,
    },

    /// A slice does not fit the array.
    #[error("cannot slice shape {shape:?} by {slice} at {location}: {reason}")]
    #[non_exhaustive]
    InvalidSlice {
        /// The slice, as it would be written in `s![..]`.
        slice: String,
        /// The array's shape.
        shape: Vec<usize>,
        /// What is wrong with it.
        reason: String,
        /// Where the slice was taken.
        location: &'static Location<'static>,
    },

    /// An argument has a value that the operation cannot take.
    #[error("{operation}: {reason}")]
    #[non_exhaustive]
    InvalidArgument {
        /// The operation that was given it.
        operation: &'static str,
        /// What is wrong, with the values involved.
        reason: String,
    },

    /// A reduction that has no answer for no elements, such as `max`, was given none.
    #[error("{operation}: nothing to reduce, since shape {shape:?} is empty along axes {axes:?}")]
    #[non_exhaustive]
    EmptyReduction {
        /// The reduction.
        operation: &'static str,
        /// The array's shape.
        shape: Vec<usize>,
        /// The axes that were to be reduced.
        axes: Vec<usize>,
    },

    /// An index that an array holds or a kernel computes lies outside what it indexes.
    #[error("index {index} is out of bounds for length {len}")]
    #[non_exhaustive]
    IndexOutOfBounds {
        /// One of the offending indices.
        index: i128,
        /// The length of what was indexed.
        len: u64,
    },

    /// A matrix has no inverse.
    #[error("{} is singular", which(*matrix, *count))]
    #[non_exhaustive]
    Singular {
        /// The first such matrix, counted in C order through the stack.
        matrix: u64,
        /// The number of matrices in the stack.
        count: u64,
    },

    /// A matrix has no Cholesky factor.
    #[error("{} is not positive definite", which(*matrix, *count))]
    #[non_exhaustive]
    NotPositiveDefinite {
        /// The first such matrix, counted in C order through the stack.
        matrix: u64,
        /// The number of matrices in the stack.
        count: u64,
    },

    /// An iterative solver ran out of iterations, or broke down.
    #[error(
        "{operation} did not converge: after {iterations} iterations the relative residual is {residual:.2e}"
    )]
    #[non_exhaustive]
    NotConverged {
        /// The solver.
        operation: &'static str,
        /// The iterations that it made.
        iterations: usize,
        /// The norm of the residual over that of the right-hand side.
        residual: f64,
        /// The last iterate, which `sparse::Solution::from_error` gives.
        #[doc(hidden)]
        iterate: Kept,
    },

    /// A write went to a view or a copy of this array, which was then dropped unread.
    #[error(
        "the write at {location} was lost: it changed only a view or a copy of this array, which \
         was dropped unread; to change the array itself, write through `slice_mut`, or pass the \
         array as `&mut`"
    )]
    #[non_exhaustive]
    LostWrite {
        /// Where the write was made.
        location: &'static Location<'static>,
    },

    /// The loops of a user's kernel went on for longer than its limit allows.
    #[error(
        "a kernel's loops passed their iteration limit of {limit} for one element; if they are \
         meant to run that long, raise it with `set_iteration_limit`"
    )]
    #[non_exhaustive]
    IterationLimit {
        /// The limit.
        limit: u64,
    },

    /// The text of a kernel has a mistake, or OpenCL C that only `clarray::opencl` takes.
    #[error("{part}, line {line}, column {column}: {reason}\n{excerpt}")]
    #[non_exhaustive]
    InvalidSource {
        /// Which text, such as `parameters`, `body`, `preamble` or `neutral`, or a loop kernel's `domain` or
        /// `instructions`.
        part: &'static str,
        /// The line, counted from 1.
        line: usize,
        /// The character in that line, counted from 1.
        column: usize,
        /// What is wrong there.
        reason: String,
        /// The line, or a part of a long one, and under it a line with a caret.
        excerpt: String,
    },

    /// A shape holds more elements or bytes than an address can count.
    #[error("shape {shape:?} is too large: its size overflows")]
    #[non_exhaustive]
    TooLarge {
        /// The shape.
        shape: Vec<usize>,
    },

    /// A device has no room for an array or for scratch memory, even with its pool emptied.
    #[error(
        "out of memory on {device}: {wanted} bytes wanted and {in_use} in use; its limit is {}",
        limits(*wanted, *in_use, *memory, *max_allocation)
    )]
    #[non_exhaustive]
    OutOfMemory {
        /// The device.
        device: String,
        /// The bytes asked for.
        wanted: u64,
        /// The bytes that arrays hold there already.
        in_use: u64,
        /// The bytes that the device has, if that is known. Other programs may hold some.
        memory: Option<u64>,
        /// The largest allocation that the device allows.
        max_allocation: u64,
    },

    /// The host has no room for a copy of an array.
    #[error("out of memory on the host: {wanted} bytes wanted")]
    #[non_exhaustive]
    OutOfHostMemory {
        /// The bytes asked for.
        wanted: u64,
    },

    /// No device matches a choice, or there is none to be the default.
    #[error("no device matches {choice:?}; {available}")]
    #[non_exhaustive]
    NoDevice {
        /// What was asked for.
        choice: String,
        /// The devices that exist, as text.
        available: String,
    },

    /// The device lacks something that the operation needs.
    #[error("{device} does not support {feature}")]
    #[non_exhaustive]
    Unsupported {
        /// The device.
        device: String,
        /// What it lacks.
        feature: String,
    },

    /// A call into the OpenCL driver failed.
    #[error("{call} failed with {name} ({code}) on {device}")]
    #[non_exhaustive]
    Driver {
        /// The device.
        device: String,
        /// The OpenCL function.
        call: &'static str,
        /// The OpenCL error code.
        code: i32,
        /// The name of that code.
        name: &'static str,
    },

    /// The driver's compiler rejected a kernel.
    #[error("{call} failed with {name} on {device}:\n{log}{}", listing(text))]
    #[non_exhaustive]
    Build {
        /// The device.
        device: String,
        /// The OpenCL function.
        call: &'static str,
        /// The name of the OpenCL error code.
        name: &'static str,
        /// The whole build log.
        log: String,
        /// The source that was built, if clarray generated it.
        text: String,
    },

    /// A file cannot be read or written.
    #[error("{path:?}: {reason}")]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong.
        reason: String,
    },

    /// Another MPI rank could not play its part in an operation, and so neither can this one.
    #[error("{operation} failed on rank {rank}: {reason}")]
    #[non_exhaustive]
    OtherRank {
        /// The operation.
        operation: &'static str,
        /// The first rank that failed.
        rank: usize,
        /// The text of its error.
        reason: String,
    },

    /// clarray caught a fault of its own.
    #[error("internal error in clarray, please report it: {reason}")]
    #[non_exhaustive]
    Internal {
        /// What was found.
        reason: String,
    },
}

/// A value of any type that an error keeps.
#[derive(Clone)]
pub struct Kept(Arc<AssertUnwindSafe<Box<dyn Any + Send + Sync>>>);

impl Kept {
    /// The value, if it has this type.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.0.downcast_ref()
    }
}

fn limits(wanted: u64, in_use: u64, memory: Option<u64>, max_allocation: u64) -> String {
    let fits =
        wanted <= max_allocation && memory.is_none_or(|all| wanted <= all.saturating_sub(in_use));
    let limits = match memory {
        Some(all) if all <= max_allocation => format!("{all} in all"),
        Some(all) => format!("{all} in all, and {max_allocation} in one allocation"),
        None => format!("{max_allocation} in one allocation"),
    };
    if fits { limits + ", but other programs or a quota leave less" } else { limits }
}

fn which(matrix: u64, count: u64) -> String {
    if count == 1 { "the matrix".into() } else { format!("matrix {matrix} of a stack of {count}") }
}

fn listing(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("\nThe source was:\n{text}") }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Makes an [`Error::ShapeMismatch`] at the caller's location.
#[track_caller]
#[cold]
pub fn shape_mismatch(operation: &'static str, left: &[usize], right: &[usize]) -> Error {
    Error::ShapeMismatch {
        operation,
        left: left.to_vec(),
        right: right.to_vec(),
        location: Location::caller(),
    }
}

/// Makes an [`Error::InvalidArgument`].
#[cold]
pub fn invalid(operation: &'static str, reason: String) -> Error {
    Error::InvalidArgument { operation, reason }
}

/// Makes an [`Error::InvalidArgument`] that names the caller's location.
#[track_caller]
#[cold]
pub fn invalid_here(operation: &'static str, reason: String) -> Error {
    invalid(operation, format!("{reason}, at {}", Location::caller()))
}

// The variants are `non_exhaustive`, so the other crates of the workspace need these.

/// Makes an [`Error::InvalidAxis`].
#[track_caller]
#[cold]
pub fn invalid_axis(operation: &'static str, axis: usize, shape: &[usize]) -> Error {
    Error::InvalidAxis { operation, axis, shape: shape.to_vec(), location: Location::caller() }
}

/// Makes an [`Error::InvalidSource`].
#[cold]
pub fn invalid_source(
    part: &'static str,
    (line, column): (usize, usize),
    reason: String,
    excerpt: String,
) -> Error {
    Error::InvalidSource { part, line, column, reason, excerpt }
}

/// Makes an [`Error::NotConverged`].
#[cold]
pub fn not_converged(
    operation: &'static str,
    iterations: usize,
    residual: f64,
    iterate: impl Any + Send + Sync,
) -> Error {
    let iterate = Kept(Arc::new(AssertUnwindSafe(Box::new(iterate))));
    Error::NotConverged { operation, iterations, residual, iterate }
}

/// Makes an [`Error::TooLarge`].
#[cold]
pub fn too_large(shape: &[usize]) -> Error {
    Error::TooLarge { shape: shape.to_vec() }
}

/// Makes an [`Error::NoDevice`].
#[cold]
pub fn no_device(choice: String, available: String) -> Error {
    Error::NoDevice { choice, available }
}

/// Makes an [`Error::Unsupported`].
#[cold]
pub fn unsupported(device: String, feature: String) -> Error {
    Error::Unsupported { device, feature }
}

/// Makes an [`Error::Driver`].
#[cold]
pub fn driver(device: String, call: &'static str, code: i32, name: &'static str) -> Error {
    Error::Driver { device, call, code, name }
}

/// Makes an [`Error::Build`].
#[cold]
pub fn build(
    device: String,
    call: &'static str,
    name: &'static str,
    log: String,
    text: String,
) -> Error {
    Error::Build { device, call, name, log, text }
}

/// Makes an [`Error::File`].
#[cold]
pub fn file(path: &Path, reason: String) -> Error {
    Error::File { path: path.into(), reason }
}

/// Makes an [`Error::OtherRank`].
#[cold]
pub fn other_rank(operation: &'static str, rank: usize, reason: String) -> Error {
    Error::OtherRank { operation, rank, reason }
}

/// Makes an [`Error::Internal`].
#[cold]
pub fn internal(reason: String) -> Error {
    Error::Internal { reason }
}
