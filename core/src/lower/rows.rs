//! Divides a map that holds folds into stages, each of which goes through a row once.

use super::Func;
use super::plan::MATH_COST;
use super::reducers::Folds;
use super::steps::{Code, Steps, flat};
use crate::ir::{Builder, Function, Rows, Stage};

/// The steps that pass from a stage to the later functions.
#[derive(Clone, Default)]
struct Handover {
    folds: Vec<usize>,
    /// What is the same all along a row, and is known once those folds are.
    results: Vec<usize>,
    /// What an element would otherwise compute again, at some cost.
    kept: Vec<usize>,
}

/// What each stage hands over. `stored` are the roots that have a value for each element.
fn handovers(steps: &Steps<'_>, stored: &[usize]) -> Vec<Handover> {
    let count = steps.operands.len();
    // For each step: the stages that must end before it is known, whether it changes along a row, and
    // what it costs from the inputs.
    let (mut level, mut varies, mut cost) =
        (vec![0; count], vec![false; count], vec![0usize; count]);
    for (at, operands) in steps.operands.iter().enumerate() {
        let is_fold = steps.fold(at).is_some();
        level[at] = operands.iter().map(|&it| level[it]).max().unwrap_or(0) + usize::from(is_fold);
        varies[at] = steps.is_stream(at) || !is_fold && operands.iter().any(|&it| varies[it]);
        if let Some(func) = steps.func(at).filter(|_| varies[at]) {
            let own = func.cost(steps.plan.steps[at].dtype.is_complex());
            cost[at] = operands.iter().fold(own, |sum, &it| sum.saturating_add(cost[it]));
        }
    }
    let stages = level.iter().copied().max().unwrap_or(0);

    // The first stage in which an element needs each step, where the body counts as one more.
    let mut first = vec![usize::MAX; count];
    stored.iter().for_each(|&root| first[root] = stages);
    let mut is_handed = vec![false; count];
    for at in (0..count).rev() {
        first[at] = if steps.fold(at).is_some() { level[at] - 1 } else { first[at] };
        steps.operands[at].iter().for_each(|&it| first[it] = first[it].min(first[at]));
    }
    steps.roots.iter().for_each(|&root| is_handed[root] = !varies[root]);
    stored.iter().for_each(|&root| is_handed[root] |= first[root] < stages);
    for (user, operands) in steps.operands.iter().enumerate() {
        for &it in operands {
            is_handed[it] |= match varies[it] {
                true => first[it] < first[user] && first[user] <= stages,
                false => varies[user] || level[it] < level[user],
            };
        }
    }

    let mut handovers = vec![Handover::default(); stages];
    for at in 0..count {
        if steps.fold(at).is_some() {
            handovers[level[at] - 1].folds.push(at);
        }
        // Only `Fields` takes the results of a call, and it is known as soon as they are.
        if !is_handed[at] || matches!(steps.func(at), Some(Func::Call(_))) {
            continue;
        } else if !varies[at] && level[at] > 0 {
            handovers[level[at] - 1].results.push(at);
        } else if cost[at] >= MATH_COST / 2 {
            handovers[first[at]].kept.push(at);
        }
    }
    handovers
}

/// The body and the stages. The last `per_row` roots are stored once for each row.
pub(super) fn lower(steps: &Steps<'_>, per_row: usize) -> (Function, Rows) {
    let (stored, once) = steps.roots.split_at(steps.roots.len() - per_row);
    let handovers = handovers(steps, stored);
    let take = |code: &mut Code<'_>, stages: usize, with_kept: bool| {
        for Handover { results, kept, .. } in &handovers[..stages] {
            results
                .iter()
                .chain(kept.iter().filter(|_| with_kept))
                .for_each(|&step| code.take(step));
        }
    };

    let stage = |(number, handover): (usize, &Handover)| {
        let (element, finish) = (&Builder::default(), &Builder::default());
        let (mut code, mut folds) = (steps.with_inputs(element), Folds::default());
        take(&mut code, number, true);
        handover.folds.iter().for_each(|&fold| code.add_fold(fold, &mut folds));
        let kept = flat(&code.compute(&handover.kept));

        let mut code = steps.start(finish);
        take(&mut code, number, false);
        handover.folds.iter().zip(folds.results(finish)).for_each(|(&fold, it)| code.set(fold, it));
        let finish = finish.finish(&flat(&code.compute(&handover.results)));
        let (element, reducer) = folds.finish(element, &kept, finish);
        Stage { element, reducer }
    };
    let stages = handovers.iter().enumerate().map(stage).collect();

    let [body, per_row] = [(stored, true), (once, false)].map(|(wanted, with_kept)| {
        let builder = &Builder::default();
        let mut code = steps.with_inputs(builder);
        take(&mut code, handovers.len(), with_kept);
        builder.finish(&flat(&code.compute(wanted)))
    });
    (body, Rows { stages, per_row })
}
