//! How deep a driver lets branches nest.

use clarray_core::ir::{Function, KernelIr, Op, Scope};

use super::target::Driver;

/// rusticl's llvmpipe (Mesa 22.3) runs whatever lies more than 80 branches deep as if its
/// condition were not there. Some of those levels go to the schedule and the built-ins.
const LLVMPIPE_DEPTH: usize = 64;

impl Driver {
    /// The nesting of a kernel, in words, if the driver would silently get it wrong.
    pub fn excessive_nesting(self, ir: &KernelIr) -> Option<String> {
        let depth = ir.functions().filter(|_| self == Driver::Llvmpipe).map(depth).max()?;
        (depth > LLVMPIPE_DEPTH)
            .then(|| format!("branches and early exits {depth} deep (at most {LLVMPIPE_DEPTH})"))
    }
}

/// The deepest nesting with no `goto`, where an exit puts the rest of its block in a branch.
fn depth(function: &Function) -> usize {
    // Each open scope, with the levels that it accounts for.
    let (mut open, mut now, mut deepest) = (Vec::<(usize, usize)>::new(), 0, 0);
    for (at, inst) in function.code.iter().enumerate() {
        match inst.op {
            Op::Open(scope) => {
                let levels = usize::from(scope != Scope::Block);
                open.push((at, levels));
                now += levels;
            }
            Op::Exit if function.code[inst.args[0].0].op == Op::Open(Scope::Block) => {
                let block = open.partition_point(|scope| scope.0 < inst.args[0].0);
                open[block].1 += 1;
                now += 1;
            }
            Op::End => now -= open.pop().map_or(0, |scope| scope.1),
            _ => {}
        }
        deepest = deepest.max(now);
    }
    deepest
}
