//! The kernel whose body lays out its own work.

use clarray_core::ir::{GroupOp, KernelIr, TableField, Value, WorkGroup};

use super::parameters::of_body;
use super::records::field_of;
use super::{Parameter, c_type, call, preamble};
use crate::discover::Description;

/// The source of a kernel called `groups`, and its parameters.
pub fn generate_groups(
    ir: &KernelIr,
    group: &WorkGroup,
    device: &Description,
) -> (String, Vec<Parameter>) {
    let (mut out, parameters) = (preamble(ir, device, true, group.size, None), of_body(ir));
    let declarations: Vec<&str> = parameters.iter().map(|p| p.declaration.as_str()).collect();
    emit!(out, "\nkernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))");
    out.verbatim(&format!("void groups(\n    {})\n", declarations.join(",\n    ")));
    emit!(out, "{{");
    for (number, &(ty, len)) in group.tiles.iter().enumerate() {
        // The alignment lets the compiler read neighbours as one vector.
        emit!(out, "local {} tile{number}[{len}] __attribute__((aligned(16)));", c_type(ty));
    }
    emit!(out, "{};\n}}", call(ir, "element", &ir.body, &[]));
    (out.finish(), parameters)
}

/// An operation whose result is `value`, of the C type `ty`.
pub(super) fn statement(
    ir: &KernelIr,
    op: GroupOp,
    ty: &str,
    value: Value,
    args: &[String],
) -> String {
    let given = match op {
        GroupOp::Barrier => return "barrier(CLK_LOCAL_MEM_FENCE);".into(),
        GroupOp::Write(tile) => return format!("tile{tile}[{}] = {};", args[0], args[1]),
        GroupOp::Number => "first_group + (ulong)get_group_id(0)".into(),
        GroupOp::Member => "(int)get_local_id(0)".into(),
        GroupOp::Read { tile, offset } => format!("(tile{tile} + {offset})[{}]", args[1]),
        // Even an empty table has the memory of one element.
        GroupOp::Peek(TableField { table, field }) => {
            let last = format!("(uint)(max(table{table}_len, 1ul) - 1ul)");
            let position = format!("min({}, {last})", args[0]);
            field_of(&format!("table{table}"), ir.tables[table].dtype, &position, field)
        }
    };
    format!("const {ty} {value} = {given};")
}
