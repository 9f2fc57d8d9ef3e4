//! Programs that have been built, and objects that wait to be linked.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use clarray_opencl::runtime::Built;

use super::Context;
use crate::{Device, Result};

/// Kernels that have been built for one device. Clones are cheap.
///
/// ```
/// # use clarray::opencl::Program;
/// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
/// let program = Program::from_source(&device, "kernel void fill(global int *a) { *a = 1; }")?;
/// assert_eq!(program.kernel_names(), ["fill"]);
/// assert!(program.kernel("fil").unwrap_err().to_string().contains("the nearest is `fill`"));
/// # Ok::<(), clarray::Error>(())
/// ```
#[derive(Clone)]
pub struct Program {
    pub(super) context: Context,
    pub(super) built: Arc<Built>,
    /// Empty unless it was built from one source.
    pub(super) source: Arc<str>,
}

impl Program {
    /// The names of its kernels, sorted.
    #[doc(alias = "all_kernels")]
    pub fn kernel_names(&self) -> Vec<&str> {
        self.built.kernel_names()
    }

    /// The driver's binary, for [`from_binary`](Self::from_binary).
    #[doc(alias = "binaries")]
    pub fn binary(&self) -> Result<Vec<u8>> {
        self.context.named(self.built.program.binary())
    }

    /// What the compiler said, even if that was in an earlier process.
    pub fn build_log(&self) -> &str {
        &self.built.log
    }

    /// The lines of the [log](Self::build_log) that open a warning.
    #[doc(alias = "CompilerWarning")]
    pub fn warnings(&self) -> Vec<&str> {
        self.build_log().lines().filter(|line| line.to_lowercase().contains("warning:")).collect()
    }

    /// Whether it was loaded from the [`cache`](super::cache), and not built.
    pub fn is_cached(&self) -> bool {
        self.built.is_cached
    }

    /// The device that it was built for.
    pub fn device(&self) -> &Device {
        &self.context.device
    }

    /// The `cl_program`, which lasts as long as this value.
    #[doc(alias = "int_ptr")]
    pub fn as_raw(&self) -> *mut c_void {
        self.built.program.as_raw()
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut f = f.debug_struct("Program");
        f.field("device", self.device()).field("kernels", &self.kernel_names()).finish()
    }
}

/// Compiled code or a library, for [`ProgramBuilder::link`](super::ProgramBuilder::link). Clones are cheap.
#[derive(Clone, Debug)]
pub struct Object(pub(super) Program);

impl Object {
    /// What the compiler or the linker said.
    pub fn build_log(&self) -> &str {
        self.0.build_log()
    }

    /// The lines of the [log](Self::build_log) that open a warning.
    pub fn warnings(&self) -> Vec<&str> {
        self.0.warnings()
    }
}
