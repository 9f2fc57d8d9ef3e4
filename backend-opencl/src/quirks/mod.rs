//! Workarounds for particular drivers, each with the version and the symptom that was seen.

mod builtins;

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

    /// OpenCL C in terms of the operands `a`, `b` and `c` that replaces a built-in function.
    pub fn mended(self, op: Op, ty: Prim) -> Option<String> {
        let mend = match self {
            Driver::Oclgrind => builtins::oclgrind,
            Driver::Pocl => builtins::pocl,
            Driver::Rusticl => builtins::rusticl,
            Driver::Nvidia | Driver::Other => return None,
        };
        let (real, suffix) = match ty {
            Prim::F32 => ("float", "f"),
            Prim::F64 => ("double", ""),
            _ => return None,
        };
        Some(mend(op, ty)?.replace("REAL", real).replace('#', suffix))
    }
}
