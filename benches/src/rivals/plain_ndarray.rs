//! The workloads as a user of `ndarray` alone would write them, on one thread.

use anyhow::Result;
use ndarray::{ArcArray, Axis, Dimension, Ix1, Ix2, Zip, s};

use crate::inputs::Inputs;
use crate::job::{Job, Outcome, returning};
use crate::workload::Case;

pub fn job(name: &str, case: &Case, inputs: &mut Inputs) -> Result<Option<Box<dyn Job>>> {
    let form = Form { case, inputs };
    let job = match name {
        "axpy" => {
            form.of::<Ix1, _>(|a| Zip::from(&a[0]).and(&a[1]).map_collect(|x, y| 2.0 * x + y))
        }
        "chain" => form.of::<Ix1, _>(|a| {
            let operands = Zip::from(&a[0]).and(&a[1]).and(&a[2]);
            operands.map_collect(|x, y, z| (-x * x).exp() * y.sin() + z.sqrt() * 0.5)
        }),
        "sum" | "tiny_sum_get" => form.of::<Ix1, _>(|a| a[0].sum()),
        "dot" => form.of::<Ix1, _>(|a| a[0].dot(&a[1])),
        "dist2" => form.of::<Ix1, _>(|a| {
            let difference = &a[0] - &a[1];
            difference.dot(&difference)
        }),
        "sum_axis0" => form.of::<Ix2, _>(|a| a[0].sum_axis(Axis(0))),
        "sum_axis1" => form.of::<Ix2, _>(|a| a[0].sum_axis(Axis(1))),
        "argmax" => form.of::<Ix1, _>(|a| {
            let greatest = a[0]
                .iter()
                .enumerate()
                .reduce(|best, next| if next.1 > best.1 { next } else { best });
            greatest.map(|(index, _)| index as u64)
        }),
        "transpose" => form.of::<Ix2, _>(|a| a[0].t().as_standard_layout().into_owned()),
        "stencil" => form.of::<Ix2, _>(|a| {
            let (height, width) = (a[0].nrows() - 2, a[0].ncols() - 2);
            let from = |row: usize, column: usize| {
                a[0].slice(s![row..row + height, column..column + width])
            };
            let operands = Zip::from(from(1, 1))
                .and(from(0, 1))
                .and(from(2, 1))
                .and(from(1, 0))
                .and(from(1, 2));
            operands.map_collect(|centre, up, down, left, right| {
                (centre + up + down + left + right) * 0.2
            })
        }),
        "tiny_add" => form.of::<Ix1, _>(|a| &a[0] + &a[0]),
        _ => return Ok(None),
    };
    job.map(Some)
}

struct Form<'a> {
    case: &'a Case,
    inputs: &'a mut Inputs,
}

impl Form<'_> {
    /// Operands get their rank as a type, because ndarray is slower with a dynamic one.
    fn of<D: Dimension + 'static, R: Outcome>(
        self,
        call: fn(&[ArcArray<f32, D>]) -> R,
    ) -> Result<Box<dyn Job>> {
        let operands = self.inputs.all_on_host(self.case)?;
        let ranked = operands.into_iter().map(ArcArray::into_dimensionality);
        let operands = ranked.collect::<Result<Vec<_>, _>>()?;
        Ok(returning(None, move || Ok(call(&operands))))
    }
}
