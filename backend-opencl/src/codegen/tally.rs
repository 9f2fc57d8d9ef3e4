//! The kernel that adds integers into bins, or finds the greatest in each: a map whose results go
//! three steps.
//!
//! A work-item sums a run of values for one bin in a register. The sum goes to its group's copy
//! of the bins in local memory, if they fit, and that goes to the table when the group is done.

use clarray_core::dtype::Prim;
use clarray_core::ir::{BinaryOp, KernelIr, Op};

use super::operations::Operations;
use super::writer::Writer;
use super::{Generator, c_type};
use crate::schedule::Design;

/// Neighbouring work-items take different copies of a small table, up to this many.
const MAX_COPIES: usize = 32;

/// The type that sums are kept in. Short integers wrap, so it does no harm to keep more bits.
pub fn sum_type(ir: &KernelIr) -> Prim {
    if ir.tables[0].dtype.size() == 8 { Prim::U64 } else { Prim::U32 }
}

/// The elements of one bin.
fn fields(ir: &KernelIr) -> std::ops::Range<usize> {
    0..ir.body.results.len() - 1
}

/// Defines `plus`, `to_table` and `to_copy`, which combine a sum with another or with a bin.
pub fn write_helpers(
    out: &mut Writer,
    operations: &mut Operations,
    (ir, op): (&KernelIr, BinaryOp),
    design: &Design,
) {
    let (stored, ty) = (ir.tables[0].dtype.part(), sum_type(ir));
    let (sum, bin) = (c_type(ty), c_type(stored));
    let plus = operations.expression(Op::Binary(op), ty, &["a".into(), "b".into()]);
    let to_table = operations.atomic("global", op, stored, "*bin", &format!("({bin})sum"), false);
    let to_copy = match design.tuning.group_size {
        1 => "*bin = plus(*bin, sum)".into(),
        _ => operations.atomic("local", op, ty, "*bin", "sum", false),
    };
    emit!(
        out,
        "\nstatic inline {sum} plus({sum} a, {sum} b) {{\nreturn {plus};\n}}
        \nstatic inline void to_table(global {bin} *bin, {sum} sum) {{\n{to_table};\n}}
        \nstatic inline void to_copy(local {sum} *bin, {sum} sum) {{\n{to_copy};\n}}"
    );
}

impl Generator<'_> {
    pub fn open_tally(&mut self) {
        let (sum, fields, cells) = (c_type(sum_type(self.ir)), fields(self.ir), self.design.cells);
        // Clearing and reading the copies must stay a small part of the work.
        emit!(
            self.out,
            "local {sum} cells[{cells}];
            const bool is_small = table0_len <= {cells};
            const uint used = is_small ? (uint)table0_len : 0;
            uint copies = {};
            while (copies > 1 && copies * used > {}) copies /= 2;
            const uint own = (uint)get_local_id(0) & (copies - 1);
            for (uint cell = (uint)get_local_id(0); cell < copies * used; cell += GROUP) cells[cell] = 0;
            barrier(CLK_LOCAL_MEM_FENCE);
            const ulong bins = table0_len / {};
            ulong run_bin = ULONG_MAX;",
            MAX_COPIES.min(self.design.tuning.group_size),
            cells / 2,
            fields.len()
        );
        fields.for_each(|field| emit!(self.out, "{sum} run_sum{field} = 0;"));
    }

    /// Takes the result of one element.
    pub fn tally(&mut self, result: &str) {
        emit!(self.out, "if ({result}.field0 != run_bin) {{");
        self.end_run();
        emit!(self.out, "run_bin = {result}.field0;");
        fields(self.ir).for_each(|field| emit!(self.out, "run_sum{field} = 0;"));
        self.close();
        for field in fields(self.ir) {
            let value = format!("({}){result}.field{}", c_type(sum_type(self.ir)), field + 1);
            emit!(self.out, "run_sum{field} = plus(run_sum{field}, {value});");
        }
    }

    fn end_run(&mut self) {
        let count = fields(self.ir).len();
        emit!(self.out, "if (run_bin < bins) {{");
        for field in fields(self.ir) {
            // The later elements of a bin are the low digits of floats, which are mostly 0.
            if field > 0 {
                emit!(self.out, "if (run_sum{field} != 0) {{");
            }
            emit!(
                self.out,
                "if (is_small) to_copy(&cells[({count} * (uint)run_bin + {field}) * copies + own], run_sum{field});
                else to_table(&table0[{count} * run_bin + {field}], run_sum{field});"
            );
            if field > 0 {
                self.close();
            }
        }
        self.close();
    }

    pub fn close_tally(&mut self) {
        let sum = c_type(sum_type(self.ir));
        self.end_run();
        emit!(
            self.out,
            "barrier(CLK_LOCAL_MEM_FENCE);
            for (uint cell = (uint)get_local_id(0); cell < used; cell += GROUP) {{
                {sum} sum = 0;
                for (uint copy = 0; copy < copies; ++copy) sum = plus(sum, cells[cell * copies + (copy ^ own)]);
                if (sum != 0) to_table(&table0[cell], sum);
            }}"
        );
    }
}
