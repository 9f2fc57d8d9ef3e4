//! The cavity example against the same scheme in plain `ndarray`.

use ndarray::{Array2, Array3, Axis, stack};

use crate::process::{ends_with, example, is_simulator, succeeds};

fn plain(side: usize, steps: usize) -> Array3<f32> {
    let (h, last) = (2.0 / (side - 1) as f32, side - 1);
    let dt = (h * h / (8.0 * 0.1)).min(h / 8.0);
    let [mut u, mut v, mut p] = [(); 3].map(|()| Array2::<f32>::zeros([side; 2]));
    let update = |a: &Array2<f32>, new: &dyn Fn(usize, usize) -> f32| {
        let is_inner = |at| (1..last).contains(&at);
        Array2::from_shape_fn([side; 2], |(i, j)| {
            if is_inner(i) && is_inner(j) { new(i, j) } else { a[[i, j]] }
        })
    };
    let around = |a: &Array2<f32>, i: usize, j: usize| {
        a[[i + 1, j]] + a[[i - 1, j]] + a[[i, j + 1]] + a[[i, j - 1]]
    };
    let slopes = |a: &Array2<f32>, i: usize, j: usize| {
        [a[[i, j + 1]] - a[[i, j - 1]], a[[i + 1, j]] - a[[i - 1, j]]].map(|d| d * (0.5 / h))
    };
    for _ in 0..steps {
        u.row_mut(last).fill(1.0);
        let source = update(&p, &|i, j| {
            let ([ux, uy], [vx, vy]) = (slopes(&u, i, j), slopes(&v, i, j));
            ((ux + vy) * (1.0 / dt) - ux * ux - uy * vx * 2.0 - vy * vy) * (h * h)
        });
        for _ in 0..20 {
            p = update(&p, &|i, j| (around(&p, i, j) - source[[i, j]]) * 0.25);
            (0..side).for_each(|i| p[[i, last]] = p[[i, last - 1]]);
            (0..side).for_each(|j| p[[0, j]] = p[[1, j]]);
            (0..side).for_each(|i| p[[i, 0]] = p[[i, 1]]);
            p.row_mut(last).fill(0.0);
        }
        let advanced = |a: &Array2<f32>, axis: usize| {
            update(a, &|i, j| {
                let own = a[[i, j]];
                let carried = u[[i, j]] * (own - a[[i, j - 1]]) + v[[i, j]] * (own - a[[i - 1, j]]);
                let spread = (around(a, i, j) - own * 4.0) * (0.1 / (h * h));
                own + (spread - carried * (1.0 / h) - slopes(&p, i, j)[axis]) * dt
            })
        };
        (u, v) = (advanced(&u, 0), advanced(&v, 1));
    }
    stack(Axis(0), &[u.view(), v.view(), p.view()]).unwrap()
}

#[test]
fn the_flow_has_the_bits_of_plain_ndarray() {
    let (side, steps) = if is_simulator() { (7, 2) } else { (21, 40) };
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("flow.npy");
    let printed = succeeds(example("cavity").arg(&path).args([side, steps].map(|n| n.to_string())));
    let got: Array3<f32> = ndarray_npy::read_npy(path).unwrap();
    assert_eq!(got.mapv(f32::to_bits), plain(side, steps).mapv(f32::to_bits));
    assert!(printed.number("fastest backflow") < 0.0, "{printed:?}");
}

#[test]
fn a_grid_with_no_interior_is_refused() {
    let printed = ends_with(1, example("cavity").args(["flow.npy", "2"]));
    assert!(printed.stderr.contains("a side of 2 leaves no interior"), "{printed:?}");
}
