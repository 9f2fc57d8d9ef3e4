//! Bodies that attract one another, with their energy after each step.

use clarray::prelude::*;
use ndarray::{Array1, Array2};

use super::plain::{answer, operand};
use crate::workload::Case;

const DT: f64 = 1e-3;
const SOFTENING: f64 = 0.1;

pub fn case(n: usize, steps: usize) -> Case {
    Case::program([&[n, 3], &[n]], steps, answer(&[steps], move || plain(n, steps)), orbits)
}

/// The gaps between all pairs along each axis, and the inverse of their distance.
fn pairs(places: &Array<f64>) -> ([Expr<f64>; 3], Expr<f64>) {
    let [dx, dy, dz] =
        [0, 1, 2].map(|axis| places.at(s![.., axis]) - places.at(s![.., axis..axis + 1]));
    let nearness = 1.0 / (dx.square() + dy.square() + dz.square() + SOFTENING).sqrt();
    ([dx, dy, dz], nearness)
}

fn orbits([start, weights]: &[Array<f64>; 2], steps: usize) -> clarray::Result<Array<f64>> {
    let mass = (weights * (1.0 / weights.len() as f64)).eval()?;
    let (mut places, mut speeds) = (start.to_owned()?, start.zeros_like()?);
    let mut energies = Array::<f64>::zeros(start.device(), steps)?;
    for step in 0..steps {
        let ([dx, dy, dz], nearness) = pairs(&places);
        let pull = &nearness * &nearness * &nearness * &mass;
        let force =
            [(dx * &pull).sum_axis(1)?, (dy * &pull).sum_axis(1)?, (dz * &pull).sum_axis(1)?];
        speeds += clarray::stack(1, force)? * DT;
        places += &speeds * DT;
        let kinetic = (speeds.square() * mass.insert_axis(1)?).sum()?;
        let potential = (pairs(&places).1 * &mass * mass.insert_axis(1)?).triu(1).sum()?;
        energies.assign_at(s![step], kinetic * 0.5 - potential)?;
    }
    Ok(energies)
}

fn plain(n: usize, steps: usize) -> Array1<f64> {
    let (mut places, mut speeds, mass) =
        (operand(0, [n, 3]), Array2::<f64>::zeros([n, 3]), operand(1, n) / n as f64);
    let pair = |places: &Array2<f64>, i: usize, j: usize| {
        let gap = [0, 1, 2].map(|axis| places[[j, axis]] - places[[i, axis]]);
        (gap, 1.0 / (gap.iter().map(|gap| gap * gap).sum::<f64>() + SOFTENING).sqrt())
    };
    let all_pairs = || (0..n).flat_map(|i| (0..n).map(move |j| (i, j)));
    let step = |_| {
        for (i, j) in all_pairs() {
            let (gap, nearness) = pair(&places, i, j);
            (0..3)
                .for_each(|axis| speeds[[i, axis]] += gap[axis] * nearness.powi(3) * mass[j] * DT);
        }
        places.scaled_add(DT, &speeds);
        let kinetic: f64 =
            speeds.indexed_iter().map(|((i, _), speed)| speed * speed * mass[i]).sum();
        let potential = all_pairs()
            .filter(|(i, j)| j > i)
            .map(|(i, j)| pair(&places, i, j).1 * mass[i] * mass[j]);
        kinetic * 0.5 - potential.sum::<f64>()
    };
    (0..steps).map(step).collect()
}
