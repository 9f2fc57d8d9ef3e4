//! Workarounds for particular drivers, each with the version and the symptom that was seen.

use clarray_core::dtype::Prim;
use clarray_core::ir::Op;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    Nvidia,
    Oclgrind,
    Pocl,
    Rusticl,
    Other,
}

impl Driver {
    pub fn of_platform(name: &str) -> Driver {
        let known = [
            ("NVIDIA", Driver::Nvidia),
            ("Oclgrind", Driver::Oclgrind),
            ("Portable Computing Language", Driver::Pocl),
            ("rusticl", Driver::Rusticl),
        ];
        known.iter().find(|(part, _)| name.contains(part)).map_or(Driver::Other, |known| known.1)
    }

    /// rusticl's llvmpipe (Mesa 22.3) calls itself a CPU, but runs work-items as the lanes of a
    /// vector, as a GPU does.
    pub fn runs_cpus_like_gpus(self) -> bool {
        self == Driver::Rusticl
    }

    /// OpenCL C in terms of `a` and `b` that replaces a built-in function.
    pub fn mended(self, op: Op, ty: Prim) -> Option<String> {
        let _ = (op, ty);
        None
    }
}
