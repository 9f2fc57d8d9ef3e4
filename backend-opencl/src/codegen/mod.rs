//! Prints a kernel as OpenCL C 1.2, with no implicit conversion and no undefined behaviour.

#[macro_use]
mod writer;

mod atomics;
mod chain;
mod function;
mod groups;
mod map;
mod operations;
mod parameters;
mod random;
mod records;
mod reduce;
mod scan;
mod streams;
mod tally;

use clarray_core::dtype::Prim;
use clarray_core::ir::{KernelIr, Op};

pub use atomics::missing_atomics;
pub use function::call;
pub use groups::generate_groups;
pub use parameters::{Argument, Parameter};
pub use tally::sum_type;

use crate::discover::Description;
use crate::schedule::{Design, Stage};
use writer::Writer;

/// Writes one kernel of a program.
struct Generator<'a> {
    ir: &'a KernelIr,
    design: &'a Design,
    out: Writer,
}

/// What comes before the kernels: the types, the size of a group and the scalar functions.
/// A pattern with a schedule of its own has no `design`.
pub fn preamble(
    ir: &KernelIr,
    device: &Description,
    wide: bool,
    group: usize,
    design: Option<&Design>,
) -> Writer {
    let mut out = Writer::default();
    emit!(out, "// {}", ir.name);
    emit!(out, "#pragma OPENCL FP_CONTRACT OFF");
    if ir.uses(Prim::F64) {
        emit!(out, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable");
    }
    let has_atomics =
        design.is_some_and(Design::is_tally) || ir.body.has(|op| matches!(op, Op::Atomic(..)));
    if device.wide_atomics && has_atomics {
        emit!(out, "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable");
    }
    emit!(out, "\n// Positions wrap, so a negative stride is its two's complement.");
    emit!(out, "typedef {} index_t;", if wide { "ulong" } else { "uint" });
    emit!(out, "#define GROUP {group}");
    if ir.work_group().is_none() {
        emit!(
            out,
            "\n// A launch may be one of several pieces. If `first_group` is a complement, it counts down.
            static inline index_t group_number(index_t first_group) {{
                const index_t count = first_group + (index_t)get_group_id(0);
                return min(count, ~count);
            }}"
        );
    }
    records::declare_structs(&mut out, ir);
    function::write_all(&mut out, ir, design, device);
    out
}

/// The source of a program, and the parameters of each of the design's stages.
pub fn generate(
    ir: &KernelIr,
    design: &Design,
    device: &Description,
) -> (String, Vec<Vec<Parameter>>) {
    let mut out = preamble(ir, device, design.wide, design.tuning.group_size, Some(design));
    if design.stages().contains(&Stage::Chain) {
        chain::write_board(&mut out, ir, device.driver);
    }
    let mut signatures = Vec::new();
    for &stage in design.stages() {
        let design = &match (stage, design.scan) {
            (Stage::Narrow, _) => Design { width: 1, ..design.clone() },
            (Stage::Chain, Some(scan)) => Design { depth: scan.chain_depth, ..design.clone() },
            _ => design.clone(),
        };
        let mut generator = Generator { ir, design, out: Writer::indented() };
        emit!(generator.out, "const index_t turn = group_number(first_group);");
        if stage == Stage::Tally {
            generator.open_tally();
        }
        if design.is_batched(stage) {
            emit!(generator.out, "const index_t last = min((turn + 1) * batch, work);");
            emit!(generator.out, "for (index_t group = turn * batch; group < last; ++group) {{");
        } else {
            emit!(generator.out, "const index_t group = turn;");
        }
        match stage {
            Stage::Map | Stage::Tally => generator.map(),
            Stage::Tiled => generator.tiled(),
            Stage::Reduce | Stage::Narrow => generator.reduce(),
            Stage::Merge => generator.merge(),
            Stage::Totals | Stage::Scan => generator.scan(stage),
            Stage::Clear => generator.clear(),
            Stage::Chain => generator.chain(),
        }
        if design.is_batched(stage) {
            generator.close();
        }
        if stage == Stage::Tally {
            generator.close_tally();
        }
        let body = generator.out.finish();
        let parameters = parameters::used_in(&body, ir, design);
        let declarations: Vec<&str> = parameters.iter().map(|p| p.declaration.as_str()).collect();
        emit!(out, "\nkernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))");
        out.verbatim(&format!(
            "void {}(\n    {})\n{{\n{body}}}\n",
            stage.name(),
            declarations.join(",\n    ")
        ));
        signatures.push(parameters);
    }
    (out.finish(), signatures)
}

/// The OpenCL C type of a value. A `bool` is a `uchar` that holds 0 or 1.
pub fn c_type(ty: Prim) -> &'static str {
    use Prim::*;
    match ty {
        Bool | U8 => "uchar",
        I8 => "char",
        I16 => "short",
        U16 => "ushort",
        I32 => "int",
        U32 => "uint",
        I64 => "long",
        U64 => "ulong",
        F32 => "float",
        F64 => "double",
    }
}
