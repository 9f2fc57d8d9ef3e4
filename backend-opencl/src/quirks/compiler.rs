//! Workarounds in how kernels are scheduled and printed.

use clarray_core::dtype::{Literal, Prim};
use clarray_core::ir::{BinaryOp, Op, UnaryOp};
use clarray_core::order;

use super::target::Driver;

impl Driver {
    /// The build option that limits a work-item's registers, if there is one.
    pub fn register_option(self, most: usize) -> Option<String> {
        (self == Driver::Nvidia).then(|| format!(" -cl-nv-maxrregcount={most}"))
    }

    /// rusticl's llvmpipe (Mesa 22.3) calls itself a CPU, but runs work-items as the lanes of a
    /// vector, as a GPU does.
    pub fn runs_cpus_like_gpus(self) -> bool {
        self == Driver::Llvmpipe
    }

    /// NVIDIA's GPUs start work-groups in the order of their numbers, and never suspend one for
    /// another. Only speed depends on that.
    pub fn starts_groups_in_order(self) -> bool {
        self == Driver::Nvidia
    }

    /// On NVIDIA a plain read of volatile memory sees what other groups have written, and unlike
    /// atomics many such reads run at once.
    pub fn has_coherent_reads(self) -> bool {
        self == Driver::Nvidia
    }

