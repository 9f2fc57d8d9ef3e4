//! The functions of a kernel with Fourier transforms, and the formulas that join such kernels.

use super::steps::{Steps, flat};
use super::{Fields, Formula, Func};
use crate::few;
use crate::fourier::{Complex, fold, unfold};
use crate::ir::{Builder, Function, Transforms};
use crate::math::{Real, Traced};

formulas! {
    SWAP "swap" |z| few![z[1], z[0]];
    TURN "turn" |z, twiddle| parts(point(z).turned(point(twiddle)));
    UNFOLD "unfold" |own, opposite, twiddle| parts(unfold(point(own), point(opposite), point(twiddle)));
    FOLD "fold" |own, opposite, twiddle| parts(fold(point(own), point(opposite), point(twiddle)));
}

fn point<'b>(fields: &Fields<'b>) -> Complex<Real<Traced<'b>>> {
    let [re, im] = [0, 1].map(|part| Real(Traced { val: fields[part], has_fma: true }));
    Complex { re, im }
}

fn parts(point: Complex<Real<Traced<'_>>>) -> Fields<'_> {
    few![point.re.0.val, point.im.0.val]
}

/// The body, and the rest.
pub(super) fn lower(steps: &Steps<'_>) -> (Function, Transforms) {
    let line =
        |step| if let Some(&Func::Fourier(line)) = steps.func(step) { Some(line) } else { None };
    let all = Vec::from_iter((0..steps.operands.len()).filter(|&step| line(step).is_some()));
    let function = |boundary: usize| {
        let builder = &Builder::default();
        let mut code = steps.with_inputs(builder);
        boundary.checked_sub(1).inspect(|&earlier| code.take(all[earlier]));
        let wanted = all.get(boundary).map_or(&steps.roots[..], |&step| &steps.operands[step][..1]);
        builder.finish(&flat(&code.compute(wanted)))
    };
    let number = |step: usize, operand: usize| steps.numbers[steps.operands[step][operand]];
    let transforms = Transforms {
        first: line(all[0]).expect("it is a transform"),
        inputs: (0..all.len()).map(function).collect(),
        counts: [number(all[0], 3)]
            .into_iter()
            .chain(all.iter().map(|&it| number(it, 4)))
            .collect(),
        radices: number(all[0], 2),
        shift: all.last().and_then(|&last| Some(steps.numbers[*steps.operands[last].get(6)?])),
        table: number(all[0], 1),
    };
    (function(all.len()), transforms)
}
