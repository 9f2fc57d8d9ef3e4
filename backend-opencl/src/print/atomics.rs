//! Atomic sums, minima and maxima of every number type, from the few that OpenCL 1.2 has.

use clarray_core::dtype::Prim;
use clarray_core::ir::{BinaryOp, KernelIr, Op};

use super::operations::Operations;
use super::types::c_type;
use crate::quirks::Target;

/// Whether a 64-bit update can be made as two of 32 bits. The carry arrives a moment later, so
/// the sum comes out right, but what was there before is not known.
fn splits(op: BinaryOp, ty: Prim, is_read: bool) -> bool {
    op == BinaryOp::Add && ty.is_integer() && !is_read
}

/// What the kernel's atomics need and the device lacks, if anything.
pub fn missing_atomics(ir: &KernelIr, target: Target) -> Option<String> {
    let mut updates = ir.body.code.iter().zip(ir.body.use_counts());
    let (name, ty) = updates.find_map(|(inst, uses)| match inst.op {
        _ if inst.ty.size() < 8 || target.wide_atomics => None,
        Op::Atomic(op, _) if !splits(op, inst.ty, uses > 0) => Some((op.name(), inst.ty)),
        Op::CompareAndSwap(_) => Some(("swap", inst.ty)),
        _ => None,
    })?;
    Some(format!("64-bit atomics, which an atomic {name} of {ty} needs"))
}

/// OpenCL C's compare-and-swap for the word that holds a value of this type.
pub fn swap_function(ty: Prim) -> &'static str {
    if ty.size() == 8 { "atom_cmpxchg" } else { "atomic_cmpxchg" }
}

impl Operations {
    /// A call that updates `place` in an address space with `value`, and gives what was there if `is_read`.
    pub fn atomic(
        &mut self,
        space: &str,
        op: BinaryOp,
        ty: Prim,
        place: &str,
        value: &str,
        is_read: bool,
    ) -> String {
        let short = match op {
            BinaryOp::Add => "add",
            BinaryOp::Min => "min",
            BinaryOp::And => "and",
            BinaryOp::Or => "or",
            BinaryOp::Xor => "xor",
            _ => "max",
        };
        // GPUs that have 64-bit sums in local memory make them of swaps.
        let is_wide = self.target.wide_atomics && space == "global";
        let is_native = ty.is_integer()
            && (ty.size() == 4 || (ty.size() == 8 && op == BinaryOp::Add && is_wide));
        if is_native {
            let family = if ty.size() == 4 { "atomic" } else { "atom" };
            return format!("{family}_{short}(&{place}, {value})");
        }
        let body = if ty.size() == 8 && !is_wide && splits(op, ty, is_read) {
            format!(
                "volatile {space} uint *halves = (volatile {space} uint *)place;
            const uint low = (uint)b, before = atomic_add(halves, low);
            const uint high = (uint)((ulong)b >> 32) + (before + low < low ? 1u : 0u);
            if (high != 0u) atomic_add(halves + 1, high);
            return 0;"
            )
        } else {
            let shortcut = self.target.driver.native_atomic(op, ty).filter(|_| space == "global");
            format!("{}{}", shortcut.unwrap_or_default(), self.swap_loop(space, op, ty))
        };
        let (t, args) = (c_type(ty), [format!("&{place}"), value.into()]);
        let parameters = format!("volatile {space} {t} *place, {t} b");
        self.define(&format!("{space}_{short}"), ty, &parameters, ty, &args, &body)
    }

    /// Swaps the word that holds the value, until no one else has changed it meanwhile.
    fn swap_loop(&mut self, space: &str, op: BinaryOp, ty: Prim) -> String {
        let (t, bits) = (c_type(ty), c_type(ty.unsigned()));
        let (word, swap) = (if ty.size() == 8 { "ulong" } else { "uint" }, swap_function(ty));
        let combined = self.expression(Op::Binary(op), ty, &["a".into(), "b".into()]);
        let (locate, old, new) = if ty.size() < 4 {
            (
                format!("const uint byte = (uint)((size_t)place & 3);
                volatile {space} uint *cell = (volatile {space} uint *)((volatile {space} uchar *)place - byte);"),
                format!("({t})(seen >> 8 * byte)"),
                format!("seen ^ ((uint)({bits})(a ^ next) << 8 * byte)"),
            )
        } else {
            let locate =
                format!("volatile {space} {word} *cell = (volatile {space} {word} *)place;");
            (locate, format!("as_{t}(seen)"), format!("as_{word}(next)"))
        };
        // The first swap changes nothing. It is how OpenCL 1.2 reads a value atomically.
        format!(
            "{locate}
            {word} seen = {swap}(cell, 0, 0);
            for (;;) {{
                const {t} a = {old}, next = {combined};
                const {word} wanted = {new};
                if (wanted == seen) return a;
                const {word} found = {swap}(cell, seen, wanted);
                if (found == seen) return a;
                seen = found;
            }}"
        )
    }
}