    /// OpenCL C that has `*place` brought into the cache. NVIDIA's own `prefetch` does nothing.
    pub fn prefetch(self) -> &'static str {
        match self {
            Driver::Nvidia => "asm volatile(\"prefetch.global.L2 [%0];\" :: \"l\"(place));",
            _ => "prefetch(place, 1);",
        }
    }

    /// In a work-group of 2, a loop over the halves of a sub-group runs at most once. PoCL 3.1 and 7.1
    /// miscompile the barrier in it, so that a reduction hangs, crashes or is wrong.
    pub fn miscompiles_pairs(self) -> bool {
        self == Driver::Pocl
    }

    /// The option, or else the first line of a source, that turns the warnings of one build off.
    /// After a build with `-w`, NVIDIA (driver 580) gives none for the user's programs either.
    pub fn silencer(self) -> (&'static str, &'static str) {
        match self {
            Driver::Nvidia => ("", "#pragma clang diagnostic ignored \"-Weverything\"\n"),
            _ => (" -w", ""),
        }
    }

    /// Oclgrind 21.10 prints a count of the loops that it could not unroll, in spite of `-w`.
    pub fn takes_unroll_hints(self) -> bool {
        self != Driver::Oclgrind
    }

    /// rusticl's llvmpipe (Mesa 22.3) crashes in its compiler on some nested `?:` of 8-bit
    /// values, so there short integers are selected with a mask.
    pub fn selects_by_bits(self, ty: Prim) -> bool {
        self == Driver::Llvmpipe && ty.size() < 4
    }

    /// rusticl's llvmpipe (Mesa 22.3) counts the iterations of all a work-item's loops, and from this
    /// many on it silently leaves each loop after one iteration.
    pub fn iteration_limit(self) -> Option<u32> {
        (self == Driver::Llvmpipe).then_some(65_535)
    }

    /// What a loop with no counter starts with. If there is only one way out, rusticl's llvmpipe (Mesa 22.3) lets a
    /// lane that has left go on writing the variables that no iteration reads. A second way, never taken, stops that.
    pub fn loop_opening(self) -> &'static str {
        if self == Driver::Llvmpipe { "\nif (get_group_id(2)) break;" } else { "" }
    }

    /// Oclgrind 21.10 does not say that it has `fma` of `f32`, and yet runs it as one exact step.
    pub fn hides_its_fma(self) -> bool {
        self == Driver::Oclgrind
    }

    /// OpenCL C that replaces a constant. rusticl (Mesa 22.3) takes `a + 0.0f` for `a` even if that is
    /// `-0.0f`, so there a zero is one that its compiler cannot see: every launch has one dimension.
    /// With `get_work_dim` in a branch, llvmpipe would print a warning.
    pub fn mended_constant(self, value: Literal) -> Option<&'static str> {
        (self.is_rusticl() && value == Literal::of(Prim::F32, 0.0))
            .then_some("as_float((uint)get_group_id(2))")
    }

    /// OpenCL C in terms of `a` that replaces a plain conversion.
    pub fn mended_cast(self, from: Prim, to: Prim) -> Option<&'static str> {
        match (self, from, to) {
            // Mesa 22.3 finds a widened integer not to be negative.
            (Driver::Rusticl | Driver::Llvmpipe, Prim::I8 | Prim::I16 | Prim::I32, Prim::I64) => {
                Some("return upsample((int)a >> 31, (uint)(int)a);")
            }
            // Mesa 22.3 compares a byte that has become a float with a constant in 16 bits, and gives the
            // bits of that constant. It cannot see that the group's number adds nothing.
            (Driver::Rusticl | Driver::Llvmpipe, Prim::I8 | Prim::U8, Prim::F32) => {
                Some("return (float)((int)a + (int)get_group_id(2));")
            }
            // Oclgrind 21.10 rounds twice, by way of `double`. Folding the bits that a `double`
            // cannot hold into one that it can leaves the second rounding all that it needs.
            (Driver::Oclgrind, Prim::I64, Prim::F32) => Some(
                "const bool loses_bits = abs(a) > 0x20000000000000ul && (a & 0x7ff) != 0;
                return (float)(loses_bits ? (a & ~0x7ffl) | 0x800 : a);",
            ),
            _ => None,
        }
    }

    /// OpenCL C that updates `*place` with `b` by one instruction and returns, if it can. Where
    /// many work-items meet, a loop of swaps takes thousands of times as long.
    pub fn native_atomic(self, op: BinaryOp, ty: Prim) -> Option<&'static str> {
        match (self, op, ty) {
            // NVIDIA's instruction flushes subnormals, which cannot matter beside such a `b`.
            (Driver::Nvidia, BinaryOp::Add, Prim::F32) => Some(
                "if (fabs(b) >= 0x1p-100f) {
                    float before;
                    asm volatile(\"atom.global.add.f32 %0, [%1], %2;\" : \"=f\"(before) : \"l\"(place), \"f\"(b) : \"memory\");
                    return before;
                }\n",
            ),
            _ => None,
        }
    }

    /// rusticl's llvmpipe (Mesa 22.3) unrolls loops that hold barriers, and then takes seconds to
    /// build a kernel with twenty of those.
    pub fn builds_barriers_slowly(self) -> bool {
        self == Driver::Llvmpipe
    }

    /// OpenCL C in terms of the operands `a`, `b` and `c` that replaces a built-in function.
    pub fn mended(self, op: Op, ty: Prim) -> Option<&'static str> {
        match (self, op, ty) {
            // On rusticl (Mesa 22.3), a product of -0 plus +0 gives -0.
            (_, Op::MulAdd, Prim::F32) if self.is_rusticl() => {
                Some("return a == 0.0f || b == 0.0f ? a * b + c : fma(a, b, c);")
            }
            // Oclgrind 21.10 makes `llvm.abs` of a choice between an integer and its negative, and then
            // cannot run that. It does not see through its own `max`.
            (Driver::Oclgrind, Op::Unary(UnaryOp::Neg), Prim::I64) => {
                Some("return max(-(ulong)a, 0ul);")
            }
            (Driver::Oclgrind, Op::Unary(UnaryOp::Neg), _) if ty.is_signed() => {
                Some("return max(-(uint)a, 0u);")
            }
            _ => None,
        }
    }
}

/// The type of the kernel parameter that carries a scalar.
///
/// rusticl's llvmpipe (Mesa 22.3) crashes in its compiler on some uses of an 8-bit parameter. No
/// driver minds a wider one, so all of them get it.
pub fn passed_as(ty: Prim) -> Prim {
    if ty.size() < 4 { Prim::U32 } else { ty }
}

/// The members of a struct with these fields, each with its field's number, in an order that
/// leaves no padding. Members past the last field fill the end.
///
/// rusticl's llvmpipe (Mesa 22.3) keeps a struct with padding in private memory, and there reads
/// 64-bit members from the wrong address. No driver minds the order, so all of them get it.
pub fn members(fields: &[Prim]) -> Vec<(usize, Prim)> {
    let mut members: Vec<(usize, Prim)> = fields.iter().copied().enumerate().collect();
    order::sort_by(&mut members, |a, b| b.1.size().cmp(&a.1.size()));
    let mut size: usize = fields.iter().map(|ty| ty.size()).sum();
    while members.first().is_some_and(|(_, widest)| !size.is_multiple_of(widest.size())) {
        let filler = [Prim::U8, Prim::U16, Prim::U32][size.trailing_zeros() as usize];
        members.push((members.len(), filler));
        size += filler.size();
    }
    members
}
