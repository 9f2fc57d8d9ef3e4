//! From a plan to a whole kernel.

use super::reducers::{Folds, custom};
use super::steps::{Steps, flat};
use super::{Fold, Form, Func, Plan, rows, transforms};
use crate::dtype::Prim;
use crate::error::Result;
use crate::ir::{
    Builder, Function, KernelIr, Pattern, Product, Reducer, Sorter, Stream, Verified, verify,
};

pub(crate) fn lower(plan: &Plan) -> Result<Verified> {
    let steps = Steps::new(plan);
    let (body, pattern) = match plan.form {
        Form::Reduce => {
            let (body, reducer) = reduction(&steps);
            (body, Pattern::Reduce(Box::new(reducer)))
        }
        Form::Rows(per_row) => {
            let (body, rows) = rows::lower(&steps, per_row.into());
            (body, Pattern::Rows(Box::new(rows)))
        }
        Form::Product => {
            let (body, product) = product(&steps);
            (body, Pattern::Product(Box::new(product)))
        }
        Form::Transforms => {
            let (body, transforms) = transforms::lower(&steps);
            (body, Pattern::Transforms(Box::new(transforms)))
        }
        Form::Dense(dense) => (steps.function(&[]).0, Pattern::Dense(dense)),
        Form::Sparse => (steps.function(&[]).0, Pattern::Sparse),
        Form::Scan(scan) => {
            let (body, reducer) = scan.lower(&steps);
            (body, Pattern::Scan(Box::new(reducer)))
        }
        Form::Map => (
            steps.function(&steps.roots).0,
            plan.work_group().map_or(Pattern::Map, Pattern::Groups),
        ),
        Form::ScatterAdd(op) => (steps.function(&steps.roots).0, Pattern::ScatterAdd(op)),
        Form::Sort(positions) => {
            let sorter = Sorter { positions, last: steps.numbers[steps.roots[1]] };
            (steps.function(&steps.roots[..1]).0, Pattern::Sort(sorter))
        }
    };
    let outputs = match plan.form {
        Form::Map if body.results.is_empty() => 0,
        Form::Map | Form::Reduce | Form::Rows(_) | Form::Product | Form::Transforms => {
            plan.roots.len()
        }
        Form::Dense(dense) => dense.step.operands()[1],
        Form::ScatterAdd(_) => 0,
        Form::Sort(_) | Form::Sparse => 1,
        Form::Scan(scan) => scan.has_output().into(),
    };
    let Steps { mut streams, mut twins, uniforms, tables, .. } = steps;
    streams.extend((0..outputs).map(|output| Stream::Output(plan.output(output))));
    twins.extend(twins.len()..streams.len());
    let (name, maps) = (plan.name(), plan.maps.clone());
    verify(KernelIr { name, streams, twins, maps, uniforms, tables, body, pattern })
}

fn reduction(steps: &Steps<'_>) -> (Function, Reducer) {
    if steps.fold(steps.roots[0]) == Some(Fold::Custom) {
        let operands = &steps.operands[steps.roots[0]];
        let reducer = custom(steps.deferred(operands[1]), steps.deferred(operands[2]));
        return (steps.function(&operands[..1]).0, reducer);
    }
    let (element, finish) = (&Builder::default(), &Builder::default());
    let (mut code, mut folds) = (steps.with_inputs(element), Folds::default());
    steps.roots.iter().for_each(|&root| code.add_fold(root, &mut folds));
    let finish = finish.finish(&folds.results(finish).concat());
    folds.finish(element, &[], finish)
}

fn product(steps: &Steps<'_>) -> (Function, Product) {
    let is_product = |&step: &usize| steps.func(step) == Some(&Func::Product);
    let step = (0..steps.operands.len()).find(is_product).expect("the form has one");
    let dtype = steps.plan.steps[step].dtype;
    // The low bits of a sum of products depend only on the low bits of its factors.
    let ty = match dtype.part() {
        ty if ty.is_float() => ty,
        ty if ty.size() == 8 => Prim::U64,
        _ => Prim::U32,
    };
    let factors = [0, 1].map(|side| {
        let builder = &Builder::default();
        let factor = flat(&steps.with_inputs(builder).compute(&[steps.operands[step][side]]));
        builder.finish(&Vec::from_iter(factor.into_iter().map(|part| part.cast(ty))))
    });
    let builder = &Builder::default();
    let mut code = steps.with_inputs(builder);
    code.set(step, dtype.prims().map(|own| builder.arg(ty).cast(own)).collect());
    (builder.finish(&flat(&code.compute(&steps.roots))), Product { factors })
}
