//! From a plan to a whole kernel.

use super::reducers::{Folds, custom};
use super::steps::Steps;
use super::{Fold, Form, Plan, rows};
use crate::error::Result;
use crate::ir::{Builder, Function, KernelIr, Pattern, Reducer, Sorter, Stream, Verified, verify};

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
        Form::Map | Form::Reduce | Form::Rows(_) => plan.roots.len(),
        Form::ScatterAdd(_) => 0,
        Form::Sort(_) => 1,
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
