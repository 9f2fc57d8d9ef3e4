//! Prints a module: its types, the helpers that its operations need, its functions and its kernels.

use clarray_core::dtype::Prim;
use clarray_core::ir::{GroupOp, Module, Op, Verified};

use super::function::Printer;
use super::operations::Operations;
use super::types::declare_structs;
use super::writer::{Writer, emit};
use crate::quirks::Target;

/// The source of a program.
pub fn print(module: &Verified<Module>, target: Target) -> String {
    let (mut operations, mut code) = (Operations::new(target), Writer::default());
    for (number, (name, function)) in module.functions.iter().enumerate().rev() {
        if module.all_functions().any(|any| any.has(|op| op == Op::Group(GroupOp::Call(number)))) {
            let printer = Printer::new(module, function, &mut operations, &mut code);
            printer.function(name, module.outlined.contains(&number));
        }
    }
    for (name, entry) in &module.entries {
        Printer::new(module, entry, &mut operations, &mut code).entry(name);
    }

    let mut out = Writer::default();
    emit!(out, "// {}\n#pragma OPENCL FP_CONTRACT OFF", module.name);
    let stored = module.arrays.iter().map(|array| array.dtype);
    let mut stored = stored.chain(module.tables.iter().map(|table| table.dtype));
    if stored.any(|dtype| dtype.prims().any(|prim| prim == Prim::F64))
        || module.all_functions().any(|f| f.uses(Prim::F64) || f.args.contains(&Prim::F64))
    {
        emit!(out, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable");
    }
    let is_atomic = |op: Op| op.is_atomic() || matches!(op, Op::Group(GroupOp::Atomic(..)));
    if target.wide_atomics && module.all_functions().any(|function| function.has(is_atomic)) {
        emit!(out, "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable");
    }
    emit!(out, "#define GROUP {}", module.group_size);
    declare_structs(&mut out, module);
    operations.helpers().iter().for_each(|helper| emit!(out, "\n{helper}"));
    out.verbatim(&code.finish());
    out.finish()
}
