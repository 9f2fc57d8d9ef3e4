//! The check of a schedule's work: its types, and that every work-item reaches each barrier.

use super::function::{Check, Context, Verified, check_name, ensure};
use crate::dtype::Prim;
use crate::error::{Result, internal};
use crate::ir::{Function, GroupOp, Module, Op, Space};

/// Checks a module.
pub fn verify_module(module: Module) -> Result<Verified<Module>> {
    let uniforms: Vec<Prim> = module.uniforms.iter().map(|uniform| uniform.1).collect();
    let (tables, arrays) = (&module.tables, &module.arrays);
    let functions = &module.functions;
    let context = Context { uniforms: &uniforms, tables, arrays, functions, in_group: true };
    let locate = |(name, function): &(String, Function), check: Check| {
        check.map_err(|fault| internal(format!("{fault} in\n{name}{function}")))
    };
    check_declarations(&module).map_err(internal)?;
    for (number, callee) in functions.iter().enumerate() {
        let recurs = callee.1.has(|op| matches!(op, Op::Group(GroupOp::Call(at)) if at <= number));
        locate(
            callee,
            ensure(!recurs, "it calls an earlier function").and(context.check(&callee.1)),
        )?;
    }
    module.entries.iter().try_for_each(|entry| locate(entry, check_entry(&context, &entry.1)))?;
    Ok(Verified(module))
}

fn check_declarations(module: &Module) -> Check {
    check_name(&module.name)?;
    module.uniforms.iter().try_for_each(|(name, _)| check_name(name))?;
    module.arrays.iter().try_for_each(|array| {
        check_name(&array.name)?;
        ensure(!matches!(array.space, Space::Local(0) | Space::Private(0)), "an array is empty")
    })
}

fn check_entry(context: &Context<'_>, entry: &Function) -> Check {
    ensure(entry.args.is_empty() && entry.results.is_empty(), "an entry point takes or gives")?;
    context.check(entry)?;
    let (scopes, is_varying) = (entry.scopes(), varying(entry));
    let waits = |op| matches!(op, Op::Group(op) if GroupOp::is_barrier(op));
    let has_barrier = |op| match op {
        Op::Group(GroupOp::Call(callee)) => context.functions[callee].1.has(waits),
        op => waits(op),
    };
    let diverges = |&at: &usize| {
        scopes[at].is_some_and(|scope| is_varying[scope]) && has_barrier(entry.code[at].op)
    };
    match (0..entry.code.len()).find(diverges) {
        Some(at) => Err(format!("some work-items may not reach the barrier at v{at}")),
        None => Ok(()),
    }
}

/// For each value and variable, whether it may differ between the work-items of a group. For each
/// scope, whether they may take different ways through it.
fn varying(function: &Function) -> Vec<bool> {
    let (code, scopes) = (&function.code, function.scopes());
    let (mut is_varying, mut has_grown) = (vec![false; code.len()], true);
    while std::mem::take(&mut has_grown) {
        for (at, inst) in code.iter().enumerate() {
            let by_operand = inst.args.iter().any(|arg| is_varying[arg.0]);
            let by_scope = scopes[at].is_some_and(|scope| is_varying[scope]);
            let (subject, varies) = match inst.op {
                Op::Set | Op::Exit => (inst.args[0].0, by_operand || by_scope),
                Op::Open(_) => (at, by_operand || by_scope),
                Op::Group(GroupOp::Item) => (at, true),
                Op::Variable { .. } | Op::Get => (at, by_operand),
                op => (at, by_operand || !op.is_pure()),
            };
            has_grown |= varies && !std::mem::replace(&mut is_varying[subject], true);
        }
    }
    is_varying
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::dtype::{DType, Literal};
    use crate::ir::{Array, ArrayField, Builder, Unroll, Val};

    /// What the verifier says of an entry point, which gets its group's and its own number.
    fn fault_of(body: impl for<'b> Fn(&'b Builder, [Val<'b>; 2])) -> String {
        let builder = Builder::default();
        let ids = [GroupOp::Number, GroupOp::Item];
        body(&builder, ids.map(|id| builder.emit(Op::Group(id), &[], Prim::U32)));
        let array = |space| Array { name: "a".into(), dtype: DType::Prim(Prim::U32), space };
        let module = Module {
            arrays: vec![array(Space::Input), array(Space::Local(8))],
            entries: vec![("entry".into(), builder.finish(&[]))],
            ..Module::default()
        };
        verify_module(module).err().map(|error| error.to_string()).unwrap_or_default()
    }

    fn barrier(builder: &Builder) {
        builder.emit(Op::Group(GroupOp::Barrier), &[], Prim::Bool);
    }

    #[test]
    fn a_barrier_may_depend_on_the_group_and_not_on_the_work_item() {
        let forms: [for<'b> fn(&'b Builder, Val<'b>); 4] = [
            |b, id| b.when(id.lt(4.0), || barrier(b)),
            |b, id| {
                b.open_range([id, id.constant(9.0), id.constant(1.0)], Unroll::Auto);
                barrier(b);
                b.end();
            },
            |b, id| {
                let label = b.open_loop();
                barrier(b);
                b.when(id.lt(4.0), || label.exit());
                b.end();
            },
            |b, id| {
                let waits = b.variable(b.literal(Literal::lowest(Prim::Bool)));
                b.when(id.lt(4.0), || waits.set(!waits.get()));
                b.when(waits.get(), || barrier(b));
            },
        ];
        for form in forms {
            assert_eq!(fault_of(|b, [group, _]| form(b, group)), "");
            assert!(fault_of(|b, [_, item]| form(b, item)).contains("may not reach the barrier"));
        }
    }

    #[test]
    fn an_access_must_fit_its_array() {
        let write = |array, ty| {
            fault_of(|b, [_, item]| {
                let write = Op::Group(GroupOp::Write(ArrayField::of(array)));
                b.emit(write, &[item, item.cast(ty)], Prim::Bool);
            })
        };
        assert_eq!(write(1, Prim::U32), "");
        for (array, ty) in [(0, Prim::U32), (1, Prim::F32), (2, Prim::U32)] {
            assert!(write(array, ty).contains("types do not fit"), "{array} {ty}");
        }
        let component = |len, part| {
            fault_of(|b, [_, item]| {
                let read = Op::Group(GroupOp::ReadVector { array: 0, len });
                let vector = b.emit(read, &[item], Prim::U32);
                let part = b.emit(Op::Group(GroupOp::Part(part)), &[vector], Prim::U32);
                b.emit(Op::Group(GroupOp::Write(ArrayField::of(1))), &[item, part], Prim::Bool);
            })
        };
        assert_eq!(component(4, 3), "");
        assert!(component(4, 4).contains("types do not fit"));
        assert!(component(5, 0).contains("types do not fit"));
    }
}
